"""A neuron run trial by trial: one with many copies, or one that sends or reads real values."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from channels.discrete import DiscreteChannel
from channels.gaussian import GaussianChannel
from channels.numerics.checks import Array, Floats
from networks.engines.trials import draws, words
from networks.engines.trials.carriers import Carrier
from networks.engines.trials.packed import flips
from networks.engines.trials.state import State
from networks.model.parts import Neuron, Noise, Wire, is_binary, silence
from networks.model.reference import tie_error
from networks.rules.base import Tally, Wiring
from networks.rules.soft import Detail, SoftRule

_LARGEST_KERNEL = 2100  # States of one input.
_LARGEST_TABLE = 2**16


class Input(NamedTuple):
    """One wire. `row` is the sender's row of words, or -1 if it has several copies."""

    node: int
    row: int
    sender: Neuron
    wire: Wire
    detail: Detail
    carrier: Carrier | None = None  # It takes the place of the draws, if faults are given.
    group: object = None  # That of the sender.

    @property
    def poolable(self) -> bool:
        """Whether it carries the values of Gaussian copies that have a `correlation`."""
        real = self.detail != "hard" and self.wire.noise is None
        return real and bool(self.sender.correlation) and not self.sender.loadings

    def shown(self, state: State) -> Tally:
        """Return what the sender puts on the wire."""
        if self.detail != "hard" and self.wire.noise is None:
            return state.tallies[self.node]
        if self.row < 0:
            return Tally(*state.tallies[self.node][:2])
        ones = state.ones[self.row]
        heard = state.heard[self.row] if self.sender.failure else words.FULL
        return Tally(*(words.unpack(bits & heard).astype(np.int64) for bits in (~ones, ones)))

    def received(self, state: State, coin: bool) -> Tally:
        """Return what one reader receives. With `coin`, one silent copy becomes a fair bit."""
        tally = self.shown(state)
        if self.carrier:
            tally = self.carrier.carry(state, tally, self.wire.noise)
        else:
            tally = draws.thinned(state.rng, tally, self.wire.failure, self.sender.count)
            tally = draws.sent(state.rng, tally, self.wire.noise, self.detail, self.sender.count)
        if coin and silence(self.sender, self.wire):
            ones = tally.ones + draws.some(state.rng, 1 - tally.zeros - tally.ones, 0.5, 1)
            return Tally(1 - ones, ones)
        return tally

    @property
    def states(self) -> int:
        """How many values `ones + (count + 1) * silent` can take, at most."""
        return (self.sender.count + 1) ** (2 if silence(self.sender, self.wire) else 1)


class Tallied(NamedTuple):
    """All the copies of a node. Given what their senders show, they decide independently."""

    node: int
    row: int  # -1 if it has several copies.
    neuron: Neuron
    inputs: Sequence[Input]
    wiring: Wiring
    detail: Detail
    group: object  # Shared by neurons whose flips are correlated.
    table: Floats | None = None  # The chance of deciding 1 for each state of the senders.
    finished: Sequence[int] = ()  # The tallies that it is the last to read.
    carrier: Carrier | None = None

    @property
    def rounds(self) -> int:
        """How many times the wires must be drawn."""
        coins = self.neuron.rule.ordered
        noisy = any(each.wire.noisy or (coins and each.sender.failure) for each in self.inputs)
        return self.neuron.count if noisy and self.table is None else 1

    def run(self, state: State) -> None:
        """Decide, and send the decisions through the copies' channels."""
        rng, neuron, rounds = state.rng, self.neuron, self.rounds
        share = neuron.count // rounds
        ones: Any = sum(draws.some(rng, share, self._chance(state), share) for _ in range(rounds))
        tally = Tally(neuron.count - ones, ones)
        if self.carrier:
            tally = self.carrier.carry(state, tally, neuron.noise)
        else:
            tally = self._send(state, draws.thinned(rng, tally, neuron.failure, neuron.count))
        for node in self.finished:
            del state.tallies[node]
        if self.row < 0 or self.detail != "hard":
            state.tallies[self.node] = tally
        if self.row >= 0:
            state.ones[self.row] = words.pack(tally.ones > 0)
            if len(state.heard):
                state.heard[self.row] = words.pack(tally.ones + tally.zeros > 0)

    def _chance(self, state: State) -> Array:
        if self.table is not None:
            index: Any = 0
            for each in self.inputs:
                zeros, ones, *_ = each.shown(state)
                count = each.sender.count
                index = index * each.states + ones + (count + 1) * (count - zeros - ones)
            return np.asarray(self.table[index])
        rule = self.neuron.rule
        seen: Iterable[Tally] = (each.received(state, rule.ordered) for each in self.inputs)
        if rule.weighs_odds and any(each.poolable for each in self.inputs):
            seen = self._jointly([*seen])
        chance = rule.chance(seen, self.wiring)
        if self.node in state.labels and (chance == 0.5).any():
            raise tie_error(state.labels[self.node])
        return chance

    def _jointly(self, seen: list[Tally]) -> list[Tally]:
        """Put each correlated layer's joint value at its first input, and silence at its others."""
        layers = defaultdict(list)
        for place, each in enumerate(self.inputs):
            if each.poolable:
                layers[each.group].append(place)
        for places in layers.values():
            joint = draws.pooled([seen[place] for place in places], self.inputs[places[0]].sender)
            for place in places:
                seen[place] = joint._replace(repeats=joint.repeats & (place == places[0]))
        return seen

    def _factors(self, state: State, trials: int, aside: Array | None) -> Floats:
        """Draw the normal factors of the layer, unless an earlier neuron of it has.

        A small change of noise matters where a copy's value lies at its threshold. So where a probe
        has set one `aside`, as -1 or +1 for its bit, the factor is drawn given that.
        """
        if (factors := state.flip_rates.get(self.group)) is None:
            loadings, noise = self.neuron.factor_loadings, self.neuron.noise
            factors = state.rng.standard_normal((loadings.shape[1], trials))
            if aside is not None and isinstance(noise, GaussianChannel) and self.neuron.count > 1:
                score = -aside * np.copysign(np.sqrt(noise.snr), noise.mean1 - noise.mean0)
                given = loadings[0] * score + np.sqrt(1 - self.neuron.correlation) * factors
                factors = np.where(aside, given, factors)
            if self.neuron.count == 1:
                state.flip_rates[self.group] = factors
        return factors

    def _send(self, state: State, tally: Tally) -> Tally:
        rng, neuron, count = state.rng, self.neuron, self.neuron.count
        probed = (state.probe.nodes == self.node).repeat(64) if state.probe else None
        forced = aside = None
        if state.probe and probed is not None:  # Take one copy aside, which may be a silent one.
            lot = rng.integers(count, size=len(probed))
            one = probed & (lot < tally.ones)
            zero = probed & ~one & (lot < tally.ones + tally.zeros)
            forced = (one, zero) if state.probe.flip else (zero, one)
            tally, aside = Tally(tally.zeros - zero, tally.ones - one), 1 * one - zero
        if forced and self.detail != "hard":  # A real value cannot flip, but the bit behind it can.
            tally, forced = Tally(tally.zeros + forced[0], tally.ones + forced[1]), None
        if neuron.has_factor:
            factors = self._factors(state, len(tally.ones), aside if forced else None)
            tally = draws.sent_together(rng, tally, neuron, self.detail, factors, probed)
        elif neuron.correlation:
            rate = state.flip_rates.get(self.group)
            if rate is None:
                mean, _ = flips(neuron.noise)
                rate = draws.shared_rate(rng, mean, neuron.correlation, len(tally.ones), probed)
            if count == 1:
                state.flip_rates[self.group] = rate
            tally = draws.flipped(rng, tally, rate, rate, count)
        else:
            tally = draws.sent(rng, tally, neuron.noise, self.detail, count)
        return Tally(tally.zeros + forced[0], tally.ones + forced[1]) if forced else tally

    def tabulated(self) -> "Tallied":
        """Average over the wires in advance if that is cheap, so that no copy needs its own."""
        if self.rounds == 1 or any(each.detail != "hard" for each in self.inputs):
            return self
        shape = [each.states for each in self.inputs[:17]]
        cells = math.prod(shape) * (2 ** len(shape) if self.neuron.rule.ordered else 1)
        if max(shape) > _LARGEST_KERNEL or cells > _LARGEST_TABLE:
            return self
        seen = []
        for each, index in zip(self.inputs, np.indices(shape), strict=True):
            silent, ones = np.divmod(index.ravel(), each.sender.count + 1)
            ones = np.minimum(ones, each.sender.count - silent)  # Beyond that it is no state.
            seen.append(Tally(each.sender.count - silent - ones, ones))
        table = self.neuron.rule.chance(seen, self.wiring).reshape(shape)
        for each in self.inputs:
            kernel = _kernel(each.sender.count, each.states, each.wire)
            table = np.tensordot(table, kernel, (0, 1))
        return self._replace(table=table.ravel().clip(0, 1))

    @property
    def rows(self) -> int:
        """How many numbers a trial's tally holds."""
        return 2 + 2 * _values(self.neuron.noise, self.detail, self.neuron.count)

    def cost(self) -> tuple[float, float, float]:
        """Forecast the operations for a run and for a trial, and a trial's bytes of scratch."""
        neuron, rule, fan_in = self.neuron, self.neuron.rule, len(self.inputs)
        per_trial = 8.0 + rule.ordered * (10 * fan_in + rule.trial_cost(fan_in))
        widest = max(self.rows, rule.ordered * fan_in)
        direct = all(each.before is None for each in neuron.evidence[:8])
        for each in self.inputs:
            count, noise = each.sender.count, each.wire.noise
            values = _values(each.sender.noise if noise is None else noise, each.detail, count)
            widest = max(widest, 2 * values)
            per_trial += 20 + rule.reading_cost(values, direct) if isinstance(rule, SoftRule) else 5
            if self.table is None:
                per_trial += _draw_cost(each.wire, each.detail, count)
        per_trial += _binomial_cost(neuron.count // self.rounds) / 2
        own = _draw_cost(neuron, self.detail, neuron.count) + 150 * bool(neuron.correlation)
        if neuron.has_factor:  # Beta quantiles are slow.
            own += 6e3 if is_binary(neuron.noise) else neuron.factor_loadings.size
            widest = max(widest, neuron.factor_loadings.size // 4)
        fixed = 3e4 + (2e4 + 1e5 * rule.soft) * fan_in + 5e5 * (rule.soft and not rule.additive)
        return self.rounds * fixed + 5e4, self.rounds * per_trial + own, 8.0 * (16 + 5 * widest)


def _values(noise: Noise, detail: Detail, count: int) -> int:
    if detail == "hard":
        return 0
    if isinstance(noise, DiscreteChannel):
        return int(noise.matrix.shape[1])
    return {"each": count, "mean": 2, "extremes": 4}[detail]


def _binomial_cost(count: int) -> float:
    return 6 if count == 1 else 55


def _draw_cost(part: Neuron | Wire, detail: Detail, count: int) -> float:
    draws = 2 * bool(part.failure) + 2 * (part.noise is not None and detail == "hard")
    values = 0 if is_binary(part.noise) else _values(part.noise, detail, count)
    each = 25 if isinstance(part.noise, GaussianChannel) else 2 * max(30, _binomial_cost(count))
    return draws * _binomial_cost(count) + values * each * (2 if detail == "extremes" else 1)


@lru_cache(maxsize=2)
def _kernel(count: int, states: int, wire: Wire) -> Floats:
    """Return P(state after the wires | state before them), by multiplying polynomials."""
    (p01, p10), failure, powers = flips(wire.noise), wire.failure, []
    for one in (p01, 1 - p10):
        single = np.zeros(count + 2 if failure else 2)
        single[:2] = (1 - failure) * (1 - one), (1 - failure) * one
        single[-1] += failure
        rows = [np.ones(1)]
        for _ in range(count):
            row = np.convolve(rows[-1], single)
            rows.append(row * (row > 1e-100))  # Denormal numbers would slow the products.
        powers.append(rows)
    kernel = np.zeros((states, states))
    for state in range(states):
        silent, ones = divmod(state, count + 1)
        if silent + ones <= count:
            row = np.convolve(powers[0][count - silent - ones], powers[1][ones])
            kernel[state, state - ones :][: len(row)] = row
    return kernel
