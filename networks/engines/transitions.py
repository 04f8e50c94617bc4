"""One full layer as matrices, from the count of ones that it hears to the count that it sends.

The matrices are held as logarithms, so that nothing underflows.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from channels.binomial import log_binomial_pmf
from channels.correlated import log_flip_pmf
from channels.numerics.checks import Floats
from channels.numerics.logarithms import LN2, log_sum
from channels.numerics.ties import chance_of_one
from networks.model.parts import Noise, Wire, hard, hard_logs

_MOST_DRIFT = 200.0
_NEGLIGIBLE = -400.0  # Even after the most drift, such a share is far below rounding.


class NeuronKind(NamedTuple):
    """What makes two neurons of a layer interchangeable."""

    wire: Wire
    threshold: float
    noise: Noise


class FullLayer(NamedTuple):
    """The neurons of a layer by kind, and the width and failure of the layer that they read."""

    kinds: tuple[tuple[NeuronKind, int], ...]
    correlation: float
    senders: int
    silence: float

    def cost(self) -> tuple[float, float, float]:
        """Forecast the operations that build the matrices, their entries, and the peak bytes."""
        width, heard = sum(float(count) for _, count in self.kinds), self.senders + 1.0
        states = heard * (heard + 1) / 2 if self.silence else heard
        votes = {kind[:2] for kind, _ in self.kinds}
        noisy = sum(4 if wire.failure else bool(wire.noise) for wire, _ in votes)  # By effort.
        rows = states if noisy else min(states, 2 * len(votes) + 1)
        entries = rows * (width + 1) + states * (heard if self.silence else 1)
        work = 6 * entries + (10 * len(votes) + 3 * noisy * heard) * states
        work += rows * width**2 / 2 * (len(self.kinds) > 1)
        if self.correlation:
            entries, work = entries + width**2, work + width**3 / 3
        overhead = 2e5 * len(self.kinds) + 2e4 * noisy * heard
        memory = max(60 * (entries + states), 20 * bool(noisy) * heard**2)
        return 25 * work + overhead, entries, memory

    def hearing(self) -> tuple[list[Floats], Floats]:
        """Return log matrices from the count sent to the cases that the layer can tell apart, and
        ln P(decision) by case, kind and bit."""
        sent, matrices = np.arange(self.senders + 1), []
        ones, zeros = sent, self.senders - sent
        if self.silence:
            ones, zeros = np.nonzero(np.add.outer(sent, sent) <= self.senders)
            speak = _binomial(sent, sent[:, None], np.log1p(-self.silence), np.log(self.silence))
            matrices.append(speak[:, ones] + speak[::-1][:, zeros])
        votes = list({kind[:2]: None for kind, _ in self.kinds})
        decided = np.stack([_decisions(*vote, self.senders, ones, zeros) for vote in votes], 1)
        if not any(wire.noise or wire.failure for wire, _ in votes):  # Few cases differ.
            codes = np.exp(decided[..., 1])
            starts = np.lexsort(codes.T)
            fresh = np.r_[True, (codes[starts[1:]] != codes[starts[:-1]]).any(1)]
            cases = np.full((len(codes), fresh.sum()), -np.inf)
            cases[starts, fresh.cumsum() - 1] = 0
            matrices, decided = [*matrices, cases], decided[starts[fresh]]
        return matrices, decided[:, [votes.index(kind[:2]) for kind, _ in self.kinds]]

    def ones(self, decided: Floats, place: int, less: int = 0) -> Floats:
        """Return ln P(count of ones) in each case, among one kind less some of its neurons."""
        kind, count = self.kinds[place]
        matrix = hard_logs(None if self.correlation else kind.noise)
        zero, one = log_sum(decided[:, place, :, None] + matrix, 1).T[..., None]
        if count - less == 1:
            return np.hstack([zero, one])
        return _binomial(np.arange(count - less + 1), count - less, one, zero)

    def matrices(self) -> list[Floats]:
        """Return the log matrices whose product is the layer."""
        matrices, decided = self.hearing()
        counts = np.zeros((len(decided), 1))
        for place in range(len(self.kinds)):
            counts = convolve(counts, self.ones(decided, place))
        if self.correlation:
            [(kind, width)] = self.kinds
            return [*matrices, counts, _correlated_flips(width, kind.noise, self.correlation)]
        return [*matrices, counts]


def _binomial(
    k: NDArray[np.intp], n: "NDArray[np.intp] | int", log_p: Floats, log_q: Floats
) -> Floats:
    """ln P(k of n), from ln C(n, k) 2^-n, so that its costly part does not depend on the case."""
    fair = log_binomial_pmf(k, n, -LN2, -LN2)
    terms: Floats = fair + np.where(k > 0, k * (log_p + LN2), 0)
    terms += np.where(n > k, (n - k) * (log_q + LN2), 0)
    terms -= log_sum(terms)[..., None]
    return terms


def _decisions(
    wire: Wire, threshold: float, senders: int, ones: NDArray[np.intp], zeros: NDArray[np.intp]
) -> Floats:
    """ln P(decide 0) and ln P(decide 1), for each count of ones and zeros sent over like wires."""
    margins = np.arange(-senders, senders + 1)
    chance = chance_of_one(wire.weight * margins - threshold, abs(wire.weight) * senders)
    verdict = np.log([1 - chance, chance])
    if not (wire.noise or wire.failure):
        return verdict.T[ones - zeros + senders]
    passed = hard_logs(wire.noise) + np.log1p(-wire.failure)
    lost = np.log(wire.failure)
    # Unless an input can be silent, every other margin cannot occur, and is left out.
    gap = 2 if wire.failure or (ones + zeros < senders).any() else 1

    def mixed(row: Floats, lower: float, upper: float) -> Floats:
        """Weigh the margins one vote below and one above each, which shortens the row."""
        result: Floats = np.logaddexp(row[..., :-gap] + lower, row[..., gap:] + upper)
        return np.logaddexp(result, row[..., 1:-1] + lost) if wire.failure else result

    def span(wires: int) -> slice:
        """Where a row of `made` holds the margins that so many wires can reach."""
        start = (senders - wires) * gap // 2
        return slice(start, start + wires * gap + 1)

    # The margin that each count of ones makes, and the verdict on it as each zero is added.
    made, row, never = np.full((senders + 1, senders * gap + 1), -np.inf), np.zeros(1), [-np.inf]
    for count in range(senders + 1):
        made[count, span(count)] = row
        row = mixed(np.concatenate([never * gap, row, never * gap]), passed[1, 1], passed[1, 0])
    decided, verdict = np.empty((len(ones), 2)), verdict[:, :: 2 // gap]
    for count in range(senders + 1):
        here = np.flatnonzero(zeros == count)
        decided[here] = log_sum(made[ones[here], None, span(senders - count)] + verdict)
        verdict = mixed(verdict, passed[0, 0], passed[0, 1])
    return decided


def _correlated_flips(width: int, noise: Noise, correlation: float) -> Floats:
    """ln P(ones sent | ones decided), when the flips share a beta-distributed probability."""
    each = np.arange(width + 1)
    ways = log_binomial_pmf(each, each[:, None], -LN2, -LN2) + each[:, None] * LN2
    pattern = log_flip_pmf(hard(noise), width, correlation) - ways[width]  # One set of that size.
    matrix = np.empty((width + 1, width + 1))
    for decided in each:
        kept, raised = each[: decided + 1, None], each[: width - decided + 1]
        terms = np.full((decided + 1, width + 1), -np.inf)
        terms[kept, kept + raised] = (
            ways[decided, kept] + ways[width - decided, raised] + pattern[decided - kept + raised]
        )
        matrix[decided] = log_sum(terms, 0)
    return matrix


class LogMatrix:
    """A matrix that multiplies one slowly changing vector in each slot, many times.

    A product in logarithms costs an exponential for every entry. It also gives the share that each
    row has in each column's total. While the vector stays near the one those shares were made for,
    they give its product by an ordinary multiplication.
    """

    def __init__(self, logs: Floats) -> None:
        self._logs = logs
        self._anchors: dict[int, tuple[Floats, Floats, Floats]] = {}

    def __call__(self, vector: Floats, slot: int) -> Floats:
        """Return ln(exp(vector) @ exp(matrix))."""
        if slot in self._anchors:
            anchor, product, shares = self._anchors[slot]
            drift = np.where(vector == anchor, 0.0, vector - anchor)
            if np.abs(drift).max() < _MOST_DRIFT / 2:
                return product + np.log(np.exp(drift) @ shares)
        terms = vector[:, None] + self._logs
        top = np.maximum(terms.max(0), -1e308)
        terms -= top
        shares = np.exp(terms, out=np.zeros_like(terms), where=terms > _NEGLIGIBLE)
        self._anchors[slot] = vector, top, shares
        return top + np.log(shares.sum(0))  # type: ignore[no-any-return]


def convolve(first: Floats, second: Floats) -> Floats:
    """Return, row by row, the log distribution of a sum of two independent counts."""
    short, long = sorted((first, second), key=lambda rows: rows.shape[1])
    if short.shape[1] == 1:
        return long + short
    total = np.full((len(long), short.shape[1] + long.shape[1] - 1), -np.inf)
    for shift, column in enumerate(short.T):
        window = total[:, shift : shift + long.shape[1]]
        np.logaddexp(window, long + column[:, None], out=window)
    return total
