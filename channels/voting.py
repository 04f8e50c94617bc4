"""Votes of hard decisions."""

import numpy as np
from numpy.typing import ArrayLike

from channels.binary import BinaryChannel, Channels, as_binary
from channels.limits import TooCostlyError
from channels.logarithms import log_sum, quiet
from channels.ties import chance_of_one


@quiet
def majority(
    channels: Channels,
    *,
    count: ArrayLike | None = None,
    copies: ArrayLike | None = None,
    threshold: ArrayLike = 0,
    weights: ArrayLike | None = None,
    failure: ArrayLike = 0,
    correlation: ArrayLike = 0,
) -> BinaryChannel:
    """The channel of a vote, by plain convolution."""
    from scipy.stats import betabinom, binom

    logs = as_binary(channels).logs
    each = [
        1 if copies is None else copies,
        1 if weights is None else weights,
        failure,
        correlation,
    ]
    if count is not None:
        logs, each = logs[..., None, :], [np.asarray(x)[..., None] for x in (count, *each[1:])]
    t, *columns = np.broadcast_arrays(np.asarray(threshold)[..., None], logs[..., 0], *each)
    logs = np.broadcast_to(logs, (*t.shape, 6))
    out = np.empty((*t.shape[:-1], 2, 2))
    for row in np.ndindex(t.shape[:-1]):
        _, c, w, f, r = (x[row] for x in columns)
        if c.sum() > 1e7:
            raise TooCostlyError("too many voters")
        for sent in (0, 1):
            values, mass = np.zeros(1), np.zeros(1)
            for i, voter in enumerate(logs[row]):
                l0, l1 = voter[2 * sent : 2 * sent + 2]
                v, m = [], []
                for n in range(int(c[i]) + 1) if f[i] else [int(c[i])]:
                    k = np.arange(n + 1)
                    if r[i]:
                        size = 1 / r[i] - 1
                        pmf = betabinom.logpmf(k, n, np.exp(l1) * size, np.exp(l0) * size)
                    else:
                        pmf = binom.logpmf(k, n, 0.5) + n * np.log(2)
                        pmf += np.where(k, k * l1, 0) + np.where(n - k, (n - k) * l0, 0)
                    v.append(w[i] * (2 * k - n))
                    m.append(pmf + (binom.logpmf(n, c[i], 1 - f[i]) if f[i] else 0))
                if len(values) * sum(map(len, v)) > 1e7:
                    raise TooCostlyError("too many sums")
                values, where = np.unique(
                    np.add.outer(values, np.concatenate(v)), return_inverse=True
                )
                terms, mass = np.add.outer(mass, np.concatenate(m)), np.full(len(values), -np.inf)
                np.logaddexp.at(mass, where.ravel(), terms.ravel())
            one = chance_of_one(values - t[row][0], np.abs(w) @ c)
            out[row][sent] = log_sum(mass + np.log(1 - one)), log_sum(mass + np.log(one))
        if not t[row][0] and (logs[row][:, 1] == logs[row][:, 2]).all():
            out[row][1] = out[row][0, ::-1]
    return BinaryChannel.from_log_matrix(out)
