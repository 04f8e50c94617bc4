"""A neuron whose output is a real number, normal under each value of the bit."""

import math
from dataclasses import dataclass
from typing import Any, ClassVar, cast

import numpy as np
from numpy.typing import ArrayLike

from channels.binary import BinaryChannel
from channels.numerics import normal
from channels.numerics.checks import Floats, Real, common_shape, finite, positive, symbols
from channels.numerics.logarithms import pack
from channels.numerics.normal import Overlap

_FIELDS = ("mean0", "mean1", "var0", "var1")


@dataclass(frozen=True, slots=True, eq=False, init=False)
class GaussianChannel:
    """A channel whose output is N(mean0, var0) given a 0, and N(mean1, var1) given a 1.

    With equal variances, its hard decision errs with probability Q(√snr), where Q is the normal
    tail and snr = (mean1 - mean0)² / (4 variance). Arrays broadcast to an array of channels, which
    has a `shape` and can be indexed.

    Parameters
    ----------
    mean0, mean1
        The mean of the output given a 0, and given a 1.
    var0, var1
        The variance of the output given a 0, and given a 1.

    Raises
    ------
    ValueError
        If a mean is not finite, a variance is not positive, or the shapes do not broadcast.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Sec. 4 and 4.1.

    Examples
    --------
    >>> neuron = GaussianChannel.antipodal(1)
    >>> print(f"{neuron.crossover:.4f} {neuron.capacity:.4f} {neuron.hard().capacity:.4f}")
    0.1587 0.4859 0.3689
    """

    mean0: Real
    mean1: Real
    var0: Real
    var1: Real
    relative_error: ClassVar[float] = 0.0  # As the result of a vote, it is a closed form.

    def __init__(
        self, mean0: ArrayLike, mean1: ArrayLike, var0: ArrayLike, var1: ArrayLike
    ) -> None:
        values: Any = mean0, mean1, var0, var1
        floats = type(mean0) is type(mean1) is type(var0) is type(var1) is float
        if not (floats and math.isfinite(sum(values)) and min(values[2:]) > 0):
            tests = zip((finite, finite, positive, positive), values, _FIELDS, strict=True)
            arrays = {name: check(value, name) for check, value, name in tests}
            shape = common_shape(**{name: x.shape for name, x in arrays.items()})
            copies = (x.copy() for x in arrays.values())
            values = [np.broadcast_to(x, shape) if shape else float(x) for x in copies]
        for name, value in zip(_FIELDS, values, strict=True):
            object.__setattr__(self, name, value)

    @staticmethod
    def antipodal(variance: ArrayLike) -> "GaussianChannel":
        """Return the channel with means -1 and +1.

        Parameters
        ----------
        variance
            The variance of the noise.

        Returns
        -------
        GaussianChannel
            The channel, whose signal-to-noise ratio is 1 / `variance`.

        Raises
        ------
        ValueError
            If `variance` is not positive and finite.

        Examples
        --------
        >>> GaussianChannel.antipodal(4).snr
        0.25
        """
        if not (type(variance) is float and 0 < variance < math.inf):
            variance = positive(variance, "variance")
        return GaussianChannel(-1.0, 1.0, variance, variance)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an array of channels, and () for a single one."""
        return getattr(self.mean0, "shape", ())

    @property
    def snr(self) -> Real:
        """The signal-to-noise ratio: (half the distance of the means)² / the mean variance."""
        half = self.mean1 / 2 - self.mean0 / 2
        return half * (half / (self.var0 + (self.var1 - self.var0) / 2))

    @property
    def capacity(self) -> Real:
        """The capacity in bits of the real output, at the best prior."""
        return np.exp(self.log_capacity) if self.shape else math.exp(self.log_capacity)

    @property
    def log_capacity(self) -> Real:
        """The natural logarithm of `capacity`."""
        if self.shape:
            return cast(Real, np.vectorize(_log_capacity, otypes=[float])(*self._values()))
        return _log_capacity(*map(float, self._values()))

    @property
    def crossover(self) -> Real:
        """The probability that the hard decision is wrong, at equal priors."""
        return self.hard().crossover

    @property
    def log_crossover(self) -> Real:
        """The natural logarithm of `crossover`."""
        return self.hard().log_crossover

    def hard(self) -> BinaryChannel:
        """Return the decision for the likelier bit.

        Unequal variances give it two thresholds, and identical classes leave it to a fair coin.

        Returns
        -------
        BinaryChannel
            The channel from the input to that decision.

        Examples
        --------
        >>> round(GaussianChannel.antipodal(1).hard().crossover, 6)
        0.158655
        """
        narrow, wide, bias = Overlap.of(*self._values()).hard_logs()
        wide_is_one = self.var1 >= self.var0
        p01, p10 = np.where(wide_is_one, narrow, wide), np.where(wide_is_one, wide, narrow)
        p00, p11 = np.log1p(-np.exp(p01)), np.log1p(-np.exp(p10))
        errors = np.exp(p01) + np.exp(p10)
        bias = np.where(errors < 0.5, np.log1p(-np.minimum(errors, 0.5)), bias)
        sign = np.where(bias == -np.inf, 0.0, 1.0)
        return BinaryChannel.from_logs(pack(p00, p01, p10, p11, bias, sign))

    @property
    def symmetric(self) -> bool:
        """Whether the two variances are equal, in every channel of an array."""
        return bool(np.all(self.var0 == self.var1))

    def sample(self, bits: ArrayLike, rng: np.random.Generator) -> Floats:
        """Send bits through the channel.

        Parameters
        ----------
        bits
            The bits that are sent, as zeros and ones.
        rng
            The source of randomness.

        Returns
        -------
        ndarray
            An independent real output for each bit.

        Examples
        --------
        >>> GaussianChannel.antipodal(1e-6).sample([0, 1], np.random.default_rng(0)).round(1)
        array([-1.,  1.])
        """
        sent = symbols(bits, "bits")
        variance = np.where(sent, self.var1, self.var0)
        return np.asarray(rng.normal(np.where(sent, self.mean1, self.mean0), np.sqrt(variance)))

    def log_likelihood_ratio(self, y: ArrayLike) -> Floats:
        """Return ln p(y | 1) - ln p(y | 0), without forming either density.

        Parameters
        ----------
        y
            The outputs.

        Returns
        -------
        ndarray
            The ratio for each output.

        Raises
        ------
        ValueError
            If `y` is not finite.

        Examples
        --------
        >>> print(round(GaussianChannel.antipodal(1e-3).log_likelihood_ratio(1)))
        2000
        """
        y = finite(y, "y")
        middle, half = self.mean0 / 2 + self.mean1 / 2, self.mean1 / 2 - self.mean0 / 2
        if self.symmetric:
            return (y - middle) * (2 * half / self.var0)
        ratio, _, gap, spread = Overlap.of(*self._values())
        sign = np.where(self.var1 >= self.var0, 1.0, -1.0)
        wide = np.sqrt(np.maximum(self.var0, self.var1))
        # Half the difference of the two squared standard scores, as a product of two factors.
        bend = (y - np.where(sign > 0, self.mean0, self.mean1)) * gap / ((1 + ratio) * ratio)
        product = (bend + 2 * sign * half) / wide * ((bend + 2 * (y - middle)) / wide)
        return np.asarray(sign * (product - spread) / 2)

    def _values(self) -> tuple[Real, Real, Real, Real]:
        return self.mean0, self.mean1, self.var0, self.var1

    def __getitem__(self, index: Any) -> "GaussianChannel":
        """Return the channels at this index of an array of them."""
        if not self.shape:
            raise TypeError(f"only an array of channels can be indexed, got {self!r}")
        return GaussianChannel(*(np.asarray(field)[index] for field in self._values()))

    def __eq__(self, other: object) -> bool:
        """Compare two channels by value."""
        if not isinstance(other, GaussianChannel):
            return NotImplemented
        if not (self.shape or other.shape):
            return self._values() == other._values()
        return np.array_equal(np.array(self._values()), np.array(other._values()))

    def __hash__(self) -> int:
        """Hash the channel by value."""
        values = self._values()
        return hash((np.array(values) + 0.0).tobytes() if self.shape else values)

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle and copy the channel so that its arrays stay read-only."""
        return GaussianChannel, self._values()  # So that a copy's arrays are read-only too.


def _log_capacity(mean0: float, mean1: float, var0: float, var1: float) -> float:
    if var0 == var1:
        return normal.log_antipodal_capacity(abs(mean1 / 2 - mean0 / 2) / math.sqrt(var0))
    return normal.log_capacity(Overlap.of(mean0, mean1, var0, var1))
