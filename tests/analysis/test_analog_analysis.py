"""Sensitivity, information, sweeps and growth on analog layers."""

import math

import numpy as np
import pytest
from scipy.stats import norm

from channels import GaussianChannel
from networks import Budget, capacity_map, grow, information, layered, reduce, sensitivity, sweep
from networks.engines import sampling
from networks.engines.trials import gradients
from networks.model.building import model_for
from networks.model.reference import with_references


def test_the_derivative_by_a_variance_is_that_of_the_normal_tail():
    slopes = sensitivity(layered([4, 2], variance=[0.1, 0.5], rule="linear"))
    spread = 0.1 / 4 + 0.5 / 32  # The output's variance, over its mean squared.
    by_spread = norm.pdf(spread**-0.5) / 2 * spread**-1.5
    assert slopes.certainty == "exact"
    assert dict(slopes) == pytest.approx({"layer1": by_spread / 4, "layer2": by_spread / 32}, 1e-6)
    assert slopes.shares["layer1"] == pytest.approx(0.1 * by_spread / 4, rel=1e-6)


def test_a_binary_layer_before_analog_ones_keeps_its_derivative_by_crossover():
    def network(crossover):
        return layered([3, 2, 1], [crossover, None, None], variance=[None, 1, None], rule=rules)

    rules = [None, "tanh", "linear"]
    low, high = (reduce(network(0.1 + step)).crossover for step in (-1e-5, 1e-5))
    assert sensitivity(network(0.1))["layer1"] == pytest.approx((high - low) / 2e-5, rel=1e-6)


@pytest.mark.parametrize("method", [gradients.derivatives, sampling.derivatives])
@pytest.mark.parametrize("more", [{}, {"wire_variance": 0.3, "correlation": 0.2}])
def test_sampled_derivatives_cover_the_exact_ones(method, more):
    graph = layered([5, 3], variance=[1, 0.5], rule="tanh", **more)
    exact = np.array([*sensitivity(graph).values()])
    _, lows, highs = method(with_references(model_for(graph, None)), 1.5e8, rng=0)
    assert ((lows[1:3] < exact) & (exact < highs[1:3]) & (highs[1:3] < 2 * exact)).all()


def test_a_mixed_network_has_sampled_derivatives():
    graph = layered([3, 3], variance=1, rule=["tanh", None])
    slopes = sensitivity(graph, budget=Budget(1e8))
    assert slopes.certainty == "estimate"
    assert slopes.intervals["layer1"][0] > 0


def test_the_information_in_linear_layers_is_that_of_a_gaussian_channel():
    found = information(layered([4, 2], variance=[4, 16], rule="linear"))
    expected = [GaussianChannel.antipodal(variance).capacity for variance in (1, 1.5)]
    assert found.certainty == "exact"
    assert found.bits[:2] == pytest.approx(expected, rel=1e-9)


def test_information_falls_through_tanh_layers_and_noisy_wires_bound_it():
    found = information(layered([2] * 12, variance=9, rule="tanh"))
    assert found.certainty == "exact"
    assert (np.diff(found.log_bits) < 0).all()
    wired = layered([3, 3], variance=1, rule="tanh", wire_variance=[None, 1])
    first, second, _ = information(wired, budget=Budget(3e8)).certainties
    assert (first, second != "exact") == ("exact", True)


def test_one_analog_neuron_shows_its_value_and_not_only_its_sign():
    bits = information(layered([1], variance=1, rule=["linear"])).bits
    channel = GaussianChannel.antipodal(1)
    assert bits == pytest.approx([channel.capacity, channel.hard().capacity], rel=1e-9)


def test_sweeps_and_maps_reduce_each_analog_network():
    variances = [0.5, 2.0]
    expected = [reduce(layered([3, 3], variance=v, rule="tanh")).crossover for v in variances]
    named = layered([3, 3], variance="v", rule="tanh", parameters={"v": 1})
    assert sweep(named, v=variances).crossover == pytest.approx(expected, rel=1e-10)
    [cell] = capacity_map(widths=[4], depths=[1], variance=1, wire_variance=3, rule="linear")
    assert (cell["certainty"], cell["crossover"]) == ("exact", pytest.approx(norm.sf(1), 1e-12))


def test_growth_widens_the_first_analog_layer_most():
    growth = grow(layered([5, 5], variance=1, rule="tanh"), budget=5)
    assert (growth.added, growth.certainty) == ({"layer1": 4, "layer2": 1}, "exact")


def test_growth_finds_the_floor_of_shared_analog_noise():
    growth = grow(layered([2], variance=4, correlation=0.8, rule="linear"), target=0.1)
    assert growth.stopped == "unreachable"
    assert growth.floor == pytest.approx(norm.sf(1 / math.sqrt(3.2)), rel=1e-6)


@pytest.mark.parametrize("crossovers", [["eps", None, None, 0.1], [0.2, None, None, "eps"]])
def test_a_sweep_of_bits_around_an_analog_stage(crossovers):
    def network(eps):
        attributes = {"variance": [None, 1, None, None], "rule": [None, "tanh", "linear", None]}
        return layered([3, 2, 1, 3], crossovers, parameters={"eps": eps}, **attributes)

    values = np.linspace(0.01, 0.3, 12)
    expected = [reduce(network(value)).crossover for value in values]
    assert sweep(network(0.1), eps=values).crossover == pytest.approx(expected, rel=1e-10)
