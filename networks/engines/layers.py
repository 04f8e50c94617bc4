"""Full layers as a Markov chain on the count of ones.

When every neuron of a layer reads the whole layer before it through like wires, only the number
of ones in that layer matters, not where they are. The cost is then polynomial in the width.
"""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import NamedTuple

import numpy as np

from channels.binary import BinaryChannel
from channels.checks import Floats
from channels.logarithms import log_difference, log_sum, quiet, settle
from channels.ties import chance_of_one
from networks.engines.log_matrix import LogMatrix, convolve
from networks.model.parts import Noise, Wire, hard
from networks.model.structure import Model

_NEARLY_ALIKE = np.log(1e-3)  # Below this bias, a difference of probabilities loses digits.


class _Kind(NamedTuple):
    wire: Wire
    threshold: float
    noise: Noise


class _Layer(NamedTuple):
    """The neurons of a layer by kind, and the width and failure of the layer that they read."""

    kinds: tuple[tuple[_Kind, int], ...]
    correlation: float
    senders: int
    silence: float

    @property
    def width(self) -> int:
        return sum(count for _, count in self.kinds)

    @property
    def states(self) -> int:
        """How many counts of ones and zeros the layer can hear."""
        return (self.senders + 1) * (self.senders + 2) // 2 if self.silence else self.senders + 1

    def cost(self) -> tuple[float, float]:
        """The log-domain operations that build the layer's matrices, and their entries."""
        votes = {kind[:2] for kind, _ in self.kinds}
        noisy = sum(bool(wire.noise or wire.failure) for wire, _ in votes)
        rows = self.states if noisy else min(self.states, 2 * len(votes) + 1)
        entries = rows * (self.width + 1.0) + self.states * (self.senders if self.silence else 1)
        work = entries + (len(votes) + noisy * 8.0 * self.senders) * self.states
        work += rows * self.width**2 / 2 * (len(self.kinds) > 1)
        if self.correlation:
            entries, work = entries + self.width**2, work + self.width**3 / 4
        return work + 3e3 * (len(self.kinds) + noisy * self.senders), entries


@dataclass(frozen=True)
class Chain:
    """The layers of a network, each with how many times it repeats, and a forecast."""

    runs: list[tuple[_Layer, int]]
    operations: float
    memory: float

    @quiet
    def run(self, progress: Callable[[float], None] | None = None) -> BinaryChannel:
        """Return the channel from the source to the output."""
        counts = list(np.log(np.eye(2)))  # ln P(count of ones), given each source bit.
        # Once these two are nearly alike, their difference is kept too: as exp(log_size) times
        # the difference of two more distributions, which share no mass.
        log_size, depth, total = 0.0, 0, sum(repeats for _, repeats in self.runs)
        for layer, repeats in self.runs:
            maps = list(_transitions(layer))
            for _ in range(repeats):
                before = counts
                counts = [_apply(maps, vector, slot) for slot, vector in enumerate(counts)]
                if len(counts) == 2 and _split(*counts)[0] < _NEARLY_ALIKE:
                    log_size, *parts = _split(*before)
                    counts += [_apply(maps, part, slot) for slot, part in enumerate(parts, 2)]
                if len(counts) == 4 and log_size > -np.inf:
                    shrink, *counts[2:] = _split(*counts[2:])
                    log_size += shrink
                depth += 1
                if progress:
                    progress(depth / total)
        bias = None
        if len(counts) == 4:
            bias = log_size, 1.0 if counts[3][1] > counts[2][1] else -1.0
        return BinaryChannel.from_logs(settle(*counts[0], *counts[1], bias))


def plan(knot: Model) -> Chain | None:
    """Return the chain, if the knot is a series of full layers of votes."""
    layers, before, senders, silence = [], [0], 1, 0.0
    for inputs, group in groupby(range(1, len(knot)), lambda node: list(knot.inputs[node])):
        members, kinds = list(group), Counter[_Kind]()
        first = knot.neurons[members[0]]
        if inputs != before:
            return None
        for node in members:
            neuron, wires = knot.neurons[node], knot.wires[node]
            if neuron.rule != "majority" or wires.count(wires[0]) < len(wires):
                return None
            if neuron.failure != first.failure or (neuron.correlation and len(members) > 1):
                return None
            kinds[_Kind(wires[0], neuron.threshold, neuron.noise)] += neuron.count
        layers.append(_Layer(tuple(kinds.items()), first.correlation, senders, silence))
        before, senders, silence = members, kinds.total(), first.failure
    runs = [(layer, len(list(equal))) for layer, equal in groupby(layers)]
    costs = [(*layer.cost(), repeats) for layer, repeats in runs]
    operations = sum(30 * work + (entries + 1e5) * n + 60 * entries for work, entries, n in costs)
    memory = max(
        64
        * (
            entries
            + layer.states
            + layer.senders**2 * any(k.wire[:2] != (None, 0) for k, _ in layer.kinds)
        )
        for (layer, _), (_, entries, _) in zip(runs, costs, strict=True)
    )
    return Chain(runs, operations, memory)


_Map = Callable[[Floats, int], Floats]


def _apply(maps: list[_Map], vector: Floats, slot: int) -> Floats:
    for step in maps:
        vector = step(vector, slot)
    return vector - log_sum(vector)


def _split(first: Floats, second: Floats) -> tuple[float, Floats, Floats]:
    """Write `second - first` as exp(size) times the difference of two distributions."""
    gap, sign = log_difference(second, first)
    low, high = np.where(sign < 0, gap, -np.inf), np.where(sign > 0, gap, -np.inf)
    sizes = log_sum(low), log_sum(high)
    if min(sizes) == -np.inf:
        return -np.inf, first, second
    return float(sum(sizes) / 2), low - sizes[0], high - sizes[1]


def _transitions(layer: _Layer) -> Iterator[_Map]:
    """Yield the maps that lead from the count of ones sent to the layer, to the count it sends."""
    sent = np.arange(layer.senders + 1)
    ones, zeros = sent, layer.senders - sent
    if layer.silence:
        ones, zeros = np.nonzero(np.add.outer(sent, sent) <= layer.senders)
        speak = _binomial(sent, sent[:, None], np.log1p(-layer.silence), np.log(layer.silence))
        yield LogMatrix(speak[:, ones] + speak[::-1][:, zeros])
    votes = list({kind[:2]: None for kind, _ in layer.kinds})
    decided = np.stack([_decisions(*vote, layer.senders, ones, zeros) for vote in votes], 1)
    if not any(wire.noise or wire.failure for wire, _ in votes):  # Few rows differ.
        codes = np.round(2 * np.exp(decided[..., 1])).astype(np.int8)
        _, chosen, classes = np.unique(codes, return_index=True, return_inverse=True, axis=0)
        decided = decided[chosen]
        yield LogMatrix(np.log(classes.reshape(-1, 1) == np.arange(len(chosen)), dtype=float))
    counts = np.zeros((len(decided), 1))
    for kind, count in layer.kinds:
        matrix = hard(None if layer.correlation else kind.noise).logs[:4].reshape(2, 2)
        zero, one = log_sum(decided[:, votes.index(kind[:2]), :, None] + matrix, 1).T[..., None]
        counts = convolve(counts, _binomial(np.arange(count + 1), count, one, zero))
    yield LogMatrix(counts)
    if layer.correlation:
        crossover = hard(layer.kinds[0][0].noise).crossover
        yield LogMatrix(_correlated_flips(layer.width, crossover, layer.correlation))


def _decisions(wire: Wire, threshold: float, senders: int, ones: Floats, zeros: Floats) -> Floats:
    """ln P(decide 0) and ln P(decide 1), for each count of ones and zeros sent over like wires."""
    margins = np.arange(-senders, senders + 1)
    chance = chance_of_one(wire.weight * margins - threshold, abs(wire.weight) * senders)
    verdict = np.log([1 - chance, chance])
    if not (wire.noise or wire.failure):
        return verdict.T[ones - zeros + senders]
    passed = hard(wire.noise).logs[:4].reshape(2, 2) + np.log1p(-wire.failure)
    lost = np.log(wire.failure)

    def spread(start: Floats, up: float, down: float) -> Floats:
        """Row k is `start` after k steps, each up, down or nowhere."""
        rows = np.full((senders + 1, *start.shape), -np.inf)
        rows[0] = start
        for old, new in zip(rows, rows[1:], strict=False):
            new[..., 1:] = old[..., :-1] + up
            new[..., :-1] = np.logaddexp(new[..., :-1], old[..., 1:] + down)
            if wire.failure:
                np.logaddexp(new, old + lost, out=new)
        return rows

    # The margin that the ones make, and the verdict on each margin once the zeros are added.
    forward = spread(np.log(margins == 0, dtype=float), passed[1, 1], passed[1, 0])
    backward = spread(verdict, passed[0, 0], passed[0, 1])
    parts = np.array_split(np.arange(len(ones)), 1 + len(ones) * senders // 2**16)
    return np.concatenate([log_sum(forward[ones[p], None] + backward[zeros[p]]) for p in parts])


def _correlated_flips(width: int, crossover: float, correlation: float) -> Floats:
    """ln P(ones sent | ones decided), when the flips share a beta-distributed probability."""
    each = np.arange(width + 1)
    ways = _binomial(each, each[:, None], np.log(0.5), np.log(0.5)) + each[:, None] * np.log(2)
    pattern = _log_flips(width, crossover, correlation) - ways[width]  # One set of that size.
    matrix = np.empty((width + 1, width + 1))
    for decided in each:
        kept, raised = each[: decided + 1, None], each[: width - decided + 1]
        terms = np.full((decided + 1, width + 1), -np.inf)
        terms[kept, kept + raised] = (
            ways[decided, kept] + ways[width - decided, raised] + pattern[decided - kept + raised]
        )
        matrix[decided] = log_sum(terms, 0)
    return matrix


def _binomial(k, n, log_p, log_q):
    from scipy.special import gammaln

    ways = gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1)
    return np.where(
        k > n, -np.inf, ways + np.where(k, k * log_p, 0) + np.where(n - k, (n - k) * log_q, 0)
    )


def _log_flips(n, p, rho):
    k = np.arange(n)
    up = np.r_[0, np.cumsum(np.log(np.where(k, p * (1 - rho) + rho * k, p * (1 - rho + 1e-300))))]
    down = np.r_[
        0,
        np.cumsum(np.log(np.where(k, (1 - p) * (1 - rho) + rho * k, (1 - p) * (1 - rho + 1e-300)))),
    ]
    terms = up + down[::-1] + _binomial(np.arange(n + 1), n, 0, 0)
    return terms - log_sum(terms)
