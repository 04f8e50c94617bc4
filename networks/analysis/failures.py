"""How a network fails: its likeliest sets of faults, and the part that each fault plays."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit, log_expit

from channels.numerics.checks import Floats, whole
from networks.engines import sampling
from networks.engines.budget import DEFAULT_BUDGET, Budget, checked_budget
from networks.engines.protocol import Estimate, Job, Seed, seed_from
from networks.engines.trials import faults, words
from networks.engines.trials.faults import Faulty, Site
from networks.errors import BudgetError
from networks.model.building import Graph, build_model, restrict_to_outputs
from networks.model.parts import Copy, crossover_of
from networks.model.reference import with_references
from networks.model.structure import Model
from networks.reduction.approximation import calibrated, walk
from networks.reduction.measurement import on_rows
from networks.results import Result
from networks.text import probability_text, several

_VAGUE = 0.5  # The width of the shares' intervals, as a part of their sum.
_MOST_SETS = 1000
_WORDS = 64  # Of trials, for each set that may be among the likeliest.


class FaultSet(NamedTuple):
    """Faults that together can make the output wrong, and none of which was seen to be spare."""

    faults: tuple[Site, ...]
    failing: float
    log_probability: float
    share: float


@dataclass(frozen=True, repr=False, eq=False)
class FaultSets(Result):
    """The likeliest ways in which a network fails.

    Parameters
    ----------
    sets
        Likeliest first. Each has its `faults`, with their `kind`, their `node`, and for a wire its
        `sender`; `failing`, the chance that they alone make the output wrong; `log_probability`,
        of their happening and doing so; and that probability as a `share` of the whole error.
    assumptions
        What the answer takes on trust beyond the graph itself, as sentences.

    Examples
    --------
    >>> from networks import layered
    >>> fault_sets(layered([3], crossover=1e-6))
    <FaultSets: 3, the likeliest of 2 faults (estimate)>
    """

    sets: Sequence[FaultSet]
    assumptions: tuple[str, ...] = ()
    _reported = ("assumptions",)

    @property
    def records(self) -> list[dict[str, Any]]:
        """A row for each set, ready for pandas or CSV."""
        return [
            each._asdict()
            | {"faults": ", ".join(map(str, each.faults)) or "no fault"}
            | {"probability": math.exp(each.log_probability)}
            for each in self.sets
        ]

    def _details(self) -> dict[str, Any]:
        return {"sets": self.records}

    def _headline(self) -> str:
        size = len(self.sets[0].faults)
        return f"{len(self.sets):,}, the likeliest of {several(size, 'fault')} (estimate)"

    def _lines(self) -> list[str]:
        return [
            f"{probability_text(row['log_probability'], 2)}, {100 * row['share']:.2g}% of the "
            f"error: {row['faults']}"
            for row in self.records
        ]


def fault_sets(
    graph: Graph,
    output: Hashable | None = None,
    *,
    top: int = 10,
    budget: Budget = DEFAULT_BUDGET,
    rng: Seed = 0,
) -> FaultSets:
    """Find the likeliest sets of faults that make a network wrong: its minimal cut sets.

    A fault is a flip or a silence, of one neuron or wire. Failing trials come from the methods for
    rare errors, and each is stripped of the faults that it does not need. A set is ranked by::

        probability = Π P(fault) × P(wrong | these faults and no others)

    The last factor is sampled. The search is random, so among thousands of sets that are about as
    likely it finds only some.

    Parameters
    ----------
    graph, budget, rng
        As for `reduce`.
    output
        The node to read. If several outputs are left, the error is that any of them is wrong.
    top
        How many sets to return, at most 1,000.

    Returns
    -------
    FaultSets
        The sets, likeliest first.

    Raises
    ------
    NetworkError
        If the network is not valid.
    BudgetError
        If no failure is found, or the methods for rare errors do not apply.

    Examples
    --------
    >>> from networks import layered
    >>> print(fault_sets(layered([3, 1], crossover=[0.01, 0.001]), top=1))
    0.001, 77% of the error: layer2 flips
    """
    if (top := int(whole(top, "top"))) > _MOST_SETS:
        raise ValueError(f"top may be at most {_MOST_SETS:,}, got {top:,}")
    named, generator = None if output is None else [output], np.random.default_rng(rng)
    model = on_rows(with_references(restrict_to_outputs(build_model(graph, named))))
    model = calibrated(model, checked_budget(budget), generator)
    sets = []
    if found := _survey(model, Budget(budget.operations / 2, budget.memory), generator):
        sets = _likeliest(*found, top, budget, seed_from(generator))
    if not found or not sets:
        raise BudgetError(
            "no set of faults was found: the network is never wrong, is too large for the budget, "
            "or has noise that is not made of independent flips and silences"
        )
    return FaultSets(sets, (*model.assumptions, *found[1].assumptions))


def _survey(model: Model, budget: Budget, rng: Seed) -> tuple[Faulty, Estimate] | None:
    network = faults.faulty(model, budget)
    if not network or any(site.kind == "digit" for site in network.sites):
        return None
    found = walk(Job(model, budget, rng, blame=True), None, ("strata", "annealing"))
    return (network, found[-1].estimate) if found and found[-1].estimate.blame else None


def _likeliest(
    network: Faulty, estimate: Estimate, top: int, budget: Budget, seed: int
) -> list[FaultSet]:
    assert estimate.blame
    program, sources, rng = network.program, network.sources, np.random.default_rng(seed)
    priors, logs = expit(network.log_odds[sources]), log_expit(network.log_odds)
    longest = max(1, int(budget.memory / 20 / (program.word_bytes + 8 * len(logs))))

    def failing(sets: Sequence[tuple[int, ...]]) -> Floats:
        """Run a word of trials with each set of faults, and return the share that are wrong."""
        rates = []
        for part in (sets[first : first + longest] for first in range(0, len(sets), longest)):
            given = faults.blank(len(logs), len(part))
            given[:-1][sources] = words.mask(rng, priors, (len(priors), len(part)))
            given[[*chain(*part)], np.arange(len(part)).repeat([*map(len, part)])] = words.FULL
            bits = program.run((seed_from(rng),), len(part), faults=given)
            rates.append(np.bitwise_count(words.any_wrong(bits)) / 64)
        return np.concatenate(rates)

    # The rarest faults are tried first, since a set gains most by losing them.
    needed = (sorted(set(each), key=lambda v: (logs[v], v)) for each in estimate.blame.examples)
    sets = [*dict.fromkeys(tuple(v for v in each if not sources[v]) for each in needed)]
    size = max(map(len, sets))
    affordable = int(budget.operations / 4 / (64 * program.per_trial + 8 * len(logs)))
    sets = sets[: max(1, affordable // (size + 1))]
    for place in range(size, 0, -1):  # Counted from the end, so that a removal moves nothing.
        fewer = [
            each[:-place] + each[len(each) - place + 1 :] if len(each) >= place else each
            for each in sets
        ]
        rates = failing(fewer)
        sets = [
            *dict.fromkeys(a if rate else b for a, b, rate in zip(fewer, sets, rates, strict=True))
        ]
    rough = np.log(failing(sets) + 1 / 64) + [logs[list(each)].sum() for each in sets]
    sets = [sets[index] for index in np.argsort(-rough, kind="stable")[: 4 * top]]
    repeats = max(1, min(_WORDS, affordable // len(sets)))
    found = []
    for each, rate in zip(
        sets, failing(sets * repeats).reshape(repeats, -1).mean(axis=0), strict=True
    ):
        if rate:
            log = math.log(rate) + float(logs[list(each)].sum())
            sites = tuple(network.sites[v] for v in sorted(each))
            found.append(FaultSet(sites, float(rate), log, math.exp(log - estimate.log_crossover)))
    return sorted(found, key=lambda each: -each.log_probability)[:top]


class Slopes(NamedTuple):
    """For each node of a model, its share of the error, and its derivative with an interval."""

    shares: Floats
    derivatives: Floats
    assumptions: tuple[str, ...] = ()

    @classmethod
    def of(cls, model: Model, derivatives: Floats) -> "Slopes":
        """Take each share as the derivative times the neuron's crossover or variance."""
        return cls(_rates(model) * derivatives[0], derivatives)


def _rates(model: Model) -> Floats:
    return np.array([crossover_of(n.noise or 0.0) + n.rule.variance for n in model.neurons])


def sampled_slopes(model: Model, budget: Budget, rng: Seed) -> Slopes:
    """Force flips to find the derivatives, and study failing trials where that shows too little.

    Forced flips say nothing of silence, of p01 apart from p10, or of effects too rare to count.
    """
    sampling.check_affordable(model, budget)
    forced = np.array(sampling.derivatives(model, budget.operations, rng=rng, memory=budget.memory))
    rates = _rates(model)
    vague = rates @ (forced[2] - forced[1]) > _VAGUE * rates @ abs(forced[0])
    uneven = any(neuron.failure for neuron in model.neurons) or not model.symmetric_channels
    if not (found := (vague or uneven) and _from_failures(model, budget, rng)):
        return Slopes.of(model, forced)
    tighter = found.derivatives[2] - found.derivatives[1] < forced[2] - forced[1]
    shares = found.shares if uneven else np.where(tighter, found.shares, rates * forced[0])
    return Slopes(shares, np.where(tighter, found.derivatives, forced), found.assumptions)


def _from_failures(model: Model, budget: Budget, rng: Seed) -> Slopes | None:
    """Differentiate the error P by how often each fault, of chance p, is part of it.

    The error is linear in p, so p × dP/dp = (P(wrong and the fault) - p × P) / (1 - p). A
    derivative is NaN where one of the neuron's flips never happens, so that it was not observed.
    """
    if not (found := _survey(model, budget, rng)) or found[0].inverted:
        return None
    network, estimate = found
    assert estimate.blame
    chances, (low, high) = expit(network.log_odds), estimate.interval
    error = math.exp(estimate.log_crossover)
    parts = (error * estimate.blame.shares - np.outer([error, high, low], chances)) / (1 - chances)
    numbers = {name: node for node, name in enumerate(model.names)}
    shares, derivatives, seen = (
        np.zeros(len(model)),
        np.zeros((3, len(model))),
        np.zeros(len(model)),
    )
    for (kind, name, sender), part, chance in zip(network.sites, parts.T, chances, strict=True):
        if sender is None and kind != "source" and chance:
            node = numbers[name.node if name not in numbers and isinstance(name, Copy) else name]
            shares[node] += part[0]
            if kind != "silent":
                derivatives[:, node] += part / chance
                seen[node] += 1 if kind == "flips" else 0.5
    derivatives[:, seen < [neuron.count for neuron in model.neurons]] = np.nan
    return Slopes(shares, derivatives, estimate.assumptions)
