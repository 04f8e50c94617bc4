import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import hadamard

from networks.memory import AssociativeMemory


def spins(seed, *shape):
    return np.random.default_rng(seed).choice([-1, 1], shape)


def plain_weights(patterns, kind, self_connections):
    """The whole matrix, from the definitions."""
    matrix = patterns.T @ patterns * 1.0
    if kind == "principal":
        for k in range(len(matrix)):
            matrix[k] = 0
            for sign in (1, -1):
                rows = patterns[patterns[:, k] == sign]
                top = np.linalg.svd(rows * 1.0, full_matrices=False)[2][0]
                matrix[k] += sign * top * np.sign(top @ rows.mean(axis=0))
    return matrix if self_connections else matrix - np.diag(np.diag(matrix))


def plain_settle(matrix, probe, groups):
    history = [tuple(probe)]
    while history.count(history[-1]) == 1:
        state = np.array(history[-1])
        for group in groups:
            state[group] *= np.where(state[group] * (matrix[group] @ state) < -1e-9, -1, 1)
        history.append(tuple(state))
    period = len(history) - 1 - history.index(history[-1])
    return history[-1], len(history) - 1 - (period == 1), period


def check(patterns, probes, kind, update, self_connections):
    memory = AssociativeMemory(patterns, weights=kind, self_connections=self_connections)
    result = memory.settle(probes, update=update, rng=5)
    order = np.random.default_rng(5).permutation(patterns.shape[1])
    groups = [order] if update == "synchronous" else order[:, None]
    matrix = plain_weights(patterns, kind, self_connections)
    expected = [plain_settle(matrix, probe, groups) for probe in probes]
    assert (
        list(zip(map(tuple, result.states), result.steps, result.period, strict=True)) == expected
    )
    return result


updates = pytest.mark.parametrize("update", ["synchronous", "asynchronous"])


@updates
@given(
    seed=st.integers(0, 999), count=st.integers(1, 6), size=st.integers(1, 12), own=st.booleans()
)
def test_recall_follows_the_whole_matrix(update, seed, count, size, own):
    result = check(spins(seed, count, size), spins(seed + 1, 3, size), "outer", update, own)
    assert result.period.max() <= (2 if update == "synchronous" else 1)


@updates
def test_recall_follows_the_whole_matrix_across_blocks(update):
    check(spins(0, 40, 300), spins(1, 3, 300), "outer", update, False)


@updates
@pytest.mark.parametrize("own", [False, True])
def test_principal_weights_follow_their_definition(update, own):
    patterns = np.where(np.random.default_rng(0).random((24, 41)) < 0.35, -1, 1)
    check(patterns * spins(2, 41), spins(1, 6, 41), "principal", update, own)


def test_with_two_patterns_a_principal_neuron_reads_their_difference():
    first, second = patterns = spins(3, 2, 31)
    probes = spins(4, 50, 31)
    lead = probes @ (first - second)
    memory = AssociativeMemory(patterns, weights="principal", self_connections=True)
    after = memory.recall(probes[lead != 0], max_steps=1)
    assert (after == patterns[1 * (lead[lead != 0] < 0)]).all()


@pytest.mark.parametrize("kind", ["outer", "principal"])
def test_orthogonal_patterns_are_recalled(kind):
    patterns = hadamard(64)[[1, 2, 4, 8, 15]]
    probes = patterns * np.where(np.arange(64) % 21 == 0, -1, 1)
    result = AssociativeMemory(patterns, weights=kind).settle(probes)
    assert (result.pattern.tolist(), set(result.period)) == ([0, 1, 2, 3, 4], {1})


def test_a_component_at_right_angles_to_the_mean_is_still_chosen():
    memory = AssociativeMemory([[1, 1, 1, 1], [1, -1, -1, -1], [-1, 1, 1, 1]], weights="principal")
    assert memory.recall([1, 1, 1, 1]).tolist() == [1, 1, 1, 1]


def test_a_probe_that_has_not_settled_is_reported():
    result = AssociativeMemory([[1, 1]]).settle([1, -1], max_steps=1)
    assert (result.states.tolist(), result.steps, result.period) == ([-1, 1], 1, 0)


def test_a_large_memory_needs_no_square_matrix():
    patterns = spins(0, 500, 10_000)
    probes = patterns[:3] * np.where(np.arange(10_000) < 1000, -1, 1)
    untouched = probes.copy()
    tracemalloc.start()
    states = AssociativeMemory(patterns).recall(probes)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 10_000**2
    assert (states != patterns[:3]).mean() < 1e-3
    assert (probes == untouched).all()


@pytest.mark.parametrize(
    ("patterns", "probes", "options", "message"),
    [
        ([[1, 0]], [1, 1], {}, r"patterns\[0, 1\] must be \+1 or -1.*got 0"),
        ([[1, np.nan]], [1, 1], {}, "got nan"),
        ([[1, 1], [1]], [1, 1], {}, "same length"),
        ([], [1], {}, "must not be empty"),
        ([[[1]]], [1], {}, "a row or a list of rows"),
        ([[1, 1]], [1, 1, 1], {}, "the patterns' length, 2, got 3"),
        ([[1, 1]], [1, 0.5], {}, r"probes\[1\] must be \+1 or -1"),
        ([[1, 1]], [1, 1], {"update": "sync"}, "'synchronous' or 'asynchronous', got 'sync'"),
        ([[1, 1]], [1, 1], {"max_steps": -1}, "max_steps"),
    ],
)
def test_bad_input(patterns, probes, options, message):
    with pytest.raises(ValueError, match=message):
        AssociativeMemory(patterns).recall(probes, **options)
