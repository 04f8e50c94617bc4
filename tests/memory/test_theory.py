import mpmath
import numpy as np
import pytest

from networks.memory import AssociativeMemory, basin, memory_capacity, update_channel


def errors(neurons, count, distance, max_steps, probes=None):
    """The fraction of wrong bits for each probe, in a random memory."""
    rng = np.random.default_rng(0)
    patterns = rng.choice([-1, 1], (count, neurons))
    wanted = patterns[:probes]
    flips = rng.random(wanted.shape).argsort(axis=1) < distance
    states = AssociativeMemory(patterns).recall(
        np.where(flips, -wanted, wanted), max_steps=max_steps
    )
    return (states != wanted).mean(axis=1)


@pytest.mark.parametrize(
    ("neurons", "count", "distance"), [(25, 2, 10), (100, 9, 50), (100, 9, 70), (10**6, 2, 0)]
)
def test_one_update_keeps_its_digits(neurons, count, distance):
    with mpmath.workdps(30):
        true = mpmath.log(
            mpmath.ncdf((2 * distance - neurons) / mpmath.sqrt((count - 1) * neurons))
        )
    log = update_channel(neurons, count, distance).log_crossover
    assert log == pytest.approx(float(true), rel=1e-12, abs=0)


def test_a_lone_pattern_meets_no_noise():
    assert update_channel(10, 1, [0, 5, 8]).crossover == pytest.approx(
        [0, 0.5, 1], rel=1e-12, abs=0
    )
    assert (basin(10, 1).radius, basin(10, 1).residual.crossover) == (5, 0)


@pytest.mark.parametrize(("count", "distance"), [(200, 0), (100, 200), (100, 600)])
def test_simulation_confirms_one_update(count, distance):
    predicted = update_channel(1000, count, distance).crossover
    assert errors(1000, count, distance, 1).mean() == pytest.approx(predicted, rel=0.08)


@pytest.mark.parametrize("count", [100, 200])
def test_simulation_confirms_the_basin(count):
    radius = basin(2000, count).radius
    assert np.median(errors(2000, count, radius - 60, 50, 30)) < 0.01
    assert np.median(errors(2000, count, radius + 60, 50, 30)) > 0.1


def test_simulation_confirms_the_residual_error_and_the_overload():
    residual = basin(2000, 200).residual.crossover
    assert errors(2000, 200, 0, 50).mean() == pytest.approx(residual, rel=0.25)
    assert basin(2000, 400).radius == 0
    assert errors(2000, 400, 0, 50, 20).mean() > 0.2


def test_recall_ends_at_the_known_load():
    """Amit, Gutfreund and Sompolinsky found 0.138 patterns a neuron by another method."""
    assert basin(10**6, 137_000).radius > 0 == basin(10**6, 140_000).radius


def test_without_feedback_the_residual_is_a_fixed_point_of_one_update():
    found = basin(1000, 170, feedback=False)
    residual = found.residual.crossover
    after = update_channel(1000, 170, 1000 * residual).crossover
    assert (found.radius, residual) == (500, pytest.approx(after, rel=1e-11, abs=0))
    assert basin(1000, 700, feedback=False).radius == 0


@pytest.mark.parametrize("neurons", [2, 100, 10**15])
def test_capacity_solves_its_equation(neurons):
    with mpmath.workdps(50):
        noise = mpmath.mpf(memory_capacity(neurons)) - 1
        chance = mpmath.ncdf(mpmath.sqrt(neurons / noise)) ** neurons
        noise = mpmath.mpf(memory_capacity(neurons, form="printed")) - 1
        rest = neurons * mpmath.erfc((neurons - 1) / mpmath.sqrt(2 * noise * neurons))
    assert [float(chance), float(rest)] == pytest.approx([0.5, 1], rel=1e-12, abs=0)


def test_at_capacity_half_the_patterns_are_fixed_points():
    stable = errors(3000, round(memory_capacity(3000)), 0, 1) == 0
    assert stable.mean() == pytest.approx(0.5, abs=0.1)


def test_bad_input():
    with pytest.raises(ValueError, match="distance must lie between 0 and neurons, got 11"):
        update_channel(10, 2, 11)
    with pytest.raises(ValueError, match="neurons must be a whole number from 2"):
        memory_capacity(1)
    with pytest.raises(ValueError, match="got 'thesis'"):
        memory_capacity(10, form="thesis")
