"""Rare errors that take many faults: population annealing over sets of faults.

Failing trials are collected at a noise so high that they are common. The noise is then lowered to
the true one in small steps. At each, the trials are weighed by how much less likely they have
become, and the mean weight is the factor by which the error fell. They are then resampled, and
moved by changes that keep them failing. Independent populations give the interval.

See K. Hukushima and Y. Iba (2003), and for faults S. Bravyi and A. Vargo (2013).
"""

import math
from bisect import bisect
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.optimize import brentq
from scipy.special import expit, logsumexp, softmax, stdtrit

from channels.numerics.checks import Array, Floats
from channels.numerics.logarithms import ignore_float_errors
from networks.engines.protocol import (
    CONFIDENCE,
    Blame,
    Estimate,
    Job,
    Plan,
    Progress,
    half_width,
    seed_from,
)
from networks.engines.sampling import Counts
from networks.engines.trials import faults, words
from networks.engines.trials.program import Program
from networks.engines.trials.words import Words
from networks.parallel import in_order

SEARCHED = (
    "Annealing met every kind of failure that matters; its interval is calibrated, not proved."
)

_ENOUGH_ERRORS = 1000  # Plain sampling then gives 8%, with an interval that is proved.
_PRECISION = 0.05
_POPULATIONS = 8  # In one batch. They run side by side, and share only their choice of moves.
_BATCH_OPERATIONS = 5e9
_GLANCE = 5e8
_SWEEPS = 5000  # What a batch is sized to afford, if its populations can be large enough.
_FEWEST_SWEEPS = 200
_BUSY = 0.3  # The least work of a sweep, as a share of the cost of starting it.
_COMMON = 0.03  # The error at which a batch starts.
_DRAWS = 24  # Of each first trial, until it fails.
_KEPT = 0.8  # The effective share of the trials that a step keeps.
_STEPS_AHEAD = 25
_FEWEST_MOVES = 3
_LEAP = 2.0
_FEW_SOURCES = 4
_SWEEP_COST = 1e5
_DOUBT = 1.3
_SCATTERED = 4.0  # Populations whose logarithms spread more than this support no interval.
_SEEN = 0.05  # The share of the error below which an output is not told apart.
_EXAMPLES = 1000


class _Found(NamedTuple):
    """What populations found, with a row for each.

    Attributes
    ----------
    logs
        The logarithm of the error.
    outputs, sites
        The share of the last trials in which each output was wrong, by its reference bit, and in
        which each site was faulty.
    """

    logs: Floats
    outputs: Floats
    sites: Floats
    examples: list[tuple[int, ...]]
    trials: int


class _Batch:
    """Populations of failing trials.

    The rows of `state` are the faults, then what the run returned, and last a row of zeros.
    """

    def __init__(self, program: Program, size: int, seed: tuple[int, int], target: Floats) -> None:
        self.program, self.size, self.seed, self.target = program, size, seed, target
        self.rng, self.sites = np.random.Generator(np.random.SFC64(seed)), len(target)
        self.state = faults.blank(self.sites + len(program.answers), size)
        self.runs = 0

    def run(self, state: Words) -> Words:
        """Run the trials, store their outputs beside their faults, and return where they fail."""
        self.runs += 1
        bits = self.program.run((*self.seed, self.runs), state.shape[1], faults=state)
        state[self.sites : -1] = bits.reshape(-1, state.shape[1])
        return words.any_wrong(bits)

    def draw(self, log_odds: Floats) -> Array:
        """Draw new trials, and return which of them fail."""
        self.state[: self.sites] = words.mask(self.rng, expit(log_odds), (self.sites, self.size))
        return words.unpack(self.run(self.state))

    def start(self, level: bool) -> Floats:
        """Return the least noise at which errors are common.

        Either the odds are all raised to one power, or the lowest are raised to one `level`.
        """

        def odds(step: int) -> Floats:
            power = 0.93**step
            return (
                np.maximum(self.target, power * self.target.min()) if level else power * self.target
            )

        return odds(bisect(range(127), _COMMON, key=lambda step: self.draw(odds(step)).mean()))

    def collect(self, log_odds: Floats) -> Floats:
        """Fill the populations with failing trials, and return the log of their rate in each."""
        kept, failures = self.state.copy(), np.zeros(64 * self.size)
        for _ in range(_DRAWS):
            failures += (fails := self.draw(log_odds))
            kept ^= (kept ^ self.state) & words.pack(fails)
        logs = np.log(failures.reshape(_POPULATIONS, -1).mean(axis=1) / _DRAWS)
        if logs.min() > -np.inf:
            self.resample(words.unpack(kept), np.log(np.sign(failures)))
        return np.asarray(logs)

    def resample(self, bits: Array, log_weights: Floats) -> Floats:
        """Resample each population systematically, and return the logarithm of its mean weight."""
        each = log_weights.reshape(_POPULATIONS, -1)
        size, totals = each.shape[1], logsumexp(each, axis=1)
        ladders = np.cumsum(np.exp(each - totals[:, None]), axis=1)
        ladders = ladders / ladders[:, -1:] + np.arange(_POPULATIONS)[:, None]
        marks = np.arange(each.size).reshape(each.shape) + self.rng.random((_POPULATIONS, 1))
        chosen = ladders.ravel().searchsorted(marks / size, "right")
        # The trials of a word make the same moves, so copies of one trial are spread out.
        self.state = words.pack(bits.take(self.rng.permuted(chosen, axis=1).ravel(), axis=1))
        return np.asarray(totals - math.log(size))

    def move(self, log_odds: Floats, sweeps: int) -> None:
        """Make moves that leave the noise as it is, and undo those after which a trial is right."""
        rng, chances = self.rng, expit(log_odds)
        for sweep in range(sweeps):
            if sweep % 8 == 0:
                rates = words.ones(self.state[: self.sites]) / (64 * self.size)
                needed = abs(rates - chances)
                share = 1 / max(2, needed.sum())
            moved = self.state.copy()
            if sweep % 2 == 0 or self.sites < 2:
                rows = np.flatnonzero(rng.random(self.sites) < share)
                if len(rows):
                    moved[rows] = words.mask(rng, chances[rows], (len(rows), self.size))
            else:
                self._exchange(moved, log_odds, needed)
            fails = self.run(moved)
            moved ^= self.state
            moved &= fails
            self.state ^= moved

    def _exchange(self, state: Words, log_odds: Floats, needed: Floats) -> None:
        """Swap the faults of pairs of sites, other pairs in each word, by Metropolis's rule.

        The sites are mostly those that failures need, and a trial moves about one such fault.
        """
        rng, across = self.rng, np.arange(self.size)
        half = max(1, int((self.sites / 2) ** rng.uniform(0.65, 0.95)))
        keys = rng.exponential(size=self.sites) / (needed + 0.05 * needed.mean() + 1e-12)
        pool = rng.permutation(np.argpartition(keys, 2 * half - 1)[: 2 * half])
        pairs = np.arange(math.ceil(half / max(1, needed[pool].sum())))[:, None]
        first, second = (
            side[(pairs + rng.integers(half, size=self.size)) % half]
            for side in pool.reshape(2, -1)
        )
        gain, bar = log_odds[second] - log_odds[first], -rng.exponential(size=first.shape)
        first, second, flat = first * self.size + across, second * self.size + across, state.ravel()
        a, b = flat[first], flat[second]
        change = (a ^ b) & (a * (gain > bar) | b * (-gain > bar))
        flat[first], flat[second] = a ^ change, b ^ change


def _sweep_cost(program: Program, sites: int, size: int) -> float:
    return _SWEEP_COST + program.fixed / 2 + 64 * size * (program.per_trial / 2 + 0.02 * sites)


@ignore_float_errors
def _anneal(
    program: Program,
    target: Floats,
    sources: Array,
    size: int,
    operations: float,
    seed: int,
    number: int,
) -> _Found | None:
    """Anneal one batch, or return None if it finds no failures or runs out of work.

    The bit that a network fails on most may change as the noise falls. So the odds of the
    `sources` are tilted to keep both bits in the populations, and the tilt is taken out at the end.
    """
    batch, sites = _Batch(program, size, (seed, number), target), len(target)
    sweep = _sweep_cost(program, sites, size)
    step_cost = 1 + 64 * size * (2 * sites + 100) / sweep  # In sweeps, as is `left`.
    start = batch.start(level=number % 2 == 1)
    if (logs := batch.collect(start)).min() == -np.inf:
        return None
    logs += np.logaddexp(0, start).sum() - np.logaddexp(0, target).sum()
    left, done, ahead = operations / sweep - 3 * batch.runs, 0.0, float(_STEPS_AHEAD)
    tilt = np.zeros(sites)
    while True:
        sweeps = max(_FEWEST_MOVES, int(left / (ahead + 2) - step_cost))
        if (left := left - sweeps - step_cost) < -operations / sweep / 4:
            return None
        batch.move(start + done * (target - start) + tilt, sweeps)
        bits = words.unpack(batch.state)
        if done == 1:
            break
        slopes = np.einsum("i,ij->j", target - start, bits[:sites])
        # Where all trials are alike, the weights would allow a leap past likelier sets of faults.
        step = _step(slopes, min(1 - done, max(done / 4, _LEAP / (1e-9 - slopes.mean()))))
        ones = bits[sources].mean(axis=1)
        turn = np.where(ones % 1 > 0, 1 - 2 * ones, 0)
        tilt[sources] += turn
        logs += batch.resample(bits, step * slopes + turn @ bits[sources])
        done = 1.0 if step == 1 - done else done + step
        ahead = min(_STEPS_AHEAD, (1 - done) / step)
    weights = (-tilt[sources] @ bits[sources]).reshape(_POPULATIONS, -1)
    logs += logsumexp(weights, axis=1) - math.log(weights.shape[1])
    each, weights = bits.reshape(len(bits), *weights.shape), softmax(weights, axis=1)
    reference, actual = each[sites:-1].reshape(2, -1, *weights.shape)
    wrong = np.einsum("ropt,pt->por", [actual > reference, actual < reference], weights)
    some = batch.rng.choice(64 * size, _EXAMPLES, p=weights.ravel() / _POPULATIONS)
    examples = [tuple(np.flatnonzero(trial).tolist()) for trial in bits[:sites, some].T]
    faulty = np.einsum("spt,pt->ps", each[:sites], weights)
    return _Found(logs, wrong, faulty, examples, 64 * size * batch.runs)


def _step(slopes: Floats, most: float) -> float:
    """Return how far the noise may fall, if the log weights change at these rates."""
    each = slopes.reshape(_POPULATIONS, -1)

    def excess(step: float) -> float:
        return float(
            np.mean(1 / (softmax(step * each, axis=1) ** 2).sum(axis=1)) / each.shape[1] - _KEPT
        )

    return most if excess(most) >= 0 else float(brentq(excess, 0, most, rtol=0.02))


def plan(job: Job) -> Plan[Estimate | None] | None:
    """Plan to anneal, if errors are too rare to count and no engine has yet found their rate."""
    budget, precision = job.budget, job.precision or _PRECISION
    enough = job.errors > (7 / job.precision**2 if job.precision else _ENOUGH_ERRORS)
    if (enough and not job.blame) or half_width(job.interval) < (job.precision or 2 * _PRECISION):
        return None
    network = faults.faulty(job.model, budget)
    if network is None or not network.sites:
        return None
    compiling = faults.compiling(job.model)
    operations = 0.9 * budget.operations - compiling
    batches = 2 * max(1, math.ceil(operations / _BATCH_OPERATIONS / 2))
    if not _size(network, operations / batches, budget.memory):
        return None

    def run(progress: Progress) -> Estimate | None:
        seed, glance = seed_from(job.rng), min(_GLANCE, budget.operations / 20)
        if not job.blame and _size(network, glance, budget.memory):  # An easy network is done soon.
            estimate = _batches(job, network, (2, glance), seed + 1, None)
            if estimate and half_width(estimate.interval) < precision:
                return estimate
        return _batches(job, network, (batches, operations / batches), seed, progress)

    return Plan("annealing", "annealing", budget.operations, budget.memory, run)


def _size(network: faults.Faulty, operations: float, memory: float) -> int:
    """Return the words of trials in one population, or 0 if a batch could not be afforded."""
    program, sites = network.program, len(network.sites)
    fixed = _sweep_cost(program, sites, 0)
    word = _sweep_cost(program, sites, _POPULATIONS) - fixed
    size = int(max(operations / _SWEEPS - fixed, fixed * _BUSY) / word) or 1
    size = min(size, int(memory / _POPULATIONS / (program.word_bytes + 200 * sites + 5e3)))
    return size if operations >= _FEWEST_SWEEPS * (fixed + size * word) else 0


def _batches(
    job: Job, network: faults.Faulty, work: tuple[int, float], seed: int, progress: Progress
) -> Estimate | None:
    """Run up to so many batches of so many operations, in pairs, until the interval is tight."""
    (batches, operations), program, target = work, network.program, network.log_odds
    size = _POPULATIONS * _size(network, operations, job.budget.memory)
    sources = np.flatnonzero(network.sources & (network.sources.sum() <= _FEW_SOURCES))
    plain = _Batch(program, size, (seed, batches), target)
    plain.draw(target)
    counts = Counts.of(plain.state[len(target) : -1].reshape(2, -1, size), 64 * size)
    priors, found = counts.tables.sum(axis=2) / counts.trials, []
    anneal = partial(_anneal, program, target, sources, size, operations, seed)
    for batch in in_order(anneal, range(batches), job.executor, 64):
        if batch is None:
            return None
        found.append(batch)
        if progress:
            progress(len(found) / batches)
        if len(found) % 2 == 0:
            estimate = _estimate(found, priors)
            if estimate and half_width(estimate.interval) < (job.precision or _PRECISION):
                break
    return estimate and estimate._replace(spent=len(found) * operations / 0.9)


@ignore_float_errors
def _interval(values: Floats) -> Floats:
    """Return the mean of the populations' values, which are its rows, and the ends of its interval.

    Their distribution has a long upper tail, so Student's interval is taken on the logarithm, and
    widened by factors that were calibrated against exact answers.
    """
    mean, size = values.mean(axis=0), len(values)
    spread = np.nan_to_num(values.std(axis=0, ddof=1) / mean) / math.sqrt(size)
    reach = stdtrit(size - 1, (1 + CONFIDENCE) / 2) * spread
    return np.array([mean, mean * np.exp(-reach), mean * np.exp(_DOUBT * reach)])


@ignore_float_errors
def _estimate(found: list[_Found], priors: Floats) -> Estimate | None:
    trials, unit = sum(batch.trials for batch in found), max(batch.logs.max() for batch in found)
    # A way of lowering the noise that falls far short of the other has missed a kind of failure.
    ways = [_interval(np.exp([b.logs - unit for b in found[way::2]]).ravel()) for way in (0, 1)]
    for way in (0, 1):
        if ways[1 - way][2] < ways[way][1]:
            found = found[way::2]
    logs, outputs, sites = (np.concatenate([batch[i] for batch in found]) for i in range(3))
    if logs.std() > _SCATTERED:
        return None
    values = np.exp(logs - unit)
    # Populations that differ by orders of magnitude have not seen the tail of their lognormal law.
    unseen = logs.mean() + logs.var() / 2 - unit - math.log(values.mean()) - 1
    doubt = np.exp([0, 0, np.clip(unseen, 0, 700)])
    total, errors = _interval(values) * doubt, values[:, None, None] * outputs
    each = []
    for prior, own in zip(priors, errors.swapaxes(0, 1), strict=False):
        mean, *ends = _interval(own.sum(axis=1)) * doubt
        ends = [0, total[2]] if mean < _SEEN * total[0] else ends
        each.append(
            Estimate.of(prior, np.log(own.mean(axis=0)) + unit, np.log(ends) + unit, trials)
        )
    if len(each) > 1:
        alarm = np.log([total[0], 0]) + unit
        each.append(Estimate.of(priors[-1], alarm, np.log(total[1:]) + unit, trials))
    *each, whole = (estimate._replace(assumptions=(SEARCHED,)) for estimate in each)
    shares = _interval(values[:, None] * sites) * doubt[:, None] / total[0]
    shares[2] += _SEEN / len(values)
    examples = [example for batch in found for example in batch.examples]
    return whole._replace(each=tuple(each), blame=Blame(shares, examples))
