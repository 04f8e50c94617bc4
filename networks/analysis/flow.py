"""`information`: how much of the source's bit is still there in each layer."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from importlib import import_module
from itertools import accumulate, product
from typing import Any

import numpy as np

import channels
from channels.binary import BinaryChannel
from channels.capacity import log_information
from channels.correlated import design_effect
from channels.numerics.checks import Floats
from channels.numerics.logarithms import ignore_float_errors
from networks.analysis.readouts import Reading, as_table, sampled, summed
from networks.engines.budget import DEFAULT_BUDGET, Budget, Meter
from networks.engines.protocol import EXACT, Readout, Seed, takes
from networks.errors import BudgetError, NetworkError
from networks.model.building import Graph, model_for
from networks.model.parts import PLAIN_WIRE, Neuron, OwnChannel, hard_logs, is_binary
from networks.model.reference import with_references
from networks.model.structure import Model
from networks.reduction.bayes import with_bayes_thresholds
from networks.reduction.calibration import with_evidence
from networks.reduction.exact import Solver
from networks.reduction.measurement import for_new_rows
from networks.reduction.reducer import reduce_model
from networks.results import Certainty, Reduction, Result
from networks.rules.majority import MAJORITY
from networks.rules.soft import LIKELIHOOD
from networks.text import excerpt, flip_uncertainties, probability_text

MAX_CUT_NODES = 10**7  # In all the cuts together.
_NARROW = 12  # Neurons. So few are quicker to eliminate than to prove independent.
_LEAST_WORK = 3e7  # Operations. With less, a vote of a layer is not worth reducing.


@dataclass(frozen=True, repr=False, eq=False)
class Information(Result):
    """The information about the source in each layer of a network, and last in its output.

    Parameters
    ----------
    layers
        The nodes of each layer.
    bits, log_bits
        I(source; layer) in bits, and its natural logarithm. Where a layer is known only to lie
        between its neighbours, it is the most that any reader tried could get from it.
    certainties, intervals
        For each layer, how it was found, and the least and the most that it could be.
    entropy
        The bits that the source holds at its prior.
    assumptions
        What the answer takes on trust beyond the graph itself, as sentences.

    Examples
    --------
    >>> from networks import layered
    >>> information(layered([3], crossover=0.1))
    <Information: 0.815739 of 1 bit reaches the output (exact)>
    """

    layers: Sequence[tuple[Hashable, ...]]
    bits: Floats
    log_bits: Floats
    certainties: Sequence[Certainty]
    intervals: Sequence[tuple[float, float]]
    entropy: float
    assumptions: tuple[str, ...] = ()
    _reported = ("entropy", "certainty", "assumptions", "records")

    @property
    def certainty(self) -> Certainty:
        """The weakest of the `certainties`."""
        return max(self.certainties, key=["exact", "bounds", "estimate"].index)

    @property
    def records(self) -> list[dict[str, Any]]:
        """A row for each layer, with its depth, name, bits, certainty and interval."""
        names = (f"{v[0]}" + f" and {len(v) - 1:,} more" * (len(v) > 1) for v in self.layers)
        columns = names, self.bits.tolist(), self.log_bits.tolist(), self.certainties
        keys = "depth", "layer", "bits", "log_bits", "certainty", "low", "high"
        rows = enumerate(zip(*columns, *zip(*self.intervals, strict=True), strict=True), 1)
        return [dict(zip(keys, (depth, *row), strict=True)) for depth, row in rows]

    def _headline(self) -> str:
        amount = probability_text(self.log_bits[-1], 6 if self.certainties[-1] == "exact" else 3)
        return f"{amount} of {self.entropy:.6g} bit reaches the output ({self.certainties[-1]})"

    def _lines(self) -> list[str]:
        lines = [
            f"  {row['layer']}: {probability_text(row['log_bits'])} bit (exact)"
            if row["certainty"] == "exact"
            else "  {layer}: {low:.4g} to {high:.4g} bit ({certainty})".format(**row)
            for row in self.records
        ]
        return [f"information in each layer, of {self.entropy:.6g} bit", *excerpt(lines, 24)]


def information(
    graph: Graph, output: Hashable | None = None, *, budget: Budget = DEFAULT_BUDGET, rng: Seed = 0
) -> Information:
    """Find what a perfect reader of each layer would learn of the source, at its prior.

    Layer d is the cut after depth d: the nodes at most d steps from a source, by the longest path,
    that a deeper node reads. Its reader sees all that they send, real values and silence too. Each
    cut depends on the source only through the one before, so by the data-processing inequality::

        H(source) ≥ I(source; layer 1) ≥ I(source; layer 2) ≥ ... ≥ I(source; output)

    With several sources, the output's reference bit takes the source's place.

    Parameters
    ----------
    graph, output, budget, rng
        As for `reduce`. All the layers share the budget.

    Returns
    -------
    Information
        The `bits` in each layer and then in the output, each with its certainty.

    Raises
    ------
    NetworkError
        If the network is not valid, or its cuts hold more than ten million nodes in all.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Sec. 20.

    Examples
    --------
    >>> from networks import layered
    >>> information(layered([5, 3], crossover=0.2)).bits.round(4)
    array([0.7638, 0.4294, 0.3905])
    """
    return information_in(model_for(graph, output), budget, rng)


@ignore_float_errors
def information_in(model: Model, budget: Budget, rng: Seed) -> Information:
    """Return what `information` does, for the model of one output."""
    model, meter = with_references(with_bayes_thresholds(model)), Meter(budget)
    generator, cuts = np.random.default_rng(rng), _cuts(model)
    third, ends = replace(budget, operations=budget.operations / 3), model.neurons[-1]
    result = None
    if model.references:
        model, prior = replace(model, references=((0, 1),)), model.neurons[0].prior
    else:
        prior = (result := _reduced(model, third, generator)).prior
    entropy = float(channels.binary_entropy(prior))
    found: dict[int, Reading] = {
        index: Reading.exact(float(np.log(entropy)))
        for index, cut in enumerate(cuts)
        if not entropy or cut[: len(model.sources)] == model.sources
    }
    wanted = [None if index in found else cut for index, cut in enumerate(cuts)]
    if result or ends.failure or ends.rule.analog or not is_binary(ends.noise):
        wanted[-1] = None  # Only the output's hard decision counts.
    meter.spent = third.operations
    found |= _from_engines(model, wanted, prior, meter, generator)
    if (last := len(cuts) - 1) not in found:
        found[last] = _of_channel(result or _reduced(model, third, generator), prior)
    readings = _with_bounds(model, cuts, found, prior, third, generator)
    logs = np.array([reading.log_bits for reading in readings])
    return Information(
        layers=[tuple(model.names[node] for node in cut) for cut in cuts],
        bits=np.exp(logs),
        log_bits=logs,
        certainties=[reading.certainty for reading in readings],
        intervals=[(reading.low, reading.high) for reading in readings],
        entropy=entropy,
        assumptions=model.assumptions,
    )


def _cuts(model: Model) -> list[list[int]]:
    """Return the nodes that are still to be read after each depth, and then the output."""
    depths, until = model.depths, [0] * len(model)
    for reader, inputs in enumerate(model.inputs):
        for sender in inputs:
            until[sender] = max(until[sender], depths[reader])
    spans = [range(max(1, depth), end) for depth, end in zip(depths, until, strict=True)]
    if (size := sum(map(len, spans))) > MAX_CUT_NODES:
        raise NetworkError(f"the cuts hold {size:,} nodes, and the limit is {MAX_CUT_NODES:,}")
    cuts: list[list[int]] = [[] for _ in range(depths[-1] - 1)]
    for node, span in enumerate(spans):
        for depth in span:
            cuts[depth - 1].append(node)
    return [*cuts, list(model.outputs)]


def _from_engines(
    model: Model, cuts: list[list[int] | None], prior: float, meter: Meter, rng: np.random.Generator
) -> dict[int, Reading]:
    """Ask the rules, and then each exact engine, for the cuts that are still open."""
    tables: dict[tuple[int, ...], dict[int, Floats]] = defaultdict(dict)
    found, wide = {}, {}
    modules = (import_module(f"networks.engines.{name}") for name in EXACT if takes(name, model))
    hooks = (getattr(module, "readouts", None) for module in modules)
    with suppress(BudgetError):
        model = (
            model
            if model.table
            else with_evidence(model, lambda part: Solver(meter).exact(part).channel)
        )
        for offer in filter(None, (_independent, *hooks)):
            with suppress(BudgetError):
                for index, readout in offer(model, cuts, meter) if any(cuts) else ():
                    cuts[index] = None
                    if (table := as_table(readout)) is None:
                        wide[index] = readout
                    elif table.size > 10_000:
                        [found[index]] = summed([table], prior)
                    else:
                        tables[table.shape][index] = table
    for alike in tables.values():
        found |= zip(alike, summed([*alike.values()], prior), strict=True)
    for index, readout in wide.items():
        if reading := sampled(readout, prior, meter.left.operations / 2 / len(wide), rng):
            found[index] = reading
    return found


def _independent(
    model: Model, cuts: Sequence[list[int] | None], meter: Meter
) -> Iterator[tuple[int, Readout]]:
    """Yield the first cuts, while the rules prove their neurons independent given the source."""
    for index, cut in enumerate(cuts if model.references and not model.table else ()):
        neurons = [_decorrelated(model, node) for node in cut or ()]
        bits = all(is_binary(neuron.noise) for neuron in neurons)
        if not cut or (bits and not index and sum(neuron.count for neuron in neurons) <= _NARROW):
            return
        if any(
            neuron.count > 1 and model.inputs[v] != [0]
            for v, neuron in zip(cut, neurons, strict=True)
        ):
            return
        if any(neuron.rule.analog for neuron in neurons):
            return
        known = channels.GaussianChannel | channels.DiscreteChannel | OwnChannel
        if any(
            n.correlation or not (is_binary(n.noise) or isinstance(n.noise, known)) for n in neurons
        ):
            return
        part = model.cone(cut)
        part = replace(part, outputs=(*part.outputs, 0), references=None)  # So none is merged.
        meter.spend(2e4 * len(part), 0, "the rules")
        derivation, _, rest, paths, _ = Solver(meter).derive(part)
        if list(rest.relays.values()) != [0] * len(cut) or len(rest.nodes) > len(cut) + 1:
            return
        counts: dict[tuple[BinaryChannel, Neuron], int] = defaultdict(int)
        for path, neuron in zip(paths, neurons, strict=True):
            counts[derivation.channel(path), Neuron(neuron.noise, neuron.failure)] += neuron.count
        groups = [(hard_logs(path), each._replace(count=n)) for (path, each), n in counts.items()]
        yield index, Readout(np.log(np.eye(2)), groups)


def _decorrelated(model: Model, node: int) -> Neuron:
    """Return independent Gaussian copies that tell as much as correlated ones on the source do."""
    neuron, noise = model.neurons[node], model.neurons[node].noise
    direct = list(model.inputs[node]) == [0] and model.wires[node][0] == PLAIN_WIRE
    whole = neuron.correlation and neuron.count > 1 and not neuron.failure
    if not (direct and whole and isinstance(noise, channels.GaussianChannel)):
        return neuron
    variance = noise.var0 * design_effect(neuron.count, neuron.correlation)
    return neuron._replace(noise=replace(noise, var0=variance, var1=variance), correlation=0.0)


def _reduced(model: Model, budget: Budget, rng: np.random.Generator) -> Reduction:
    return for_new_rows(reduce_model(model, budget, rng=rng), model)


def _of_channel(result: Reduction, prior: float) -> Reading:
    """Return the information through a reduction's channel, over all that its flips could be."""
    log_bits = float(log_information(result.channel.logs, prior))
    if result.certainty == "exact":
        return Reading.exact(log_bits)
    flips = result.channel.p01, result.channel.p10
    ends = ((p - step, p + step) for p, step in zip(flips, flip_uncertainties(result), strict=True))
    corners = BinaryChannel(*np.clip(list(product(*ends)), 0, 1).T)
    bits, useless = np.asarray(corners.mutual_information(prior)), np.ptp(np.sign(corners.bias))
    return Reading(
        log_bits, result.certainty, 0.0 if useless else float(bits.min()), float(bits.max())
    )


def _with_bounds(
    model: Model,
    cuts: list[list[int]],
    found: dict[int, Reading],
    prior: float,
    budget: Budget,
    rng: np.random.Generator,
) -> list[Reading]:
    """Put each open layer above its own vote and the later layers, and below the earlier ones."""
    if len(found) == len(cuts):
        return [found[index] for index in range(len(cuts))]
    share = replace(budget, operations=budget.operations / (len(cuts) - len(found)))
    top = Reading.exact(math.log(channels.binary_entropy(prior)))
    known = (found.get(index, top) for index in range(len(cuts)))
    ceilings = list(accumulate(known, _lower))
    readings: list[Reading] = []
    for index, cut in reversed(list(enumerate(cuts))):
        if index in found:
            readings.append(found[index])
            continue
        floors, ceiling = readings[-1:], ceilings[index]
        if model.references and share.operations > _LEAST_WORK:
            neurons = [model.neurons[node] for node in cut]
            alike = len({*neurons}) == 1 and is_binary(neurons[0].noise)
            vote = (
                "a reader",
                Neuron(rule=MAJORITY if alike else LIKELIHOOD),
                cut,
                [PLAIN_WIRE] * len(cut),
            )
            read = model.with_nodes([*model.nodes, vote], [len(model)])
            with suppress(NetworkError):  # Not every layer suits such a vote.
                floors.append(_of_channel(_reduced(read.cone(read.outputs), share, rng), prior))
        floor = max(floors, key=lambda reading: reading.low)
        sure = "estimate" not in (floor.certainty, ceiling.certainty)
        best = min(max(each.log_bits for each in floors), float(np.log(ceiling.high)))
        low = min(floor.low, ceiling.high)
        readings.append(Reading(best, "bounds" if sure else "estimate", low, ceiling.high))
    return readings[::-1]


def _lower(first: Reading, second: Reading) -> Reading:
    return second if second.high <= first.high else first
