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

    Arrays broadcast, and make an array of channels, which has a `shape` and can be indexed.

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
            checks = zip((finite, finite, positive, positive), values, _FIELDS, strict=True)
            arrays = {name: check(value, name) for check, value, name in checks}
            shape = common_shape(**{name: x.shape for name, x in arrays.items()})
            values = [
                np.broadcast_to(x.copy(), shape) if shape else float(x) for x in arrays.values()
            ]
        for name, value in zip(_FIELDS, values, strict=True):
            object.__setattr__(self, name, value)

    @staticmethod
    def antipodal(variance: ArrayLike) -> "GaussianChannel":
        """The channel with means -1 and +1, whose signal-to-noise ratio is 1 / `variance`."""
        if not (type(variance) is float and 0 < variance < math.inf):
            variance = positive(variance, "variance")
        return GaussianChannel(-1.0, 1.0, variance, variance)

    @property
    def shape(self) -> tuple[int, ...]:
        """The shape of an array of channels, and () for a single one."""
        return getattr(self.mean0, "shape", ())

    @property
    def snr(self) -> Real:
        """Half the distance between the means, squared, over the mean variance."""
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
        """The decision for the likelier bit.

        Unequal variances give it two thresholds, and identical classes a fair coin.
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
        """Draw an output for each of `bits`."""
        sent = symbols(bits, "bits")
        variance = np.where(sent, self.var1, self.var0)
        return np.asarray(rng.normal(np.where(sent, self.mean1, self.mean0), np.sqrt(variance)))

    def log_likelihood_ratio(self, y: ArrayLike) -> Floats:
        """ln p(y | 1) - ln p(y | 0), without forming either density.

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
        if not self.shape:
            raise TypeError(f"only an array of channels can be indexed, got {self!r}")
        return GaussianChannel(*(np.asarray(field)[index] for field in self._values()))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, GaussianChannel):
            return NotImplemented
        if not (self.shape or other.shape):
            return self._values() == other._values()
        return np.array_equal(np.array(self._values()), np.array(other._values()))

    def __hash__(self) -> int:
        values = self._values()
        return hash((np.array(values) + 0.0).tobytes() if self.shape else values)

    def __reduce__(self) -> tuple[Any, ...]:
        return GaussianChannel, self._values()  # So that a copy's arrays are read-only too.


def _log_capacity(mean0: float, mean1: float, var0: float, var1: float) -> float:
    if var0 == var1:
        return normal.log_antipodal_capacity(abs(mean1 / 2 - mean0 / 2) / math.sqrt(var0))
    return normal.log_capacity(Overlap.of(mean0, mean1, var0, var1))
