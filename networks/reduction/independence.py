"""The thesis's answer: what the error would be if every neuron's inputs were independent."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

from channels.binary import BinaryChannel
from networks.engines.budget import Budget, Meter
from networks.errors import BudgetError, NetworkError, TieError
from networks.model.parts import PERFECT, Neuron, Wire
from networks.model.reference import noiseless_network, with_references
from networks.model.structure import Model, Node
from networks.reduction.collapse import Collapse
from networks.reduction.derivation import Derivation
from networks.reduction.exact import Solver
from networks.results import Reduction

# For each node, P(its reference bit is 1), and the channel from that bit to its decision.
Decisions = list[tuple[float, BinaryChannel]]


def assume_independence(model: Model, budget: Budget) -> Reduction:
    """Reduce each neuron as if every input had its own private copy of the network before it."""
    if model.analog:
        raise NetworkError(
            "the answer for independent inputs is defined for bits, not analog neurons"
        )
    model = replace(model, neurons=[n._replace(correlation=0.0) for n in model.neurons])
    collapse = Collapse(model, shared=False)
    paths = collapse.children(collapse.left)
    derivation = Derivation(collapse.terms, solve=NotImplemented)
    if derivation.refusals:
        raise BudgetError(next(iter(derivation.refusals.values())))
    left = derivation.model_of(collapse.left, paths)
    solver = Solver(Meter(budget))
    decisions: Decisions = []
    known: dict[Hashable, tuple[float, BinaryChannel]] = {}
    for node, neuron in enumerate(left.neurons[:-1]):
        key = (neuron.as_decider(), *left.inputs[node], *left.wires[node])
        if not left.inputs[node]:
            known[key] = neuron.prior, PERFECT
        elif key not in known:
            result = _decide(solver, left, node, decisions, neuron.as_decider())
            known[key] = result.prior, result.channel
        decisions.append(known[key])
    if len(left) == 1:
        return solver.exact(with_references(left))
    if left.references:
        _, *nodes = _private(left, len(left) - 1, left.neurons[-1], decisions)
        result = solver.exact(left.with_nodes([left.nodes[0], *nodes], [len(nodes)]))
    else:
        result = _decide(solver, left, len(left) - 1, decisions, left.neurons[-1])
    return replace(result, model=model, steps=(), stages=())


def _decide(
    solver: Solver, model: Model, node: int, decisions: Decisions, neuron: Neuron
) -> Reduction:
    """Reduce one neuron, in the place of `node`, from the decisions of its inputs."""

    def solve(nodes: list[Node]) -> Reduction:
        part = Model.of(nodes, ((0, 1),) if model.references else None)
        return solver.exact(part if part.references else with_references(part))

    try:
        return solve(_private(model, node, neuron, decisions))
    except TieError:  # Independent reference bits tie where the true ones never do.
        cone = noiseless_network(model.cone(model.inputs[node]))
        return solve(_behind(cone.nodes, cone.outputs, model, node, neuron, decisions))


def _private(model: Model, node: int, neuron: Neuron, decisions: Decisions) -> list[Node]:
    """Return one neuron and its inputs, with new sources for their reference bits.

    With several sources each input has its own reference bit, unless a soft rule needs one bit.
    """
    senders = model.inputs[node]
    kept = senders[:1] if model.references or neuron.rule.soft else senders
    priors = [0.5 if model.references else decisions[u][0] for u in kept]
    sources: list[Node] = [(i, Neuron(prior=prior), (), ()) for i, prior in enumerate(priors)]
    ends = [place % len(sources) for place in range(len(senders))]
    return _behind(sources, ends, model, node, neuron, decisions)


def _behind(
    start: list[Node], ends: Sequence[int], model: Model, node: int, last: Neuron, known: Decisions
) -> list[Node]:
    """Add to `start` the inputs of `node`, each behind its own channel from one of the `ends`."""
    nodes = list(start)
    for sender, end in zip(model.inputs[node], ends, strict=True):
        relay = model.neurons[sender].as_relay()._replace(prior=0.5)
        nodes.append((model.names[sender], relay, [end], [Wire(known[sender][1])]))
    return [*nodes, (model.names[node], last, range(len(start), len(nodes)), model.wires[node])]
