"""Which rule applies where: one pass over the model, with no arithmetic and no recursion.

A node is *resolved* when its decision depends on one earlier node, its parent, through channels
that nothing else sees. Those channels in series are its path. A resolved node with one reader is
absorbed into that reader's path, so independence is always proved from the graph.

The result is a tree of numbered terms, each standing for a binary channel. Those below `len(model)`
are the nodes' own channels, and term 0 is a source's, so it is the perfect channel.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import replace
from functools import cached_property
from heapq import heappop, heappush
from typing import Any, NamedTuple, TypeVar

from networks.model.parts import PLAIN_NEURON, PLAIN_WIRE, Noise, Wire, in_bulk, is_binary, silence
from networks.model.structure import Model, Node, is_plain
from networks.rules.majority import MAJORITY
from networks.rules.soft import SoftRule

_NONE = -1
PERFECT_TERM = 0
_Value = TypeVar("_Value")


class Term(NamedTuple):
    """The channel from node `start` to node `end`, made from `children` by `rule`.

    The rule is "wire", "cascade", "knot", or that of a neuron; `detail` is then the wire's
    `Noise`, nothing, a `Knot`, or a `HardVote` (nothing for a plain majority) or `SoftVote`.
    """

    rule: str
    start: int
    end: int
    children: Sequence[int]
    detail: Any = None


class HardVote(NamedTuple):
    """The keywords of `channels.majority`."""

    copies: Sequence[int]
    weights: Sequence[float]
    failure: Sequence[float]
    threshold: float = 0.0
    correlation: float = 0.0


class SoftVote(NamedTuple):
    """The inputs of a soft rule.

    Each child is followed by its `raw` channel, whose output the rule reads, unless that is None.
    """

    rule: SoftRule
    copies: Sequence[int]
    raw: Sequence[Noise]
    failure: Sequence[float]
    threshold: float

    @property
    def options(self) -> dict[str, Any]:
        """The keywords of the rule's formula."""
        return {"copies": self.copies} | ({"threshold": self.threshold} if self.threshold else {})


class Knot(NamedTuple):
    """Nodes that the rules cannot merge.

    `relays` maps each resolved node among them to its parent. The children of the knot's term are
    the paths between those pairs, in the same order.
    """

    nodes: Sequence[int]
    relays: dict[int, int]


class TermTree:
    """The terms made so far. Those of one height do not depend on each other."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.first = len(model)
        self.made: list[Term] = []
        self.heights = [0] * self.first

    def __getitem__(self, term: int) -> Term:
        return self.made[term - self.first]

    def add(
        self, rule: str, start: int, end: int, children: Sequence[int], detail: Any = None
    ) -> int:
        """Make a term and return its number."""
        heights = self.heights
        heights.append(max(map(heights.__getitem__, children)) + 1 if children else rule == "knot")
        self.made.append(tuple.__new__(Term, (rule, start, end, children, detail)))
        return len(heights) - 1

    def series(self, start: int, end: int, stages: Sequence[int]) -> int:
        """Return one term for `stages` in series."""
        if len(stages) > 1:
            return self.add("cascade", start, end, stages)
        return stages[0] if stages else PERFECT_TERM

    def coin(self, start: int, end: int, failure: float) -> int:
        """Return the term in which silence is replaced by a fair coin."""
        return self.add("coin", start, end, [PERFECT_TERM], HardVote([1], [1.0], [failure]))

    def fold(
        self, leaf: Callable[[Noise], _Value], combine: Callable[[Term, list[_Value]], _Value]
    ) -> list[_Value]:
        """Return a value for every term. Those made alike from the same objects get the same."""
        values = [leaf(neuron.noise) for neuron in self.model.neurons]
        known: dict[Hashable, _Value] = {}
        for term in self.made:
            children, wire = [values[child] for child in term.children], term.rule == "wire"
            key = (term.rule, *map(id, children), term.detail if wire else repr(term.detail))
            if key not in known:
                known[key] = leaf(term.detail) if wire else combine(term, children)
            values.append(known[key])
        return values

    def model_of(self, knot: Knot, noises: Iterable[Noise], end: int | None = None) -> Model:
        """Return `knot` as a model whose first node is a source, given each relay's path."""
        model = self.model
        if len(knot.nodes) == len(model) and not (knot.relays or end):
            return model
        number = {node: index for index, node in enumerate(knot.nodes)}
        paths = dict(zip(knot.relays, noises, strict=True))
        nodes: list[Node] = []
        for node in knot.nodes:
            neuron, inputs, wires = model.neurons[node], model.inputs[node], model.wires[node]
            if not nodes:
                inputs, wires = (), ()
            elif node in paths:
                neuron, inputs, wires = neuron.as_relay(), [knot.relays[node]], [Wire(paths[node])]
            nodes.append((model.names[node], neuron, [number[u] for u in inputs], wires))
        return model.with_nodes(nodes, map(number.__getitem__, [end] if end else model.outputs))

    def knot_model(self, term: Term, noises: Iterable[Noise]) -> Model:
        """Return a knot's term as a model, from what its entry sends to what its exit decides."""
        model = self.model_of(term.detail, noises, term.end)
        neurons = [PLAIN_NEURON, *model.neurons[1:-1], model.neurons[-1].as_decider()]
        return replace(model, neurons=neurons, references=((0, 1),))


class Collapse:
    """The terms of a model, and the nodes that are left.

    Parameters
    ----------
    stuck
        Nodes whose vote or knot has proved too costly, and which stay as they are.
    shared
        Whether to merge inputs that share noise: through one hub, or in a knot with one entry and
        one exit.
    """

    @in_bulk()
    def __init__(self, model: Model, stuck: Collection[int] = (), shared: bool = True) -> None:
        self.model = model
        self.terms = TermTree(model)
        self.parent = [_NONE] * len(model)
        self.paths: list[list[int]] = [[]] * len(model)
        self._absorbed = bytearray(len(model))
        if model.analog and sum(not n.rule.analog for n in model.neurons) == len(model.sources):
            return  # No bit passes between neurons, so no rule applies.
        self._readers = self._count_readers()
        self._blocked_until: dict[int, int] = {}
        self._fixed = set(stuck)
        # A knot is a binary channel, so it cannot start or end where a real value is passed on.
        senders = ((node, model.neurons[node]) for node in model.read_as_values)
        self._real = {node for node, n in senders if n.rule.analog or not is_binary(n.noise)}
        self._real.update(model.inputs[node][0] for node in model.detectors)
        if len(model.sources) > 1 and not model.plain:  # A path must not change the reference bit.
            kinds = map(is_plain, model.neurons, model.wires)
            self._fixed.update(node for node, plain in enumerate(kinds) if not plain)
        for node, inputs in enumerate(model.inputs):
            if inputs and node not in self._fixed and not self._merge(node, shared) and shared:
                self._tie_up(node)

    @cached_property
    def left(self) -> Knot:
        """The nodes that were not absorbed."""
        return self._knot([node for node, gone in enumerate(self._absorbed) if not gone])

    def children(self, knot: Knot) -> list[int]:
        """Return a term for the path of each relay of `knot`."""
        series, paths = self.terms.series, self.paths
        return [series(parent, node, paths[node]) for node, parent in knot.relays.items()]

    def stages(self) -> list[int] | None:
        """Return the terms from the source to the output, if nothing else is left."""
        [output] = self.model.outputs
        if len(self.left.nodes) > 2 or len(self.left.relays) < len(self.left.nodes) - 1:
            return None
        neuron = self.model.neurons[output]
        stages = self.paths[output] + [output] * (neuron.noise is not None)
        if neuron.failure:
            stages.append(self.terms.coin(output, output, neuron.failure))
        return stages

    def _count_readers(self) -> list[int]:
        readers = [0] * len(self.model)
        for neuron, inputs in zip(self.model.neurons, self.model.inputs, strict=True):
            count = neuron.count
            for sender in inputs:
                readers[sender] += count
        for output in self.model.outputs:
            readers[output] += 1
        return readers

    def _merge(self, node: int, shared: bool) -> bool:
        """Apply the serial or the parallel rule, if the inputs are independent given one node."""
        neurons, parent, readers = self.model.neurons, self.parent, self._readers
        neuron, inputs, wires = neurons[node], self.model.inputs[node], self.model.wires[node]
        origin, fan_in, simple = _NONE, 0, neuron.rule is MAJORITY and not neuron.threshold
        for place, sender in enumerate(inputs):
            wire = wires[place]
            _, failure, count, correlation = neurons[sender][:4]
            start = parent[sender] if readers[sender] == 1 else _NONE
            if start == _NONE:
                if failure or count > 1:  # Its other readers share more than one bit with us.
                    return False
                start = sender
            if start != origin != _NONE or (correlation and not self._is_lone_layer(node)):
                return False
            origin = start
            fan_in += count
            if failure or count > 1 or (wire is not PLAIN_WIRE and wire[1:3] != PLAIN_WIRE[1:3]):
                simple = False
        if origin == inputs[0] and node in self.model.detectors:
            return False
        if not shared and fan_in > 1 and self.model.inputs[origin]:
            return False

        if simple and fan_in == 1:
            path = self._branch(origin, inputs[0], node, wires[0])
        elif simple:
            children = self._branches(origin, node)
            path = [self.terms.add(MAJORITY.name, origin, node, children)]
        elif isinstance(neuron.rule, SoftRule):
            path = self._soft_vote(neuron.rule, origin, node, fan_in)
        elif neuron.rule is MAJORITY or neuron.rule.as_vote(fan_in):
            path = self._vote(origin, node, fan_in)
        else:
            return False
        self._resolve(node, origin, path, neuron.count * (fan_in - 1))
        return True

    def _is_lone_layer(self, node: int) -> bool:
        """Say whether a vote reads one layer alone, so that correlated flips are beta-binomial."""
        (sender, *others), wire = self.model.inputs[node], self.model.wires[node][0]
        majority = self.model.neurons[node].rule is MAJORITY
        majority = majority and is_binary(self.model.neurons[sender].noise)
        return majority and not (others or wire.noise or self.paths[sender])

    def _branch(self, origin: int, sender: int, node: int, wire: Wire) -> list[int]:
        """Absorb `sender` unless it is the origin, and return the stages up to the wire's end."""
        stages = []
        if sender != origin:
            self._absorbed[sender] = True
            stages = self.paths[sender]
            if self.model.neurons[sender].noise is not None:
                stages.append(sender)
        if wire.noise is not None:
            stages.append(self.terms.add("wire", sender, node, (), wire.noise))
        return stages

    def _branches(self, origin: int, node: int) -> list[int]:
        series, branch, wires = self.terms.series, self._branch, self.model.wires[node]
        return [
            series(origin, sender, branch(origin, sender, node, wires[place]))
            for place, sender in enumerate(self.model.inputs[node])
        ]

    def _vote(self, origin: int, node: int, fan_in: int) -> list[int]:
        model, terms = self.model, self.terms
        neuron, inputs, wires = model.neurons[node], model.inputs[node], model.wires[node]
        senders = [model.neurons[sender] for sender in inputs]
        branches = [self._branch(origin, u, node, w) for u, w in zip(inputs, wires, strict=True)]
        counts, weights, threshold, _ = model.wiring(node)
        failures = list(map(silence, senders, wires))
        vote = HardVote(counts, weights, failures, threshold, senders[0].correlation)
        if gate := neuron.rule.as_vote(fan_in):
            for stages, sender, failure in zip(branches, inputs, vote.failure, strict=True):
                if failure:
                    stages.append(terms.coin(sender, node, failure))
            vote = HardVote(vote.copies, [gate[0]] * len(inputs), [0.0] * len(inputs), gate[1])
        if fan_in == 1:  # One more stage, so that a long chain stays one cascade.
            branches[0].append(terms.add(neuron.rule.name, inputs[0], node, [PERFECT_TERM], vote))
            return branches[0]
        children = [terms.series(origin, u, b) for u, b in zip(inputs, branches, strict=True)]
        return [terms.add(neuron.rule.name, origin, node, children, vote)]

    def _soft_vote(self, rule: SoftRule, origin: int, node: int, fan_in: int) -> list[int]:
        model, terms = self.model, self.terms
        inputs, wires = model.inputs[node], model.wires[node]
        senders = [model.neurons[sender] for sender in inputs]
        silences, threshold = list(map(silence, senders, wires)), model.neurons[node].threshold
        vote = SoftVote(rule, [s.count for s in senders], [], silences, threshold)
        if fan_in == 1:  # The dominator is the sender, so only the wire is judged.
            path = self._branch(origin, inputs[0], node, PLAIN_WIRE)
            raw = wires[0].noise
            if node in model.detectors:  # Or else the sender's own value, as the last stage.
                raw = model.neurons[path.pop()].noise
            if raw or vote.failure[0]:
                vote = vote._replace(raw=[raw])
                path.append(terms.add(rule.name, inputs[0], node, [PERFECT_TERM], vote))
            return path
        children, raws = [], []
        for sender, wire in zip(inputs, wires, strict=True):
            stages = self._branch(origin, sender, node, wire)
            last = wire.noise
            if last is None and sender != origin:
                last = model.neurons[sender].noise
            raws.append(None if is_binary(last) else last)
            children.append(
                terms.series(origin, sender, stages if is_binary(last) else stages[:-1])
            )
        return [terms.add(rule.name, origin, node, children, vote._replace(raw=raws))]

    def _resolve(self, node: int, origin: int, path: list[int], merged: int) -> None:
        """Record the path of `node`, into which `merged` readers of the origin have gone."""
        if merged:
            self._readers[origin] -= merged
            if self._readers[origin] == 1 and self.parent[origin] != _NONE:
                before = self._branch(_NONE, origin, node, PLAIN_WIRE)
                before += path
                origin, path = self.parent[origin], before
        self.parent[node], self.paths[node] = origin, path

    def _tie_up(self, end: int) -> None:
        """Make a knot of the smallest region that one node enters and only `end` leaves."""
        neurons, inputs, readers = self.model.neurons, self.model.inputs, self._readers
        if neurons[end].count > 1 or end in self._real:
            return
        latest = max(inputs[end])
        if readers[latest] > inputs[end].count(latest) < len(inputs[end]):
            return  # The usual case inside a tangle, found without a walk.
        seen: dict[int, int] = {}
        waiting: list[int] = []
        region, node = [], end
        while True:
            region.append(node)
            count = neurons[node].count
            for sender in inputs[node] if self.parent[node] == _NONE else [self.parent[node]]:
                if sender in seen:
                    seen[sender] += count
                else:
                    seen[sender] = count
                    heappush(waiting, -sender)
            node = -heappop(waiting)
            single = neurons[node].count == 1 and not neurons[node].failure
            if not waiting and single and node not in self._real:
                break
            until = self._blocked_until.get(node, 0)
            if not inputs[node] or node in self._fixed:
                until = len(inputs)
            if until > end or seen[node] < readers[node]:
                # No region that holds `end` can close before this node's last reader.
                self._blocked_until[end] = max(until, self.model.last_readers[node])
                return
        for inside in region[1:]:
            self._absorbed[inside] = True
        knot = self._knot([node, *reversed(region)], entry=node)
        term = self.terms.add("knot", node, end, self.children(knot), knot)
        self._resolve(end, node, [term], seen[node] - 1)

    def _knot(self, nodes: Sequence[int], entry: int = _NONE) -> Knot:
        parent = self.parent
        return Knot(nodes, {v: parent[v] for v in nodes if parent[v] != _NONE and v != entry})
