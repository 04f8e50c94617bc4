"""Full layers as a Markov chain on the count of ones.

When every neuron of a layer reads the whole layer before it through like wires, only the number
of ones in that layer matters, not where they are. The cost is then polynomial in the width.
"""

from collections import Counter
from dataclasses import dataclass
from functools import reduce
from itertools import groupby

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from channels.binary import BinaryChannel
from channels.numerics.checks import Floats
from channels.numerics.logarithms import ignore_float_errors, log_difference, log_sum, normalise
from networks.engines.protocol import Job, Plan, Progress
from networks.engines.transitions import FullLayer, LogMatrix, NeuronKind, convolve
from networks.rules.majority import MAJORITY

_NEARLY_ALIKE = np.log(1e-3)  # Below this bias, a difference of probabilities loses digits.


@dataclass(frozen=True)
class LayerChain:
    """The layers of a network, each with how many times it repeats."""

    runs: list[tuple[FullLayer, int]]
    places: list[tuple[int, NeuronKind]]  # The depth and kind of each node but the source.

    @ignore_float_errors
    def run(self, progress: Progress = None) -> BinaryChannel:
        """Return the channel from the source to the output."""
        counts = list(np.log(np.eye(2)))  # ln P(count of ones), given each source bit.
        # Once these two are nearly alike, their difference is kept too: as exp(log_size) times
        # the difference of two more distributions, which share no mass.
        log_size, depth, total = 0.0, 0, sum(repeats for _, repeats in self.runs)
        for layer, repeats in self.runs:
            maps = [LogMatrix(matrix) for matrix in layer.matrices()]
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
            del maps  # Before the next are built.
        (l00, l01), (l10, l11), bias = counts[0], counts[1], None
        if len(counts) == 4:
            bias = log_size, 1.0 if counts[3][1] > counts[2][1] else -1.0
        return BinaryChannel.from_logs(normalise(l00, l01, l10, l11, bias))

    @ignore_float_errors
    def derivatives(self, weights: tuple[float, float]) -> Floats:
        """Differentiate `weights` · (p01, p10) by the p01 and p10 of one neuron of each node.

        The result is a float, so plain probabilities suffice. No layer may be correlated.
        """
        counts, masses = np.eye(2), []
        for layer, repeats in self.runs:
            matrices = [np.exp(matrix) for matrix in layer.matrices()]
            for _ in range(repeats):
                masses.append(reduce(np.matmul, matrices[:-1], counts))
                counts = masses[-1] @ matrices[-1]
        harm = np.array([[0, weights[0]], [weights[1], 0]])  # By source bit and count of ones.
        slopes = {}
        for layer, repeats in reversed(self.runs):
            hearing, decided = layer.hearing()
            backwards = [np.exp(matrix.T) for matrix in reversed(hearing)]
            parts, earlier = [], np.zeros((len(decided), 1))
            for place in range(len(layer.kinds)):
                own = layer.ones(decided, place)
                parts.append(
                    (np.exp(own), np.exp(convolve(earlier, layer.ones(decided, place, 1))))
                )
                earlier = convolve(earlier, own)
            for _ in range(repeats):
                mass, later = masses.pop(), harm[:, None]  # By bit, case, and ones so far.
                for place, (own, others) in reversed(list(enumerate(parts))):
                    pivotal = (mass * np.vecdot(others, np.diff(later))).sum(0)
                    slope = pivotal @ np.exp(decided[:, place]) * [1, -1]
                    slopes[len(masses), layer.kinds[place][0]] = slope
                    later = np.vecdot(sliding_window_view(later, own.shape[1], -1), own[:, None])
                harm = reduce(np.matmul, backwards, later[..., 0])
        return np.array([(0, 0), *(slopes[place] for place in self.places)])


def plan(job: Job) -> Plan[BinaryChannel] | None:
    """Plan the chain, if the model is a series of full layers of votes from one source."""
    knot = job.model
    if not knot.references or knot.outputs != (len(knot) - 1,) or knot.neurons[-1].failure:
        return None
    layers: list[FullLayer] = []
    places: list[tuple[int, NeuronKind]] = []
    before, senders, silence = [0], 1, 0.0
    for inputs, group in groupby(range(1, len(knot)), lambda node: list(knot.inputs[node])):
        members, kinds = list(group), Counter[NeuronKind]()
        first = knot.neurons[members[0]]
        if inputs != before:
            return None
        for node in members:
            neuron, wires = knot.neurons[node], knot.wires[node]
            if neuron.rule is not MAJORITY or wires.count(wires[0]) < len(wires):
                return None
            if neuron.failure != first.failure or (neuron.correlation and len(members) > 1):
                return None
            places.append((len(layers), NeuronKind(wires[0], neuron.threshold, neuron.noise)))
            kinds[places[-1][1]] += neuron.count
        layers.append(FullLayer(tuple(kinds.items()), first.correlation, senders, silence))
        before, senders, silence = members, kinds.total(), first.failure
    runs = [(layer, len(list(equal))) for layer, equal in groupby(layers)]
    costs = [(*layer.cost(), repeats) for layer, repeats in runs]
    operations = sum(work + (entries + 1e5) * repeats for work, entries, _, repeats in costs)
    chain, memory = LayerChain(runs, places), max(memory for _, _, memory, _ in costs)
    purpose = "an exact chain of its layers"
    return Plan("layers", purpose, operations, memory, chain.run, chain.derivatives, memory)


def _apply(maps: list[LogMatrix], vector: Floats, slot: int) -> Floats:
    for step in maps:
        vector = step(vector, slot)
    return vector - float(log_sum(vector))


def _split(first: Floats, second: Floats) -> tuple[float, Floats, Floats]:
    """Write `second - first` as exp(size) times the difference of two distributions."""
    gap, sign = log_difference(second, first)
    low, high = np.where(sign < 0, gap, -np.inf), np.where(sign > 0, gap, -np.inf)
    sizes = log_sum(low), log_sum(high)
    if min(sizes) == -np.inf:
        return -np.inf, first, second
    return float(sum(sizes) / 2), low - sizes[0], high - sizes[1]
