"""Votes of equal voters, who may be silent or correlated. Arrays hold one vote to a row."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from channels.binary import BinaryChannel
from channels.binomial import Coin, log_binomial_pmf, log_binomial_tails
from channels.correlated import log_correlated_tails
from channels.majority_vote.symmetric import symmetric_vote
from channels.numerics import logarithms
from channels.numerics.checks import Floats, Index
from channels.numerics.logarithms import BIAS_SIGN, LN2, LOG_BIAS, LOG_SAYS
from channels.numerics.summation import log_sum_range

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(5)
_SENT = np.array([[0.0], [1.0]])


class _Votes(NamedTuple):
    """Rows of votes, on the last axis. A sum from `low` up ties, and from `high` up wins."""

    ones: Coin  # A voter's chance of saying 1, given 0 and given 1.
    size: Floats  # ln|bias|
    sign: Floats
    voters: Floats
    low: Floats
    high: Floats
    correlation: Floats

    def take(self, rows: Index) -> "_Votes":
        return _Votes(self.ones.take((..., rows)), *(field[rows] for field in self[1:]))

    def needed(self) -> list[Floats]:
        """Return how many ones tie or win and, if that differs anywhere, how many win."""
        first, second = (np.ceil((cut + self.voters) / 2) for cut in (self.low, self.high))
        return [first] if (first == second).all() else [first, second]


def equal_vote(
    voter: BinaryChannel,
    count: Floats,
    cuts: tuple[Floats, Floats],
    failure: Floats,
    correlation: Floats,
) -> Floats:
    """Return the `logs` of votes of `count` copies of `voter`, given their `whole_cuts`."""
    *_, size, sign = voter.logs.T
    votes = _Votes(_coins(voter), size, sign, count, *cuts, correlation)
    silent = failure > 0
    if not silent.any():
        return _all_speak(votes)
    result = np.empty(voter.logs.shape)
    result[silent] = _some_silent(votes.take(silent), failure[silent])
    result[~silent] = _all_speak(votes.take(~silent))
    return result


def _coins(voter: BinaryChannel) -> Coin:
    """Return the chance of a 1 given each bit, from the form of the channel that holds it best."""
    _, l01, l10, _, size, sign = logs = voter.logs.T
    coin = Coin.from_logs(logs[LOG_SAYS[1]], logs[LOG_SAYS[0]])
    if voter.given:
        p01, p10 = voter.given
        return coin._replace(anchor=_SENT + 0 * p01, offset=np.array([p01, -p10]))
    central = (l01 == l10) & (size < -LN2)
    lean = (_SENT - 0.5) * sign * np.exp(size)
    anchor, offset = np.where(central, 0.5, coin.anchor), np.where(central, lean, coin.offset)
    return coin._replace(anchor=anchor, offset=offset)


def _all_speak(votes: _Votes) -> Floats:
    """Return the `logs` of votes in which nobody is silent, from binomial tails."""
    shared = votes.correlation > 0
    if shared.any() and not shared.all():
        result = np.empty((len(shared), 6))
        result[shared] = _all_speak(votes.take(shared))
        result[~shared] = _all_speak(votes.take(~shared))
        return result
    log_p, log_q, _, offset = votes.ones
    even = (votes.low + votes.high == 1) & (log_p[0] == log_q[1]) & (offset[0] == -offset[1])
    if even.all() and not shared.any():
        voter = logarithms.pack(log_q[0], log_p[0], log_p[0], log_q[0], votes.size, votes.sign)
        return symmetric_vote(BinaryChannel.from_logs(voter), votes.voters)
    if even.all():  # Sending 1 mirrors sending 0.
        l00, l01 = l11, l10 = _outputs(votes._replace(ones=votes.ones.take(0)))
    else:
        (l00, l10), (l01, l11) = _outputs(votes)
    result = logarithms.normalise(l00, l01, l10, l11)
    close = logarithms.cancels(l00, l01, l10, l11)
    if close.any():
        some = votes.take(close)
        size = _bias_by_scaling(some) if shared.any() else _bias_by_integral(some)
        result[close, LOG_BIAS] = np.where(np.isnan(size), result[close, LOG_BIAS], size)
    result[:, BIAS_SIGN] = np.where(result[:, LOG_BIAS] > -np.inf, votes.sign, 0)
    result[result[:, BIAS_SIGN] == 0, LOG_BIAS] = -np.inf
    return result


def _outputs(votes: _Votes) -> Floats:
    """Return ln P(0 out) and ln P(1 out), for each coin."""
    n, coin = votes.voters, votes.ones
    tails: list[Any] = []
    for k in votes.needed():
        if votes.correlation.any():
            k, wide, rho, *fields = np.broadcast_arrays(k, n, votes.correlation, *coin)
            tails.append(log_correlated_tails(k, wide, Coin(*fields), rho))
        else:
            excess = coin.excess(k, n)
            tails.append(log_binomial_tails(k, n, coin.log_p, coin.log_q, excess=excess))
    return np.asarray(tails[0]) if len(tails) == 1 else np.logaddexp(tails[0], tails[1]) - LN2


def _bias_by_integral(votes: _Votes) -> Floats:
    """Return ln|bias| as the integral of the tail's slope between the two coins."""
    share = (_NODES[:, None] + 1) / 2
    left, right = np.log1p(-share), np.log(share)
    log_p, log_q = (np.logaddexp(left + zero, right + one) for zero, one in votes.ones[:2])
    coin = votes.ones.take(0)._replace(log_p=log_p, log_q=log_q)
    n, shift = votes.voters - 1, share * votes.sign * np.exp(votes.size)
    slopes = [
        log_binomial_pmf(k - 1, n, *coin[:2], excess=coin.excess(k - 1, n) - n * shift)
        for k in votes.needed()
    ]
    slope = np.logaddexp(slopes[0], slopes[-1]) - LN2
    mean = logarithms.log_sum(slope + np.log(_WEIGHTS / 2)[:, None], 0)
    return votes.size + np.log(votes.voters) + mean


def _bias_by_scaling(votes: _Votes) -> Floats:
    """Return ln|bias| for correlated voters, or NaN where a subtraction does as well.

    The vote's bias over the voter's is a smooth function of the square of the latter. It is
    interpolated from biases that are large enough to subtract.
    """
    n = np.maximum(votes.voters, 1)
    variance = (1 + (n - 1) * votes.correlation) / n
    steepness = np.abs(votes.low) / (n + 1) / variance
    step = 0.012 / (variance**-0.5 + steepness * np.log(2 + n / (1 + np.abs(n - abs(votes.low)))))
    multiples = np.arange(1.0, 5)
    # The coins are moved apart from their middle, which is 1/2 for symmetric voters.
    heads, tails = (np.exp(logs).mean(0) for logs in votes.ones[:2])
    even = votes.ones.log_p[0] == votes.ones.log_q[1]
    heads, tails = np.where(even, 0.5, [heads, tails])
    skew = np.abs(heads - tails) / variance
    step = 2 * np.minimum(heads, tails) / (1 / step + skew / 0.012 * np.log(2 + n))
    lean = (_SENT[..., None] - 0.5) * multiples[:, None] * step
    coin = Coin(np.log(heads + lean), np.log(tails - lean), heads + 0 * lean, lean)
    zero, one = _outputs(votes._replace(ones=coin))
    rare = np.where(votes.low > n * (heads - tails), one, zero)
    gain = logarithms.log_difference(rare[0], rare[1])[0] - np.log(multiples[:, None] * step)
    place = (np.exp(votes.size) / step) ** 2
    fit = np.linalg.solve(np.vander(multiples**2), np.nan_to_num(gain - gain[0]))
    value = gain[0] + (fit * place ** np.arange(3, -1, -1)[:, None]).sum(0)
    return np.where(place < 16, votes.size + value, np.nan)


def _some_silent(votes: _Votes, failure: Floats) -> Floats:
    """Return the `logs` of votes, averaged over the number of voters who are silent.

    Odd and even numbers are summed apart, because each series then varies smoothly.
    """
    rows = len(failure)
    silence = Coin(np.log(failure), np.log1p(-failure), 0 * failure, failure)

    def term(index: NDArray[np.intp], half: Floats) -> Floats:
        odd, row = np.divmod(index, rows)
        some, coin, silent = votes.take(row), silence.take(row), 2 * half + odd
        excess = coin.excess(silent, some.voters)
        chance = log_binomial_pmf(silent, some.voters, *coin[:2], excess=excess)
        spoken = _all_speak(some._replace(voters=some.voters - silent))
        return np.asarray(spoken[:, :BIAS_SIGN] + np.expand_dims(chance, 1))

    last = np.append(votes.voters // 2, (votes.voters - 1) // 2)
    sums = log_sum_range(term, 0 * last, last, 5)
    l00, l01, l10, l11, size = np.logaddexp(sums[:rows], sums[rows:]).T
    return logarithms.normalise(l00, l01, l10, l11, (size, votes.sign))
