"""`reduce`: the best answer that the budget affords."""

from collections.abc import Hashable, Iterable
from dataclasses import replace

import numpy as np

from channels.binary import BinaryChannel
from channels.numerics.logarithms import LOG_ROWS
from networks.engines.budget import DEFAULT_BUDGET, Budget, Meter
from networks.engines.protocol import Progress, Seed
from networks.errors import BudgetError
from networks.model.building import Graph, build_model, model_for, restrict_to_outputs
from networks.model.parts import PLAIN_WIRE, Neuron
from networks.model.reference import with_references
from networks.model.structure import Model, Node
from networks.reduction.answers import from_joint
from networks.reduction.exact import Remainder, Solved, Solver
from networks.reduction.measurement import as_channels, for_new_rows, on_rows, outputs_for_new_rows
from networks.results import Outputs, Reduction


def reduce(
    graph: Graph,
    output: Hashable | None = None,
    *,
    budget: Budget = DEFAULT_BUDGET,
    exact: bool = False,
    independent: bool = False,
    rng: Seed = 0,
    progress: Progress = None,
) -> Reduction:
    """Collapse a network to the one channel from its reference bit to its output.

    The serial and parallel rules apply wherever the graph proves independence. Neurons that share
    noise are resolved exactly if the budget allows, and otherwise bounded or sampled. The result's
    `certainty` says which. The crossover is P(output ≠ reference bit), where the reference bit is
    what the output would be if every channel were perfect.

    Parameters
    ----------
    graph
        An acyclic `networkx.DiGraph` or `MultiDiGraph`. It is not changed.
    output
        The node to read. The default is the one node without successors.
    budget
        The work allowed beyond the rules.
    exact
        Refuse, with a forecast of the cost, if the answer would not be exact.
    independent
        Also compute `.independent`, the answer if every neuron's inputs were independent.
    rng
        A seed or `numpy.random.Generator`, used only for an estimate.
    progress
        Called with the fraction done of each long piece of work.

    Returns
    -------
    Reduction
        The equivalent channel, its crossover and capacity, and the steps that led to them.

    Raises
    ------
    NetworkError
        If the network is not valid, or a function that is one of its rules fails.
    BudgetError
        If `exact` is set and the budget is too small.

    Examples
    --------
    >>> from networks import layered
    >>> print(reduce(layered([5, 3], crossover=0.2)))
    crossover  0.14987264 (exact)
    capacity   0.390479 bit
      source -> layer2 (vote): majority of 5 gives 0.05792
      layer2 (vote) -> output: majority of 3 gives 0.104
      source -> output: cascade of 2 gives 0.149873
    """
    model = _ready(model_for(graph, output), exact)
    result = reduce_model(model, budget, exact=exact, rng=rng, progress=progress)
    result = for_new_rows(result, model)
    if not independent:
        return result
    return _beside_independent(result, with_references(model_for(graph, output, False)), budget)


def reduce_model(
    model: Model,
    budget: Budget,
    *,
    exact: bool = False,
    rng: Seed = 0,
    progress: Progress = None,
    solved: Solved | None = None,
) -> Reduction:
    """Reduce a model that has its references. A measured one is answered for its own rows."""
    model, meter = on_rows(model), Meter(budget)
    solver = Solver(meter, progress, solved)
    result = _without_noise(model, solver) or solver.reduce(model)
    if isinstance(result, Remainder) and not exact:
        from networks.reduction.approximation import approximate

        left = max(meter.left.operations, budget.operations / 2)
        return approximate(model, result, replace(budget, operations=left), rng, progress)
    return _exact_or_refuse(result) if exact or isinstance(result, Remainder) else result


def _without_noise(model: Model, solver: Solver) -> Reduction | None:
    """Answer a perfect network of several sources, such as a fault tree, if that can be exact.

    Only P(output = 1) is in question. With each source as a neuron that turns a 0 into a 1, the
    network needs no noiseless twin.
    """
    if len(model.sources) == 1 or len(model.outputs) > 1 or model.table:
        return None
    nodes: list[Node] = [(None, Neuron(prior=0.0), (), ())]
    for node, (name, neuron, inputs, wires) in enumerate(model.nodes):
        perfect = not (neuron.noise or neuron.failure or any(wire.noisy for wire in wires))
        if not inputs:
            nodes.append((name, Neuron(BinaryChannel(neuron.prior, 0.0)), [0], [PLAIN_WIRE]))
        elif perfect and neuron.rule.is_certain(model.wiring(node)):
            nodes.append((name, neuron, [sender + 1 for sender in inputs], wires))
        else:
            return None
    found = solver.reduce(Model.of(nodes, ((0, 1),)))
    if isinstance(found, Remainder):
        return None
    return from_joint(model, np.where(np.eye(2), found.channel.logs[LOG_ROWS[0]], -np.inf))


def reduce_outputs(
    graph: Graph,
    outputs: Iterable[Hashable] | None = None,
    *,
    budget: Budget = DEFAULT_BUDGET,
    exact: bool = False,
    independent: bool = False,
    rng: Seed = 0,
    progress: Progress = None,
) -> Outputs:
    """Reduce each output of a network, and find the chance that any of them is wrong.

    The outputs share one budget: the smallest are answered exactly first, and the rest are sampled
    together.

    Parameters
    ----------
    graph, budget, exact, independent, rng, progress
        As for `reduce`.
    outputs
        The nodes to read. The default is the graph's `outputs` attribute, or else its nodes
        without successors.

    Returns
    -------
    Outputs
        A `Reduction` for each output, and `any_wrong`.

    Raises
    ------
    NetworkError, BudgetError
        As for `reduce`.

    Examples
    --------
    >>> import networkx as nx
    >>> fork = nx.DiGraph([("in", "a"), ("in", "b")])
    >>> nx.set_node_attributes(fork, {"a": 0.1, "b": 0.2}, "crossover")
    >>> reduce_outputs(fork)
    <Outputs: 2, any wrong 0.28 (exact)>
    """
    whole = _ready(restrict_to_outputs(build_model(graph, outputs)), exact)
    if len(whole.outputs) == 1:
        results = [reduce_model(whole, budget, exact=exact, rng=rng, progress=progress)] * 2
    else:
        model, meter = on_rows(whole), Meter(budget)
        meter.spent = 0 if exact else budget.operations / 3  # Kept for sampling.
        cones = (model.cone([node]) for node in model.outputs)
        questions = [with_references(c) if len(c.sources) == 1 else c for c in cones] + [model]
        solver = Solver(meter)
        answers: dict[int, Reduction | Remainder] = {}
        for index in sorted(range(len(questions)), key=lambda i: len(questions[i])):
            answer = solver.reduce(questions[index])
            answers[index] = _exact_or_refuse(answer) if exact else answer
            if progress:
                progress(len(answers) / len(questions))
        from networks.reduction.approximation import approximate_outputs

        left = replace(budget, operations=meter.left.operations + budget.operations / 3)
        found = [answers[index] for index in range(len(questions))]
        results = approximate_outputs(questions, found, left, rng, progress)
    *each, any_wrong = outputs_for_new_rows(results, whole)
    if independent:
        each = [
            _beside_independent(r, with_references(model_for(graph, r.output, False)), budget)
            for r in each
        ]
    return Outputs({result.output: result for result in each}, any_wrong)


def _ready(model: Model, exact: bool) -> Model:
    if exact and model.table:
        raise BudgetError("no exact answer: a measured network is known only from its rows")
    return with_references(model)


def _exact_or_refuse(result: Reduction | Remainder) -> Reduction:
    if isinstance(result, Remainder):
        raise BudgetError(f"no exact answer: {result.reason}")
    if result.certainty != "exact":
        raise BudgetError(f"no exact answer: a soft vote is known only to {result.answer}")
    return result


def _beside_independent(result: Reduction, model: Model, budget: Budget) -> Reduction:
    from networks.reduction.independence import assume_independence

    apart = result.model if model.table else model  # With a layer's own neurons, not eigenvectors.
    assumed = assume_independence(as_channels(apart), budget)
    trust = (*result.assumptions, "Every neuron's inputs err independently.")
    return replace(
        result, independent=replace(for_new_rows(assumed, result.model), assumptions=trust)
    )
