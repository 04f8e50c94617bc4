"""Neurons and wires: what a node and an edge do to a bit."""

from __future__ import annotations

import gc
from collections.abc import Hashable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np

import channels
from channels.binary import BSC, BinaryChannel
from channels.numerics.checks import Array, Floats
from channels.numerics.logarithms import LOG_MATRIX
from channels.protocol import SoftChannel
from networks.rules.base import Rule
from networks.rules.majority import MAJORITY

if TYPE_CHECKING:
    from channels.covariance import GaussianLayer, Loadings
    from networks.measurement.table import MeasuredColumn

SoftOutput: TypeAlias = "channels.GaussianChannel | channels.DiscreteChannel | OwnChannel"

# A float is the crossover of a BSC, which spares a large network an object for each neuron.
# None is no channel at all: unlike a crossover of 0, it lets a real value through.
Noise: TypeAlias = "float | BinaryChannel | SoftOutput | None"

PERFECT = BSC(0.0)


class Neuron(NamedTuple):
    """A node. A source uses `prior` alone."""

    noise: Noise = None
    failure: float = 0.0
    count: int = 1  # type: ignore[assignment]
    correlation: float = 0.0
    rule: Rule = MAJORITY
    threshold: float = 0.0
    prior: float = 0.5
    cost: float = 1.0
    max_count: int | None = None
    spectrum: tuple[float, ...] = ()
    samples: int | None = None
    evidence: tuple[channels.Evidence, ...] = ()  # How a calibrated soft rule judges each input.
    column: MeasuredColumn | None = None  # What a measured node repeats, with gaps as failures.
    awaits_bayes: bool = False  # Whether its threshold was left to the prior and the costs.
    layer: GaussianLayer | None = None  # Its means and covariances, until they are spelled out.
    loadings: Loadings | None = None  # Then, with the share of its variance as `correlation`.

    @property
    def has_factor(self) -> bool:
        """Whether its copies share a normal factor, and not merely one flip probability."""
        if not self.correlation:
            return False
        return not (is_binary(self.noise) and hard(self.noise).symmetric)

    @property
    def factor_loadings(self) -> Floats:
        """The loadings of its noise on each factor, with a row for each bit."""
        return self.loadings.rows if self.loadings else np.full((2, 1), self.correlation**0.5)

    def as_relay(self) -> Neuron:
        """Return this neuron as one that repeats its single input, whatever its rule was."""
        return self._replace(rule=MAJORITY, threshold=0.0, evidence=(), awaits_bayes=False)

    def as_decider(self) -> Neuron:
        """Return one perfect copy of this neuron, which shows what it decided."""
        return Neuron(
            rule=self.rule, threshold=self.threshold, evidence=self.evidence, column=self.column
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


def layer_of(name: Hashable) -> Hashable:
    """Return the name of the node that a neuron is a copy of, or else its own."""
    return name.node if isinstance(name, Copy) else name


@dataclass(frozen=True, slots=True)
class SharedVote:
    """The name of the decision that `node` shares with its copies or its neighbours."""

    node: Hashable

    def __str__(self) -> str:
        return f"{self.node} (vote)"

    def __repr__(self) -> str:
        return f"the vote of {self.node!r}"


@dataclass(frozen=True)
class OwnChannel:
    """A user's `SoftChannel`, in a form that can be hashed and compared whatever its class."""

    channel: SoftChannel = field(compare=False)
    identity: int
    decision: BinaryChannel

    def hard(self) -> BinaryChannel:
        """Return the hard decision, as it was when the graph was read."""
        return self.decision

    def sample(self, bits: Array, rng: np.random.Generator) -> Floats:
        """Draw an output for each bit."""
        return np.reshape(self.channel.sample(bits.ravel(), rng), bits.shape)

    def log_likelihood_ratio(self, y: Floats) -> Floats:
        """Return ln p(y | 1) - ln p(y | 0) for each output."""
        return np.reshape(self.channel.log_likelihood_ratio(y.ravel()), y.shape)


def as_channel(noise: Noise) -> BinaryChannel | SoftOutput:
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
    logs = hard(noise).logs
    return logs[..., LOG_MATRIX].reshape(*logs.shape[:-1], 2, 2)


def hard_decisions(noises: Sequence[Noise]) -> Floats:
    """Return the `logs` of each hard decision. Crossovers and Gaussians each take one call."""
    logs = np.array(BSC([noise if type(noise) is float else 0.0 for noise in noises]).logs)
    gaussians = {}
    for index, noise in enumerate(noises):
        if noise is None or type(noise) is float:
            continue
        if isinstance(noise, channels.GaussianChannel):
            gaussians[index] = (noise.mean0, noise.mean1, noise.var0, noise.var1)
        else:
            logs[index] = hard(noise).logs
    if gaussians:
        moments = np.array(list(gaussians.values())).T
        logs[list(gaussians)] = channels.GaussianChannel(*moments).hard().logs
    return logs


def is_binary(noise: object) -> bool:
    """Say whether `noise` puts out a bit, and not a real value or a symbol."""
    return noise is None or isinstance(noise, float | BinaryChannel)


def added_variance(noise: Noise) -> float | None:
    """Return the variance that a wire adds to a value, or None if the wire carries only a bit."""
    if noise is None:
        return 0.0
    if type(noise) is channels.GaussianChannel and (noise.mean0, noise.mean1) == (-1, 1):
        return float(noise.var0) if noise.var0 == noise.var1 else None
    return None


def silence(sender: Neuron, wire: Wire) -> float:
    """Return the probability that nothing arrives over `wire`."""
    return sender.failure + (1 - sender.failure) * wire.failure


@contextmanager
def in_bulk() -> Iterator[None]:
    """Hold off the cycle collector, which would scan the caller's whole graph again and again.

    On a large network those scans take half the time, and the objects made here form no cycles.
    """
    enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if enabled:
            gc.enable()
