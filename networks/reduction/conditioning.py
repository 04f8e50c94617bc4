"""Exact answers for real values that share noise, by conditioning on what they share.

A layer whose neurons all read the same values decides once, which cuts a knot into stages in
series. Neurons with a shared normal factor are independent given it, so their answer is a mean of
ordinary answers.
"""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from itertools import accumulate, groupby
from typing import Any, NamedTuple, Protocol

import numpy as np

import channels
from channels.binary import BinaryChannel
from channels.binomial import log_binomial_pmf
from channels.cascades import cascade
from channels.correlated import averaged, design_effect, given_factor, own_share, rates_given
from channels.gaussian import GaussianChannel
from channels.limits import TooCostlyError
from channels.majority_vote import majority
from channels.numerics.checks import Floats
from channels.numerics.logarithms import BIAS_SIGN, LOG_MATRIX, ignore_float_errors, log_sum
from channels.numerics.quadrature import log_normal_mean
from channels.soft.dependent import Dependent, correlated_winner, dependent_vote
from networks.engines.budget import Meter
from networks.engines.protocol import Exact, Plan
from networks.errors import BudgetError
from networks.model.parts import (
    PLAIN_NEURON,
    PLAIN_WIRE,
    Neuron,
    Noise,
    Wire,
    hard,
    is_binary,
    layer_of,
    silence,
)
from networks.model.structure import Model, Node, is_plain
from networks.reduction.answers import EXACT_ENOUGH
from networks.reduction.calibration import evidence_of
from networks.reduction.sharing import decides_once
from networks.results import Reduction
from networks.rules.majority import MAJORITY
from networks.rules.soft import LIKELIHOOD, SoftRule

_POINTS = 250  # About so many values of a factor are tried.
_LEAST_BY_QUANTILES = -650  # A logarithm. Further out, the quantile's tail underflows.
_VOTE_COST = 3e6  # For each kind of input to a soft vote, and for any small reduction.


class Solver(Protocol):
    """What is needed of the solver, which answers the parts."""

    meter: Meter

    def __init__(self, meter: Meter) -> None: ...

    def exact(self, model: Model) -> Reduction:
        """Answer a model by the rules and the engines."""

    def knot(self, knot: Model) -> tuple[str, BinaryChannel]:
        """Answer a knot without the rules."""

    def plan(self, model: Model) -> Plan[Exact]:
        """Choose an engine, and charge for it."""


class _Branch(NamedTuple):
    """One input of a vote: the channel from the source to a neuron, and what follows."""

    path: Noise
    neuron: Neuron
    wire: Wire


def plan(model: Model, solver: Solver) -> Plan[Exact] | None:
    """Plan a calibrated model that has a shared factor, or whose soft rules read real values."""
    last, groups = model.neurons[-1], {layer_of(model.names[v]) for v in model.factor_nodes}
    if model.references and model.outputs == (len(model) - 1,) and last.as_decider() == last:
        if len(stages := list(_stages(model))) > 1:
            work = 1e5 * len(model)  # Each stage is charged as it is solved.
            return _plan("layer votes", work, lambda: cascade([_solve(solver, s) for s in stages]))
        if branches := _star(model):
            if last.rule.soft and model.reads_values:
                return _soft_star(last, branches, len(groups))
            if last.rule is MAJORITY and len(groups) == 1:
                return _hard_star(last, branches)
    return None if model.reads_values else _mixture(model, solver)


def _plan(
    method: str, operations: float, answer: Callable[[], Exact], beta: bool = False
) -> Plan[Exact]:
    """Return a plan. With `beta`, its answer rests on quantiles of a beta distribution."""

    @ignore_float_errors
    def run(_: object) -> Exact:
        try:
            found = answer()
        except TooCostlyError as refusal:
            raise BudgetError(str(refusal)) from None
        logs = found.logs[LOG_MATRIX] if isinstance(found, BinaryChannel) else found
        if beta and logs[logs > -np.inf].min() < _LEAST_BY_QUANTILES:
            raise BudgetError("a shared flip probability cannot be followed to so small an error")
        return found

    return Plan(method, f"an exact answer by its {method}", operations, 1e6, run)


def _solve(solver: Solver, part: Model) -> BinaryChannel:
    """Reduce a part, but not by the parallel rule if that would judge soft inputs afresh."""
    return solver.knot(part)[1] if part.soft_nodes else solver.exact(part).channel


def _stages(model: Model) -> Iterator[Model]:
    """Cut the model at each layer that decides once, and through which everything passes."""
    nodes, start = model.nodes, 0
    reach = list(accumulate(model.last_readers, max))
    stage: list[Node] = [(model.names[0], PLAIN_NEURON, (), ())]
    for _, group in groupby(
        range(1, len(model)), lambda v: (nodes[v][1].as_decider(), nodes[v][2:])
    ):
        first, *others = members = list(group)
        layer = [
            (name, neuron, [u - start for u in inputs], wires)
            for name, neuron, inputs, wires in nodes[first : members[-1] + 1]
        ]
        name, neuron, inputs, wires = layer[0]
        wide = bool(others) or neuron.count > 1
        cut = any(inputs) and reach[first - 1] == members[-1] < len(model) - 1
        if cut and (decides_once(model, first) if wide else neuron.noise in (None, 0)):
            yield Model.of([*stage, (name, neuron.as_decider(), inputs, wires)], ((0, 1),))
            stage, start = stage[:1], first - 1
            layer = [(name, neuron.as_relay(), [0], [PLAIN_WIRE]) for name, neuron, _, _ in layer]
        stage += layer
    yield Model.of(stage, ((0, 1),))


def _star(model: Model) -> list[_Branch] | None:
    """Return the inputs of the last node, if each repeats the source and nothing else reads it."""
    *relays, (_, _, senders, wires) = model.nodes[1:]
    if sorted(filter(None, senders)) != list(range(1, len(model) - 1)):
        return None
    for _, neuron, inputs, row in relays:
        if list(inputs) != [0] or row[0].failure or neuron.rule.soft or not is_plain(neuron, row):
            return None
        if neuron.correlation and not neuron.has_factor:
            return None
    paths = [None, *(row[0].noise for *_, row in relays)]
    return [_Branch(paths[u], model.neurons[u], w) for u, w in zip(senders, wires, strict=True)]


def _given(neuron: Neuron, factors: Floats) -> BinaryChannel:
    """Return a neuron's hard decision at each value of its factor."""
    if not neuron.has_factor:
        return hard(neuron.noise).broadcast_to(factors.shape)
    if not isinstance(neuron.noise, GaussianChannel):
        return rates_given(hard(neuron.noise), neuron.correlation, factors)
    return given_factor(neuron.noise, _loadings(neuron), factors)


def _loadings(neuron: Neuron) -> Floats:
    if neuron.factor_loadings.shape[1] > 1:
        raise BudgetError("its covariance has more than one shared factor")
    return neuron.factor_loadings[:, 0]


def _hard_star(voter: Neuron, branches: list[_Branch]) -> Plan[Exact]:
    """Take a majority at all the values of the factor at once."""
    options: dict[str, Any] = {
        "copies": [branch.neuron.count for branch in branches],
        "weights": [branch.wire.weight for branch in branches],
        "failure": [silence(*branch[1:]) for branch in branches],
    }
    size = min(sum(options["copies"]), 1e6) if branches[1:] else 1
    silent = min(sum(options["copies"]), 1e5) if any(options["failure"]) else 0
    work = _VOTE_COST * len(branches) + _POINTS * (20 * size**2 + 6e3 * silent)
    if not branches[1:]:
        options = {"count" if name == "copies" else name: x for name, (x,) in options.items()}

    def vote(factors: Floats) -> Floats:
        voters = [
            cascade([hard(path), _given(neuron, factors), hard(wire.noise)])
            if path or wire.noise
            else _given(neuron, factors)
            for path, neuron, wire in branches
        ]
        return majority(
            voters if branches[1:] else voters[0], threshold=voter.threshold, **options
        ).logs

    beta = any(each.neuron.has_factor and is_binary(each.neuron.noise) for each in branches)
    return _plan("shared factor", work, partial(averaged, vote), beta)


def _mixture(model: Model, solver: Solver) -> Plan[Exact]:
    """Solve the whole model at each value of its first factor."""
    group = layer_of(model.names[model.factor_nodes[0]])
    members = [node for node in model.factor_nodes if layer_of(model.names[node]) == group]
    to_channel = bool(model.references) and len(model.outputs) == 1
    model = replace(model, references=((0, 1),)) if to_channel else model
    budget = replace(solver.meter.left, operations=solver.meter.left.operations / _POINTS)
    spent = []

    def answers(factors: Floats) -> Floats:
        rows, neurons = [], list(model.neurons)
        given = [_given(neurons[node], factors) for node in members]
        for index in range(len(factors)):
            for node, each in zip(members, given, strict=True):
                neurons[node] = neurons[node]._replace(noise=each[index], correlation=0.0)
            part, inner = replace(model, neurons=[*neurons]), type(solver)(Meter(budget))
            found = _solve(inner, part) if to_channel else inner.plan(part).run(None)
            rows.append(found.logs if isinstance(found, BinaryChannel) else found.ravel())
            spent.append(inner.meter.spent)
        return np.array(rows)

    if to_channel:  # Any prior would do, but one of 0 or 1 would hide a row of the channel.
        model = replace(model, neurons=[PLAIN_NEURON, *model.neurons[1:]])
    ignore_float_errors(answers)(np.array([0.3]))  # A trial, for the forecast.
    work = _POINTS * (_VOTE_COST + 2e4 * len(model) + spent[0])
    beta = is_binary(model.neurons[members[0]].noise)
    if to_channel:
        return _plan("shared factor", work, partial(averaged, answers), beta)
    return _plan("shared factor", work, lambda: log_normal_mean(answers).reshape(2, 2), beta)


def _soft_star(voter: Neuron, branches: list[_Branch], groups: int) -> Plan[Exact] | None:
    """Plan a soft rule that reads real values."""
    rule, inputs, pools = voter.rule, [], {}
    assert isinstance(rule, SoftRule)
    for place, (judged, (path, neuron, wire)) in enumerate(
        zip(voter.evidence, branches, strict=True)
    ):
        loadings: Any = (0.0, 0.0)
        if neuron.has_factor and (
            wire.noise is not None or type(neuron.noise) is not GaussianChannel
        ):
            return None
        as_one = neuron.correlation == len(branches) == 1  # Its copies all send one value.
        if neuron.has_factor and (rule is LIKELIHOOD or as_one):
            if neuron.loadings or hard(path).crossover:  # Its copies may disagree.
                return None
            pools[place] = neuron.correlation
        elif neuron.has_factor:
            loadings = tuple(_loadings(neuron).tolist())
        inputs.append(
            Dependent(judged, evidence_of(hard(path), neuron, wire), neuron.count, loadings)
        )
    work = _VOTE_COST * len(inputs)
    if pools:
        for place in pools:
            work *= 1 + inputs[place].copies * bool(inputs[place].actual.failure)
        return _plan("joint likelihood", work, partial(_pooled, voter, inputs, pools))
    if groups > 1:
        return None
    if groups:  # The less noise of their own, the slower each sum's transform decays.
        loadings = np.array([each.loadings for each in inputs])
        work *= _POINTS * (max(1, 0.3 / own_share(loadings).min() ** 2) if rule.additive else 0.1)
        return _plan("shared factor", work, partial(_soft_vote, voter, inputs))
    return _plan("layer votes", work, partial(_soft_vote, voter, inputs))


def _pooled(voter: Neuron, inputs: list[Dependent], pools: dict[int, float]) -> BinaryChannel:
    """Read each correlated layer as one neuron, the mean of however many of its copies speak."""
    if not pools:
        return _soft_vote(voter, inputs)
    (place, correlation), *rest = pools.items()
    judged, actual, copies, _ = inputs[place]
    one, failure = judged.channel, actual.failure
    assert isinstance(one, GaussianChannel)
    numbers, votes = np.arange(copies + 1) if failure else np.array([copies]), []
    for heard in numbers.tolist():
        variance = one.var0 * design_effect(heard, correlation) / max(heard, 1)
        mean = replace(one, var0=variance, var1=variance)
        pair = (replace(each, channel=mean, failure=float(not heard)) for each in (judged, actual))
        changed = [*inputs[:place], Dependent(next(pair), next(pair), 1), *inputs[place + 1 :]]
        votes.append(_pooled(voter, changed, dict(rest)))
    if not failure:
        return votes[0]
    weights = log_binomial_pmf(numbers, copies, np.log1p(-failure), np.log(failure))
    mixed = log_sum(np.array([vote.logs[LOG_MATRIX] for vote in votes]) + np.c_[weights], 0)
    return BinaryChannel.from_log_matrix(mixed.reshape(2, 2))


def _soft_vote(voter: Neuron, inputs: list[Dependent]) -> BinaryChannel:
    """Return the vote, by the ordinary formula if the rule judges its inputs as they are."""
    rule, first = voter.rule, inputs[0]
    assert isinstance(rule, SoftRule)
    shared = any(any(each.loadings) for each in inputs)
    by_sign = not rule.additive and all(map(_is_antipodal, inputs))
    if not shared and (by_sign or all(each.judged == each.actual for each in inputs)):
        options: dict[str, Any] = {"threshold": voter.threshold} if voter.threshold else {}
        actual, copies = [each.actual for each in inputs], [each.copies for each in inputs]
        vote = getattr(channels, rule.formula)(actual, copies=copies, **options)
    elif rule.additive:
        vote = dependent_vote(rule.name, inputs, voter.threshold)
    elif by_sign and len({each._replace(copies=1) for each in inputs}) == 1:
        one = first.actual.channel
        assert isinstance(one, GaussianChannel)
        count = sum(each.copies for each in inputs)
        vote = correlated_winner(
            float(one.snr), count, first.loadings[0] ** 2, first.actual.failure
        )
    else:
        raise BudgetError("no exact method follows the largest of unlike values that share noise")
    if not vote.relative_error <= EXACT_ENOUGH:
        raise BudgetError(
            "the error of a soft vote on shared noise cannot be found to eight digits"
        )
    return hard(vote)


def _is_antipodal(each: Dependent) -> bool:
    """Say whether a winning value is read by its sign, however reliable it is judged to be."""
    one, before = each.actual.channel, each.judged.before
    centred = isinstance(one, GaussianChannel) and one.mean0 == -one.mean1 and each.symmetric
    direct = not hard(each.actual.before).crossover
    return centred and direct and bool(hard(before).logs[BIAS_SIGN] > 0)
