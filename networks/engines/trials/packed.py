"""Many single neurons with one kind of rule, run together at 64 trials to a word."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from channels.numerics.checks import Array, Floats, Real
from channels.numerics.ties import chance_of_one, tolerance
from networks.engines.trials import words
from networks.engines.trials.state import State
from networks.engines.trials.words import FULL, Words
from networks.model.parts import PLAIN_WIRE, Neuron, Noise, Wire, hard
from networks.model.reference import tie_error
from networks.rules.base import Rule, Wiring
from networks.rules.majority import MAJORITY

_BLOCK = 2**16  # Of unpacked bits, which are held as floats.


@lru_cache(maxsize=4096)
def _hard_flips(noise: Noise) -> tuple[float, float]:
    channel = hard(noise)
    return float(channel.p01), float(channel.p10)


def flips(noise: Noise) -> tuple[float, float]:
    """Return `p01` and `p10` of the hard decision after `noise`."""
    return (noise, noise) if isinstance(noise, float) else _hard_flips(noise)


@dataclass(frozen=True, slots=True)
class Given:
    """Masks that are not drawn, but read from these rows of the run's faults.

    Where a flip is the `usual` outcome, the fault is its absence.
    """

    rows: NDArray[np.intp]
    usual: Words | None

    def __getitem__(self, index: Any) -> "Given":
        return Given(self.rows[index], None if self.usual is None else self.usual[index])

    def read(self, state: State) -> Words:
        """Return the masks."""
        faults = state.faults.take(self.rows, axis=0)
        return faults if self.usual is None else faults ^ self.usual[..., None]


def _mask(state: State, chance: Real | Given, shape: tuple[int, ...]) -> Words:
    return chance.read(state) if isinstance(chance, Given) else words.mask(state.rng, chance, shape)


class Link(NamedTuple):
    """Channels for rows of words. Each probability is one float, or an array with one a row."""

    p01: Real | Given
    p10: Real | Given | None  # None if it equals `p01`.
    failure: Real | Given

    @classmethod
    def of(cls, parts: Sequence[Neuron | Wire], shape: tuple[int, ...]) -> "Link":
        """Gather the channels of neurons or wires."""
        p01, p10 = zip(*[flips(part.noise) for part in parts], strict=True)
        failure = tuple(part.failure for part in parts)
        down = None if p01 == p10 else gathered(p10, shape)
        return cls(gathered(p01, shape), down, gathered(failure, shape))

    def part(self, neurons: slice) -> "Link":
        """Return the channels of some of the neurons."""
        return Link._make(p[..., neurons] if isinstance(p, np.ndarray | Given) else p for p in self)

    def send(self, state: State, bits: Words) -> Words:
        """Return the bits after their flips."""
        if self.p10 is not None:
            up, down = _mask(state, self.p01, bits.shape), _mask(state, self.p10, bits.shape)
            return bits & ~down | up & ~bits
        return bits ^ _mask(state, self.p01, bits.shape) if ever(self.p01) else bits

    def speak(self, state: State, shape: tuple[int, ...]) -> Words | None:
        """Return where nothing fails, or None for everywhere."""
        return ~_mask(state, self.failure, shape) if ever(self.failure) else None


def gathered(values: Sequence[float], shape: tuple[int, ...]) -> Real:
    """Return the one value that all share, or else an array of them."""
    return float(values[0]) if values.count(values[0]) == len(values) else np.reshape(values, shape)


def ever(chance: Real | Given) -> bool:
    """Say whether a link's probability needs a mask drawn for it."""
    return not isinstance(chance, float) or chance > 0


class EqualVote(NamedTuple):
    """Weights of one size: the sums from which a vote ties and wins, and the inputs to invert."""

    ties_from: int
    wins_from: int
    against: tuple[int, ...]

    def decide(self, seen: Words, heard: Words | None) -> tuple[Words, Words | None]:
        """Return where the vote is won, and where it is tied if it can be."""
        if self.against:
            seen[list(self.against)] ^= FULL
        if heard is not None:  # An input then adds 0, 1 or 2, and silence is the 1.
            seen = np.concatenate([seen & heard, seen | ~heard])
        digits = words.add(seen)
        won = words.at_least(digits, self.wins_from)
        if self.ties_from == self.wins_from:
            return won, None
        return won, words.at_least(digits, self.ties_from) ^ won


class ScoredVote(NamedTuple):
    """Any finite scores, with shape (inputs, neurons, 2), against a threshold for each neuron."""

    scores: Floats
    thresholds: Floats

    def decide(self, seen: Words, heard: Words | None) -> tuple[Words, Words | None]:
        """Return where the vote is won, and where it is tied."""
        low, high = self.scores.T
        rows, gains, start = seen, high - low, low.sum(axis=1) - self.thresholds
        if heard is not None:
            rows, gains = np.concatenate([seen & heard, heard]), np.hstack([gains, low])
            start = -self.thresholds
        slack = tolerance(abs(self.scores).max(axis=2).sum(axis=0))[:, None]
        won, tied = np.empty((2, *seen.shape[1:]), np.uint64)
        step = 1 + _BLOCK // (64 * gains.size)
        for first in range(0, seen.shape[2], step):
            part = np.s_[..., first : first + step]
            bits = words.unpack(rows[part]).swapaxes(0, 1).astype(np.float64)
            margin = (gains[:, None] @ bits)[:, 0] + start[:, None]
            won[part], tied[part] = words.pack(margin > slack), words.pack(abs(margin) <= slack)
        return won, tied


# How a batch decides. "scores" stands for a `ScoredVote` whose scores are not yet gathered.
Kind: TypeAlias = Literal["source", "scores"] | Rule | EqualVote


@lru_cache(maxsize=1024)
def _vote(size: int, weight: float, threshold: float, silent: bool) -> EqualVote:
    margins = weight * np.arange(-size, size + 1, 1 if silent else 2) - threshold
    chance = chance_of_one(margins, size * weight)
    return EqualVote(int((chance == 0).sum()), int((chance < 1).sum()), ())


def kind_of(neuron: Neuron, wires: Sequence[Wire], silent: bool) -> Kind:
    """Return what neurons must share to run together, given whether an input may be silent."""
    if not wires:
        return "source"
    if neuron.rule is not MAJORITY:
        return "scores" if neuron.rule.additive else neuron.rule
    if wires.count(PLAIN_WIRE) == len(wires):
        return _vote(len(wires), 1.0, neuron.threshold, silent)
    weight = abs(wires[0].weight)
    if any(abs(wire.weight) != weight for wire in wires):
        return "scores"
    against = tuple(place for place, wire in enumerate(wires) if wire.weight < 0)
    return _vote(len(wires), weight, neuron.threshold, silent)._replace(against=against)


class Batch(NamedTuple):
    """Neurons that read the rows `inputs`, of shape (inputs, neurons), and fill `rows`."""

    nodes: NDArray[np.intp]
    rows: NDArray[np.intp]
    inputs: NDArray[np.intp]
    rule: Kind | ScoredVote
    wires: Link | None
    link: Link
    silent: bool  # Whether an input may be.

    def part(self, neurons: slice) -> "Batch":
        """Return the batch of some of the neurons."""
        rule, wires = self.rule, self.wires and self.wires.part(neurons)
        if isinstance(rule, ScoredVote):
            rule = ScoredVote(rule.scores[:, neurons], rule.thresholds[neurons])
        nodes, rows, inputs = self.nodes[neurons], self.rows[neurons], self.inputs[:, neurons]
        return Batch(nodes, rows, inputs, rule, wires, self.link.part(neurons), self.silent)

    def run(self, state: State) -> None:
        """Decide, and send the decisions through the neurons' channels."""
        decided = self._decide(state)
        sent = self.link.send(state, decided)
        if state.probe:
            forced = ~decided if state.probe.flip else decided
            sent = np.where(self.nodes[:, None] == state.probe.nodes, forced, sent)
        state.ones[self.rows] = sent
        if len(state.heard):
            heard = self.link.speak(state, sent.shape)
            state.heard[self.rows] = FULL if heard is None else heard

    def _decide(self, state: State) -> Words:
        rng, rule, seen = state.rng, self.rule, state.ones.take(self.inputs, axis=0)
        if isinstance(rule, str):
            return np.zeros(seen.shape[1:], np.uint64)  # A source's link turns 0 into 1.
        heard = state.heard.take(self.inputs, axis=0) if self.silent else None
        if self.wires:
            seen = self.wires.send(state, seen)
            if heard is not None and (arrived := self.wires.speak(state, seen.shape)) is not None:
                heard &= arrived
        if isinstance(rule, EqualVote | ScoredVote):
            won, tied = rule.decide(seen, heard)
            if tied is None:
                return won
            self._refuse_ties(state, tied)
            return won | tied & words.coins(rng, tied.shape)
        if heard is not None:
            seen ^= ~heard & words.coins(rng, seen.shape)
        if (decided := rule.on_words(seen)) is not None:
            return decided
        bits = words.unpack(seen).reshape(len(seen), -1)
        chance = rule.on_bits(bits, Wiring([1] * len(seen), ())).reshape(len(self.nodes), -1)
        self._refuse_ties(state, chance == 0.5)
        return words.pack(chance > (rng.random(chance.shape) if (chance % 1).any() else 0))

    def _refuse_ties(self, state: State, tied: Array) -> None:
        if self.nodes[0] in state.labels and tied.any():
            raise tie_error(state.labels[self.nodes[tied.any(axis=1).argmax()]])


def rule_cost(kind: Kind, fan_in: int, silent: bool) -> tuple[float, float]:
    """Forecast a rule's operations for a batch, and for one neuron in one trial."""
    rows = fan_in * (1 + silent)
    if isinstance(kind, EqualVote):
        return 4e3 * rows.bit_length() ** 2 / 2, 0.05 * rows
    if isinstance(kind, Rule):
        return 5e3 * fan_in if kind.ordered else 2e3, kind.trial_cost(fan_in) * (1 + silent)
    return (4e4, 2 + 0.8 * rows) if kind == "scores" else (2e3, 0.0)
