from itertools import pairwise

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from networks import layered, reduce, spectrum_records
from networks.spectra import noise_floor, saturation, spectral_channels
from tests.graphs import close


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
    last = spectral_channels(values, samples, width)[-1]
    assert last.var1 > last.var0


@given(
    st.lists(st.floats(1e-6, 1e6), min_size=1, max_size=30),
    st.none() | st.integers(1, 1000),
    st.integers(-200, 200),
)
def test_order_and_units_do_not_matter(values, samples, power):
    scaled = np.ldexp(values[::-1], power)
    # A mean near 1 may mark a correlation matrix, which has no units.
    assume(not any(0.99 < np.mean(each) < 2.01 for each in (values, scaled)))
    assert saturation(scaled, samples) == saturation(values, samples)


@given(st.lists(st.floats(1e-6, 1e6), min_size=1, max_size=12), st.integers(1, 14))
def test_the_neurons_fall_to_the_floor_and_no_lower(values, samples):
    assume(saturation(values, samples) < len(values) and noise_floor(values, samples))
    neurons = spectral_channels(values, samples, len(values))
    assert all(a.var1 >= b.var1 >= b.var0 > 0 for a, b in pairwise(neurons))


def test_floor_is_the_noise_variance_with_few_samples():
    values = planted(np.random.default_rng(3), 60, 200, 2)
    assert noise_floor(values, 60) == pytest.approx(1, rel=0.08)


def pca_spectrum(table):
    """One eigenvalue for each row or column, whichever are fewer, as scikit-learn lists them."""
    return np.linalg.svd(table - table.mean(0), compute_uv=False) ** 2 / (len(table) - 1)


@pytest.mark.parametrize(("rows", "columns"), [(40, 2000), (40, 120), (30, 300)])
@pytest.mark.parametrize("rank", [0, 3])
def test_wide_data_needs_no_zeros(rows, columns, rank):
    rng = np.random.default_rng(0)
    scales = np.sqrt(1 + (np.arange(columns) < rank) * 12 * np.sqrt(columns / rows))
    spectra = [pca_spectrum(rng.normal(size=(rows, columns)) * scales) for _ in range(40)]
    assert [saturation(values, rows) for values in spectra].count(rank) >= 38
    assert [saturation(values[:-1], rows) for values in spectra].count(rank) >= 38
    floors = [spectral_channels(values, rows, 1)[0].var0 for values in spectra]
    assert np.mean(floors) == close(1, 0.06)


@pytest.mark.parametrize("factors", [1, 3])
@pytest.mark.parametrize("loadings", [np.linspace(0.3, 1.5, 60), np.repeat([0, 2], [10, 50])])
def test_the_unequal_noise_of_a_correlation_matrix_is_no_signal(factors, loadings):
    rng = np.random.default_rng(3)
    table = rng.normal(size=(1000, factors))[:, np.arange(60) % factors] * loadings
    table += rng.normal(size=table.shape)
    assert saturation(np.linalg.eigvalsh(np.corrcoef(table.T)), 1000) == factors
    scaled = np.column_stack([table / table.std(0), np.zeros(1000)])
    assert saturation(pca_spectrum(scaled.astype(np.float32)), 1000) == factors


def test_the_complex_type_of_a_general_eigensolver():
    table = np.random.default_rng(0).normal(size=(20, 50))
    table[:, :2] *= 12
    values = np.linalg.eigvals(np.cov(table.T)) + 1e-15j
    assert saturation(values, 20) == saturation(list(values), 20) == 2
    assert sum(record["signal"] for record in spectrum_records(values, 20)) == 2


@pytest.mark.parametrize("samples", [None, 5000])
@pytest.mark.parametrize(
    ("values", "expected"),
    [
        (1 / np.arange(1, 1001), 999),
        (1 / np.arange(1, 31), 30),
        (np.arange(1, 201) ** -0.5, 200),
        (np.arange(1, 201) ** -2.0, 31),
        (0.95 ** np.arange(200), 135),
    ],
)
def test_a_smooth_decay_never_levels_off(values, expected, samples):
    assert saturation(values, samples) == expected


def test_a_power_law_may_be_sampled_or_sink_into_a_floor():
    variances = 1 / np.arange(1, 201)
    table = np.random.default_rng(0).normal(size=(2000, 200)) * np.sqrt(variances)
    assert saturation(pca_spectrum(table)) == saturation(pca_spectrum(table), 2000) == 200
    assert saturation(np.maximum(variances, 1 / 8)) == 7


def test_a_neuron_at_the_floor_carries_nothing():
    spectrum = 7 * np.array([9, 6, 4, 3, 2, 1, 1, 1, 1])
    for width in (5, 9):
        result = reduce(layered([width], spectrum=spectrum, rule="likelihood"))
        assert result.crossover == close(0.130138912954617)
    assert spectral_channels(spectrum, None, 6)[-1].capacity == 0


@pytest.mark.parametrize(
    ("rows", "columns", "signals"), [(200, 100, [9, 6, 4]), (50, 400, [40, 25])]
)
def test_the_forecast_from_sample_eigenvalues_holds_on_new_rows(rows, columns, signals):
    rng = np.random.default_rng(0)
    scales = np.sqrt(np.r_[signals, np.ones(columns - len(signals))])
    forecasts, errors = [], []
    for _ in range(30):
        table = rng.normal(size=(rows, columns)) * scales
        _, singular, axes = np.linalg.svd(table - table.mean(0), full_matrices=False)
        spectrum = singular**2 / (rows - 1)
        layer = layered([5], spectrum=spectrum, samples=rows, rule="likelihood")
        neurons = spectral_channels(spectrum, rows, 5)
        noise = rng.normal(size=(1000, columns))
        absent, present = (
            sum(n.log_likelihood_ratio(new @ axis) for n, axis in zip(neurons, axes, strict=False))
            for new in (noise, noise * scales)
        )
        forecasts.append(reduce(layer).crossover)
        errors.append((np.mean(absent > 0) + np.mean(present <= 0)) / 2)
    assert np.mean(forecasts) == close(np.mean(errors), 0.06)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: saturation([]), "eigenvalues must be a list"),
        (lambda: saturation(np.eye(3)), r"shape \(3, 3\)"),
        (lambda: saturation([1, np.nan]), r"eigenvalues\[1\] must be finite"),
        (lambda: saturation([1, -0.5]), "not be negative, got -0.5"),
        (lambda: saturation([2 + 1j, 2 - 1j]), "must be real"),
        (lambda: saturation([2, 1], 0), "samples"),
        (lambda: saturation([2, 1], rule="knee"), "got 'knee'"),
        (lambda: saturation([2, 1], rule="marchenko-pastur"), "needs samples"),
        (lambda: spectral_channels([8, 4, 2], None, 1), "never level off"),
        (lambda: spectral_channels([8, 4, 0, 0], None, 1), "all 0"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(ValueError, match=message):
        call()
