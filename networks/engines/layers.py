"""Full layers as a Markov chain on the count of ones.

When every neuron of a layer reads the whole layer before it through like wires, only the number
of ones in that layer matters, not where they are. The cost is then polynomial in the width.
Each layer is a product of matrices, which are held as logarithms so that nothing underflows.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import groupby
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from channels.binary import BinaryChannel
from channels.binomial import log_binomial_pmf
from channels.correlated import log_flip_pmf
from channels.numerics.checks import Floats
from channels.numerics.logarithms import (
    LN2,
    ignore_float_errors,
    log_difference,
    log_sum,
    normalise,
)
from channels.numerics.ties import chance_of_one
from networks.engines.budget import Meter
from networks.engines.points import SMALLEST, Points
from networks.engines.protocol import Job, Plan, Progress, Readout
from networks.errors import BudgetError
from networks.model.parts import Neuron, Noise, Wire, hard, hard_logs, is_binary
from networks.model.structure import Model
from networks.rules.majority import MAJORITY

_NEARLY_ALIKE = np.log(1e-3)  # Below this bias, a difference of probabilities loses digits.
_MOST_SHRINK = 1e-3  # Of that difference in one layer, at points worked together.
_SWEPT_BYTES = 1e7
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
        """Return what the layer hears, and what it then decides.

        The log matrices lead from the count of ones sent to the cases that the layer can tell
        apart. The array is ln P(decision), by case, kind and bit.
        """
        sent, matrices = np.arange(self.senders + 1), []
        ones, zeros = sent, self.senders - sent
        if self.silence:
            ones, zeros = np.nonzero(np.add.outer(sent, sent) <= self.senders)
            speak = _binomial(sent, sent[:, None], np.log1p(-self.silence), np.log(self.silence))
            matrices.append(speak[:, ones] + speak[::-1][:, zeros])
        votes = list({kind[:2]: None for kind, _ in self.kinds})
        each = (_decisions(*vote, self.senders, ones, zeros) for vote in votes)
        decided = np.stack(np.broadcast_arrays(*each), -2)
        if not any(wire.noise or wire.failure for wire, _ in votes):  # Few cases differ.
            codes = np.exp(decided[..., 1])
            starts = np.lexsort(codes.T)
            fresh = np.r_[True, (codes[starts[1:]] != codes[starts[:-1]]).any(1)]
            cases = np.full((len(codes), fresh.sum()), -np.inf)
            cases[starts, fresh.cumsum() - 1] = 0
            matrices, decided = [*matrices, cases], decided[starts[fresh]]
        return matrices, decided[..., [votes.index(kind[:2]) for kind, _ in self.kinds], :]

    def ones(self, decided: Floats, place: int, less: int = 0) -> Floats:
        """Return ln P(count of ones) in each case, among one kind less some of its neurons."""
        kind, count = self.kinds[place]
        matrix = hard_logs(None if self.correlation else kind.noise)
        sent = log_sum(decided[..., place, :, None] + matrix[..., None, :, :], -2)
        if count - less == 1:
            return sent
        zero, one = sent[..., :1], sent[..., 1:]
        return _binomial(np.arange(count - less + 1), count - less, one, zero)

    def at(self, points: Points, part: slice) -> "FullLayer":
        """Return the layer with arrays of channels, so that its matrices have one more axis."""

        def varied(noise: Noise) -> Noise:
            return channel[part] if (channel := points.channel(noise)).shape else noise

        if self.correlation and points.channel(self.kinds[0][0].noise).shape:
            raise BudgetError("correlated flips are worked for one point at a time")
        kinds = (
            (NeuronKind(wire._replace(noise=varied(wire.noise)), threshold, varied(noise)), count)
            for (wire, threshold, noise), count in self.kinds
        )
        return self._replace(kinds=tuple(kinds))

    def matrices(self) -> list[Floats]:
        """Return the log matrices whose product is the layer."""
        matrices, decided = self.hearing()
        counts = np.zeros((1, 1))
        for place in range(len(self.kinds)):
            counts = convolve(counts, self.ones(decided, place))
        if self.correlation:
            [(kind, width)] = self.kinds
            return [*matrices, counts, _correlated_flips(width, kind.noise, self.correlation)]
        return [*matrices, counts]


def _binomial(
    k: NDArray[np.intp], n: "NDArray[np.intp] | int", log_p: Floats, log_q: Floats
) -> Floats:
    """Return ln P(k of n). The costly part, ln C(n, k) 2^-n, is shared by all the cases."""
    fair = log_binomial_pmf(k, n, -LN2, -LN2)
    terms: Floats = fair + np.where(k > 0, k * (log_p + LN2), 0)
    terms += np.where(n > k, (n - k) * (log_q + LN2), 0)
    terms -= log_sum(terms)[..., None]
    return terms


def _decisions(
    wire: Wire, threshold: float, senders: int, ones: NDArray[np.intp], zeros: NDArray[np.intp]
) -> Floats:
    """Return ln P(decision), by bit, for each count of ones and zeros sent over like wires."""
    margins = np.arange(-senders, senders + 1)
    chance = chance_of_one(wire.weight * margins - threshold, abs(wire.weight) * senders)
    verdict = np.log([1 - chance, chance])
    if not (wire.noise or wire.failure):
        return verdict.T[ones - zeros + senders]
    passed = np.moveaxis(hard_logs(wire.noise) + np.log1p(-wire.failure), (-2, -1), (0, 1))[
        ..., None
    ]
    lost, points = np.log(wire.failure), passed.shape[2:-1]
    # Unless an input can be silent, every other margin cannot occur, and is left out.
    gap = 2 if wire.failure or (ones + zeros < senders).any() else 1

    def mixed(row: Floats, lower: Floats, upper: Floats) -> Floats:
        """Weigh the margins one vote below and one above each, which shortens the row."""
        result: Floats = np.logaddexp(row[..., :-gap] + lower, row[..., gap:] + upper)
        return np.logaddexp(result, row[..., 1:-1] + lost) if wire.failure else result

    def span(wires: int) -> slice:
        """Where a row of `made` holds the margins that so many wires can reach."""
        start = (senders - wires) * gap // 2
        return slice(start, start + wires * gap + 1)

    # The margin that each count of ones makes, and the verdict on it as each zero is added.
    made = np.full((*points, senders + 1, senders * gap + 1), -np.inf)
    row, never = np.zeros((*points, 1)), np.full((*points, gap), -np.inf)
    for count in range(senders + 1):
        made[..., count, span(count)] = row
        row = mixed(np.concatenate([never, row, never], -1), passed[1, 1], passed[1, 0])
    decided, verdict = np.empty((*points, len(ones), 2)), verdict[None, :, :: 2 // gap]
    for count in range(senders + 1):
        here = np.flatnonzero(zeros == count)
        margins_made = made[..., ones[here], :][..., None, span(senders - count)]
        decided[..., here, :] = log_sum(margins_made + verdict)
        verdict = mixed(verdict, *passed[0, ..., None, None])
    return decided


def _correlated_flips(width: int, noise: Noise, correlation: float) -> Floats:
    """Return ln P(ones sent | ones decided), when flips share a beta-distributed probability."""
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
    short, long = sorted((first, second), key=lambda rows: rows.shape[-1])
    if short.shape[-1] == 1:
        return long + short
    rows = np.broadcast_shapes(short.shape[:-1], long.shape[:-1])
    total = np.full((*rows, short.shape[-1] + long.shape[-1] - 1), -np.inf)
    for shift in range(short.shape[-1]):
        window = total[..., shift : shift + long.shape[-1]]
        np.logaddexp(window, long + short[..., shift, None], out=window)
    return total


@dataclass(frozen=True)
class LayerChain:
    """The layers of a network, each with how many times it repeats."""

    runs: list[tuple[FullLayer, int]]
    places: list[tuple[int, NeuronKind]]  # The depth and kind of each node but the source.

    def forward(self) -> Iterator[tuple[FullLayer, list[Floats], float]]:
        """Yield each layer, ln P(its count of ones) given each source bit, and a log size.

        Once those two are nearly alike, their difference is kept too: as the exponential of that
        size times the difference of two more distributions, which share no mass.
        """
        counts, log_size = list(np.log(np.eye(2))), 0.0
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
                yield layer, counts, log_size
            del maps  # Before the next are built.

    @ignore_float_errors
    def run(self, progress: Progress = None) -> BinaryChannel:
        """Return the channel from the source to the output."""
        total = sum(repeats for _, repeats in self.runs)
        for depth, state in enumerate(self.forward(), 1):
            _, counts, log_size = state
            if progress:
                progress(depth / total)
        (l00, l01), (l10, l11), bias = counts[0], counts[1], None
        if len(counts) == 4:
            bias = log_size, 1.0 if counts[3][1] > counts[2][1] else -1.0
        return BinaryChannel.from_logs(normalise(l00, l01, l10, l11, bias))

    def sweep(self, points: Points) -> BinaryChannel:
        """Return the channel at each point, from plain probabilities.

        Beside the distribution given each bit, a third row holds their difference, rescaled.
        """
        logs = np.empty((points.size, 6))
        step = max(1, int(_SWEPT_BYTES // max(layer.cost()[2] for layer, _ in self.runs)))
        for part in (slice(start, start + step) for start in range(0, points.size, step)):
            rows, log_size = np.array([[1.0, 0], [0, 1], [-1, 1]]), np.zeros(len(logs[part]))
            for layer, repeats in self.runs:
                matrices = [np.exp(matrix) for matrix in layer.at(points, part).matrices()]
                for _ in range(repeats):
                    rows = reduce(np.matmul, matrices, rows)
                    gap = rows[..., 2, :]
                    gap -= gap.sum(-1, keepdims=True) * rows[..., 0, :]  # Its total is 0.
                    size = np.abs(gap).sum(-1) / 2
                    points.lost[part] |= ~(size > _MOST_SHRINK)
                    gap /= size[..., None]
                    log_size += np.log(size)
            l00, l01, l10, l11 = np.log(rows[..., :2, :]).reshape(-1, 4).T
            logs[part] = normalise(l00, l01, l10, l11, (log_size, np.sign(rows[..., 2, 1])))
        points.lost |= ~(logs[:, :4].min(1) > np.log(SMALLEST))
        logs[points.lost] = hard(0.25).logs
        return BinaryChannel.from_logs(logs)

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
    found = list(full_layers(knot))
    if not found or found[-1][1][-1] < len(knot) - 1:
        return None
    return _planned(_chain(knot, found))


def full_layers(model: Model) -> Iterator[tuple[FullLayer, list[int]]]:
    """Yield the layers that follow the source, and their nodes, until one is not full."""
    before, senders, silence = [0], 1, 0.0
    for inputs, group in groupby(range(1, len(model)), lambda node: list(model.inputs[node])):
        members, kinds = list(group), Counter[NeuronKind]()
        first = model.neurons[members[0]]
        if inputs != before:
            return
        for node in members:
            neuron, wires = model.neurons[node], model.wires[node]
            if (
                neuron.rule is not MAJORITY
                or neuron.has_factor
                or wires.count(wires[0]) < len(wires)
            ):
                return
            if neuron.failure != first.failure or (neuron.correlation and len(members) > 1):
                return
            kinds[_kind(model, node)] += neuron.count
        yield FullLayer(tuple(kinds.items()), first.correlation, senders, silence), members
        before, senders, silence = members, kinds.total(), first.failure


def _kind(model: Model, node: int) -> NeuronKind:
    neuron = model.neurons[node]
    return NeuronKind(model.wires[node][0], neuron.threshold, neuron.noise)


def _chain(model: Model, layers: list[tuple[FullLayer, list[int]]]) -> LayerChain:
    runs = [(layer, len(list(equal))) for layer, equal in groupby(each for each, _ in layers)]
    places = [(d, _kind(model, node)) for d, (_, nodes) in enumerate(layers) for node in nodes]
    return LayerChain(runs, places)


def _planned(chain: LayerChain) -> Plan[BinaryChannel]:
    costs = [(*layer.cost(), repeats) for layer, repeats in chain.runs]
    operations = sum(work + (entries + 1e5) * repeats for work, entries, _, repeats in costs)
    purpose, memory = "an exact chain of its layers", max(memory for _, _, memory, _ in costs)
    return Plan(
        "layers",
        purpose,
        operations,
        memory,
        chain.run,
        chain.derivatives,
        memory,
        0.0,
        chain.sweep,
    )


def readouts(
    model: Model, cuts: Sequence[list[int] | None], meter: Meter
) -> Iterator[tuple[int, Readout]]:
    """Yield what each full layer shows. Of like neurons that send bits, the count shows it all."""
    found = list(full_layers(model)) if model.references and not model.table else []
    if not any(cuts[: len(found)]):
        return
    chain = _chain(model, found)
    forecast = _planned(chain)
    meter.spend(forecast.operations, forecast.memory, forecast.purpose)
    before = np.log(np.eye(2))
    for depth, (layer, counts, log_size) in enumerate(chain.forward()):
        rows, nodes = np.array(counts), found[depth][1]
        rows[2:] += log_size
        failure, kind = model.neurons[nodes[0]].failure, layer.kinds[0][0]
        if cuts[depth] != nodes or (layer.correlation and not is_binary(kind.noise)):
            pass
        elif len(layer.kinds) == 1 and is_binary(kind.noise) and not failure:
            yield depth, Readout(rows)
        elif not layer.correlation:
            matrices, decided = layer.hearing()
            for matrix in matrices:
                before = log_sum(before[..., None] + matrix, 1)
            neurons = (Neuron(kind.noise, failure, count) for kind, count in layer.kinds)
            yield depth, Readout(before, list(zip(decided.swapaxes(0, 1), neurons, strict=True)))
        before = rows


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
