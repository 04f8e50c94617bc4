"""A model's crossover as a polynomial: the serial and parallel rules, and a walk through each knot.

The walk keeps the chance of each state of the nodes that are still to be read. With an `order`, a
state that takes more faults than that has a chance of zero and is dropped, so few are left.
"""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cache
from itertools import product
from typing import Any, TypeAlias, TypeVar

import numpy as np

from channels.binary import BinaryChannel
from channels.numerics.ties import chance_of_one, vote_size
from networks.analysis.polynomials import PURPOSE, Polynomial, Ring
from networks.engines.factors.sweep import sweep
from networks.errors import NetworkError
from networks.model.parts import Noise, silence
from networks.model.reference import noiseless_network, tie_error
from networks.model.structure import Model
from networks.reduction.collapse import Collapse, HardVote, Term
from networks.reduction.sharing import is_symmetric, share_votes
from networks.rules.base import Rule, Tally, Wiring
from networks.rules.majority import MAJORITY

Flips: TypeAlias = tuple[Polynomial, Polynomial]  # p01 and p10.
Tallies: TypeAlias = dict[tuple[int, int], Polynomial]  # By the numbers of zeros and of ones.
_Key = TypeVar("_Key", bound=Hashable)
_HALF = Fraction(1, 2)


def rational(number: float) -> Fraction:
    """Return the simple fraction, or else the decimal, that a float was written as."""
    simple = Fraction(number).limit_denominator(10**6)
    return simple if float(simple) == number else Fraction(repr(float(number)))


def _gathered(pairs: Iterable[tuple[_Key, Polynomial]]) -> dict[_Key, Polynomial]:
    """Add up the chances of each outcome, and drop those that vanish."""
    found: dict[_Key, Polynomial] = {}
    for key, chance in pairs:
        if chance.terms:
            found[key] = found[key] + chance if key in found else chance
    return found


class Expansion:
    """The polynomials of one model, whose `symbols` are held by stand-in probabilities."""

    def __init__(self, ring: Ring, symbols: Mapping[float, Polynomial], fresh: Iterator[float]):
        self._ring, self._fresh, self._known = ring, fresh, dict(symbols)
        self._paths: dict[Noise, Flips] = {None: (ring.zero, ring.zero)}

    def crossover(self, model: Model) -> Polynomial:
        """Return P(output ≠ reference bit), for a model of hard rules that has its references."""
        for _, _, inputs, wires in model.nodes:
            for sender, wire in zip((model.neurons[u] for u in inputs), wires, strict=True):
                if sender.failure and wire.failure:
                    own, later = self._number(sender.failure), self._number(wire.failure)
                    self._known[silence(sender, wire)] = own + own.complement() * later
        collapse = Collapse(share_votes(model))
        terms, stages = collapse.terms, collapse.stages()
        paths = collapse.children(collapse.left) if stages is None else [terms.series(0, 0, stages)]

        def combine(term: Term, children: list[Flips]) -> Flips:
            if term.rule == "knot":
                return self._through(terms.knot_model(term, map(self._stand_in, children)))
            if term.rule == "cascade":
                return self._cascade(children)
            plain = [1] * len(children)
            return self._vote(term.detail or HardVote(plain, plain, [0] * len(plain)), children)

        values = terms.fold(self._flips, combine)
        if stages is None:
            rest = terms.model_of(collapse.left, (self._stand_in(values[p]) for p in paths))
            if not model.references:
                return self._walk(rest, None)
        flips = self._through(rest) if stages is None else values[paths[0]]
        assert model.references
        low, high = model.references[0]
        zero = flips[0].complement() if low else flips[0]
        one = flips[1] if high else flips[1].complement()
        prior = self._number(model.neurons[0].prior)
        return zero if zero is one else prior.complement() * zero + prior * one

    def _number(self, value: float) -> Polynomial:
        if value not in self._known:
            self._known[value] = self._ring.number(rational(value))
        return self._known[value]

    def _flips(self, noise: Noise) -> Flips:
        if noise not in self._paths:
            pair: Any = (noise.p01, noise.p10) if isinstance(noise, BinaryChannel) else [noise] * 2
            self._paths[noise] = self._number(pair[0]), self._number(pair[1])
        return self._paths[noise]

    def _stand_in(self, flips: Flips) -> Noise:
        p01, p10 = next(self._fresh), next(self._fresh)
        noise = p01 if flips[0] is flips[1] else BinaryChannel(p01, p10)
        self._paths[noise] = flips
        return noise

    def _cascade(self, stages: Sequence[Flips]) -> Flips:
        p01, p10 = stages[0]
        for q01, q10 in stages[1:]:
            bias = (q01 + q10).complement()
            first = q01 + p01 * bias
            p01, p10 = first, first if p01 is p10 and q01 is q10 else q10 + p10 * bias
        return p01, p10

    def _vote(self, vote: HardVote, children: Sequence[Flips]) -> Flips:
        kinds = Counter[tuple[Flips, float, float]]()
        for child, copies, weight, failure in zip(children, *vote[:3], strict=True):
            kinds[child, weight, failure] += copies
        wiring = Wiring(vote.copies, vote.weights, vote.threshold)

        def one(bit: Polynomial) -> Polynomial:
            heard = [
                (self._sent(bit, child, failure, n, vote.correlation), weight)
                for (child, weight, failure), n in kinds.items()
            ]
            return self._decision(MAJORITY, wiring, heard)

        p01 = one(self._ring.zero)
        if not vote.threshold and all(zero is one for zero, one in children):
            return p01, p01
        return p01, one(self._ring.one).complement()

    def _binomial(self, p: Polynomial, n: int) -> dict[int, Polynomial]:
        """Return the chance of k successes in n, for each k that is within the order."""
        rare, usual = p, p.complement()
        if turned := not usual or (0 in rare.terms and 0 not in usual.terms):
            rare, usual = usual, rare
        if 0 in rare.terms:
            self._ring.meter.spend(10.0 * n * n, 0, PURPOSE)
        powers = [self._ring.one]
        while len(powers) <= n and (power := powers[-1] * rare):
            powers.append(power)
        found, rest = {}, usual ** (n + 1 - len(powers))
        for k in reversed(range(len(powers))):
            found[n - k if turned else k] = powers[k].scaled(math.comb(n, k)) * rest
            rest = rest * usual if k else rest
        return found

    def _sent(
        self, one: Polynomial, flips: Flips, failure: float, n: int, correlation: float = 0
    ) -> Tallies:
        """Return what n copies of a channel show, if each is given a 1 with the chance `one`."""
        silent = self._number(failure)
        if not correlation:
            p = flips[0] + one * (flips[0] + flips[1]).complement()
            return _gathered(
                ((n - gone - ones, ones), first * second)
                for gone, first in self._binomial(silent, n).items()
                for ones, second in self._binomial(p, n - gone).items()
            )
        self._ring.meter.spend(3000.0 * n * n, 0, PURPOSE)
        rho, (flipped, kept) = rational(correlation), ([self._ring.one] for _ in range(2))
        for draw in range(n):  # Pólya's urn. Its first draw is left unscaled, since rho may be 1.
            for runs, mean in ((flipped, flips[0]), (kept, flips[0].complement())):
                runs.append(
                    runs[-1] * (mean.scaled(1 - rho) + self._ring.number(draw * rho))
                    if draw
                    else mean
                )
        scale = 1 / math.prod((1 - rho + draw * rho for draw in range(1, n)), start=Fraction(1))
        patterns = [
            (flipped[k] * kept[n - k]).scaled(scale * (1 - rho if 0 < k < n else 1))
            for k in range(n + 1)
        ]
        shown = _gathered(
            (
                m - down + up,
                chance * patterns[down + up].scaled(math.comb(m, down) * math.comb(n - m, up)),
            )
            for m, chance in self._binomial(one, n).items()
            for down, up in product(range(m + 1), range(n - m + 1))
        )
        return _gathered(
            ((n - m - lost_zeros, m - lost_ones), chance * first * second)
            for m, chance in shown.items()
            for lost_zeros, first in self._binomial(silent, n - m).items()
            for lost_ones, second in self._binomial(silent, m).items()
        )

    def _decision(
        self, rule: Rule, wiring: Wiring, heard: Iterable[tuple[Tallies, float]]
    ) -> Polynomial:
        """Return the chance of a 1. A vote adds up weight × (±1), and other rules weight × bit."""
        sums, minus = {0.0 if rule is MAJORITY else 0: self._ring.one}, rule is MAJORITY
        for tallies, weight in heard:
            steps = _gathered((weight * (b - a * minus), p) for (a, b), p in tallies.items())
            sums = _gathered((x + y, p * q) for x, p in sums.items() for y, q in steps.items())
        totals, n = np.array(list(sums)), sum(wiring.counts)
        if rule is MAJORITY:
            chances = chance_of_one(
                totals - wiring.threshold, vote_size(wiring.weights, wiring.counts)
            )
        elif rule.ordered:
            bits = np.array([[int(total) >> i & 1 for total in sums] for i in range(n)], np.uint8)
            chances = rule.on_bits(bits, wiring)
        else:
            chances = rule.chance([Tally(n - totals, totals)], wiring)
        found = _gathered(zip(chances.tolist(), sums.values(), strict=True))
        return sum((p.scaled(rational(c)) for c, p in found.items() if c), self._ring.zero)

    def _through(self, knot: Model) -> Flips:
        """Return the channel from a lone source to the output."""
        p01 = self._walk(knot, 0)
        return p01, p01 if is_symmetric(knot) else self._walk(knot, 1)

    def _walk(self, model: Model, bit: int | None) -> Polynomial:
        """Return P(output ≠ `bit`) if that is the lone source, or else P(output ≠ reference)."""
        ordered = {u for _, neuron, inputs, _ in model.nodes if neuron.rule.ordered for u in inputs}
        if any(model.neurons[node].correlation for node in ordered):
            raise NetworkError("a formula cannot follow correlated copies into a truth table")
        model = model.expand_copies(
            {v: [model.neurons[v]._replace(count=1)] * model.neurons[v].count for v in ordered}
        )
        ring, order, twin = self._ring, sweep(model), noiseless_network(model)
        last = {sender: node for node in order for sender in model.inputs[node]}
        live: list[int] = []
        # A node's value is its numbers of zeros and ones, and its reference bit.
        states: dict[tuple[tuple[int, int, int], ...], Polynomial] = {(): ring.one}
        for step, node in enumerate(order):
            start, places = ring.meter.spent, [live.index(u) for u in model.inputs[node]]
            kept = [place for place, sender in enumerate(live) if last.get(sender) != node]
            outcomes = cache(self._outcomes(model, twin, node, bit))
            states = _gathered(
                ((*(state[place] for place in kept), value), chance * then)
                for state, chance in states.items()
                for value, then in outcomes(tuple(state[place] for place in places))
            )
            live = [*(live[place] for place in kept), node]
            held = sum(400 + 8 * len(live) + 150 * len(p.terms) for p in states.values())
            ring.meter.spend(len(states) * (2000 + 100 * len(live)), 2 * held, PURPOSE)
            ahead = (ring.meter.spent - start) * (len(order) - step - 1)
            if ahead > 10 * ring.meter.budget.operations:
                ring.meter.spend(ahead, held, PURPOSE)
        wrong = _gathered(
            (_HALF if zeros == ones else Fraction(ones != reference), chance)
            for ((zeros, ones, reference),), chance in states.items()
        )
        return sum((chance.scaled(share) for share, chance in wrong.items()), ring.zero)

    def _outcomes(self, model: Model, twin: Model, node: int, bit: int | None) -> Any:
        """Return the function from the values of a node's inputs to the chances of its own."""
        ring, neuron, wires = self._ring, model.neurons[node], model.wires[node]
        rule, wiring, half = neuron.rule, model.wiring(node), self._ring.number(_HALF)

        @cache
        def sends(groups: frozenset[Any]) -> Tallies:
            heard = []
            for (shown, noise, failure, weight), n in groups:
                flips = self._flips(noise) if shown < 2 else self._flips(None)
                if failure and rule is not MAJORITY:  # It reads a coin for silence.
                    flips, failure = self._cascade([flips, (half * self._number(failure),) * 2]), 0
                heard.append(
                    (self._sent((ring.zero, ring.one, half)[shown], flips, failure, n), weight)
                )
            one = self._decision(rule, wiring, heard)
            return self._sent(one, self._flips(neuron.noise), *neuron[1:4])

        def outcomes(values: Sequence[tuple[int, int, int]]) -> list[Any]:
            if not values:
                prior = self._number(neuron.prior if bit is None else bit)
                return [((1, 0, 0), prior.complement()), ((0, 1, 1), prior)]
            ring.meter.spend(2000.0 * len(values), 0, PURPOSE)
            groups, reference = Counter[Any](), float(bit or 0)
            for place, ((zeros, ones, _), wire) in enumerate(zip(values, wires, strict=True)):
                coins = (wiring.counts[place] - zeros - ones) * (rule is not MAJORITY)
                weight = 1 << place if rule.ordered else wire.weight if rule is MAJORITY else 1
                for shown, n in enumerate((zeros, ones, coins)):
                    groups[shown, wire.noise, wire.failure, weight] += n
            if bit is None:
                bits = np.array([value[2:] for value in values], np.uint8)
                reference = twin.neurons[node].rule.on_bits(bits, twin.wiring(node))[0]
                if reference == 0.5:
                    raise tie_error(repr(model.names[node]))
            found = sends(frozenset((+groups).items()))
            return [((*tally, int(reference)), chance) for tally, chance in found.items()]

        return outcomes
