"""The thesis's answer: what the error would be if every neuron's inputs were independent."""

from collections.abc import Hashable
from dataclasses import replace

from channels.binary import BinaryChannel
from networks.engines.budget import Budget, Meter
from networks.errors import BudgetError, TieError
from networks.model.parts import PERFECT, Neuron, Wire
from networks.model.reference import with_references
from networks.model.rules import SOFT_RULES
from networks.model.structure import Model
from networks.reduction.collapse import Collapse
from networks.reduction.derivation import Derivation
from networks.reduction.exact import Remainder, Solver
from networks.results import Reduction

# For each node, P(its reference bit is 1), and the channel from that bit to its decision.
Decisions = list[tuple[float, BinaryChannel]]


def assume_independence(model: Model, budget: Budget) -> Reduction:
    """Reduce each neuron as if every input had its own private copy of the network before it."""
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
        return _solve(solver, left, left.neurons[0])
    if left.references:
        last = _private(left, len(left) - 1, decisions)
        neurons = [left.neurons[0], *last.neurons[1:]]
        last = replace(last, neurons=neurons, references=left.references)
        result = _solve(solver, last, left.neurons[-1])
    else:
        result = _decide(solver, left, len(left) - 1, decisions, left.neurons[-1])
    return replace(result, model=model, steps=(), stages=())


def _decide(
    solver: Solver, model: Model, node: int, decisions: Decisions, neuron: Neuron
) -> Reduction:
    try:
        return _solve(solver, _private(model, node, decisions), neuron)
    except TieError:  # Independent reference bits tie where the true ones never do.
        return _solve(solver, _on_true_references(model, node, decisions), neuron)


def _on_true_references(model: Model, node: int, decisions: Decisions) -> Model:
    """One neuron and its inputs, each behind its own channel from the noiseless network."""
    senders = model.inputs[node]
    cone = model.cone(senders)
    first, end = len(cone), len(cone) + len(senders)
    return Model(
        [*cone.names, *(model.names[u] for u in senders), model.names[node]],
        [
            *(n._replace(noise=None, failure=0.0) for n in cone.neurons),
            *(model.neurons[u].as_relay()._replace(prior=0.5) for u in senders),
            model.neurons[node],
        ],
        [*cone.inputs, *([u] for u in cone.outputs), range(first, end)],
        [
            *([w._replace(noise=None, failure=0.0) for w in row] for row in cone.wires),
            *([Wire(decisions[u][1])] for u in senders),
            model.wires[node],
        ],
        (end,),
    )


def _private(model: Model, node: int, decisions: Decisions) -> Model:
    """One neuron and its inputs, each behind its own channel.

    With several sources each input has its own reference bit too, unless a soft rule needs one bit.
    """
    senders = model.inputs[node]
    common = model.references is not None or model.neurons[node].rule in SOFT_RULES
    priors = [
        0.5 if model.references else decisions[u][0] for u in senders[: 1 if common else None]
    ]
    first = len(priors)
    relays = [model.neurons[u].as_relay()._replace(prior=0.5) for u in senders]
    return Model(
        [*range(first + len(senders)), model.names[node]],
        [*(Neuron(prior=prior) for prior in priors), *relays, model.neurons[node]],
        [
            *[()] * first,
            *([i % first] for i in range(len(senders))),
            range(first, first + len(senders)),
        ],
        [*[()] * first, *([Wire(decisions[u][1])] for u in senders), model.wires[node]],
        (first + len(senders),),
        ((0, 1),) if model.references else None,
    )


def _solve(solver: Solver, model: Model, last: Neuron) -> Reduction:
    model = replace(model, neurons=[*model.neurons[:-1], last])
    result = solver.reduce(model if model.references else with_references(model))
    if isinstance(result, Remainder):
        raise BudgetError(result.reason)
    return result
