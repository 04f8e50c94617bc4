"""The product against the thesis's and the slides' values, recomputed independently in mpmath.

`thesis_values.csv` has a row for each value: where it stands, what was printed (if anything), the
true value to as many as 20 digits, how the two compare, and a definition to compute it from.

Each function marked `@group` yields pairs of an id and what we compute for it. Every id is either
computed, or matches one of `LEFT_OUT`.
"""

import csv
import math
import re
from fnmatch import fnmatchcase
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from scipy.integrate import quad
from scipy.optimize import brentq

from channels import (
    BSC,
    BinaryChannel,
    GaussianChannel,
    best_threshold,
    cascade,
    decisions,
    likelihood_vote,
    majority,
    soft_vote,
    winner_take_all,
)
from channels.order import OrderStatistic
from networks import logic
from networks.learning import learn_thesis, neuron_report
from networks.memory import AssociativeMemory, memory_capacity, update_channel
from networks.perceptrons import Perceptron, weight_count

LEFT_OUT = {
    "plain arithmetic on printed numbers": (
        "t1_difference_mean_* t1_error_count t5_* eq33_* t20_* t21_* s18_* eq68_mean_variance "
        "eq68_pixel_noise slides_t6.1_fourth_row"
    ),
    "a fact about random vectors or matrices that no feature needs": (
        "eq9_mean_cosine eq11_eigenvalue t9_* eq52_rms_correlation eq62_*"
    ),
    "the result of a misprinted or mistaken formula, which we do not implement": (
        "s4_top_eigenvector_error eq34_as_printed eq60_norm"
    ),
    "Oja's weights are returned with unit norm, so their own norm is not shown": "eq61_fixed_norm",
    "neuron_report samples the noise, so it has no exact value to compare": "eq68_factor_*",
    "count_separable stops at six inputs, since seven would take minutes": "slides_t6.2_*_n7",
}
# These references were recorded to four digits.
TOLERANCES = {"texture_posterior_sum_*": 5e-4}

antipodal = GaussianChannel.antipodal
TEXTURE = GaussianChannel(0, 0, 1024 / 3, 1024)
GROUPS = []


def group(function):
    GROUPS.append(cache(lambda: dict(function())))
    GROUPS[-1].__name__ = function.__name__


def fair_sum_above(terms, threshold):
    """P(a sum of fair ±1 exceeds `threshold`), with ties counted half."""
    return majority(BSC(0.5), count=terms, threshold=threshold).p01


def largest(channel, count, signed=False):
    """The winner's distribution under each class."""
    classes = (channel.mean0, channel.var0), (channel.mean1, channel.var1)
    return [OrderStatistic(count, location=m, scale=v**0.5, signed=signed) for m, v in classes]


def one_threshold(zero, one):
    """The best threshold between two distributions, and its error."""
    ends = 0.9 * zero.mean, 1.1 * one.mean
    level = brentq(lambda x: zero.log_density(x) - one.log_density(x), *ends)
    return level, (zero.tail(level) + one.cdf(level)) / 2


@group
def binary_channels():
    yield "eq1_gumps", 1 - majority(BSC(0.49), count=15001).crossover
    for crossover in (0.01, 0.1, 0.25, 0.49):
        yield f"eq12_capacity_{crossover}", BSC(crossover).capacity
        yield f"eq64_parallel_{crossover}", majority(BSC(crossover), count=3).crossover
        yield f"eq65_cascade_{crossover}", cascade([crossover] * 2).crossover
    yield "eq15_majority3", majority([0.1, 0.2, 0.3]).crossover
    yield "eq30_majority3", majority([0.417, 0.451, 0.456]).crossover


@group
def information():
    yield "eq63_matched_filter", decisions.matched_filter([-1] * 10, [1] * 10, 4)[1].crossover
    for count in (1, 11, 101, 1001):
        yield f"s19_information_M{count}", likelihood_vote(antipodal(30), count=count).capacity
    yield "s19_linear_width_M101", 101 * decisions.shannon_capacity(30**-0.5)


@group
def digit_neurons():
    neurons = {
        "t1_w6": (10.726, 4.251, 6.224, 1.408),
        "t1_w7": (5.172, 8.886, 2.070, 5.289),
        "t1_diff": (5.418, -4.521, 3.52, 2.346),
        "t3_n5": (5.418, -4.521, 3.52, 2.346),
        "t3_n4": (-1.067, -1.35, 7.06, 5.08),
        "t3_n3": (-0.299, -1.72, 5.67, 3.87),
        "t3_n2": (-0.244, -0.654, 5.47, 6.04),
        "t3_n1": (-0.834, 0.567, 3.52, 4.01),
        "t6_n5": (-2.39, 2.63, 3.44, 3.10),
        "t6_n4": (0.53, 0.37, 3.625, 3.07),
        "t6_n3": (1.53, 0.92, 3.46, 3.78),
        "t6_n2": (3.045, 3.73, 5.74, 3.82),
        "t6_n1": (-0.44, 1.14, 3.53, 4.57),
    }
    for name, moments in neurons.items():
        neuron = GaussianChannel(*moments)
        yield f"{name}_error", decisions.threshold_test(neuron).crossover
        yield f"{name}_threshold", decisions.best_threshold(neuron)
        yield f"{name}_bayes", neuron.crossover
    summed = GaussianChannel(0.985, 2.44, 12.825, 10.67)
    yield "eq34_error", decisions.threshold_test(summed, 0).crossover
    yield "eq34_best", decisions.threshold_test(summed).crossover


@group
def eigenvector_differences():
    # Rows with covariance diag(4, 1) exactly, and a mean just large enough to orient the vectors.
    rows = np.tile([[2, 1], [2, -1], [-2, 1], [-2, -1]], (25, 1)) + 1e-7
    turn = np.array([[1, 3**0.5], [-(3**0.5), 1]]) / 2
    data = np.vstack([rows, rows @ turn]), np.repeat([0, 1], 100)
    report = neuron_report(learn_thesis(*data, width=2), *data)
    yield "eq14_output_correlation", report.correlations[0][0][1]


@group
def soft_decisions():
    seen = np.array([0.6, 0.8, -5])
    for name, mean in (("h0", -3), ("h1", 3)):
        wide, stated = (
            OrderStatistic(1, location=mean, scale=scale, signed=True).density(seen)
            for scale in (3, 3**0.5)
        )
        yield from ((f"t2_{name}_n{index}", each) for index, each in enumerate(wide, 1))
        yield f"t2_{name}_sum", wide.sum()
        yield f"t2_{name}_sum_variance3", stated.sum()
    for variance in (3, 9):
        neuron = GaussianChannel(-3, 3, variance, variance)
        yield f"eq19_posterior_sum_v{variance}", decisions.sigmoid(neuron, seen).sum()
        yield f"eq19_llr_sum_v{variance}", neuron.log_likelihood_ratio(seen).sum()
    mixed = [antipodal(1 / 9), *[antipodal(4)] * 10]
    yield "eq19_mixed_posterior_sum", soft_vote(mixed).crossover
    yield "eq19_mixed_llr_sum", likelihood_vote(mixed).crossover
    yield "eq19_mixed_best_alone", mixed[0].crossover
    yield "eq40_hard", majority(antipodal(1), count=3).crossover
    yield "eq41_nearest_mean", likelihood_vote(antipodal(1), count=3).crossover


@group
def sigmoids():
    variances = {"3_2": 1.5, 2: 2, 3: 3, 4: 4, "1_3": 1 / 3, "1_4": 1 / 4, "1_10": 1 / 10}
    for name, variance in variances.items():
        _, offset = decisions.tanh_form(GaussianChannel(-1, 1, 1, variance), shifted=True)
        yield f"eq36_offset_v{name}", offset
    yield "s11_linear_slope", decisions.sigmoid(antipodal(1), 1e-6) / 1e-6
    for variance in (1, 4):
        yield f"eq45_density_v{variance}", decisions.tanh_density(0.5, 1, variance, 1 / variance)
    yield "eq48_integral", quad(decisions.tanh_density, -1, 0, (1, 1, 1), epsabs=1e-13)[0]
    for variance in 2 ** np.arange(9):
        yield f"t8_v{variance}", antipodal(variance).crossover


def tanh_moments(variance):
    def moment(power):
        def part(z):
            return z**power * decisions.tanh_density(z, 1, variance, 1 / variance)

        return quad(part, -1, 1, epsabs=1e-14, epsrel=1e-11, points=[0], limit=200)[0]

    mean = moment(1)
    return mean, moment(2) - mean**2


@group
def wide_layers():
    for variance, counts in {1: [11], 30: [11, 51, 101], 256: []}.items():
        mean, spread = tanh_moments(variance)
        yield f"s13_tanh_mean_v{variance}", mean
        yield f"s13_tanh_variance_v{variance}", spread
        for count in counts:
            neuron, case = antipodal(variance), f"M{count}_v{variance}"
            yield f"eq47_{case}", majority(neuron, count=count).crossover
            yield f"eq49_linear_{case}", likelihood_vote(neuron, count=count).crossover
            yield f"eq49_tanh_{case}", soft_vote(neuron, count=count).crossover
            yield f"s13_clt_{case}", antipodal(spread / mean**2 / count).crossover


@group
def textures():
    level, hard = decisions.boundaries(TEXTURE)[1], decisions.threshold_test(TEXTURE)
    yield "s14_threshold", level
    yield "s14_tail_discrete", 1 - hard.p10
    yield "s14_tail_uniform", hard.p01
    yield "s14_one_sided", hard.crossover
    yield "s14_two_sided", TEXTURE.crossover
    pixels = BinaryChannel(TEXTURE.hard().p01, 1 - 2 * fair_sum_above(1024, level))
    yield "t10_pseudo_M11_majority_pixels", majority(pixels, count=11).crossover
    for count, printed in {11: 45.9, 51: 60.3, 101: 66.6}.items():
        for name, vote, bsc in (("hard", hard, 0.435), ("pseudo", TEXTURE.hard(), 0.37)):
            yield f"t10_{name}_M{count}_bsc", majority(BSC(bsc), count=count).crossover
            yield f"t10_{name}_M{count}_majority", majority(vote, count=count).crossover
            yield f"t10_{name}_M{count}_best_count", best_threshold(vote, count).error
        uniform, discrete = largest(TEXTURE, count)
        yield f"t11_threshold_M{count}", one_threshold(uniform, discrete)[0]
        yield f"t11_error_M{count}", winner_take_all(TEXTURE, count=count).crossover
        yield f"t11_miss_M{count}", discrete.cdf(printed)
        yield f"t11_alarm_M{count}", uniform.tail(printed)
        yield f"texture_bayes_M{count}", likelihood_vote(TEXTURE, count=count).crossover
        yield f"texture_posterior_sum_M{count}", soft_vote(TEXTURE, count=count).crossover


@group
def order_statistics():
    for rank in (11, 10, 7):
        statistic = OrderStatistic(11, rank, scale=32)
        yield f"eq67_density_r{rank}", statistic.density(45)
        yield f"eq67_mean_r{rank}", statistic.mean
    neuron = GaussianChannel(-0.1, 0.1, 1, 2)
    vote = decisions.threshold_test(neuron)
    yield "s15_single", vote.crossover
    yield "s15_single_threshold", decisions.best_threshold(neuron)
    yield "s15_single_bayes", neuron.crossover
    yield "s15_hard_bsc", majority(BSC(0.436), count=11).crossover
    yield "s15_hard_majority", majority(vote, count=11).crossover
    yield "s15_hard_best_count", best_threshold(vote, 11).error
    for name, signed in (("signed", True), ("absolute", False)):
        level, error = one_threshold(*largest(neuron, 11, signed))
        yield f"s15_{name}_threshold", level
        yield f"s15_{name}_error", error
    for variance in (1, 250):
        neuron = antipodal(variance)
        yield f"s15_max_v{variance}", winner_take_all(neuron, count=11, signed=True).crossover
        yield f"s15_majority_v{variance}", majority(neuron, count=11).crossover


@group
def parity():
    for table, bits in zip(range(12, 16), (2, 4, 6, 8), strict=True):
        for name, moments in logic.parity_moments(bits)._asdict().items():
            yield from ((f"t{table}_{name}_m{order}", m) for order, m in enumerate(moments, 1))
    yield "s14_6_templates", logic.parity_network(8).in_degree("y")
    for templates in (4, 16, 128):
        yield f"s14_6_error_L{templates}", logic.parity_channel(8, templates).crossover


@group
def memory():
    small = AssociativeMemory([[1, -1, 1], [1, 1, -1]])
    for word in map("".join, product("pm", repeat=3)):
        nearest = "AB"[small.nearest([1 if letter == "p" else -1 for letter in word])]
        yield f"t17_{word}", nearest
        if word[1] != word[2]:  # Table 16 leaves the ties open.
            yield f"t16_{word}", nearest
    for size, count, wrong in [(25, 2, 10), (100, 2, 40), (1000, 100, 100), (1000, 150, 0)]:
        name = f"eq{56 if count == 2 else 58}_N{size}_L{count}_m{wrong}"
        yield name, 1 - update_channel(size, count, wrong).crossover
    yield "eq56_exact_recall", 1 - fair_sum_above(100, 20)
    yield "s16_far_from_both", fair_sum_above(100, 1) ** 2
    yield "eq58_exact_zero_diagonal", fair_sum_above(15 * 99, 99)
    yield "eq58_exact_kept_diagonal", fair_sum_above(15 * 99, 99 + 16)
    for size in (100, 1000, 10**4, 10**6):
        printed, limit = (memory_capacity(size, form=form) for form in ("printed", "mceliece"))
        yield f"eq59_N{size}", printed
        yield f"eq59_unlinearised_N{size}", memory_capacity(size)
        yield f"mceliece_N{size}", limit
        yield f"eq59_over_mceliece_N{size}", printed / limit


@group
def costs():
    miss = [[0, 9], [1, 0]]
    yield "eq69_threshold_miss9", decisions.cost_threshold(miss)
    yield "eq69_threshold_general", decisions.cost_threshold([[1, 9], [3, 2]])
    for level in (-0.8, 0.8):
        test = decisions.threshold_test(antipodal(1), math.atanh(level))
        yield f"eq69_risk_at_{level}", decisions.risk(test, costs=miss)


@group
def slides():
    for inputs in range(1, 7):
        yield f"slides_t6.2_separable_n{inputs}", (count := logic.count_separable(inputs))
        yield f"slides_t6.2_other_n{inputs}", 2**2**inputs - count
    fields = Perceptron([[[1, -1]]]).fields([[1, 2], [2, 1], [3, -2]])
    yield from zip(("slides_eq6.5", "slides_eq6.6", "slides_eq6.7"), fields, strict=True)
    yield "slides_and", logic.threshold_neuron(logic.AND).table
    yield "slides_or", logic.threshold_neuron(logic.OR).table
    yield "slides_or_boolean_algebra", logic.OR
    yield "slides_xor", logic.XOR
    yield "slides_xor_bipolar", ",".join(str(2 * int(bit) - 1) for bit in logic.XOR)
    yield "slides_eq6.11", weight_count([2, 2, 1])
    yield "slides_eq6.11_biases", weight_count([2, 2, 1], biases=True)
    layers = [[[2, 0], [1, -1]], [[1, 2], [3, 4]], [[0, 1], [2, 1]], [[1, -1]]]
    one = Perceptron(layers, activation="identity").collapsed()
    yield "slides_eq6.18", one.fields([[3, -2]])[0]


@pytest.fixture(scope="module")
def truth():
    lines = Path(__file__).with_name("thesis_values.csv").read_text("utf-8").splitlines()
    return {row["id"]: row["true"] for row in csv.DictReader(lines)}


def agrees(name, value, true):
    if isinstance(value, str) or (isinstance(value, int) and re.fullmatch(r"\d+", true)):
        return str(value) == true
    tolerance = next((t for pattern, t in TOLERANCES.items() if fnmatchcase(name, pattern)), 1e-10)
    return math.isclose(value, float(true), rel_tol=tolerance)


@pytest.mark.parametrize("values", GROUPS)
def test_we_compute_the_true_values(values, truth):
    found = {name: (value, truth[name]) for name, value in values().items()}
    assert {name: pair for name, pair in found.items() if not agrees(name, *pair)} == {}


def test_every_value_is_computed_or_left_out_for_a_reason(truth):
    patterns = " ".join(LEFT_OUT.values()).split()
    left_out = [name for pattern in patterns for name in truth if fnmatchcase(name, pattern)]
    computed = [name for values in GROUPS for name in values()]
    assert sorted(computed + left_out) == sorted(truth)
