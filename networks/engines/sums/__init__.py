"""Full layers of analog neurons as a Markov chain on the layer's sum.

All n neurons of a layer have one field z, so their sum is normal with mean n f(z), and so is the
field of the next layer. The chain is integrated by Gauss-Legendre rules. Every term is positive,
so the far tail keeps its digits.

A grid covers only the fields that can occur and that leave the output in doubt, both to within a
*reach* of so many standard deviations. The reach grows until what it leaves out cannot matter.
"""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import groupby

import numpy as np

from channels.binary import BinaryChannel
from channels.binomial import log_binomial_pmf
from channels.gaussian import GaussianChannel
from channels.numerics.checks import Floats
from channels.numerics.logarithms import ignore_float_errors, log_sum, normalise
from networks.engines.budget import Budget, Meter
from networks.engines.linear import is_sensor
from networks.engines.protocol import Job, Plan, Progress, Readout
from networks.engines.sums.grids import Grid, Transition
from networks.errors import BudgetError
from networks.model.analog import copies_variance, gain, levels, rule_of
from networks.model.parts import PLAIN_WIRE, Neuron, Wire, added_variance, hard_logs
from networks.model.structure import Model
from networks.rules.analog import LINEAR, Analog

_FIRST_REACH = 12.0
_FLOAT_REACH = 23.0  # Up to this reach, probabilities are held as floats, and not as logarithms.
_MARGIN = 27.0  # What the reach leaves out is at most e^-27 of the rarest outcome.
_MOST_SENSORS = 10**5
_PURPOSE = "an exact chain of its layers' sums"


@dataclass(frozen=True, eq=False)
class SumChain:
    """A series of fields, of which the last is read by its sign.

    Given each source bit, the first field is a mixture of normals about the `means`. There is a
    row of `log_shares`, and one of the `deviations`, for each bit.
    """

    means: Floats
    log_shares: Floats
    deviations: Floats
    steps: list[Transition]

    @ignore_float_errors
    def grids(self, reach: float, doubt: tuple[float, float] = (0.0, 0.0)) -> list[Grid]:
        """Return a grid for each field. The last one is wanted in the range of `doubt`."""
        doubts = [np.array(doubt)]
        for step in reversed(self.steps):
            doubts.append(step.before(doubts[-1], reach))
        spread, finest, grids = reach * self.deviations.max(), float(self.deviations.min()), []
        ends = np.array([self.means.min() - spread, self.means.max() + spread])
        for onward, (low, high) in zip([*self.steps, None], reversed(doubts), strict=True):
            ends = ends.clip(low, high) if finest else ends
            grids.append(Grid(ends[0], ends[1], finest, onward))
            if onward:
                ends = onward.after(ends, reach)
                finest = onward.deviation / (math.sqrt(2) if onward.blur else 1)
        return grids

    @ignore_float_errors
    def cost(self, grids: list[Grid], reach: float) -> tuple[float, float]:
        """Forecast the operations and the bytes."""
        rows = grids[0].size() if grids[0].deviation else len(self.means)
        entries, convolving = [2.0 * len(self.means) * rows], 0.0
        for step, grid, target in zip(self.steps, grids, grids[1:], strict=False):
            if step.blur:
                inner, spacing, (low, high) = step.one_neuron(np.array(grid[:2]), reach)
                single, fields = (high - low) / spacing, inner.size()
                lattice = step.width * max(0, single - 3.4 * reach) + 3.4 * reach * step.width**0.5
                entries += [rows * fields, fields * single, rows * lattice]
                convolving += rows * (0.1 * (lattice**2 + fields * single) + 4e4)
                rows = lattice
            entries.append(rows * (rows := target.size()))
        if not math.isfinite(total := sum(entries)):
            return math.inf, math.inf
        each = 12 if reach <= _FLOAT_REACH else 50
        return each * total + convolving + 4e5 * len(grids), 40 * max(entries)

    def matrices(self, grids: list[Grid], reach: float) -> Iterator[Floats]:
        """Yield the log matrices that lead from the source's bit to the points of the last grid."""
        if grids[0].deviation:
            given = zip(self.log_shares, self.deviations.tolist(), strict=True)
            logs = (shares[:, None] + grids[0].log_matrix(self.means, d) for shares, d in given)
            yield np.array([log_sum(each, 0) for each in logs])
        else:
            yield self.log_shares.copy()
        for step, grid, target in zip(self.steps, grids, grids[1:], strict=False):
            yield from step.matrices(
                grid.points()[0] if grid.deviation else self.means, target, reach
            )

    @ignore_float_errors
    def channel(self, budget: Budget) -> BinaryChannel:
        """Return the channel from the source to the output, or raise `BudgetError`."""
        reach, meter = _FIRST_REACH, Meter(budget)
        while True:
            meter.spend(*self.cost(grids := self.grids(reach), reach), _PURPOSE)
            if reach <= _FLOAT_REACH:
                first, difference, log_size = _in_floats(self.matrices(grids, reach))
                logs, gap = np.log(first), (difference[1] - difference[0]) / 2
                bias = (log_size + np.log(abs(gap)), np.sign(gap)) if first.min() > 1e-3 else None
            elif any(step.blur for step in self.steps):
                raise BudgetError("with noisy wires, the chain of sums stops at errors of 1e-100")
            else:
                matrices, bias = self.matrices(grids, reach), None
                logs = next(matrices)
                for matrix in matrices:
                    logs = np.array([log_sum(row[:, None] + matrix, 0) for row in logs])
            needed = math.sqrt(2 * (_MARGIN + math.log(len(grids)) - logs.min()))
            if needed <= reach:
                symmetric = np.allclose(logs[0], logs[1, ::-1], rtol=1e-13, atol=1e-11)
                (l00, l01), (l10, l11) = (logs[0], logs[0, ::-1]) if symmetric else logs
                return BinaryChannel.from_logs(normalise(l00, l01, l10, l11, bias))
            wider = min(max(1.02 * needed, 1.5 * reach), 4 * reach)
            reach = min(wider, _FLOAT_REACH) if reach < _FLOAT_REACH else wider


def _in_floats(matrices: Iterator[Floats]) -> tuple[Floats, Floats, float]:
    """Multiply log matrices. Return the two rows, and their difference over exp(a log size).

    The difference is carried by itself, so it keeps its digits when the rows are nearly alike.
    """
    rows = np.exp(next(matrices))
    difference, log_size = rows[1] - rows[0], 0.0
    for logs in matrices:
        matrix = np.exp(np.maximum(logs, -340, out=logs), out=logs)
        moved = np.vstack([rows, difference]) / matrix.sum(axis=1) @ matrix
        rows, difference = moved[:2], moved[2] - moved[2].sum() * moved[:2].mean(axis=0)
        if size := float(abs(difference).max()):
            difference, log_size = difference / size, log_size + math.log(size)
    return rows, difference, log_size


def plan(job: Job) -> Plan[BinaryChannel] | None:
    """Plan the chain, if the model is a series of full layers with noise in each hidden one."""
    if not (chain := _chain_of(job.model)):
        return None

    def run(progress: Progress) -> BinaryChannel:
        return chain.channel(job.budget)

    return Plan("sums", _PURPOSE, *chain.cost(chain.grids(_FIRST_REACH), _FIRST_REACH), run)


@ignore_float_errors
def readouts(
    model: Model, cuts: Sequence[list[int] | None], meter: Meter
) -> list[tuple[int, Readout]]:
    """Return the distribution of each analog layer's sum, where that holds all the layer knows."""
    found = []
    with suppress(BudgetError):
        for index, cut in enumerate(cuts[:-1]):
            if not cut or not all(model.neurons[node].rule.analog for node in cut):
                continue
            meter.spend(1e4 * len(model), 0, _PURPOSE)
            reader = "their sum", Neuron(rule=Analog(LINEAR)), cut, [PLAIN_WIRE] * len(cut)
            chain = _chain_of(
                model.with_nodes([*model.nodes, reader], [len(model)]).cone([len(model)])
            )
            if not chain or not chain.steps or chain.steps[-1].blur:
                continue
            *grids, last = chain.grids(_FIRST_REACH, (-math.inf, math.inf))
            grids.append(last._replace(deviation=last.deviation / 4))  # For the posterior's turn.
            meter.spend(*chain.cost(grids, _FIRST_REACH), _PURPOSE)
            rows, difference, log_size = _in_floats(chain.matrices(grids, _FIRST_REACH))
            parts = np.log(np.maximum([-difference, difference], 0)) + log_size
            found.append((index, Readout(np.vstack([np.log(rows), parts]))))
    return found


def _chain_of(model: Model) -> SumChain | None:
    """Return the chain of a model, if it has one."""
    if not model.references or model.outputs != (len(model) - 1,):
        return None
    if not (layers := _full_layers(model)) or not layers[-1][0].rule.analog:
        return None
    output = rule_of(layers[-1][0])
    if output.variance:  # Its value is compared with the middle, as if by one more neuron.
        layers.append((Neuron(rule=Analog(LINEAR), threshold=output.activation.middle), PLAIN_WIRE))
    first = layers.pop(0)[0] if not layers[0][0].rule.analog else Neuron()
    before, steps, variances = first, list[Transition](), np.zeros(2)
    for neuron, wire in layers:
        weight, added = wire.weight * gain(before), added_variance(wire.noise)
        if added is None or wire.failure or not weight or not neuron.rule.analog:
            return None
        # Where the neurons are linear, or there is only one, their wires act as one shared wire.
        blur = weight**2 * before.count * added
        shared = blur / neuron.count * (neuron.count == 1 or neuron.rule.name == LINEAR)
        if before is first:
            means, log_shares, own = _first_sum(first)
            means, variances = weight * means - neuron.threshold, weight**2 * own + shared
        else:
            variance = weight**2 * before.rule.variance * copies_variance(before) + shared
            step = steps.pop()._replace(scale=weight * before.count, threshold=neuron.threshold)
            steps.append(step._replace(deviation=math.sqrt(variance)))
        apart = 0.0 if shared else math.sqrt(blur)
        steps.append(Transition(neuron.rule.name, 1, 0, 0, apart, neuron.count))
        before = neuron
    steps.pop()
    if not (len(means) and (steps or variances.all()) and all(s.deviation for s in steps)):
        return None
    return SumChain(means, log_shares, np.sqrt(variances), steps)


def _full_layers(model: Model) -> list[tuple[Neuron, Wire]]:
    """Return each layer as one counted neuron with the wire into it, or nothing if they differ."""
    layers, before = [], [0]
    for inputs, group in groupby(range(1, len(model)), lambda node: list(model.inputs[node])):
        members = list(group)
        neuron, wire = model.neurons[members[0]], model.wires[members[0]][0]
        alike = all(model.neurons[v] == neuron and {*model.wires[v]} == {wire} for v in members)
        if inputs != before or not alike or neuron.failure:
            return []
        if len(members) > 1 and (neuron.correlation or getattr(neuron.rule, "averaged", False)):
            return []
        if not (neuron.rule.analog or (is_sensor(model, members[0]) and before == [0])):
            return []
        layers.append((neuron._replace(count=neuron.count * len(members)), wire))
        before = members
    return layers


@ignore_float_errors
def _first_sum(sensors: Neuron) -> tuple[Floats, Floats, Floats]:
    """Return the sum of some copies of the source as a mixture: means, log shares and variances."""
    noise, count = sensors.noise, sensors.count
    if noise is None or type(noise) is GaussianChannel:
        own = np.array([noise.var0, noise.var1] if noise else [0.0, 0.0])
        return count * levels(noise), np.log(np.eye(2)), own * copies_variance(sensors)
    if sensors.correlation or count > _MOST_SENSORS:
        return np.zeros(0), np.zeros((2, 0)), np.zeros(2)
    ones, (zero, one) = np.arange(count + 1), hard_logs(noise).T[..., None]
    return 2.0 * ones - count, np.asarray(log_binomial_pmf(ones, count, one, zero)), np.zeros(2)
