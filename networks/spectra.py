"""Where a layer's eigenvalues sink into the noise, and so how wide the layer is worth making."""

from typing import Literal, TypeAlias, get_args

import numpy as np
from numpy.typing import ArrayLike, NDArray

from channels.gaussian import GaussianChannel
from channels.numerics.checks import Floats, finite, probabilities, require, whole

Rule: TypeAlias = Literal["auto", "marchenko-pastur", "plateau", "decay"]

_TRACY_WIDOM = 2.0234  # The 99th percentile of the largest eigenvalue of real white noise.


def saturation(
    eigenvalues: ArrayLike,
    samples: int | None = None,
    *,
    rule: Rule = "auto",
    tolerance: float = 0.1,
    decay: float = 1e-3,
) -> int:
    """Return how many eigenvalues of a covariance matrix stand above its noise floor.

    Parameters
    ----------
    eigenvalues
        The whole spectrum, zeros included, in any order.
    samples
        The number of samples behind it, which may be fewer than the dimensions.
    rule
        "marchenko-pastur": the floor is the stretch that white noise would give with this many
        samples. "plateau": it is the stretch where neighbours differ by less than `tolerance`.
        "decay": it is everything below `decay` times the largest eigenvalue. "auto" is the first
        when `samples` is known, and otherwise the second.

    Notes
    -----
    Real data often has unequal noise, and so no flat stretch. The first two rules then give the
    answer of "decay". Zeros are the floor of an exactly low-rank spectrum, but a few of them, as
    from constant columns, do not hide a floor above them.

    Examples
    --------
    >>> saturation([9, 4, 2, 1.02, 1, 0.97])
    3
    >>> saturation([9, 4, 1.3, 1.02, 1, 0.7], samples=50)
    2
    """
    values = _descending(eigenvalues)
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
        longer = len(values) if len(live) >= count - 1 else count
        flat = _over_the_rest(live) <= _edges(len(live), max(longer, count))
    start, length = _floor_stretch(flat)
    zeros = min(len(values), np.inf if count is None else count - 1) - len(live)
    if zeros >= (length or len(values) / 4):
        return len(live)
    return start if length else undecayed


def noise_floor(eigenvalues: ArrayLike, samples: int | None = None) -> float:
    """Return the mean of the eigenvalues past `saturation`: 0 for an exactly low-rank spectrum.

    Examples
    --------
    >>> noise_floor([9, 4, 0.5, 0.5, 0.5])
    0.5
    """
    values = _descending(eigenvalues)
    noise = values[saturation(values, samples) :]
    if not len(noise):
        raise ValueError(
            f"the spectrum has no noise floor: its {len(values)} eigenvalues never level off; "
            "give the whole spectrum, with its smallest eigenvalues"
        )
    return float(noise.mean())


def signal_to_noise(eigenvalues: ArrayLike, samples: int | None = None) -> Floats:
    """Return max(0, eigenvalue / `noise_floor` - 1) for every eigenvalue, the largest first.

    Examples
    --------
    >>> signal_to_noise([0.5, 9, 0.5, 4, 0.5])
    array([17.,  7.,  0.,  0.,  0.])
    """
    floor = noise_floor(eigenvalues, samples)
    if not floor:
        raise ValueError(
            "the spectrum has no noise floor: its noise eigenvalues are all 0, so every "
            "signal-to-noise ratio would be infinite; give the layer a channel of its own"
        )
    return np.maximum(_descending(eigenvalues) / floor - 1, 0.0)


def spectral_channels(
    eigenvalues: ArrayLike, samples: int | None, count: int
) -> list[GaussianChannel | float]:
    """Return the channels of the first `count` neurons of a layer with this spectrum."""
    ratios = signal_to_noise(eigenvalues, samples)
    if count > len(ratios):
        raise ValueError(f"count = {count}, but only {len(ratios)} eigenvalues")
    return [GaussianChannel.antipodal(1 / snr) if snr else 0.5 for snr in ratios[:count].tolist()]


def _descending(eigenvalues: ArrayLike) -> Floats:
    """Check and sort a spectrum, and turn what is only rounding error into 0."""
    values = finite(eigenvalues, "eigenvalues")
    if values.ndim != 1 or not len(values):
        raise ValueError(f"eigenvalues must be a list of numbers, got shape {values.shape}")
    require(values, values >= -1e-5 * values.max(), "eigenvalues", "not be negative")
    # A negative eigenvalue shows how coarse the arithmetic was.
    rounding = max(len(values) * np.finfo(float).eps * values.max(), -8 * values.min())
    return np.sort(np.where(values > rounding, values, 0.0))[::-1]


def _over_the_rest(values: Floats) -> Floats:
    """Each eigenvalue but the last, over the mean of itself and all smaller ones."""
    means = np.cumsum(values[::-1]) / np.arange(1, len(values) + 1)
    return (values / means[::-1])[:-1]


def _edges(shorter: int, longer: int) -> Floats:
    """The most that `_over_the_rest` reaches in white noise, after 0, 1, ... signals are removed.

    It is the Marchenko-Pastur edge for a table with these sides, plus Johnstone's finite-size term.
    """
    removed = np.arange(shorter - 1)
    a, b = np.sqrt(shorter - removed - 0.5), np.sqrt(longer - removed - 0.5)
    edge: Floats = (a + b) ** 2 + _TRACY_WIDOM * (a + b) * np.cbrt(1 / a + 1 / b)
    return edge / (longer - removed)


def _floor_stretch(flat: NDArray[np.bool_]) -> tuple[int, int]:
    """The start and length of the lowest flat stretch that is too long to be an accident.

    That is a quarter of the spectrum, or a tenth if it runs to the end. The length is 0 if there
    is none.
    """
    size = len(flat) + 1
    runs = np.flatnonzero(np.diff(flat, prepend=False, append=False)).reshape(-1, 2)
    for start, last in runs[::-1].tolist():
        if last + 1 - start >= size / (10 if last == len(flat) else 4):
            return start, last + 1 - start
    return 0, 0
