"""A network whose faults are given to it, and not drawn: what the engines for rare errors run.

A *site* is one independent event: a flip of a neuron or a wire, its silence, a digit of its
Gaussian noise, or the bit of a source. Its *fault* is the rarer of its two outcomes. The coins that
settle ties are still tossed.
"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import NamedTuple, TypeAlias
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from channels.gaussian import GaussianChannel
from channels.numerics.checks import Floats
from networks.engines.budget import Budget
from networks.engines.trials.carriers import DIGITS, VALUE_COST, Carrier
from networks.engines.trials.packed import Batch, Given, Link
from networks.engines.trials.program import Compiler, Instruction, Program
from networks.engines.trials.state import RowDraw
from networks.engines.trials.tallied import Tallied
from networks.engines.trials.words import FULL, Words
from networks.model.parts import Neuron, Noise, Wire, hard_logs
from networks.model.structure import Model
from networks.rules.base import TABULATED_INPUTS, Rule
from networks.rules.soft import Detail

Place: TypeAlias = tuple[
    Hashable, Hashable
]  # A node, and the sender if it is a wire that is meant.

_PART_COST, _PART_BYTES = 1.2e4, 400  # To compile one neuron or wire.
_PLAIN_COIN = 1e-3  # A rule's rarer chances would be faults that no site stands for.
_compiled: WeakKeyDictionary[Model, "Faulty | None"] = WeakKeyDictionary()


class Site(NamedTuple):
    """Where a fault happens: at `node`, or on the wire to it from `sender`."""

    kind: str
    node: Hashable
    sender: Hashable | None = None

    def __str__(self) -> str:
        place = self.node if self.sender is None else f"{self.sender} -> {self.node}"
        return f"{place} {self.kind}"


@dataclass(frozen=True, repr=False, eq=False)
class Faulty:
    """A program that reads its faults.

    Attributes
    ----------
    model
        The network, with each copy of a counted node as a neuron of its own.
    log_odds
        ln(p / (1 - p)) of the fault at each site, which is at most 0.
    inverted
        Whether the usual outcome of some channel is a flip or silence.
    """

    model: Model
    program: Program
    sites: list[Site]
    log_odds: Floats
    inverted: bool

    @property
    def sources(self) -> NDArray[np.bool_]:
        """Which sites are the bits of sources."""
        return np.array([site.kind == "source" for site in self.sites], bool)


def blank(sites: int, words: int) -> Words:
    """Return trials without a fault. The extra row stays 0, and is read for what cannot happen."""
    return np.zeros((sites + 1, words), np.uint64)


def compiling(model: Model) -> float:
    """Forecast the operations that `faulty` takes."""
    parts = sum(each.count * (1 + model.fan_in(v)) for v, each in enumerate(model.neurons))
    return _PART_COST * parts


def faulty(model: Model, budget: Budget) -> Faulty | None:
    """Compile a calibrated model, unless it is too large or has noise that sites cannot express."""
    cost = compiling(model)
    if not budget.covers(3 * cost, cost / _PART_COST * _PART_BYTES):
        return None
    if model not in _compiled:
        apart = not (
            model.table or model.analog or any(neuron.correlation for neuron in model.neurons)
        )
        _compiled[model] = _Linker(model.expand_copies()).faulty() if apart else None
    return _compiled[model]


def chances(rule: Rule, fan_in: int) -> Floats:
    """Return the chances of a 1 with which a rule may decide at random, ties apart."""
    if rule.certain or not rule.ordered:
        return np.empty(0)
    table = rule.table(fan_in) if fan_in <= TABULATED_INPUTS else np.array([1e-300])  # Unknown.
    return table[table % 1 > 0]


@lru_cache(maxsize=4096)
def _flip_odds(noise: Noise) -> tuple[float, float]:
    if noise is None or isinstance(noise, float):
        return (float(logit(noise or 0.0)),) * 2
    (p00, p01), (p10, p11) = hard_logs(noise).tolist()
    return p01 - p00, p10 - p11


class _Linker:
    def __init__(self, model: Model) -> None:
        self.model, self.compiler = model, Compiler(model)
        self.program = self.compiler.program()
        self.sites: list[Site] = []
        self.log_odds: list[float] = []
        self.inverted, self.expressed = False, True

    def faulty(self) -> Faulty | None:
        for _, neuron, senders, _ in self.model.nodes:
            if (abs(chances(neuron.rule, len(senders)) - 0.5) > 0.5 - _PLAIN_COIN).any():
                return None
        steps: list[Instruction] = []
        for step in self.program.steps:
            assert not isinstance(step, RowDraw)
            steps.append(self._batch(step) if isinstance(step, Batch) else self._tallied(step))
        if not self.expressed:
            return None
        values = VALUE_COST * sum(site.kind == "sign" for site in self.sites)
        program = replace(self.program, steps=steps, per_trial=self.program.per_trial + values)
        return Faulty(self.model, program, self.sites, np.array(self.log_odds), self.inverted)

    def _name(self, node: int) -> Hashable:
        return self.model.names[int(self.program.origins[node])]

    def _batch(self, batch: Batch) -> Batch:
        model, nodes = self.compiler.model, batch.nodes.tolist()
        places: list[Place] = [(self._name(v), None) for v in nodes]
        neurons = [model.neurons[v] for v in nodes]
        if batch.rule == "source":
            bits = self._given("source", logit([n.prior for n in neurons]), places, (-1,))
            return batch._replace(link=Link(bits, None, 0.0))
        batch = batch._replace(link=self._link(neurons, places, (-1,)))
        if not batch.wires:
            return batch
        ends = [(place, v) for place in range(len(batch.inputs)) for v in nodes]
        places = [(self._name(v), self._name(model.inputs[v][place])) for place, v in ends]
        wires = [model.wires[v][place] for place, v in ends]
        return batch._replace(wires=self._link(wires, places, batch.inputs.shape))

    def _tallied(self, step: Tallied) -> Tallied:
        name, inputs = self._name(step.node), []
        for each in step.inputs:
            carrier = self._carrier(each.wire, each.detail, (name, self._name(each.node)))
            inputs.append(each._replace(carrier=carrier))
        carrier = self._carrier(step.neuron, step.detail, (name, None))
        return step._replace(inputs=inputs, carrier=carrier)

    def _carrier(self, part: Neuron | Wire, detail: Detail, place: Place) -> Carrier:
        if detail == "hard" or part.noise is None:
            return Carrier(self._link([part], [place], (1,)), None)
        self.expressed &= detail == "each" and isinstance(part.noise, GaussianChannel)
        sign = self._rows("sign", np.zeros(1), [place])
        digits = self._rows("digit", -DIGITS, [place] * len(DIGITS))
        link = self._link([part._replace(noise=None)], [place], (1,))
        return Carrier(link, Given(np.concatenate([sign, digits]), None))

    def _link(
        self,
        parts: Sequence[Neuron | Wire],
        places: Sequence[Place],
        shape: tuple[int, ...],
    ) -> Link:
        up, down = np.array([_flip_odds(part.noise) for part in parts]).T
        silent = self._given("silent", logit([part.failure for part in parts]), places, shape)
        if (alike := up == down).all():
            return Link(self._given("flips", up, places, shape), None, silent)
        # A symmetric part keeps its one site, which both masks read.
        rows = self._rows("flips", np.where(alike, up, -np.inf), places)
        masks = []
        for kind, odds in (("flips to 1", up), ("flips to 0", down)):
            own = self._rows(kind, np.where(alike, -np.inf, odds), places)
            masks.append(_given(np.maximum(rows, own), odds, shape))
        return Link(masks[0], masks[1], silent)

    def _given(
        self,
        kind: str,
        odds: Floats,
        places: Sequence[Place],
        shape: tuple[int, ...],
    ) -> Given | float:
        return _given(self._rows(kind, odds, places), odds, shape)

    def _rows(self, kind: str, odds: Floats, places: Sequence[Place]) -> NDArray[np.intp]:
        """Make a site for each event that is left to chance, and return their rows or -1."""
        self.inverted |= kind != "source" and bool(odds.max() > 0)
        rows = np.full(len(odds), -1)
        for index, value in enumerate(odds.tolist()):
            if math.isfinite(value):
                rows[index] = len(self.sites)
                self.sites.append(Site(kind, *places[index]))
                self.log_odds.append(-abs(value))
        return rows


def _given(rows: NDArray[np.intp], odds: Floats, shape: tuple[int, ...]) -> Given | float:
    if odds.max() == -np.inf:
        return 0.0
    usual = np.where(odds > 0, FULL, np.uint64(0)).reshape(shape) if odds.max() > 0 else None
    return Given(rows.reshape(shape), usual)
