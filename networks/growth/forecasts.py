"""What every move would gain, from one pass back through the derivation.

The error is linear in the channel of each independent part. So a move that changes one part gains
that part's slope times the change in its own error, and only a few inputs need be looked at.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from contextlib import suppress
from functools import cached_property
from itertools import starmap
from typing import NamedTuple

import numpy as np

from channels.binary import BSC
from channels.limits import TooCostlyError
from channels.majority_vote import majority
from channels.numerics.checks import Floats
from channels.numerics.logarithms import LOG_FLIPS, ignore_float_errors
from networks.engines import sampling
from networks.engines.budget import Meter
from networks.errors import BudgetError
from networks.growth.moves import FEW, Move, Moves, own_error
from networks.growth.work import Work, overhead
from networks.model.parts import SharedVote, crossover_of, silence
from networks.model.structure import Model
from networks.reduction.approximation import calibrated
from networks.reduction.differentiation import pass_back
from networks.reduction.exact import Solver
from networks.reduction.measurement import as_channels
from networks.results import Reduction
from networks.rules.majority import MAJORITY

_NEGLIGIBLE = 1e-7  # A vote with a smaller share of the error is not looked into.
_UNDERFLOW = 1e-280
_ROW_COST = 2e4  # Operations to list and weigh one case of a move.


# The moves that a vote's error counts for, its factor, its inputs' columns, and its threshold.
_Case = tuple[range, float, list[Floats], float]


class Forecast(NamedTuple):
    """A move, its price, how far it would lower the error, and whether that figure is exact."""

    move: Move
    cost: float
    gain: float
    exact: bool

    @property
    def merit(self) -> float:
        """The gain for the cost. For a removal it is minus the loss for the cost saved."""
        return self.gain / abs(self.cost)


class _Vote(NamedTuple):
    """The slope by a vote's error, and each input's error, of which its copies share a part."""

    slope: float
    errors: Floats
    shared: Floats
    exact: bool


class Forecaster:
    """The slopes of a segment, and the forecasts that follow from them.

    The forecasts are exact where symmetric, independent inputs meet in a majority. In a knot they
    are rough: they take the inputs of each vote to err by their own noise alone, and hope that
    copies at least average out their neuron's.
    """

    def __init__(
        self, moves: Moves, result: Reduction, names: Sequence[Hashable], work: Work
    ) -> None:
        self.moves, self.model, self.risk, self.work = moves, moves.model, result.risk, work
        self.trusted = moves.options.symmetric and self.risk > _UNDERFLOW
        self.slopes = np.zeros(len(self.model))  # By the crossover of each neuron.
        self.terms: dict[int, tuple[float, float, Sequence[int]]] = {}  # Slope, error, inputs.
        self.errors = np.zeros(0)  # Of each term.
        self._number = dict(zip(names, range(len(names)), strict=True))  # As `result` names them.
        with suppress(BudgetError):  # Without slopes, the moves are tried in any order.
            if not self._differentiate(result):
                self._sample(result.model)

    @ignore_float_errors
    def forecasts(self, wanted: int) -> list[Forecast]:
        """Return the moves, best first, but for those that cannot be among the `wanted` best."""
        moves, found = self.moves, self._triplications()
        merits = sorted(each.merit for each in found if each.cost <= moves.options.allowance)
        needed = merits[-wanted] if len(merits) >= wanted else 0.0
        bar = max(needed * min(n.cost for n in self.model.neurons), _NEGLIGIBLE * self.risk)
        groups: dict[tuple[int, ...], list[int]] = defaultdict(list)
        for node in sorted(moves.adjustable):
            readers = moves.readers[node]
            # No move gains more than making its vote perfect would.
            slope, error, _ = self.terms.get(readers[0], (np.inf, 1.0, ()))
            if slope * error >= bar or not self.trusted or moves.options.direction < 0:
                groups[tuple(readers)].append(node)
        return sorted([*found, *self._recounts(groups, wanted)], key=lambda each: -each.merit)

    def _differentiate(self, result: Reduction) -> bool:
        derived, operations = self.work.derivations.get(result), overhead(self.model, back=True)
        if not derived or operations > max(self.work.look, 2 * overhead(self.model)):
            return False
        meter = Meter(self.work.trial)
        try:
            back = pass_back(result.model, derived, Solver(meter), silences=False)
        except BudgetError:
            return False
        finally:
            self.work.charge(2 * operations + 3 * meter.spent)
        terms, slopes = back.terms, back.slopes.sum(1)
        nodes = self._add_slopes(terms.model.names, slopes)
        self.errors = errors = np.exp(back.derivation.logs[:, LOG_FLIPS]).mean(1)
        values = zip(
            terms.made, *(x[terms.first :].tolist() for x in (slopes, errors)), strict=True
        )
        for (rule, _, end, children, _), slope, error in values:
            if rule in ("cascade", "wire", "coin") or not (node := nodes[end]):
                continue
            if rule == "knot":
                self.slopes[node] = self.slopes[node] or slope
            elif len(children) == len(self.model.inputs[node]) and (children[0] or children[1:]):
                self.terms[node] = slope, error, children
        return True

    def _sample(self, ready: Model) -> None:
        budget, self.trusted = self.work.trial, False
        found = sampling.derivatives(
            calibrated(ready, budget), budget.operations, rng=self.work.rng
        )
        self.work.charge(budget.operations)
        self._add_slopes(ready.names, found.values)

    def _add_slopes(self, names: Sequence[Hashable], slopes: Floats) -> list[int]:
        """Take the slopes of a derived model's nodes, and return the node that each stands for."""
        number, size = self._number, len(names)
        nodes = [number.get(name) or number.get(getattr(name, "node", None), 0) for name in names]
        own = np.array([type(name) is not SharedVote for name in names])
        self.slopes += np.bincount(nodes, slopes[:size] * own, len(self.model))
        return nodes

    def _triplications(self) -> list[Forecast]:
        model, options = self.model, self.moves.options
        felt = np.flatnonzero((self.slopes > _NEGLIGIBLE * self.risk) | (not self.trusted))
        nodes = [node for node in felt.tolist() if self.moves.can_triple(node)]
        own = np.array([own_error(model, node) for node in nodes])
        voted = own**2 * (3 - 2 * own)
        after = voted + options.voter_noise * (1 - 2 * voted)
        gains = self.slopes[nodes] * (own - after) / [model.neurons[node].count for node in nodes]
        found = []
        for node, gain, error in zip(nodes, gains.tolist(), own.tolist(), strict=True):
            if gain > _NEGLIGIBLE * self.risk or not self.trusted:
                neuron, move = model.neurons[node], Move((), (model.names[node],))
                exact = self.trusted and error == neuron.noise
                found.append(Forecast(move, 2 * neuron.cost + options.voter_cost, gain, exact))
        self.work.charge(3e3 * len(nodes))
        return found

    def _recounts(
        self, groups: dict[tuple[int, ...], list[int]], wanted: int
    ) -> Iterator[Forecast]:
        """Forecast changes of count. All the votes of one width are taken again in one call."""
        listed: list[tuple[tuple[tuple[int, int], ...], bool]] = []
        rows: dict[int, list[_Case]] = defaultdict(list)
        votes: dict[int, _Vote] = {}
        for readers, members in groups.items():
            for reader in set(readers) - votes.keys():
                votes[reader] = self._vote(reader)
            chosen, exact = self._most_telling(members, readers[0], votes[readers[0]], wanted)
            start, options = len(listed), list(self.moves.among(chosen))
            if len(chosen) > FEW:  # A long stride is made of pairs, which keep a vote odd.
                options = [each for each in options if each[1:] or each[0][0] in chosen[:FEW]]
            listed += [(changes, exact and len(readers) == 1) for changes in options]
            for reader in set(readers) if options else ():
                for row in self._cases(reader, votes[reader], options, start):
                    rows[len(votes[reader].errors)].append(row)
        gains, unknown = np.zeros(len(listed)), np.zeros(len(listed), bool)
        for width, cases in rows.items():
            spans, factors, columns, thresholds = zip(*cases, strict=True)
            errors, copies, weights, failure = np.swapaxes(columns, 0, 1)
            owners = np.concatenate(spans)
            self.work.charge(len(cases) * (_ROW_COST + 1e3 * width))
            unknown[owners] = True
            with suppress(TooCostlyError):
                weights, copies = weights * (copies > 0), np.maximum(copies, 1)
                vote = majority(
                    BSC(errors),
                    copies=copies,
                    weights=weights,
                    failure=failure,
                    threshold=np.array(thresholds),
                )
                np.add.at(
                    gains,
                    owners,
                    np.repeat(np.multiply(factors, vote.crossover), [*map(len, spans)]),
                )
                unknown[owners] = False
        freed = self._freed() if self.moves.options.direction < 0 else {}
        for (changes, exact), gain, lost in zip(listed, gains.tolist(), unknown, strict=True):
            move, counts = self.moves.named(changes), self.model.neurons
            cost = self.moves.price(move)
            cost -= sum(freed[node] for node, change in changes if change == -counts[node].count)
            knotted = cost > 0 and self.moves.readers[changes[0][0]][0] not in self.terms
            hope = max(gain, sum(starmap(self._averaging, changes))) if knotted else gain
            yield Forecast(move, cost, hope, exact and not lost)

    def _averaging(self, node: int, change: int) -> float:
        """Return about the gain if added copies did nothing but outvote the neuron's own noise."""
        count = self.model.neurons[node].count
        return float(self.slopes[node]) * own_error(self.model, node) * change / (count + 1) / count

    @cached_property
    def _column_errors(self) -> Floats:
        pairs = zip(self.model.neurons, as_channels(self.model).neurons, strict=True)
        return np.array([crossover_of(own.noise) if n.column else 0.0 for n, own in pairs])

    def _vote(self, node: int) -> _Vote:
        model = self.model
        links = list(zip(model.inputs[node], model.wires[node], strict=True))
        own = np.array([crossover_of(model.neurons[u].noise or 0.0) for u, _ in links])
        own += (1 - 2 * own) * [crossover_of(wire.noise or 0.0) for _, wire in links]
        # A perfect neuron that only repeats another has that one's slope.
        slope = self.slopes[node] or self.slopes[model.inputs[node][0]]
        slope, _, children = self.terms.get(node, (slope, 0, ()))
        errors = self.errors[list(children)] if children else own
        if model.table and not children:  # A twin repeats its column's errors.
            shared = self._column_errors[list(model.inputs[node])]
            return _Vote(slope, shared + own * (1 - 2 * shared), shared, False)
        if model.neurons[node].rule is not MAJORITY:
            return _Vote(slope, np.maximum(errors, own), np.zeros(len(own)), False)
        inner = np.array([list(model.inputs[u]) != [0] for u, _ in links])
        shared = np.nan_to_num((errors - own) / (1 - 2 * own)).clip(0, 1) * inner
        senders = [model.neurons[u] for u, _ in links]
        clean = all(not w.noisy for u, _ in links if model.inputs[u] != [0] for w in model.wires[u])
        simple = clean and not any(n.correlation for n in senders)
        return _Vote(slope, errors, shared, self.trusted and bool(children) and simple)

    def _most_telling(
        self, members: list[int], reader: int, vote: _Vote, wanted: int
    ) -> tuple[list[int], bool]:
        """Return the inputs of a wide vote that are worth most, or for removals least.

        A voter of weight w and error p multiplies a wide vote's error by (1 - p) e^-θw + p e^θw,
        at the tilt θ where the vote splits. Among like voters that order is the exact one.
        """
        if len(members) <= FEW:
            return members, vote.exact
        model, p = self.model, vote.errors.clip(1e-300, 1 - 1e-16)
        counts, weights = (np.array(each, float) for each in model.wiring(reader)[:2])
        weights = np.log((1 - p) / p) if model.neurons[reader].rule.soft else weights
        tilts = np.geomspace(1e-2, 30, 24)[:, None] * weights / (abs(weights).mean() or 1)
        factors = np.logaddexp(np.log1p(-p) - tilts, np.log(p) + tilts)
        place = {sender: index for index, sender in enumerate(model.inputs[reader])}
        sign = self.moves.options.direction
        members = [node for node in members if sign < 0 or self.moves.fits((node, 1))]
        places = [place[node] for node in members]
        costs = np.array([model.neurons[node].cost for node in members])
        worth = sign * factors[(factors @ counts).argmin(), places]
        best = np.argsort(worth / costs, kind="stable")[: 2 * wanted + 1].tolist()
        smallest = np.lexsort((worth, costs if sign > 0 else worth))[:1].tolist()
        links = zip(model.inputs[reader], model.wires[reader], strict=True)
        kinds = {(w.weight, w.failure, model.neurons[u].failure) for u, w in links}
        alike = len(kinds) == 1 and len(set(costs)) <= 1 and not vote.shared.any()
        return [members[i] for i in dict.fromkeys(best + smallest)], vote.exact and alike

    def _cases(
        self, node: int, vote: _Vote, options: list[tuple[tuple[int, int], ...]], start: int
    ) -> Iterator[_Case]:
        """Yield votes whose errors, times a factor, add up to the gain of each move.

        Copies share their neuron's decision, so there is a case for a right and for a wrong one.
        """
        model = self.model
        inputs, p = model.inputs[node], vote.errors.clip(1e-300, 1 - 1e-16)
        counts, weights, threshold, _ = model.wiring(node)
        if model.neurons[node].rule is not MAJORITY:  # Rounded ratios keep the vote cheap.
            ratios = np.log((1 - p) / p)
            weights, threshold = np.round(8 * ratios / (abs(ratios).max() or 1)).tolist(), 0.0
        elif len(set(weights)) > 2 * FEW:
            unit = max(map(abs, weights)) / 16
            weights, threshold = np.round(np.divide(weights, unit)).tolist(), threshold / unit
        failure = list(map(silence, map(model.neurons.__getitem__, inputs), model.wires[node]))
        fixed = [np.array(each, float) for each in (counts, weights, failure)]
        yield range(start, start + len(options)), vote.slope, [vote.errors, *fixed], threshold
        for index, changes in enumerate(options, start):
            copies, cases = fixed[0].copy(), [(-vote.slope, vote.errors)]
            for sender, change in changes:
                copies[place := inputs.index(sender)] += change
                if (wrong := vote.shared[place]) and copies[place] > 1 and wrong != 0.5:
                    own = min(max((vote.errors[place] - wrong) / (1 - 2 * wrong), 0.0), 1.0)
                    here = np.arange(len(inputs)) == place
                    cases = [
                        (factor * chance, np.where(here, error, errors))
                        for factor, errors in cases
                        for chance, error in ((1 - wrong, own), (wrong, 1 - own))
                    ]
            for factor, errors in cases:
                yield range(index, index + 1), factor, [errors, copies, *fixed[1:]], threshold

    def _freed(self) -> dict[int, float]:
        """Return for each node the cost of the neurons that nothing else reads."""
        freed: dict[int, float] = {}
        neurons, readers = self.model.neurons, self.moves.readers
        for node, inputs in enumerate(self.model.inputs):
            alone = (u for u in inputs if len(readers[u]) == 1 and self.model.inputs[u])
            freed[node] = sum(freed[u] + neurons[u].count * neurons[u].cost for u in alone)
        return freed
