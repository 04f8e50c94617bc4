"""Hardening a circuit: triplicate the regions that remove most error for their cost.

To first order, a triplicated gate causes no error, and a voter causes as much as any noise in the
gate that it replaces. A region costs two copies of each gate, and a voter for each gate that is
read from outside it. The best regions for a budget are then the solution of an integer program.
"""

import math
from collections.abc import Collection, Hashable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from channels.numerics.checks import Floats, Mask
from networks.builders import free_name
from networks.growth.history import Change, Growth, Stop
from networks.growth.moves import own_error, replicable
from networks.growth.request import Request, highest_risk
from networks.model.building import Graph, build_model
from networks.model.structure import Model
from networks.results import with_independent_copies
from networks.rules.gates import Gate
from networks.rules.truth_table import TruthTable

_WIDER = (5, 7, 9)  # Copies, for a target that three do not meet.
_AIMS = 3  # How often the program is solved for a target, each time allowing for the last miss.
_FAINT = 1e-5  # The least gain of a noisy gate, as a share of the greatest.
_PROGRAM_COST, _BRANCH_COST = 1e6, 1e5  # Operations for each gate: to start, and for each branch.


class Regions(NamedTuple):
    """The nodes that are replicated, those of them that get a voter, and how many copies."""

    gates: Mask
    voted: Mask
    copies: int = 3


def has_noisy_gates(model: Model) -> bool:
    """Say whether some of the noise is in logic gates."""
    gates = (v for v, n in enumerate(model.neurons) if isinstance(n.rule, Gate | TruthTable))
    return any(own_error(model, node) for node in gates)


def harden(graph: Graph, request: Request) -> Growth:
    """Return the cheapest hardening that meets the target, or else the best within the budget."""
    work, output = request.work, request.output
    before = work.answer(graph, output, 0.5)
    start = Change.of(before, {})
    best = Growth(graph.copy(), before, start, [], "target")
    if request.is_met_by(before):
        return best
    if work.exhausted:
        return replace(best, stopped="work")
    circuit, risks = _Circuit(graph, request), [before.risk]
    for regions in circuit.plans(risks):
        if work.exhausted:
            return replace(best, stopped="work")
        hardened, added = circuit.replicated(regions)
        after = work.answer(hardened, output, 0.5)
        risks.append(after.risk)
        if highest_risk(after) < best.risk or request.is_met_by(after):
            step = Change.of(after, added, circuit.cost(regions))
            best = Growth(hardened, with_independent_copies(after), start, [step], "target")
        if request.is_met_by(after):
            return best
        request.report(1 - 0.5 ** (len(risks) - 1))
    return circuit.explained(best, tried=len(risks) > 1)


class _Circuit:
    """A circuit, and what triplicating each of its gates would gain and cost."""

    def __init__(self, graph: Graph, request: Request) -> None:
        self.graph, self.request = graph, request
        self.model = model = build_model(graph)
        found = request.work.sensitivity(graph, request.output)
        self.slopes = np.array([found.get(name, 0.0) for name in model.names])
        self.noise = np.array([own_error(model, node) for node in range(len(model))])
        read = model.outputs if request.output is None else [model.names.index(request.output)]
        cone = model.cone(read)
        allowed = {cone.names[node] for node in replicable(cone)}
        allowed &= set(allowed if request.nodes is None else request.nodes)
        self.free = np.array([name in allowed for name in model.names])
        self.free &= [neuron.count == 1 for neuron in model.neurons]
        self.free &= [not graph.nodes[name].get("correlation") for name in model.names]
        self.exits = np.isin(range(len(model)), [*read, *model.outputs])
        links = {(u, v) for v, inputs in enumerate(model.inputs) for u in inputs if self.free[u]}
        self.senders, self.readers = np.array(sorted(links), np.intp).reshape(-1, 2).T
        self.prices = np.array([neuron.cost for neuron in model.neurons])
        self.voter_cost, self.voter_noise = request.options.voter_cost, request.options.voter_noise
        gains = self.slopes * self.noise * (1 - self.noise) * (1 - 2 * self.noise)
        # Sampling may never see a gate's fault get through. With room to spare, it is covered too.
        faint = (gains >= 0) & (self.noise > 0) & (self.noise < 0.5)
        self.gains = np.where(faint, np.maximum(gains, _FAINT * gains.max()), gains)
        self.losses = np.maximum(self.slopes, 0) * self.voter_noise
        self.whole = self._solve(math.inf)  # The best regions at any cost.

    def plans(self, risks: list[float]) -> Iterator[Regions]:
        """Yield the regions worth trying, cheapest first. The caller adds each one's risk."""
        budget, target, most = self.request.budget, self.request.target, self._gain(self.whole)
        total = float(self.slopes @ self.noise)
        needed = total * (1 - 0.97 * target / risks[0]) if target else math.inf
        for _ in range(_AIMS):
            if not 0 < needed < most or not self._fits(regions := self._solve(math.inf, needed)):
                break
            yield regions
            assert target
            needed = self._gain(regions) + 1.5 * total * (risks[-1] - 0.97 * target) / risks[0]
        regions = self.whole if self._fits(self.whole) else self._solve(budget)
        if not regions.gates.any():
            return
        fuller = self._with_inner_voters(regions)
        if target and fuller is not regions:  # The target may need no inner voters.
            yield regions
        yield fuller
        for copies in _WIDER if target and self._left(risks[0]) < target else ():
            if self._fits(wider := self.whole._replace(copies=copies)):
                yield self._with_inner_voters(wider)

    def cost(self, regions: Regions) -> float:
        """Return the price of the copies and the voters."""
        copies = (regions.copies - 1) * self.prices[regions.gates].sum()
        return float(copies + self.voter_cost * regions.voted.sum())

    def explained(self, growth: Growth, tried: bool) -> Growth:
        """Return a growth that did not meet a target, with the reason that it stopped."""
        target, left = self.request.target, self._left(growth.start.crossover)
        floor = left > (target or growth.risk / 2) and not (target and growth.risk < target)
        stopped: Stop = "saturated" if growth.steps else "no gain"
        if not self._fits(self.whole._replace(copies=_WIDER[-1] if target and not floor else 3)):
            stopped = "budget"
        if target and floor:
            stopped = "unreachable"
        elif growth.certainty != "exact" and (
            (tried and not growth.steps) or (target and growth.interval[0] < target)
        ):
            stopped = "unresolved"
        if not floor or stopped in ("budget", "unresolved"):
            return replace(growth, stopped=stopped)
        shares = self.slopes * self.noise * ~self.whole.gates
        # A gate that is free to change is left as it is only if a voter would err more.
        blame = self.losses[self.whole.voted].sum() + shares[self.free].sum()
        voters = self.voter_noise > 0 and blame > shares[~self.free].sum()
        return replace(
            growth,
            stopped=stopped,
            floor=growth.risk if self._fits(self.whole) else min(left, growth.risk),
            bottleneck=None if voters else self.model.names[shares.argmax()],
            voter_crossover=self.voter_noise if voters else None,
        )

    def replicated(self, regions: Regions) -> tuple[Graph, dict[Hashable, int]]:
        """Return the hardened graph, and the neurons added at each gate."""
        names = np.fromiter(self.model.names, object)
        gates, voted = names[regions.gates].tolist(), set(names[regions.voted])
        options = self.request.options
        graph = _replicated(self.graph, gates, voted, regions.copies, options.voter)
        return graph, {gate: regions.copies - 1 + (gate in voted) for gate in gates}

    def _fits(self, regions: Regions) -> bool:
        return self.cost(regions) <= self.request.allowance

    def _gain(self, regions: Regions) -> float:
        return float(self.gains[regions.gates].sum() - self.losses[regions.voted].sum())

    def _left(self, risk: float) -> float:
        """Return the part of the `risk` that no number of copies removes, to first order."""
        shares = np.maximum(self.slopes * self.noise, 0)
        left = shares[~self.whole.gates].sum() + self.losses[self.whole.voted].sum()
        return risk * float(left / shares.sum()) if shares.any() else risk

    def _with_inner_voters(self, regions: Regions) -> Regions:
        """Spend what is left on voters inside the regions, which keep two faults from meeting."""
        inner = np.flatnonzero(regions.gates & ~regions.voted & (self.voter_noise < self.noise**2))
        room = min(len(inner), (self.request.budget - self.cost(regions)) / self.voter_cost + 1e-9)
        if room < 1:
            return regions
        voted = regions.voted.copy()
        voted[inner[np.argsort(-self.gains[inner])[: int(room)]]] = True
        return regions._replace(voted=voted)

    def _solve(self, budget: float, needed: float | None = None) -> Regions:
        """Return the regions that gain most within `budget`, or the cheapest that gain `needed`.

        There is a 0/1 variable for each gate and for each voter. A gate needs its voter if it is
        an output, or if one of its readers is not in a region.
        """
        from scipy.optimize import Bounds, LinearConstraint, milp
        from scipy.sparse import eye_array

        size, scale = len(self.model), self.gains.max() if self.gains.max() > 0 else 1.0
        unit = eye_array(2 * size, format="csr")
        gates, voters, exits = unit[:size], unit[size:], np.flatnonzero(self.exits)
        costs = np.r_[2 * self.prices, np.full(size, self.voter_cost)]
        gains = np.r_[self.gains, -self.losses] / scale
        rules = [
            LinearConstraint((gates - voters)[self.senders] - gates[self.readers], ub=0),
            LinearConstraint((gates - voters)[exits], ub=0),
            LinearConstraint(costs, ub=budget * (1 + 1e-12)),
            LinearConstraint(gains, lb=-np.inf if needed is None else needed / scale),
        ]
        aim: Floats = _FAINT / 10 * costs / costs.max() - gains if needed is None else costs
        work = self.request.work
        branches = int(np.clip(work.left / 20 / (_BRANCH_COST * size), 1, 200))
        options: Any = {"node_limit": branches, "mip_rel_gap": 0.002}
        bounds = Bounds(0, np.r_[self.free, self.free])
        whole = np.ones(2 * size, np.intp)
        found = milp(aim, constraints=rules, integrality=whole, bounds=bounds, options=options)
        work.charge(size * (_PROGRAM_COST + _BRANCH_COST * (found.mip_node_count or 0)))
        chosen = np.zeros(size, bool) if found.x is None else found.x[:size] > 0.5
        voted = chosen & self.exits
        voted[self.senders[chosen[self.senders] & ~chosen[self.readers]]] = True
        return Regions(chosen, voted)


def _replicated(
    graph: Graph, gates: list[Hashable], voted: Collection[Hashable], n: int, voter: dict[str, Any]
) -> Graph:
    """Return the graph with `n` copies of each gate. Its name goes to its voter, or first copy.

    The nodes keep their order, in which a truth table may read them.
    """
    taken, copies = set(graph), dict[Hashable, list[Hashable]]()
    for gate in gates:
        fresh = [free_name(f"{gate}_{i}", taken) for i in range(gate not in voted, n)]
        copies[gate] = fresh if gate in voted else [gate, *fresh]
        taken.update(fresh)
    result = type(graph)()
    result.graph.update(graph.graph)
    for node, data in graph.nodes(data=True):
        result.add_nodes_from((copy, data) for copy in copies.get(node, [node]))
        if node in voted:
            result.add_node(node, **voter)
            result.add_edges_from((copy, node) for copy in copies[node])
    for sender, reader, data in graph.edges(data=True):
        for index, copy in enumerate(copies.get(reader, [reader])):
            inside = sender in copies and sender not in voted
            result.add_edges_from([(copies[sender][index] if inside else sender, copy, data)])
    return result
