"""Ways to write a sum as a weighted total of simpler sums."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from channels.checks import Floats, Real
from channels.sums.gaussian import GaussianScore
from channels.sums.groups import Atoms, Copies
from channels.sums.inversion import Sum
from channels.sums.strays import Strays
from channels.ties import tolerance

SIGNED_MARGIN = math.log(1e3)  # A signed law can outgrow its Chernoff bound.
_MOST_COPIES = 5000  # Of one kind that is split.
_MOST_STRAYS = 300  # Unequal inputs that are split together.


class Case(NamedTuple):
    """A sum, its log weight, and a log bound on its weighted tail."""

    log_bound: float
    log_weight: float
    total: Sum


def is_lumpy(total: Sum) -> bool:
    """Whether a few inputs so rarely stray that an inversion is sure to cancel."""
    few = sum(group.copies for group in total.groups) < 30
    return few and bool(_reliable(total, 1e-12))


def split_cases(total: Sum, c: float, *, cancels: bool) -> list[Case]:
    """Split by the widest inputs that allow it, with bounds at tilt `c`; [] if none does.

    Reliable Gaussian inputs are split only if the inversion `cancels`.
    """
    options: list[tuple[float, Callable[[], list[Case]]]] = []
    if (spans := total.atoms.spans).any():
        options.append((spans.max(), lambda: _by_symbol(total, c, spans.argmax())))
    if silent := [i for i, group in enumerate(total.groups) if group.failure]:
        law = total.groups[silent[0]].law
        options.append((law.high - law.low, lambda: _by_silence(total, c, silent[0])))
    if cancels and (reliable := _reliable(total, 0.01)):
        law = total.groups[min(reliable)].law
        options.append((law.high - law.low, lambda: _by_strays(total, c, reliable)))
    options.sort(key=lambda option: -option[0])
    return next(filter(None, (cases() for _, cases in options)), [])


def _reliable(total: Sum, limit: float) -> dict[int, GaussianScore]:
    """By place, the inputs of one range whose copies stray with a chance below about `limit`."""
    laws = {
        place: law
        for place, (law, copies, failure) in enumerate(total.groups)
        if isinstance(law, GaussianScore) and not failure and copies * law.stray < limit
    }
    ends = {place: np.array([law.low, law.high]) for place, law in laws.items()}
    first = next(iter(ends.values()), np.zeros(2))
    slack = tolerance(abs(first).max()) / 64
    return {place: law for place, law in laws.items() if abs(ends[place] - first).max() <= slack}


def _by_symbol(total: Sum, c: float, kind: int) -> list[Case]:
    """By how many copies of a discrete input do not give its likeliest symbol."""
    scores, log_masses, copies = (column[kind].copy() for column in total.atoms)
    symbol = log_masses.argmax()
    log_usual, log_masses[symbol] = log_masses[symbol], -np.inf
    others = Atoms(*(np.delete(column, kind, axis=0) for column in total.atoms))

    def adding(base: Sum, count: int) -> Sum:
        columns = zip(others, (scores, log_masses, count), strict=True)
        return base._replace(atoms=Atoms(*(np.concatenate([old, [new]]) for old, new in columns)))

    log_rest = Atoms(scores[None], log_masses[None], np.ones(1)).tilt(c).log_mass
    weights = _log_binomial(copies, log_usual, 0)
    base = total._replace(atoms=others)
    return _cases(base, c, scores[symbol], weights, log_rest * np.arange(len(weights)), adding)


def _by_silence(total: Sum, c: float, place: int) -> list[Case]:
    """By how many copies of a continuous input are heard."""
    law, copies, failure = total.groups[place]
    base = total._replace(groups=total.groups[:place] + total.groups[place + 1 :])
    weights = _log_binomial(copies, math.log(failure), math.log1p(-failure))
    if not (heard := law.tilt(c, 0)):
        return []

    def adding(base: Sum, count: int) -> Sum:
        return base._replace(groups=(*base.groups, Copies(law, count)))

    return _cases(base, c, 0, weights, heard.log_mass * np.arange(len(weights)), adding)


def _by_strays(total: Sum, c: float, laws: dict[int, GaussianScore]) -> list[Case]:
    """By how many reliable inputs take their signed rest, in place of their usual score."""
    rests = [law.excess for law in laws.values()]
    copies = [int(total.groups[place].copies) for place in laws]
    base = total._replace(groups=tuple(g for i, g in enumerate(total.groups) if i not in laws))
    log_rests = [tilted.log_mass for rest in rests if (tilted := rest.tilt(c, 0))]
    if len(log_rests) < len(rests) or (len(rests) > 1 and sum(copies) > _MOST_STRAYS):
        return []
    if len(rests) == 1:
        weights = _log_binomial(copies[0], 0, 0)
        log_masses = log_rests[0] * np.arange(len(weights))
    else:
        weights, log_masses = np.zeros(sum(copies) + 1), np.full(sum(copies) + 1, -np.inf)
        log_masses[0] = 0
        for log_rest in np.repeat(log_rests, copies):
            log_masses[1:] = np.logaddexp(log_masses[1:], log_masses[:-1] + log_rest)

    def adding(base: Sum, count: int) -> Sum:
        group = Copies(Strays(rests, copies, count), 1) if rests[1:] else Copies(rests[0], count)
        span = base.signed_span + count * (rests[0].high - rests[0].low)
        return base._replace(groups=(*base.groups, group), signed_span=span)

    return _cases(base, c, rests[0].low, weights, log_masses, adding)


def _log_binomial(copies: float, log_usual: float, log_rest: float) -> Floats:
    """The log weight of each number of copies that take the rest; empty if they are too many."""
    rest = np.arange(copies + 1 if copies <= _MOST_COPIES else 0.0)
    ways = gammaln(copies + 1) - gammaln(rest + 1) - gammaln(copies - rest + 1)
    return np.asarray(ways + (copies - rest) * log_usual + rest * log_rest)


def _cases(
    base: Sum,
    c: float,
    usual: float,
    log_weights: Floats,
    log_masses: Real,
    adding: Callable[[Sum, int], Sum],
) -> list[Case]:
    """A case for each count of inputs that `adding` puts in `base`. The others score `usual`."""
    without, cases = base.tilt(c), []
    if without is None:
        return []
    for count, (log_weight, log_mass) in enumerate(zip(log_weights, log_masses, strict=True)):
        shift = (len(log_weights) - 1 - count) * usual
        case = (adding(base, count) if count else base)._replace(threshold=base.threshold - shift)
        log_bound = log_weight + without.log_bound + log_mass + c * shift
        cases.append(Case(log_bound + SIGNED_MARGIN * bool(case.signed_span), log_weight, case))
    return cases
