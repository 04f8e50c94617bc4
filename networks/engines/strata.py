"""Rare errors that a few faults cause: sampling stratified by the number of faults.

Let W be the sum of the odds of all faults, and P0 the chance of none. Then::

    P(wrong) = Σ P0 × W^k / k! × f(k)

where f(k) is the chance that k sites, each drawn in proportion to its odds, are distinct and make
the network wrong. The weights are exact, and f(k) is not small however rare the faults are.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.special import expit, gammaln, logsumexp

from channels.numerics.checks import Array, Floats
from channels.numerics.logarithms import ignore_float_errors
from networks.engines.protocol import CONFIDENCE, Blame, Estimate, Job, Plan, Progress, seed_from
from networks.engines.sampling import Counts, binomial_interval
from networks.engines.trials import faults, words
from networks.engines.trials.masking import fewest_faults
from networks.engines.trials.program import Program
from networks.parallel import in_order

_STRATA = 24  # With W below 1, all later ones together weigh less than the last.
_MOST_MASKED = 12
_FEW_SOURCES = 3
_FIRST_WORDS = 64
_RUN_BYTES = 3e7
_FAULT_COST = 45  # Operations to draw one fault and set its bit.
_PRECISION = 0.002
_EACH = 5  # Unless a precision is asked for, a single output may be this much less precise.
_TRIAL_SHARE = 0.03  # Of the budget, after which a hopeless interval is left to other engines.
_HOPELESS = 0.3
_EXAMPLES = 2000
_BLAMED = 5000  # Faults in failing trials, for each site, if shares are wanted.


class _Sampler(NamedTuple):
    """What a worker needs: the sources' rows and priors, and the running total of the odds."""

    program: Program
    sources: Array
    priors: Floats
    ladder: Floats
    seed: int
    blame: bool

    def run(self, task: tuple[int, int, int]) -> tuple[Counts, Array]:
        """Run some words of trials with k faults. Return their counts, and the failing sets."""
        k, first, size = task
        rng, trials = np.random.default_rng((self.seed, *task)), np.arange(64 * size)
        sites = self.ladder.searchsorted(rng.random((k, len(trials))), "right")
        given = faults.blank(len(self.ladder), size)
        given[self.sources] = words.mask(rng, self.priors, (len(self.sources), size))
        bit = (1 << (trials & 63)).view(np.uint64)
        for row in sites:
            np.bitwise_or.at(given.ravel(), row * size + (trials >> 6), bit)
        bits = self.program.run((self.seed, k, first), size, faults=given)
        if k > 1:
            repeated = (np.diff(np.sort(sites, axis=0), axis=0) == 0).any(axis=0)
            bits[1] ^= (bits[0] ^ bits[1]) & words.pack(repeated)
        failing = np.flatnonzero(words.unpack(words.any_wrong(bits))) if self.blame else trials[:0]
        return Counts.of(bits, len(trials)), sites.T[failing]


def plan(job: Job) -> Plan[Estimate] | None:
    """Plan to sample by strata, if most trials have no fault."""
    network = faults.faulty(job.model, job.budget)
    if network is None or network.sources.all():
        return None
    if logsumexp(network.log_odds[~network.sources]) > -0.1:
        return None
    fewest = fewest_faults(network)
    if min(fewest) > _MOST_MASKED:
        return None
    if len(job.model.sources) <= _FEW_SOURCES:  # Bounds or annealing may then do better.
        job = job._replace(budget=replace(job.budget, operations=job.budget.operations / 4))
    strata = _Strata(job, network, fewest)
    if strata.cost(strata.numbers[0], _FIRST_WORDS) > job.budget.operations / 4:
        return None
    return Plan("strata", "sampling", job.budget.operations, job.budget.memory, strata.run)


class _Strata:
    """The counts so far, with a row for each stratum.

    A column stands for an output, and the last for any of them. Its `weights` are in units of its
    first stratum that can fail, whose logarithm is its `log_unit`.
    """

    @ignore_float_errors
    def __init__(self, job: Job, network: faults.Faulty, fewest: list[float]) -> None:
        self.job, self.program = job, network.program
        sources, priors = np.flatnonzero(network.sources), expit(network.log_odds)
        log_odds = np.where(network.sources, -np.inf, network.log_odds)
        log_total = logsumexp(log_odds)
        ladder = np.cumsum(np.exp(log_odds - log_total))
        parts = sources, priors[sources], ladder / ladder[-1], seed_from(job.rng), job.blame
        self.sampler = _Sampler(network.program, *parts)
        self.numbers = k = int(min(fewest)) + np.arange(_STRATA)
        logs = k * log_total - gammaln(k + 1) - np.logaddexp(0, log_odds).sum()
        firsts = np.minimum([*fewest, k[0]] if len(fewest) > 1 else fewest, k[-2]).astype(int)
        self.log_unit = logs[firsts - k[0]]
        self.weights = np.where(k[:, None] < firsts, 0, np.exp(logs[:, None] - self.log_unit))
        self.weights[-1] *= 2  # It is never sampled, and stands for all the rest.
        self.tables = np.zeros((_STRATA, len(firsts), 2, 2), np.int64)
        self.blamed = np.zeros((_STRATA, len(ladder) * job.blame), np.int64)
        self.examples: dict[int, list[tuple[int, ...]]] = {}
        word_bytes = self.program.word_bytes + 8 * len(ladder) + 2000 * k[0]
        self.longest = max(1, int(min(_RUN_BYTES, job.budget.memory / 2) / word_bytes))
        self.spent = faults.compiling(job.model)

    @property
    def trials(self) -> Array:
        return np.asarray(self.tables[:, 0].sum(axis=(1, 2)))

    def cost(self, k: int, size: int) -> float:
        per_trial = self.program.per_trial + _FAULT_COST * k + 0.03 * len(self.sampler.ladder)
        return self.program.fixed * -(-size // self.longest) + 64 * size * per_trial

    def run(self, progress: Progress) -> Estimate:
        """Double the strata that widen the intervals most, until those are tight enough."""
        operations, chosen = self.job.budget.operations, [0]
        while chosen:
            done = self.trials // 64
            sizes = {row: max(_FIRST_WORDS, int(done[row])) for row in chosen}
            cost = sum(self.cost(self.numbers[row], size) for row, size in sizes.items())
            share = min(1, (operations - self.spent) / cost)
            tasks = [task for row in chosen for task in self._tasks(row, int(share * sizes[row]))]
            found = in_order(self.sampler.run, tasks, self.job.executor, 64)
            for (k, _, size), (counts, failing) in zip(tasks, found, strict=True):
                self._add(k, counts, failing)
                self.spent += self.cost(k, size)
                if progress:
                    progress(min(1.0, self.spent / operations))
            chosen = self._widest() if share == 1 else []
        return self._estimate()

    def _tasks(self, row: int, size: int) -> Iterator[tuple[int, int, int]]:
        k, done = int(self.numbers[row]), int(self.trials[row]) // 64
        for first in range(0, size, self.longest):
            yield k, done + first, min(self.longest, size - first)

    def _add(self, k: int, counts: Counts, failing: Array) -> None:
        self.tables[k - self.numbers[0]] += counts.tables
        if len(failing):
            self.blamed[k - self.numbers[0]] += np.bincount(
                failing.ravel(), None, self.blamed.shape[1]
            )
            kept = self.examples.setdefault(k, [])
            kept += map(tuple, failing[: _EXAMPLES - len(kept)].tolist())

    def _sums(self, seen: Array, weights: Floats) -> tuple[Floats, Floats]:
        """Return Σ weight × rate with the ends of its interval, and each stratum's part in that.

        The strata's own intervals, Clopper and Pearson's, add in squares (Zou and Donner's method).
        A stratum without trials adds its whole weight.
        """
        trials = self.trials[:, None]
        rates, lows, highs = np.zeros((3, *seen.shape))
        tried = np.flatnonzero(trials)
        rates[tried] = seen[tried] / trials[tried]
        lows[tried], highs[tried] = binomial_interval(
            seen[tried], trials[tried], (1 - CONFIDENCE) / 2
        )
        value, unknown = (weights * rates).sum(axis=0), weights * (trials == 0)
        below, above = weights * (rates - lows), weights * (highs - rates)
        length = partial(np.linalg.norm, axis=0)
        ends = np.maximum(value - length(below), 0), value + length(above) + unknown.sum(axis=0)
        return np.array([value, *ends]), below + above + unknown

    def _errors(self) -> tuple[Floats, Floats]:
        return self._sums(self.tables[..., 0, 1] + self.tables[..., 1, 0], self.weights)

    @ignore_float_errors
    def _widest(self) -> list[int]:
        """Return the strata in which more trials would help most, or none if it is time to stop."""
        (values, lows, highs), parts = self._errors()
        widths, used = (highs - lows) / 2 / values, self.spent / self.job.budget.operations
        goals = np.full(len(values), self.job.precision or _EACH * _PRECISION)
        goals[list(self.job.settled)] = np.inf
        if not self.job.blame:
            goals[-1] = self.job.precision or _PRECISION
        elif self.blamed.sum() < _BLAMED * self.blamed.shape[1]:
            goals[-1] = 0
        wanting = (widths > goals) & ((used < _TRIAL_SHARE) | (widths * used**0.5 < _HOPELESS))
        if not wanting.any() or (widths[-1] > goals[-1] and not wanting[-1]):
            return []
        gains = parts[:-1, wanting] ** 2 / np.maximum(self.trials[:-1, None], 64 * _FIRST_WORDS)
        return [*np.flatnonzero((gains >= gains.max(axis=0) / 2).any(axis=1))]

    @ignore_float_errors
    def _estimate(self) -> Estimate:
        (values, *ends), _ = self._errors()
        rows, trials = self.tables.sum(axis=3), int(self.trials.sum())
        priors = rows.sum(axis=0) / trials
        # Each reference bit has rates of its own, free of the luck in how often it was drawn.
        rates = self.tables[..., [0, 1], [1, 0]] / np.maximum(rows, 1)
        errors = np.log(priors * (self.weights[..., None] * rates).sum(axis=0))
        logs = self.log_unit[:, None] + [errors, np.log(ends).T]
        *each, whole = map(partial(Estimate.of, trials=trials), priors, *logs)
        blame = None
        if self.job.blame and values[-1]:
            shares = self._sums(self.blamed, self.weights[:, -1:])[0] / values[-1]
            blame = Blame(
                shares, [each for k in sorted(self.examples) for each in self.examples[k]]
            )
        return whole._replace(each=tuple(each), blame=blame, spent=self.spent)
