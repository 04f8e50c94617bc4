"""Parity: a problem that low moments cannot see, and that is solved by memorising."""

from math import comb
from typing import NamedTuple

from channels.binary import BinaryChannel
from channels.numerics.checks import whole
from networks.logic.neurons import corners, template_layers, wire
from networks.logic.tables import MAX_INPUTS
from networks.model.building import Graph

MAX_MOMENT_BITS = 128


class ParityMoments(NamedTuple):
    """The mean, and then the central moments of order 2 to K, of the number of ones in a word.

    Parameters
    ----------
    even, odd
        The K moments over the words of even parity, and over those of odd parity.

    Examples
    --------
    >>> parity_moments(3).even
    (1.5, 0.75, -0.75)
    """

    even: tuple[float, ...]
    odd: tuple[float, ...]


def parity_moments(bits: int) -> ParityMoments:
    """Return the moments of the number of ones in even and in odd words (thesis Tables 12-15).

    They agree up to order K - 1, so no test on lower moments can tell the parity of K bits.

    Parameters
    ----------
    bits
        The length of a word, K.

    Returns
    -------
    ParityMoments
        The mean and the central moments for each parity.

    Raises
    ------
    ValueError
        If `bits` is not a whole number from 1 to 128.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Sec. 14.5.

    Examples
    --------
    >>> parity_moments(4)
    ParityMoments(even=(2.0, 1.0, 0.0, 4.0), odd=(2.0, 1.0, 0.0, 1.0))
    """
    bits = int(whole(bits, "bits", 1, MAX_MOMENT_BITS))
    words = 2 ** (bits - 1)

    def moments(parity: int) -> tuple[float, ...]:
        counts = {ones: comb(bits, ones) for ones in range(parity, bits + 1, 2)}
        total = sum(ones * count for ones, count in counts.items())
        central = (
            sum(count * (2 * ones - bits) ** order for ones, count in counts.items())
            / (words << order)
            for order in range(2, bits + 1)
        )  # From two bits on, the mean is K / 2.
        return (total / words, *central)

    return ParityMoments(moments(0), moments(1))


def parity_channel(bits: int, templates: int) -> BinaryChannel:
    """Return the channel from a word's parity to the answer of `parity_network` (Sec. 14.6).

    An odd word (1) is never mistaken. An even word (0) is, unless it is one of the `templates`, so
    the error is 1/2 - L / 2^K.

    Parameters
    ----------
    bits
        The length of a word, K.
    templates
        The number of even words stored, L.

    Returns
    -------
    BinaryChannel
        The channel with p01 = 1 - L / 2^(K-1) and p10 = 0.

    Raises
    ------
    ValueError
        If there are more templates than even words, or over 1,000 bits.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Sec. 14.6.

    Examples
    --------
    >>> parity_channel(8, 16).crossover
    0.4375
    """
    words = 2 ** (int(whole(bits, "bits", 1, 1000)) - 1)
    return BinaryChannel(1 - float(whole(templates, "templates", 0, words)) / words, 0)


def parity_network(
    bits: int,
    templates: int | None = None,
    *,
    crossover: float | None = None,
    wire_crossover: float | None = None,
) -> Graph:
    """Return a network that answers even (0) only on a match with a stored even word.

    `reduce` gives the error that noise adds, and `parity_channel` the error of storing too few
    words.

    Parameters
    ----------
    bits
        The length of a word, K.
    templates
        How many of the even words to store, in counting order. The default is all 2^(K-1).
    crossover, wire_crossover
        The probability that each neuron, and each wire, flips its bit. By default they are perfect.

    Returns
    -------
    networkx.DiGraph
        The sources x0, x1, ..., a hidden neuron for each template, and the output y.

    Raises
    ------
    ValueError
        If there are more templates than even words, over 20 bits, or over two million wires.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Sec. 14.6.

    Examples
    --------
    >>> len(parity_network(4))  # 4 sources, 8 templates and the output
    13
    """
    rows = corners(int(whole(bits, "bits", 1, MAX_INPUTS)))
    even = rows[(rows > 0).sum(axis=1) % 2 == 0]
    if templates is not None:
        even = even[: int(whole(templates, "templates", 1, len(even)))]
    return wire(template_layers(even, False), crossover, wire_crossover)
