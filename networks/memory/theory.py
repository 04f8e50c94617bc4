"""What a memory of independent random patterns does, under the normal approximation."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erfcinv, ndtri, owens_t

from channels.binary import BSC, BinaryChannel
from channels.cascades import cascade
from channels.gaussian import GaussianChannel
from channels.numerics.checks import Floats, Real, finite, require, whole
from channels.numerics.logarithms import scalar_or_array
from networks.results import Result

_UPDATES = 150
_RECALLED = 2.0  # Signal over noise. A recalled pattern has at least 2.1, even at full load.


def update_channel(
    neurons: ArrayLike, patterns: ArrayLike, distance: ArrayLike = 0
) -> BinaryChannel:
    """Return the BSC from a stored bit to that neuron's value after one update.

    The pattern gives a signal of N - 2d, and the other L - 1 patterns a noise of variance (L - 1)
    N. Taking that noise as normal, the crossover is

        Φ(-(N - 2d) / √((L - 1) N)).

    Parameters
    ----------
    neurons, patterns
        The number of neurons, N, and of independent random patterns stored, L.
    distance
        The number of bits, d, in which the probe differs from the pattern.

    Returns
    -------
    BinaryChannel
        The channel, or an array of them, since the arguments broadcast.

    Raises
    ------
    ValueError
        If a count is not a positive whole number, or `distance` is not between 0 and N.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Eq. 56 and 58.

    Examples
    --------
    >>> print(f"{update_channel(1000, 100, distance=100).crossover:.6f}")
    0.005502
    """
    size, count = whole(neurons, "neurons"), whole(patterns, "patterns")
    size, wrong = np.broadcast_arrays(size, finite(distance, "distance"))
    require(wrong, (wrong >= 0) & (wrong <= size), "distance", "lie between 0 and neurons")
    signal = size - 2 * wrong
    variance = np.maximum(count - 1, 1) * size
    noisy = GaussianChannel(-signal, signal, variance, variance).hard().logs
    clean = BSC(0.5 * (signal == 0)).logs  # A lone pattern meets no noise.
    channel = BinaryChannel.from_logs(np.where((count == 1)[..., None], clean, noisy))
    return cascade([channel, BSC(1.0 * (signal < 0))]) if (signal < 0).any() else channel


@dataclass(frozen=True, repr=False)
class Basin(Result):
    """The basin of attraction of a stored pattern.

    Parameters
    ----------
    radius
        A probe with fewer wrong bits than this is drawn in. It is 0 if the memory is overloaded.
    residual
        The channel from a stored bit to its value once the memory has settled.

    Examples
    --------
    >>> basin(1000, 1).radius
    500.0
    """

    radius: float
    residual: BinaryChannel
    _reported = ("radius", "residual")

    def _headline(self) -> str:
        return f"radius {self.radius:.4g} bits, residual crossover {self.residual.crossover:.3g}"


def basin(neurons: int, patterns: int, *, feedback: bool = True) -> Basin:
    """Predict how far synchronous recall reaches, and the errors that it leaves.

    The overlap m of the state with the pattern follows m ← erf(m / (σ √2)), where σ is the
    deviation of the noise from other patterns. The radius is N (1 - m) / 2 for the least first
    overlap that leads to recall.

    Parameters
    ----------
    neurons, patterns
        The number of neurons, N, and of independent random patterns stored, L.
    feedback
        Whether to count the noise that each update feeds back into later ones, by Okada's
        statistical neurodynamics. The thesis repeats Eq. 58 without it, and so finds a radius of
        N / 2 at loads at which a real memory recalls nothing.

    Returns
    -------
    Basin
        The radius in bits, and the channel that remains once the memory has settled.

    Raises
    ------
    ValueError
        If a count is not a positive whole number.

    References
    ----------
    Okada, "A hierarchy of macrodynamical equations for associative memory", *Neural Networks* 8
    (1995).

    Examples
    --------
    >>> print(round(basin(1000, 100).radius), basin(1000, 200).radius)
    313 0.0
    >>> print(f"{basin(1000, 200, feedback=False).residual.crossover:.4f}")
    0.0148
    """
    size = float(whole(neurons, "neurons"))
    load = (float(whole(patterns, "patterns")) - 1) / size
    if not load:
        return Basin(size / 2, BSC(0.0))
    ratio = _ratio_with_feedback(1.0, load) if feedback else _ratio_without_feedback(load)
    if ratio <= _RECALLED * feedback:
        return Basin(0.0, BSC(0.5))
    lost, kept = 0.0, 1.0 if feedback else 0.0  # Overlaps with the pattern.
    while kept - lost > 1e-4:
        middle = (lost + kept) / 2
        recalled = _ratio_with_feedback(middle, load) > _RECALLED
        lost, kept = (lost, middle) if recalled else (middle, kept)
    return Basin(size * (1 - kept) / 2, GaussianChannel.antipodal(ratio**-2).hard())


def _ratio_without_feedback(load: float) -> float:
    """Return the ratio of signal to noise where Eq. 58 leaves the error as it is."""
    from scipy.optimize import brentq

    def excess(overlap: float) -> float:
        return math.erf(overlap / math.sqrt(2 * load)) / overlap - 1

    return brentq(excess, 1e-9, 1, xtol=1e-15) / math.sqrt(load) if excess(1e-9) > 0 else 0.0


def _ratio_with_feedback(overlap: float, load: float) -> float:
    """Return the ratio of signal to noise at which updates settle, from this `overlap`.

    The noise at step t is the sum over s of ``carried[t, s]`` times the cross-talk of state s, and
    two states' cross-talk has covariance `load` times their mean product, `alike`.
    """
    carried, alike = np.eye(_UPDATES + 1), np.eye(_UPDATES + 1)
    ratios, deviations = np.zeros((2, _UPDATES))
    first = overlap
    for step in range(_UPDATES):
        past = slice(step + 1)
        covariances = load * carried[past, past] @ (alike[past, past] @ carried[step, past])
        deviation = deviations[step] = math.sqrt(covariances[step])
        ratio = ratios[step] = overlap / deviation
        if ratio < 1e-9 or (step and abs(ratio - ratios[step - 1]) < 1e-7 * ratio):
            break
        overlap = math.erf(ratio / math.sqrt(2))
        slope = math.sqrt(2 / math.pi) * math.exp(-ratio * ratio / 2) / deviation
        carried[step + 1, past] = slope * carried[step, past]
        correlations = covariances[:step] / (deviation * deviations[:step])
        products = [first * overlap, *_sign_product(ratio, ratios[:step], correlations)]
        alike[step + 1, past] = alike[past, step + 1] = products
    return ratio


def _sign_product(mean: float, means: Floats, correlations: Floats) -> Floats:
    """Return the mean product of the signs of two correlated unit normals with positive means."""
    spread = np.sqrt(np.maximum(1 - correlations**2, 1e-16))
    first = owens_t(mean, (means - correlations * mean) / (mean * spread))
    second = owens_t(means, (mean - correlations * means) / (means * spread))
    return np.asarray(1 - 4 * (first + second))


def memory_capacity(
    neurons: ArrayLike, *, form: Literal["corrected", "printed", "mceliece"] = "corrected"
) -> Real:
    """Return the number of random patterns at which each has an even chance of being a fixed point.

    Parameters
    ----------
    neurons
        The number of neurons, N, or an array of such numbers.
    form
        "corrected" solves Φ(√(N / (L - 1)))^N = 1/2. "printed" is Eq. 59, which has N - 1 for N and
        a linearised power. "mceliece" is the limit for large N, N / (2 ln N).

    Returns
    -------
    float or numpy.ndarray
        The number of patterns, L, not rounded.

    Raises
    ------
    ValueError
        If there are fewer than two neurons, or `form` is unknown.

    References
    ----------
    McEliece, Posner, Rodemich and Venkatesh, "The capacity of the Hopfield associative memory",
    *IEEE Transactions on Information Theory* 33 (1987).

    Examples
    --------
    >>> [round(memory_capacity(100, form=form), 4) for form in ("corrected", "printed", "mceliece")]
    [17.4972, 15.7719, 10.8574]
    """
    size = whole(neurons, "neurons", 2)
    if form == "corrected":
        count = 1 + size / ndtri(-np.expm1(-math.log(2) / size)) ** 2
    elif form == "printed":
        count = 1 + (size - 1) ** 2 / (2 * size * erfcinv(1 / size) ** 2)
    elif form == "mceliece":
        count = size / (2 * np.log(size))
    else:
        raise ValueError(f"form must be 'corrected', 'printed' or 'mceliece', got {form!r}")
    return scalar_or_array(count)
