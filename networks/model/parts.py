"""Neurons and wires: what a node and an edge do to a bit."""

from __future__ import annotations

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from channels.binary import BSC, BinaryChannel
from channels.numerics.checks import Floats

if TYPE_CHECKING:
    from channels.discrete import DiscreteChannel
    from channels.evidence import Evidence
    from channels.gaussian import GaussianChannel
    from networks.measurement.table import Column

Channel: TypeAlias = "BinaryChannel | GaussianChannel | DiscreteChannel"

# A float is the crossover of a BSC, which spares a large network an object for each neuron.
# None is no channel at all: unlike a crossover of 0, it lets a real value through.
Noise: TypeAlias = "float | Channel | None"

PERFECT = BSC(0.0)


class Neuron(NamedTuple):
    """A node. A source uses `prior` alone."""

    noise: Noise = None
    failure: float = 0.0
    count: int = 1  # type: ignore[assignment]
    correlation: float = 0.0
    rule: str = "majority"  # A name from `rules.RULES`, or "table".
    threshold: float = 0.0
    table: tuple[int, ...] = ()  # Input i is bit i of the index.
    prior: float = 0.5
    cost: float = 1.0
    max_count: int | None = None
    spectrum: tuple[float, ...] = ()
    samples: int | None = None
    evidence: tuple[Evidence, ...] = ()  # How a calibrated soft rule judges each input.
    column: Column | None = None  # What a measured node repeats. Its gaps are its `failure`.

    def as_relay(self) -> Neuron:
        """Return this neuron as one that repeats its single input, whatever its rule was."""
        return self._replace(rule="majority", threshold=0.0, table=(), evidence=())

    def as_decider(self) -> Neuron:
        """Return one perfect copy of this neuron, which shows what it decided."""
        return Neuron(
            rule=self.rule,
            threshold=self.threshold,
            table=self.table,
            evidence=self.evidence,
            column=self.column,
        )


class Wire(NamedTuple):
    """An edge."""

    noise: Noise = None
    failure: float = 0.0
    weight: float = 1.0
    position: int | None = None

    @property
    def noisy(self) -> bool:
        """Whether it can fail or has a channel, even one with a crossover of 0."""
        return self.noise is not None or bool(self.failure)


PLAIN_NEURON = Neuron()
PLAIN_WIRE = Wire()


@dataclass(frozen=True, slots=True)
class Copy:
    """The name of one neuron of a counted node."""

    node: Hashable
    index: int

    def __str__(self) -> str:
        return f"{self.node}[{self.index}]"

    def __repr__(self) -> str:
        return f"{self.node!r}[{self.index}]"


def as_channel(noise: Noise) -> Channel:
    """Return the channel that `noise` stands for."""
    if noise is None:
        return PERFECT
    return BSC(noise) if isinstance(noise, float) else noise


def hard(noise: Noise) -> BinaryChannel:
    """Return the channel from a bit to the hard decision on it after `noise`."""
    return as_channel(noise).hard()


def crossover_of(noise: Noise) -> float:
    """Return how often the hard decision after `noise` is wrong, at equal priors."""
    return noise if type(noise) is float else float(hard(noise).crossover)


def hard_logs(noise: Noise) -> Floats:
    """Return ln P(hard decision | bit sent), with a row for each bit sent."""
    return hard(noise).logs[:4].reshape(2, 2)


def is_binary(noise: object) -> bool:
    """Say whether `noise` puts out a bit, and not a real value or a symbol."""
    return noise is None or isinstance(noise, float | BinaryChannel)


def silence(sender: Neuron, wire: Wire) -> float:
    """Return the probability that nothing arrives over `wire`."""
    return sender.failure + (1 - sender.failure) * wire.failure
