"""The textbook formulas for binary channels, in mpmath.

They share no arithmetic with the float code, and guard against cancellation in one way only: by
working with more digits. Channels are numbers (crossovers), `Matrix` values or `channels` objects.
"""

from collections.abc import Iterable
from typing import Any, NamedTuple, TypeAlias

from mpmath import mp, mpf

from channels.binary import BinaryChannel
from channels.discrete import DiscreteChannel
from channels.limits import TooCostlyError
from channels.numerics.checks import whole
from channels.protocol import SoftChannel, unreadable

Number: TypeAlias = mpf | float | str  # A decimal string keeps all of its digits.

_GUARD = 25
_MOST_DIGITS = 20_000


class Matrix(NamedTuple):
    """A binary channel's transition probabilities, each to full relative precision.

    Parameters
    ----------
    p00, p01, p10, p11
        The probability of receiving the second bit of the name when the first is sent.

    Examples
    --------
    >>> float(Matrix(*map(mpf, (0.75, 0.25, 0.5, 0.5))).crossover)
    0.375
    """

    p00: mpf
    p01: mpf
    p10: mpf
    p11: mpf

    @property
    def crossover(self) -> mpf:
        """The probability of error, at equal priors."""
        return mp.ldexp(mp.fadd(self.p01, self.p10, prec=_bits(self)), -1)

    @property
    def bias(self) -> mpf:
        """The bias 1 - p01 - p10."""
        return mp.fsub(*_products(self), prec=_bits(self))


def _bits(channel: Matrix) -> int:
    return int(max(mp.prec, *(entry.bc for entry in channel)))


def _products(channel: Matrix) -> tuple[mpf, mpf]:
    p00, p01, p10, p11 = channel
    return mp.fmul(p00, p11, exact=True), mp.fmul(p01, p10, exact=True)


def matrix(channel: Any, *, digits: int = 50) -> Matrix:
    """Return the `Matrix` of a crossover or a channel, even if its floats have underflowed.

    Parameters
    ----------
    channel
        A crossover, a `Matrix`, or one channel. A decimal string keeps all of its digits.
    digits
        The number of significant digits wanted.

    Returns
    -------
    Matrix
        The probabilities of the channel's hard decision.

    Raises
    ------
    ValueError
        If a probability lies outside [0, 1], or a channel is an array.
    TooCostlyError
        If the bias is so small that it needs over 20,000 digits.

    Examples
    --------
    >>> mp.nstr(matrix("0.1").p00, 30)
    '0.9'
    """
    if isinstance(channel, Matrix):
        return channel
    if not hasattr(channel, "hard"):
        with mp.workdps(digits + _GUARD):
            return _from_flips(*[as_probability(channel, "crossover")] * 2)
    hard = channel.hard()
    if hard.shape:
        raise ValueError(f"channel must be one channel, got an array of shape {hard.shape}")
    if hard.given:
        return _from_flips(mpf(hard.p01), mpf(hard.p10))
    *logs, size, sign = hard.logs.tolist()
    with mp.workdps(digits + _GUARD):
        p00, p01, p10, p11 = map(mp.exp, logs)
        bias = sign * mp.exp(size)
    with mp.workdps(digits + _GUARD + _cancelled(Matrix(p00, p01, p10, p11), bias)):
        if abs(bias) < 0.5 and logs[1] == logs[2]:
            return _from_flips(*[(1 - bias) / 2] * 2)
        p00, p01 = (1 - p01, p01) if p01 < p00 else (p00, 1 - p00)
        if abs(bias) < min(p00, p01) / 2:
            return Matrix(p00, p01, p00 - bias, p01 + bias)
        return Matrix(p00, p01, *((p10, 1 - p10) if p10 < p11 else (1 - p11, p11)))


def output_matrix(channel: Any, digits: int) -> Matrix:
    """Return the `matrix` of a channel that a soft rule reads, unless it is a real value."""
    own = isinstance(channel, BinaryChannel | DiscreteChannel)
    if not own and isinstance(channel, SoftChannel):
        raise unreadable(channel)
    return matrix(channel, digits=digits)


def as_probability(value: Number, name: str) -> mpf:
    """Return `value` as an mpf, which must lie in [0, 1]."""
    number = mp.mpmathify(value)
    if not 0 <= number <= 1:
        raise ValueError(f"{name} must lie in [0, 1], got {value}")
    return number


def _from_flips(p01: mpf, p10: mpf) -> Matrix:
    with mp.workprec(max(mp.prec, 1200)):  # Enough to subtract any float exactly.
        return Matrix(1 - p01, p01, p10, 1 - p10)


def _cancelled(channel: Matrix, bias: mpf) -> int:
    """Return how many digits are lost when one row is subtracted from the other."""
    if not bias:
        return 0
    rarer = min(max(channel.p01, channel.p11), max(channel.p00, channel.p10))
    lost = max(int(mp.log10(rarer / abs(bias))), 0)
    if lost > _MOST_DIGITS:
        raise TooCostlyError(f"a bias of {mp.nstr(bias, 3)} needs over {_MOST_DIGITS:,} digits")
    return lost


def enough_digits(channels: Iterable[Matrix], digits: int, extra: int = 0) -> Any:
    """Return a context with enough digits for these channels' biases to come through."""
    whole(digits, "digits", high=_MOST_DIGITS)
    lost = max(_cancelled(channel, channel.bias) for channel in channels)
    return mp.workdps(digits + _GUARD + lost + extra)


def binary_entropy(probability: Number, *, digits: int = 50) -> mpf:
    """Return the entropy of a bit, H(p) = -p log2(p) - (1 - p) log2(1 - p).

    Parameters
    ----------
    probability
        The probability p that the bit is 1.
    digits
        The number of significant digits wanted.

    Returns
    -------
    mpf
        The entropy in bits.

    Raises
    ------
    ValueError
        If `probability` lies outside [0, 1].

    Examples
    --------
    >>> mp.nstr(binary_entropy("0.11"), 25)
    '0.4999159581645279956404996'
    """
    with mp.workdps(digits + _GUARD):
        p = as_probability(probability, "probability")
        return mpf(0) if p in (0, 1) else -(p * mp.log(p) + (1 - p) * mp.log1p(-p)) / mp.ln2


def mutual_information(channel: Any, prior: Number = 0.5, *, digits: int = 50) -> mpf:
    """Return a binary channel's mutual information, H(output) - H(output | input).

    Parameters
    ----------
    channel
        A crossover, a `Matrix`, or one channel. A decimal string keeps all of its digits.
    prior
        The probability that the bit is 1.
    digits
        The number of significant digits wanted.

    Returns
    -------
    mpf
        The information in bits.

    Raises
    ------
    ValueError
        If a probability lies outside [0, 1], or a channel is an array.

    Examples
    --------
    >>> mp.nstr(mutual_information("0.11", "0.25"), 25)
    '0.387401298110678721238253'
    """
    m = matrix(channel, digits=digits)
    with enough_digits([m], digits, _cancelled(m, m.bias)):
        one = as_probability(prior, "prior")
        if not m.bias or one in (0, 1):
            return mpf(0)
        with mp.extradps(int(-mp.log10(one * (1 - one)))):
            zero = 1 - one
            output = _entropy(zero * m.p00 + one * m.p10, zero * m.p01 + one * m.p11)
            return (output - zero * _entropy(m.p00, m.p01) - one * _entropy(m.p10, m.p11)) / mp.ln2


def _entropy(p: mpf, q: mpf) -> mpf:
    small = +min(p, q)  # Rounded: mpmath misreads the logarithm of 1/4 plus surplus digits.
    return -small * mp.log(small) - (1 - small) * mp.log1p(-small) if small else mpf(0)


def capacity(channel: Any, *, digits: int = 50) -> mpf:
    """Return a binary channel's Shannon capacity, by Muroga's formula.

    It is log2(2^c0 + 2^c1), where the matrix times (c0, c1) gives the negated entropies of its
    rows.

    Parameters
    ----------
    channel
        A crossover, a `Matrix`, or one channel. A decimal string keeps all of its digits.
    digits
        The number of significant digits wanted.

    Returns
    -------
    mpf
        The capacity in bits.

    Raises
    ------
    ValueError
        If a probability lies outside [0, 1], or a channel is an array.

    Examples
    --------
    >>> mp.nstr(capacity("0.11"), 30)
    '0.50008404183547200435950040587'
    """
    m = matrix(channel, digits=digits)
    if not m.bias:
        return mpf(0)
    with enough_digits([m], digits, 2 * _cancelled(m, m.bias)):
        h0, h1 = _entropy(m.p00, m.p01), _entropy(m.p10, m.p11)
        (a, b), (c, d) = (
            (1 - q, q) if q < p else (p, 1 - p) for p, q in [(m.p00, m.p01), (m.p10, m.p11)]
        )
        bias = a * d - b * c
        low, high = sorted([(b * h1 - d * h0) / bias, (c * h0 - a * h1) / bias])
        return (high + mp.log1p(mp.exp(low - high))) / mp.ln2


def cascade(channels: Any, *, count: int | None = None, digits: int = 50) -> Matrix:
    """Return stages in series as the product of their matrices, like `channels.cascade`.

    Parameters
    ----------
    channels
        A sequence of channels or crossovers, or one of them with `count`.
    count
        The number of copies of one channel.
    digits
        The number of significant digits wanted.

    Returns
    -------
    Matrix
        The whole series.

    Raises
    ------
    ValueError
        If a probability lies outside [0, 1], or a channel is an array.

    Examples
    --------
    >>> mp.nstr(cascade("0.1", count=20).crossover, 20)
    '0.49423539247696576512'
    """
    stages = matrices(channels, count, digits)
    repeats = 1 if count is None else int(whole(count, "count", low=0))
    with mp.workdps(30):
        bias = mp.fprod(stage.bias for stage in stages) ** repeats
    # Past a point the bias is not worth its digits; `cascade_bias` still gives it.
    lost = int(min(-mp.log10(abs(bias)), 2000)) if bias else 0
    with enough_digits(stages, digits, lost):
        total, power = Matrix(*map(mpf, (1, 0, 0, 1))), stages[0]
        for stage in stages[1:]:
            power = _product(power, stage)
        while repeats:
            total = _product(total, power) if repeats % 2 else total
            power, repeats = _product(power, power), repeats // 2
        return total


def cascade_bias(channels: Any, *, count: int | None = None, digits: int = 50) -> mpf:
    """Return the bias of stages in series, which is the product of their biases.

    Parameters
    ----------
    channels
        A sequence of channels or crossovers, or one of them with `count`.
    count
        The number of copies of one channel.
    digits
        The number of significant digits wanted.

    Returns
    -------
    mpf
        The bias, however small it is.

    Raises
    ------
    ValueError
        If a probability lies outside [0, 1], or a channel is an array.

    Examples
    --------
    >>> mp.nstr(cascade_bias("0.45", count=5000), 10)
    '1.0e-5000'
    """
    stages = matrices(channels, count, digits)
    with mp.workdps(digits + _GUARD):
        return mp.fprod(stage.bias for stage in stages) ** (1 if count is None else count)


def _product(a: Matrix, b: Matrix) -> Matrix:
    return Matrix(
        a.p00 * b.p00 + a.p01 * b.p10,
        a.p00 * b.p01 + a.p01 * b.p11,
        a.p10 * b.p00 + a.p11 * b.p10,
        a.p10 * b.p01 + a.p11 * b.p11,
    )


def matrices(channels: Any, count: int | None, digits: int) -> list[Matrix]:
    """Return the matrices of a sequence of channels, or of the one that has a `count`."""
    found = [matrix(item, digits=digits) for item in (channels if count is None else [channels])]
    if not found:
        raise ValueError("channels must hold at least one channel, got none")
    return found
