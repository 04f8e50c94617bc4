"""Votes with whole-number weights, by adding one voter at a time to all rows at once."""

import numpy as np

from channels.majority_vote.batch import VoteBatch, chances
from channels.numerics import logarithms
from channels.numerics.checks import Floats, Indices
from channels.numerics.logarithms import cancels, log_sum, normalise
from channels.numerics.ties import whole_cuts

_UNDERFLOW = -620.0
_CELLS = 2**16  # Rows are taken in chunks that stay in the cache.


def recursive_vote(batch: VoteBatch) -> Floats:
    """Return the `logs` of votes of single voters whose weights are the same in every row.

    The bias is NaN where it is both too small to subtract and beyond the range of a float.
    """
    weights = batch.weights[0].astype(np.intp)
    total, silent = int(weights.sum()), bool(batch.failure.any())
    sums = np.arange(-total, total + 1.0, 1 if silent else 2)[:, None]
    chunks = batch.chunks(max(_CELLS // len(sums), 1))
    return np.concatenate([_chunk(chunk, weights, sums) for chunk in chunks])


def _chunk(batch: VoteBatch, weights: Indices, sums: Floats) -> Floats:
    threshold = batch.threshold if batch.threshold.any() else batch.threshold[:1]
    low, high = whole_cuts(threshold, sums[-1])
    one = 0.5 * (sums >= low) + 0.5 * (sums >= high)
    kernels = [_kernel(batch, sent) for sent in range(1 if batch.symmetric else 2)]
    out = np.empty((4, len(batch.threshold)))
    for sent, kernel in enumerate(kernels):
        mass = _convolve(kernel, weights, np.add, np.multiply)
        out[logarithms.LOG_ROWS[sent]] = np.log([_dot(1 - one, mass), _dot(one, mass)])
    lost = out[: 2 * len(kernels)].min(0) < _UNDERFLOW
    if lost.any():
        answers = batch.rows(lost).log_chances()
        part = one[:, lost] if len(threshold) > 1 else one
        for sent in range(len(kernels)):
            kernel = answers[sent, [0, 2, 1] if answers.shape[1] == 3 else [0, 1]]
            if len(kernel) < len(kernels[0]):  # Only other rows have silent voters.
                kernel = np.insert(kernel, 1, -np.inf, axis=0)
            mass = _convolve(kernel.swapaxes(1, 2), weights, np.logaddexp, np.add)
            for bit, chance in enumerate([1 - part, part]):
                out[2 * sent + bit, lost] = log_sum(mass + np.log(chance), 0)
    if len(kernels) == 1:
        out[logarithms.LOG_ROWS[1]] = out[logarithms.MIRRORED_ROW]
    l00, l01, l10, l11 = out
    logs, close = normalise(l00, l01, l10, l11), cancels(l00, l01, l10, l11, gap=0.001)
    if close.any():
        # Sum over the rarer output, whose terms are the smaller.
        side = (one - (l01 > l00))[:, close]
        silent = len(kernels[0]) == 3
        logs[close, logarithms.SIGNED_BIAS] = _bias(batch.rows(close), weights, side, silent)
        logs[close & lost, logarithms.LOG_BIAS] = np.nan
    return logs


def _dot(chance: Floats, mass: Floats) -> Floats:
    return chance[:, 0] @ mass if chance.shape[1] == 1 else np.einsum("ij,ij->j", chance, mass)


def _kernel(batch: VoteBatch, sent: int, silent: bool = False) -> Floats:
    """Return the chances of a voter's answers in rising order, as ``[answer, voter, row]``."""
    zero, one = chances(batch.voters, sent)
    if not (silent or batch.failure.any()):
        return np.array([zero.T, one.T])
    speaks = 1 - batch.failure
    return np.array([(zero * speaks).T, batch.failure.T, (one * speaks).T])


def _convolve(kernel: Floats, weights: Indices, add: np.ufunc, multiply: np.ufunc) -> Floats:
    """Return the distribution of the sum, in plain numbers or in logarithms as the ufuncs say."""
    answers, _, rows = kernel.shape
    mass = np.full(((answers - 1) * weights.sum() + 1, rows), add.identity, dtype=np.float64)
    mass[0], size = multiply.identity, 1
    for voter, weight in enumerate(weights.tolist()):
        _step(mass, size, kernel[:, voter], weight, add, multiply)
        size += (answers - 1) * weight
    return mass


def _step(
    mass: Floats, size: int, voter: Floats, weight: int, add: np.ufunc, multiply: np.ufunc
) -> None:
    """Add one voter, in place, to a distribution that fills the first `size` sums."""
    moved = multiply(mass[:size], voter[1:, None])
    multiply(mass[:size], voter[0], out=mass[:size])
    for answer, part in enumerate(moved, 1):
        target = mass[answer * weight : answer * weight + size]
        add(target, part, out=target)


def _bias(batch: VoteBatch, weights: Indices, side: Floats, silent: bool) -> Floats:
    """Return ln|bias| and its sign, by carrying the difference of the two distributions."""
    given0, given1 = _kernel(batch, 0, silent), _kernel(batch, 1, silent)
    sizes, signs = batch.log_biases()
    scale = np.maximum(sizes.max(1), -1e308)
    biases = (signs * np.exp(sizes - scale[:, None])).T
    mass, difference = np.zeros((2, *side.shape))
    mass[0], size = 1, 1
    for voter, weight in enumerate(weights.tolist()):
        reach, moved = (len(given0) - 1) * weight, mass[:size] * biases[voter]
        _step(difference, size, given1[:, voter], weight, np.add, np.multiply)
        difference[:size] -= moved
        difference[reach : reach + size] += moved
        _step(mass, size, given0[:, voter], weight, np.add, np.multiply)
        size += reach
    bias = (side * difference).sum(0)
    return np.stack([np.log(np.abs(bias)) + scale, np.sign(bias)], -1)
