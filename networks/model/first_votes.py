"""What the votes that read measured nodes decide in each row of the table."""

from collections.abc import Sequence

import numpy as np

from channels.binary import BinaryChannel
from channels.limits import TooCostlyError
from channels.majority_vote import majority
from channels.numerics.checks import Floats
from channels.numerics.ties import chance_of_one, vote_size
from networks.measurement.training import TrainingRows, pick
from networks.model.parts import Wire, hard
from networks.model.structure import Model
from networks.rules.majority import MAJORITY
from networks.rules.soft import SoftRule

_NOISY_ROWS = 50_000  # Rows are repeated up to this number when noisy wires must be drawn.


def first_votes(model: Model) -> list[int]:
    """Return the nodes whose decisions in the rows are all that the rest of the network needs.

    They are the votes that read only measured nodes, and the measured nodes that others read.
    """
    measured = {node for node, neuron in enumerate(model.neurons) if neuron.column}
    voters = (v for v, n in enumerate(model.neurons) if n.rule is MAJORITY or n.rule.soft)
    votes = {node for node in voters if model.inputs[node] and measured >= {*model.inputs[node]}}
    others = (inputs for node, inputs in enumerate(model.inputs) if node not in votes)
    return sorted(votes | measured & set(model.outputs).union(*others))


def out_of_sample_chances(model: Model, node: int) -> Floats:
    """Return the chance that `node` decides 1 in each row, as fitted on the other folds."""
    assert model.table
    chances = np.empty(len(model.table.values))
    for fold in np.unique(model.table.folds).tolist():
        rows = model.table.folds == fold
        chances[rows] = chances_in(model, node, model.table.signals(fold), fold)
    return chances


def chances_in(model: Model, node: int, signals: Floats, fold: int | None = None) -> Floats:
    """Return the chance that `node` decides 1 in each row of `signals`, and NaN for silence.

    With a `fold`, the signals are the table's own. That fold's rows are then the only ones
    answered, and nothing is learned from them.
    """
    neuron, table = model.neurons[node], model.table
    assert table
    senders = [neuron] if neuron.column else [model.neurons[u] for u in model.inputs[node]]
    positions = [sender.column.without(fold) for sender in senders if sender.column]
    training = TrainingRows.of(table, fold, positions, model.neurons[0].prior)
    signals = pick(signals, positions)[slice(None) if fold is None else table.folds == fold]
    if neuron.column:
        bits = training.decisions(signals)[:, 0]
        return np.where(bits, (1 + bits) / 2, np.nan)
    counts = np.array([sender.count for sender in senders])
    if isinstance(neuron.rule, SoftRule):
        return _fitted_vote(neuron.rule, training, signals, counts, model.wires[node])
    return _majority(training.decisions(signals), counts, model.wires[node], neuron.threshold)


def _majority(bits: Floats, counts: Floats, wires: Sequence[Wire], threshold: float) -> Floats:
    weights = np.array([wire.weight for wire in wires])

    def vote_on(sums: Floats) -> Floats:
        return chance_of_one(sums @ weights - threshold, vote_size(weights, counts))

    if not any(wire.noisy for wire in wires):
        return vote_on(bits * counts)
    patterns, kinds = np.unique(bits, axis=0, return_inverse=True)
    p01, p10 = np.array([(hard(wire.noise).p01, hard(wire.noise).p10) for wire in wires]).T
    ones = np.where(patterns > 0, 1 - p10, p01)
    failure = np.where(patterns, [wire.failure for wire in wires], 1.0)
    voters = BinaryChannel(ones, 1 - ones)
    try:
        vote = majority(
            voters, copies=counts, weights=weights, failure=failure, threshold=threshold
        )
    except TooCostlyError:  # Any unbiased chance will do, since the interval rests on the rows.
        return vote_on(_heard(bits, counts, wires, np.random.default_rng(0)))
    return np.asarray(vote.p01)[kinds.ravel()]


def _heard(bits: Floats, counts: Floats, wires: Sequence[Wire], rng: np.random.Generator) -> Floats:
    """Draw the sum of the ±1 votes that arrive from the copies of each column."""
    sums = np.empty_like(bits)
    for column, (count, wire) in enumerate(zip(counts.tolist(), wires, strict=True)):
        link, sent = hard(wire.noise), bits[:, column]
        arrived = rng.binomial(count, 1 - wire.failure, len(sent)) if wire.failure else count
        flipped = rng.binomial(arrived, np.where(sent > 0, link.p10, link.p01))
        sums[:, column] = sent * (arrived - 2 * flipped)
    return sums


def _fitted_vote(
    rule: SoftRule, training: TrainingRows, signals: Floats, counts: Floats, wires: Sequence[Wire]
) -> Floats:
    """Apply a soft rule. A noisy wire carries its column's decision, and is fitted with it."""
    repeats, noisy = 1, [place for place, wire in enumerate(wires) if wire.noisy]
    if noisy:
        rng, clean = np.random.default_rng(0), training
        repeats = 1 + _NOISY_ROWS // len(clean.truth)

        def arriving(cells: Floats) -> Floats:
            bits = np.tile(clean.decisions(cells)[:, noisy], (repeats, 1))
            cells = np.tile(cells, (repeats, 1))
            heard = _heard(bits, counts[noisy], [wires[place] for place in noisy], rng)
            cells[:, noisy] = heard / counts[noisy]
            return cells

        signals = arriving(signals)
        training = clean._replace(
            signals=arriving(clean.signals),
            truth=np.tile(clean.truth, repeats),
            weights=np.tile(clean.weights, repeats) / repeats,
        )
    margins = rule.fitted_margins(training, signals, counts)
    return np.asarray(chance_of_one(margins, 1.0).reshape(repeats, -1).mean(axis=0))
