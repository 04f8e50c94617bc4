"""The derivative of the error by every neuron's noise: one pass back through the derivation.

A term's slopes are the derivatives of the network's crossover by that term's p01 and p10.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

import channels
from channels.binary import BinaryChannel
from channels.cascades import cascade
from channels.numerics.checks import Floats
from channels.numerics.logarithms import BIAS_SIGN, LOG_BIAS, LOG_FLIPS, LOG_P01, LOG_P10
from networks.engines import layers
from networks.engines.protocol import Job
from networks.errors import BudgetError
from networks.model.parts import Neuron, Noise, Wire, as_channel, crossover_of, hard, is_binary
from networks.model.structure import Model
from networks.reduction.collapse import PERFECT_TERM, Knot, SoftVote, Term
from networks.reduction.derivation import Derivation
from networks.reduction.exact import Derived, Solver
from networks.reduction.pivots import pivots
from networks.rules.base import Rule
from networks.rules.soft import LIKELIHOOD, SoftRule

Pair = tuple[float, float]
Branch = tuple[Noise, Neuron]  # A neuron, and the path to it.
_STEP = 1e-5  # Relative, for the terms that are differenced.
_NUDGE = 1e-7  # The same for a failure, which is differenced on one side.
# Operations for one soft vote: for each kind of input, and once if any is real.
_KIND_COST, _INTEGRAL_COST = 1.2e6, 1e7


def derivatives(model: Model, solver: Solver) -> tuple[Model, Floats, Floats]:
    """Return an equivalent model, and the derivatives of the risk for each of its nodes.

    The first are by the node's p01 and p10. The second is by the logarithm of its `failure`.

    Raises `BudgetError` if the answer would not be exact.
    """
    neurons = [
        neuron._replace(noise=0.0) if inputs and neuron.noise is None else neuron
        for neuron, inputs in zip(model.neurons, model.inputs, strict=True)
    ]
    back = pass_back(model, solver.derive(replace(model, neurons=neurons)), solver, silences=True)
    return back.terms.model, back.slopes[: back.terms.first], back.silences


def pass_back(model: Model, derived: Derived, solver: Solver, silences: bool) -> "Backward":
    """Return the slopes of every term of a model, and on request those by the failures too."""
    derivation, stages, rest, paths, refusals = derived
    if refusals:
        raise BudgetError(refusals[0])
    back = Backward(derivation, solver, silences)
    if stages is None:
        back.through_model(derivation.model_of(rest, paths), rest, paths, None)
    else:
        assert model.references
        prior, (low, high) = model.neurons[0].prior, model.references[0]
        back.slopes[paths[0]] = (
            model.error_costs[low] * (1 - prior) * (1 - 2 * low),
            model.error_costs[high] * prior * (2 * high - 1),
        )
    for batch in reversed(derivation.batches):
        back.through(batch)
    return back


def differences(model: Model, solver: Solver) -> tuple[Model, Floats, Floats]:
    """Return the same as `derivatives` for a model with analog neurons, by finite differences.

    An analog neuron's two slopes add up to the derivative by its variance.
    """
    slopes, silences, size = np.zeros((len(model), 2)), np.zeros(len(model)), 2e3 * len(model)
    solver.meter.spend(len(model) * (size + 300 * sum(map(len, model.inputs))), 0, "differencing")

    def change(node: int, *ends: Neuron) -> float:
        """Return the rise in risk between two neurons. Its logarithm is the smoother of the two."""
        variants = ([*model.neurons[:node], end, *model.neurons[node + 1 :]] for end in ends)
        low, high = (solver.exact(replace(model, neurons=each)).log_risk for each in variants)
        small = abs(high - low) < 0.1
        return float(
            (high - low) * np.exp((low + high) / 2) if small else np.exp(high) - np.exp(low)
        )

    for node, neuron in enumerate(model.neurons):
        if variance := neuron.rule.variance:
            rules = (replace(neuron.rule, variance=variance * (1 + s)) for s in (-_STEP, _STEP))  # type: ignore[type-var]
            ends = (neuron._replace(rule=rule) for rule in rules)
            slopes[node] = change(node, *ends) / (4 * _STEP * variance)
        elif model.inputs[node] and not neuron.rule.analog:
            for place, way in enumerate([(1, 0), (0, 1)]):
                low, high = _nudged(neuron.noise, *way)
                rise = change(node, neuron._replace(noise=low), neuron._replace(noise=high))
                slopes[node, place] = rise / (
                    2 * (crossover_of(high) - crossover_of(low)) or np.inf
                )
        if failure := neuron.failure:
            ends = (neuron._replace(failure=failure * (1 - s)) for s in (_STEP, 0))
            silences[node] = change(node, *ends) / _STEP
    return model, slopes, silences


class Backward:
    """The `slopes` of each term of a derivation, and each node's by its failure, in `silences`."""

    def __init__(self, derivation: Derivation, solver: Solver, silences: bool) -> None:
        self.derivation, self.terms, self.solver = derivation, derivation.terms, solver
        self.slopes = np.zeros((len(derivation.logs), 2))
        self._known: dict[tuple[Model, int, Pair], float] = {}  # Differences taken all at once.
        self.silences = np.zeros(self.terms.first)
        self.fails = silences and any(neuron.failure for neuron in self.terms.model.neurons)

    def through(self, numbers: list[int]) -> None:
        """Pass the slopes of a batch of terms on to their children."""
        batch = [self.terms[number] for number in numbers]
        children = np.array([term.children for term in batch], np.intp)
        logs, slopes = self.derivation.logs[children], self.slopes[numbers]
        if batch[0].rule == "cascade":
            self.slopes[children] = _through_cascade(logs, slopes)
            return
        if batch[0].rule == "knot":
            for term, pair in zip(batch, slopes.tolist(), strict=True):
                self.through_model(
                    self.derivation.knot_model(term), term.detail, term.children, pair
                )
            return
        if self.fails:
            for number in numbers:
                self._through_failures(number)
        soft = isinstance(batch[0].detail, SoftVote)
        odd = np.array([soft or bool(term.detail and term.detail.correlation) for term in batch])
        through = self._through_soft if soft else self._through_correlated
        for index in np.flatnonzero(odd):
            through(batch[index], tuple(slopes[index].tolist()))
        if votes := [term.detail for term, skip in zip(batch, odd, strict=True) if not skip]:
            self.slopes[children[~odd]] = pivots(logs[~odd], votes) * slopes[~odd, None]

    def through_model(
        self, model: Model, knot: Knot, children: Sequence[int], slopes: Pair | None
    ) -> None:
        """Pass slopes to the nodes and paths of a knot. Without them, it is the whole network."""
        paths = dict(zip(knot.relays, children, strict=True))
        inside = [i for i in range(len(model) - (slopes is not None)) if model.inputs[i]]
        failing = [index for index in inside if self.fails and model.neurons[index].failure]
        base = self._value(model, slopes) if failing else 0.0
        for index in failing:
            neurons = list(model.neurons)
            neurons[index] = neurons[index]._replace(failure=neurons[index].failure * (1 - _NUDGE))
            fewer = self._value(replace(model, neurons=neurons), slopes)
            self.silences[knot.nodes[index]] += (base - fewer) / _NUDGE
        if model.soft_nodes or any(neuron.correlation for neuron in model.neurons):
            for index in inside:
                self.slopes[knot.nodes[index]] = self._by_node(model, index, slopes)
                if (path := paths.get(knot.nodes[index], PERFECT_TERM)) != PERFECT_TERM:
                    self.slopes[path] = self._by_path(model, index, slopes)
            return
        # A relay's path and its own channel are one channel to the engines.
        neurons, wires, series = list(model.neurons), list(model.wires), {}
        for index in inside:
            if (path := paths.get(knot.nodes[index], PERFECT_TERM)) != PERFECT_TERM:
                series[index] = [path, knot.nodes[index]]
                both = cascade(BinaryChannel.from_logs(self.derivation.logs[series[index]]))
                neurons[index], wires[index] = neurons[index]._replace(noise=both), [Wire()]
        found = self._by_engine(replace(model, neurons=neurons, wires=wires), slopes)
        self.slopes[[knot.nodes[index] for index in inside]] = found[inside]
        if pairs := list(series.values()):
            self.slopes[pairs,] = _through_cascade(
                self.derivation.logs[pairs,], found[list(series)]
            )

    def _by_engine(self, model: Model, slopes: Pair | None) -> Floats:
        if slopes is None:
            return self._by_elimination(model)
        if chain := layers.plan(Job(model)):
            return chain.derivatives(slopes) * [[neuron.count] for neuron in model.neurons]
        # The sum of slopes × flips is a multiple of the crossover under some prior and reference.
        scale = abs(slopes[0]) + abs(slopes[1])
        if not scale:
            return np.zeros((len(model), 2))
        neurons = [Neuron(prior=abs(slopes[1]) / scale), *model.neurons[1:]]
        references = ((int(slopes[0] < 0), int(slopes[1] >= 0)),)
        return scale * self._by_elimination(
            replace(model, neurons=neurons, references=references, costs=(1, 1))
        )

    def _by_elimination(self, model: Model) -> Floats:
        plan = self.solver.plan(model, ("elimination",))
        self.solver.meter.spend(0, plan.derivative_memory, "the exact derivatives")
        return plan.derivatives()

    def _through_failures(self, number: int) -> None:
        """Difference a vote by the failure of each neuron that it reads."""
        term, model = self.terms[number], self.terms.model
        senders = [term.start] if term.rule == "coin" else model.inputs[term.end]
        for place, silence in enumerate(term.detail.failure if term.detail else ()):
            if silence and (failure := model.neurons[senders[place]].failure):
                # The rest of the silence is the wire's.
                own = failure * (1 - silence) / (1 - failure) if failure < 1 else 1.0
                fewer = [*term.detail.failure]
                fewer[place] -= _NUDGE * own
                nudged = self.derivation.evaluate(
                    term._replace(detail=term.detail._replace(failure=fewer))
                )
                change = np.exp(self.derivation.logs[number, LOG_FLIPS]) - np.exp(
                    nudged.logs[LOG_FLIPS]
                )
                self.silences[senders[place]] += self.slopes[number] @ change / _NUDGE

    def _through_correlated(self, term: Term, slopes: Pair) -> None:
        """Difference the vote of one correlated layer, as a network of its own."""
        (child,), ((count,), (weight,), (failure,), threshold, correlation) = term[3:]
        layer = Neuron(self.derivation.channel(child), failure, count, correlation)
        star = _star([(None, layer)], Neuron(threshold=threshold), weight)
        self.slopes[child] = self._by_node(star, 1, slopes)

    def _through_soft(self, term: Term, slopes: Pair) -> None:
        """Pass on the slopes of a soft vote: in closed form if its SNRs add, else by differences.

        Equal inputs are differenced together, and share the result.
        """
        model, (rule, copies, raws, failures, threshold) = self.terms.model, term.detail
        paths = [None if c == PERFECT_TERM else self.derivation.channel(c) for c in term.children]
        inputs = list(zip(paths, raws, failures, strict=True))
        counts: Counter[tuple[Noise, Noise, float]] = Counter()
        for kind, count in zip(inputs, copies, strict=True):
            counts[kind] += count
        place = {kind: index for index, kind in enumerate(counts, 1)}
        branches = [(path, Neuron(raw, failure, n)) for (path, raw, failure), n in counts.items()]
        star = _star(branches, Neuron(rule=rule, threshold=threshold))
        by_path, by_node = cache(self._by_path), cache(self._by_node)
        pooled = None if threshold else _where_snrs_add(rule, branches, slopes)
        if pooled is None and not self._by_transform(star, slopes):
            votes = sum(4 * (path is not None) + 2 * (raw is not None) for path, raw, _ in counts)
            each = _KIND_COST * len(counts) + _INTEGRAL_COST * (not all(map(is_binary, raws)))
            self.solver.meter.spend(votes * each, 0, "differencing a soft vote")
        ends = zip(model.inputs[term.end], model.wires[term.end], strict=True)
        for child, kind, count, (sender, wire) in zip(
            term.children, inputs, copies, ends, strict=True
        ):
            node, share = place[kind], count / counts[kind]
            if child != PERFECT_TERM:
                self.slopes[child] = np.multiply(by_path(star, node, slopes), share)
            if kind[1] is not None and wire.noise is None:
                pair = by_node(star, node, slopes) if pooled is None else pooled[node - 1]
                self.slopes[sender] = np.multiply(pair, share)

    def _by_transform(self, star: Model, slopes: Pair) -> bool:
        """Difference all the inputs of a smooth soft vote at once. Say whether that worked."""
        from channels.soft.changes import changes

        *branches, vote = star.neurons[1:]
        if not (isinstance(vote.rule, SoftRule) and vote.rule.additive):
            return False
        inputs, ends, steps = [], [], {}
        for node, (raw, failure, count, *_) in enumerate(branches, 1):
            path = star.wires[node][0].noise
            inputs.append(_evidence(path, raw, failure))
            for way in [(1, 1)] * (raw is not None) + [(1, 0), (0, 1)] * (path is not None):
                noises = _nudged(raw if all(way) else path, *way)
                pairs = [(path, noise) if all(way) else (noise, raw) for noise in noises]
                ends.append([_evidence(*pair, failure) for pair in pairs])
                low, high = map(crossover_of, noises)
                steps[star, node, way] = count / (high - low) if high != low else 0.0
        if not ends or all(is_binary(branch.noise) for branch in branches):
            return False
        self.solver.meter.spend(_KIND_COST * 3 * len(ends), 0, "differencing a soft vote")
        counts, (lows, highs) = [branch.count for branch in branches], zip(*ends, strict=True)
        rises = changes(vote.rule.name, inputs, counts, vote.threshold, lows, highs)
        if rises is not None:
            self._known |= zip(steps, (rises @ slopes * [*steps.values()]).tolist(), strict=True)
        return rises is not None

    def _by_node(self, model: Model, node: int, slopes: Pair | None) -> Pair:
        """Difference the channel of a neuron. Its flips move together unless they are unequal."""
        noise = model.neurons[node].noise
        if is_binary(noise) and not hard(noise).symmetric:
            return self._by_path(model, node, slopes, own=True)
        half = self._difference(model, node, (1, 1), slopes, own=True) / 2
        return half, half

    def _by_path(self, model: Model, node: int, slopes: Pair | None, own: bool = False) -> Pair:
        """Difference the wire into a relay, or a neuron's `own` channel, one flip at a time."""
        up, down = (self._difference(model, node, way, slopes, own) for way in ((1, 0), (0, 1)))
        return up / 2, down / 2

    def _difference(
        self, model: Model, node: int, way: Pair, slopes: Pair | None, own: bool
    ) -> float:
        """Return the slope by a crossover, when the flips that `way` marks are moved."""
        if (model, node, way) in self._known:
            return self._known[model, node, way]
        nodes = model.nodes
        name, neuron, inputs, wires = nodes[node]
        ends = []
        for noise in _nudged(neuron.noise if own else wires[0].noise, *way):
            changed, row = (neuron._replace(noise=noise), wires) if own else (neuron, [Wire(noise)])
            nodes[node] = name, changed, inputs, row
            value = self._value(model.with_nodes(nodes, model.outputs), slopes)
            ends.append((float(hard(noise).crossover), value))
        (x0, y0), (x1, y1) = ends
        return (y1 - y0) / (x1 - x0) if x1 != x0 else 0.0

    def _value(self, model: Model, slopes: Pair | None) -> float:
        """Return the part of the risk that changes with a model's channel."""
        result = self.solver.exact(model)
        flips = float(result.channel.p01), float(result.channel.p10)
        return result.risk if slopes is None else float(np.dot(slopes, flips))


def _star(branches: list[Branch], voter: Neuron, weight: float = 1.0) -> Model:
    """Return a source, some branches, and their vote."""
    size = len(branches)
    middle = [(i, neuron, [0], [Wire(path)]) for i, (path, neuron) in enumerate(branches, 1)]
    vote = size + 1, voter, range(1, size + 1), [Wire(weight=weight)] * size
    return Model.of([(0, Neuron(), (), ()), *middle, vote], ((0, 1),))


def _evidence(path: Noise, raw: Noise, failure: float) -> "channels.Evidence":
    """Return an input of a soft vote: a path, and then any channel whose own output is read."""
    if raw is None:
        return channels.Evidence(hard(path), failure=failure)
    return channels.Evidence(as_channel(raw), None if path is None else hard(path), failure)


def _where_snrs_add(rule: Rule, branches: list[Branch], slopes: Pair) -> Floats | None:
    """Return the slopes of each branch's neuron, if the vote is one Gaussian of their total SNR.

    The vote errs with Q(√S) and a neuron with Q(√s), and dQ(√s)/ds is -exp(-s/2) / √(8πs).
    """
    snrs = []
    for path, neuron in branches:
        raw = neuron.noise
        if rule is not LIKELIHOOD or path is not None or neuron.failure:
            return None
        if not isinstance(raw, channels.GaussianChannel) or raw.var0 != raw.var1:
            return None
        snrs.append(raw.snr)
    snr, counts = np.array(snrs), np.array([neuron.count for _, neuron in branches])
    if not 0 < (total := snr @ counts) < np.inf:
        return None
    return np.outer(counts * np.sqrt(snr / total) * np.exp((snr - total) / 2), slopes)


def _nudged(noise: Noise, p01: float, p10: float) -> list[Noise]:
    """Return a channel made a little better and a little worse, in the flips marked 1."""
    channel = as_channel(noise)
    if isinstance(channel, channels.GaussianChannel):  # Noise is added to its value.
        var0, var1 = channel.var0, channel.var1
        added = _STEP * min(var0, var1)
        return [replace(channel, var0=var0 + v, var1=var1 + v) for v in (-added, added)]
    if not is_binary(channel):  # The bit is flipped before it.
        return [channel, cascade([_STEP**2, channel])]
    flips = np.array([channel.hard().p01, channel.hard().p10])
    step = max(_STEP * np.minimum(flips, 1 - flips).min(), 1e-9) * np.array([p01, p10])
    pairs = np.clip([flips - step, flips + step], 0, 1).tolist()
    return [a if a == b else BinaryChannel(a, b) for a, b in pairs]


def _through_cascade(logs: Floats, slopes: Floats) -> Floats:
    """Return the slopes of each stage, by row, stage and bit.

    They follow from the bias of the other stages, and from the flips of the earlier ones.
    """
    bias = logs[..., BIAS_SIGN] * np.exp(logs[..., LOG_BIAS])
    ones = np.ones((len(bias), 1))
    before = np.cumprod(np.hstack([ones, bias[:, :-1]]), 1)[..., None]
    after = np.cumprod(np.hstack([ones, bias[:, :0:-1]]), 1)[:, ::-1, None]
    found = slopes[:, None] * before
    if (skew := slopes[:, :1] - slopes[:, 1:]).any():
        flips, earlier = np.exp(logs[..., [LOG_P10, LOG_P01]]), np.zeros_like(slopes)
        for stage in range(bias.shape[1]):
            found[:, stage] += skew * earlier * [1, -1]
            earlier = flips[:, stage] + bias[:, stage, None] * earlier
    return found * after  # type: ignore[no-any-return]
