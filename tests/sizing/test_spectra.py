import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from networks.spectra import noise_floor, saturation, signal_to_noise


def planted(rng, samples, dimensions, rank):
    """The sample spectrum of white noise plus `rank` signals, each clear of the detection limit."""
    variances = np.ones(dimensions)
    variances[:rank] += (1 + 4 * np.sqrt(dimensions / samples)) * rng.uniform(1, 4, rank)
    data = rng.normal(size=(samples, dimensions)) * np.sqrt(variances)
    return np.linalg.eigvalsh(np.cov(data.T))


@pytest.mark.parametrize(
    ("samples", "dimensions", "rank"),
    [(500, 40, 0), (500, 40, 5), (60, 60, 3), (40, 120, 3), (40, 120, 0), (400, 10, 7)],
)
def test_planted_rank_is_found(samples, dimensions, rank):
    rng = np.random.default_rng(0)
    found = [saturation(planted(rng, samples, dimensions, rank), samples) for _ in range(60)]
    assert found.count(rank) >= 57


@pytest.mark.parametrize("samples", [None, 200])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("rank", [1, 4, 15])
def test_exact_low_rank_with_rounding(rank, dtype, samples):
    rng = np.random.default_rng(1)
    data = rng.normal(size=(200, rank)) @ rng.normal(size=(rank, 30))
    values = np.linalg.eigvalsh(np.cov(data.T).astype(dtype))
    assert values.min() < 0
    assert saturation(values, samples) == rank
    assert noise_floor(values, samples) == 0


def test_constant_columns_do_not_hide_the_floor():
    values = np.append(planted(np.random.default_rng(2), 500, 40, 4), [0, 0, 0])
    assert saturation(values, 500) == 4


@pytest.mark.parametrize(
    ("values", "expected"),
    [
        ([10, 5, 2, 1, 1, 1, 1], 3),
        ([5, 5, 5, 5, 1, 1], 4),
        ([2, 2, 2], 0),
        ([0, 0], 0),
        ([3], 1),
        ([8, 4, 2, 1], 4),
        ([1e6, 1, 0, 0], 2),
        ([1, 1, 1, 0, 0, 0], 3),
    ],
)
@pytest.mark.parametrize("samples", [None, 10_000])
def test_clean_spectra(values, expected, samples):
    assert saturation(values, samples) == expected


def test_rules_and_their_settings():
    values = [100, 10, 1.15, 1, 1, 0.01]
    assert saturation(values, rule="decay") == 5
    assert saturation(values, rule="decay", decay=0.05) == 2
    assert saturation(values, 20, rule="plateau") == 3
    assert saturation(values, tolerance=0.2) == 2


@pytest.mark.parametrize("known", [True, False])
def test_digits_keep_their_variance_in_fewer_dimensions(known):
    data = pytest.importorskip("sklearn.datasets").load_digits().data
    values = np.linalg.eigvalsh(np.cov(data.T))[::-1]
    samples = len(data) if known else None
    width = saturation(values, samples)
    assert width < 55
    assert values[:width].sum() > 0.9 * values.sum()
    assert signal_to_noise(values, samples)[width - 1] > 0


@given(
    st.lists(st.floats(1e-6, 1e6), min_size=1, max_size=30),
    st.none() | st.integers(1, 1000),
    st.integers(-200, 200),
)
def test_order_and_units_do_not_matter(values, samples, power):
    assert saturation(np.ldexp(values[::-1], power), samples) == saturation(values, samples)


def test_floor_is_the_noise_variance_with_few_samples():
    values = planted(np.random.default_rng(3), 60, 200, 2)
    assert noise_floor(values, 60) == pytest.approx(1, rel=0.08)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: saturation([]), "eigenvalues must be a list"),
        (lambda: saturation(np.eye(3)), r"shape \(3, 3\)"),
        (lambda: saturation([1, np.nan]), r"eigenvalues\[1\] must be finite"),
        (lambda: saturation([1, -0.5]), "not be negative, got -0.5"),
        (lambda: saturation([2, 1], 0), "samples"),
        (lambda: saturation([2, 1], rule="knee"), "got 'knee'"),
        (lambda: saturation([2, 1], rule="marchenko-pastur"), "needs samples"),
        (lambda: signal_to_noise([8, 4, 2]), "never level off"),
        (lambda: signal_to_noise([8, 4, 0, 0]), "all 0"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
