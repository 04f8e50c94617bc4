"""Where a layer's eigenvalues sink into the noise, and so how wide the layer is worth making."""

from itertools import product
from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from channels.gaussian import GaussianChannel
from channels.numerics.checks import Floats, finite, probabilities, require, whole

Rule: TypeAlias = Literal["auto", "marchenko-pastur", "plateau", "decay"]

_TRACY_WIDOM = 2.0234  # The 99th percentile of the largest eigenvalue of real white noise.
_ROUNDING = 1e-5  # The relative error to allow, since the arithmetic may have been in float32.
_FEWEST = 8  # The fewest eigenvalues that show how widely the noise spreads.


def saturation(
    eigenvalues: ArrayLike,
    samples: int | None = None,
    *,
    rule: Rule = "auto",
    tolerance: float = 0.1,
    decay: float = 1e-3,
) -> int:
    """Return how many eigenvalues of a covariance matrix stand above its noise floor.

    That is how wide a layer of eigenvector neurons is worth making. White noise of variance σ², in
    d dimensions and n samples, gives eigenvalues up to about the Marchenko-Pastur edge::

        σ² (1 + √(d / n))²

    Parameters
    ----------
    eigenvalues
        The whole spectrum, in any order. For more columns than samples it may stop at one
        eigenvalue a sample, as scikit-learn's PCA does.
    samples
        The number of samples behind it, which may be fewer than the dimensions.
    rule
        "marchenko-pastur": the floor is the stretch that white noise would give with this many
        samples. "plateau": it is the stretch where neighbours differ by less than `tolerance`.
        "decay": it is everything below `decay` times the largest eigenvalue. "auto" is the first
        when `samples` is known, and otherwise the second.
    tolerance
        The relative difference between neighbours that still counts as a plateau.
    decay
        The share of the largest eigenvalue below which the rule "decay" sees only noise.

    Returns
    -------
    int
        The number of eigenvalues that are signal.

    Raises
    ------
    ValueError
        If an eigenvalue is negative or not finite, or an option is not valid.

    Notes
    -----
    A spectrum may never level off, as with a power law or very unequal noise. The first two rules
    then give the answer of "decay". Zeros are the floor of an exactly low-rank spectrum, but a few
    of them, as from constant columns, do not hide a floor above them.

    Eigenvalues whose mean is 1 are taken for a correlation matrix's. Its noise is unequal, but
    nowhere above 1, so a signal must also exceed what independent columns would give, as in
    parallel analysis, or 1 if `samples` is not known.

    References
    ----------
    V. Marchenko and L. Pastur, "Distribution of eigenvalues for some sets of random matrices"
    (1967). I. Johnstone, "On the distribution of the largest eigenvalue in principal components
    analysis", Annals of Statistics 29 (2001).

    Examples
    --------
    >>> saturation([9, 4, 2, 1.02, 1, 0.97])
    3
    >>> saturation([9, 4, 1.3, 1.02, 1, 0.7], samples=50)
    2
    """
    values = descending(eigenvalues)
    if rule not in get_args(Rule):
        raise ValueError(f"rule must be one of {', '.join(get_args(Rule))}, got {rule!r:.60}")
    closeness = 1 - float(probabilities(tolerance, "tolerance"))
    undecayed = int(np.sum(values > values[0] * float(probabilities(decay, "decay"))))
    count = None if samples is None else int(whole(samples, "samples"))
    if rule == "decay":
        return undecayed
    live = values[values > 0]
    if count is None and rule == "marchenko-pastur":
        raise ValueError("rule 'marchenko-pastur' needs samples, got None")
    if count is None or rule == "plateau":
        # However close the neighbours, noise reaches no higher than four times its mean.
        flat = (live[1:] >= closeness * live[:-1]) & (_over_the_rest(live) <= 4)
    else:
        live = live[:count]
        flat = _over_the_rest(live) <= _edges(len(live), _longer_sides(values, count))[:-1]
    start, length = _floor_stretch(flat)
    zeros = min(len(values), np.inf if count is None else count - 1) - len(live)
    if zeros >= (length or len(values) / 4):
        return len(live)
    width = start if length and _levels_off(live[: start + length], start) else undecayed
    return min(width, _above_independence(values, count))


def noise_floor(eigenvalues: ArrayLike, samples: int | None = None) -> float:
    """Return the mean of the eigenvalues past `saturation`: 0 for an exactly low-rank spectrum.

    Parameters
    ----------
    eigenvalues
        The whole spectrum of a covariance matrix, in any order.
    samples
        The number of samples behind the spectrum, if it is known.

    Returns
    -------
    float
        The variance of the noise along one axis.

    Raises
    ------
    ValueError
        If the spectrum is not valid, or its eigenvalues never level off.

    Examples
    --------
    >>> noise_floor([9, 4, 0.5, 0.5, 0.5])
    0.5
    """
    values = descending(eigenvalues)
    return _noise(values, samples, saturation(values, samples))[0]


def spectral_channels(
    eigenvalues: ArrayLike, samples: int | None, count: int
) -> list[GaussianChannel]:
    """Return the first `count` neurons of a layer that tells whether this signal is there.

    Neuron k is N(0, floor) given 0 and N(0, λ_k) given 1. Past `saturation`, λ_k is the floor.
    With `samples`, λ_k is the variance that new rows have along the sample's k-th eigenvector.

    Examples
    --------
    >>> [(each.var0, each.var1) for each in spectral_channels([0.5, 9, 0.5, 4, 0.5], None, 3)]
    [(0.5, 9.0), (0.5, 4.0), (0.5, 0.5)]
    """
    values = descending(eigenvalues)
    if count > len(values):
        raise ValueError(f"count = {count}, but only {len(values)} eigenvalues")
    width = saturation(values, samples)
    floor, columns = _noise(values, samples, width)
    if not floor:
        raise ValueError(
            "the spectrum has no noise floor: its noise eigenvalues are all 0, so every "
            "signal-to-noise ratio would be infinite; give the layer a channel of its own"
        )
    signals = values[: min(width, count)]
    if samples is not None:
        floor *= samples / max(samples - width, 1)  # Each axis took one row's share of the noise.
        signals = floor * _held_out(signals / floor, columns / samples)
    variances = signals.tolist() + [floor] * (count - len(signals))
    return [GaussianChannel(0.0, 0.0, floor, variance) for variance in variances]


def descending(eigenvalues: ArrayLike) -> Floats:
    """Check and sort a spectrum, and turn what is only rounding error into 0."""
    if np.iscomplexobj(eigenvalues):  # As `numpy.linalg.eig` returns them.
        given = np.asarray(eigenvalues)
        if (abs(given.imag) > _ROUNDING * abs(given).max(initial=0)).any():
            raise ValueError("eigenvalues must be real, as those of a covariance matrix are")
        eigenvalues = given.real
    values = finite(eigenvalues, "eigenvalues")
    if values.ndim != 1 or not len(values):
        raise ValueError(f"eigenvalues must be a list of numbers, got shape {values.shape}")
    require(values, values >= -_ROUNDING * values.max(), "eigenvalues", "not be negative")
    # A negative eigenvalue shows how coarse the arithmetic was.
    rounding = max(len(values) * np.finfo(float).eps * values.max(), -8 * values.min())
    return np.sort(np.where(values > rounding, values, 0.0))[::-1]


def _over_the_rest(values: Floats) -> Floats:
    """Return each eigenvalue but the last, over the mean of itself and all smaller ones."""
    means = np.cumsum(values[::-1]) / np.arange(1, len(values) + 1)
    return (values / means[::-1])[:-1]


def _edges(shorter: int, longer: Floats | int) -> Floats:
    """Return the most that `_over_the_rest` reaches in white noise, as signals are removed.

    It is the Marchenko-Pastur edge for a table with these sides, plus Johnstone's finite-size term.
    """
    removed = np.arange(shorter)
    a, b = np.sqrt(shorter - removed - 0.5), np.sqrt(longer - removed - 0.5)
    edge: Floats = (a + b) ** 2 + _TRACY_WIDOM * (a + b) * np.cbrt(1 / a + 1 / b)
    return edge / (longer - removed)


def _hides_columns(values: Floats, samples: int | None) -> bool:
    """Say whether there is one eigenvalue a sample, so that the table may be any amount wider."""
    live = int(np.count_nonzero(values))
    return samples is not None and max(_FEWEST, samples - 1) <= live <= len(values) <= samples


def _columns_by_spread(noise: Floats) -> Floats:
    """Return how many columns of white noise spread like `noise[k:]`, for all k but the last.

    The variance of m such eigenvalues, over their squared mean, is (m + 2) / columns. Equal
    ones come from no sample, and give 0.
    """
    sizes, excess = np.arange(len(noise), 1, -1), noise / noise[-1] - 1
    mean, square = (np.cumsum(x[::-1])[:0:-1] / sizes for x in (excess, excess**2))
    spread = (square - mean**2) * sizes / (sizes - 1) / (1 + mean) ** 2
    return (sizes + 2) / np.where(spread > 0, spread, np.inf)


def _longer_sides(values: Floats, samples: int) -> Floats | int:
    """Return the table's longer side, or for each eigenvalue what the smaller ones show of it."""
    live = values[values > 0][:samples]
    if not _hides_columns(values, samples):
        return max(len(values), samples) if len(live) >= samples - 1 else samples
    sides = np.full(len(live), float(samples))
    upper = np.arange(len(live) // 2)  # Further down, too few are left to show a spread.
    margin = 1 + 2 / (len(live) - upper)  # The relative standard error of the spread.
    sides[upper] = np.maximum(samples, upper + _columns_by_spread(live)[upper + 1] / margin)
    return sides


def _noise(values: Floats, samples: int | None, width: int) -> tuple[float, float]:
    """Return the mean and the number of the eigenvalues past `width`, with unlisted zeros."""
    noise = values[width:]
    if not len(noise):
        raise ValueError(
            f"the spectrum has no noise floor: its {len(values)} eigenvalues never level off; "
            "give the whole spectrum, with its smallest eigenvalues"
        )
    columns = float(len(noise))
    if _hides_columns(values, samples) and np.count_nonzero(noise) > 1:
        columns = max(columns, float(_columns_by_spread(noise[noise > 0])[0]))
    return float(noise.sum() / columns), columns


def _held_out(ratios: Floats, aspect: float) -> Floats:
    """Return new rows' variance along sample eigenvectors of these eigenvalues, over the floor.

    With γ = `aspect`, columns over rows, a true eigenvalue 1 + s shows as (1 + s)(1 + γ / s). The
    squared cosine between its axis and the sample's is c² = (1 - γ / s²) / (1 + γ / s), so new
    rows have the variance 1 + s c². That is 1 at the edge of the noise, where s = √γ.
    """
    root = np.sqrt(aspect)
    half = np.maximum((ratios - 1 - aspect) / 2, root)
    signal = half + np.sqrt((half - root) * (half + root))
    variances: Floats = 1 + (signal - root) * (signal + root) / (signal + aspect)
    return variances


def _above_independence(values: Floats, samples: int | None) -> int:
    """Count how many eigenvalues of a correlation matrix exceed chance. For other matrices, all."""
    # Constant columns add nothing to the trace, and scalers divide by n where PCA takes n - 1.
    sizes = len(values), int(np.count_nonzero(values))
    for columns, scale in product(sizes, (1.0, 1 - 1 / (samples or np.inf))):
        if columns > 1 and abs(values.sum() * scale - columns) <= _ROUNDING * columns:
            left = np.maximum(columns - np.arange(len(values)), 0)
            edges = (1 + np.sqrt(left / (samples or np.inf))) ** 2
            return int(np.sum(values * scale > edges + _ROUNDING))
    return len(values)


def _levels_off(values: Floats, start: int) -> bool:
    """Say whether the decay that comes before `start` changes there.

    Far enough down, neighbours are close in any smooth decay. But the logarithms of a power law,
    or of a geometric decay, run straight on against those of the ranks, or against the ranks.
    """
    if not start:
        return True
    logs = np.log(values[: 2 * start + 2])
    ranks = np.arange(1.0, len(logs) + 1)
    rows = np.array([logs, np.log(ranks), ranks])
    rows -= rows.mean(1, keepdims=True)
    products = rows @ rows.T
    explained = (products[0, 1:] ** 2 / products.diagonal()[1:]).max()  # By the better line.
    slack = min(0.1, start / 100)  # A few points are often nearly in line by chance.
    return bool(explained < (1 - slack**2) * products[0, 0])


def _floor_stretch(flat: NDArray[np.bool_]) -> tuple[int, int]:
    """Return the start and length of the lowest flat stretch that is too long to be an accident.

    That is a quarter of the spectrum, or a tenth if it runs to the end. The length is 0 if there
    is none.
    """
    size = len(flat) + 1
    runs = np.flatnonzero(np.diff(flat, prepend=False, append=False)).reshape(-1, 2)
    for start, last in runs[::-1].tolist():
        if last + 1 - start >= size / (10 if last == len(flat) else 4):
            return start, last + 1 - start
    return 0, 0
