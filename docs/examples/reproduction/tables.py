"""Each function returns one table, as Markdown."""

from itertools import product

import numpy as np
from scipy.optimize import brentq

from channels import (
    BSC,
    GaussianChannel,
    best_threshold,
    decisions,
    likelihood_vote,
    majority,
    soft_vote,
    winner_take_all,
)
from networks.learning import neuron_report
from networks.logic import count_separable, parity_moments
from networks.memory import AssociativeMemory, memory_capacity

from .cases import TEXTURE, WIDTHS, digits, ranked


def table(title, header, rows):
    def line(cells):
        shown = (f"{cell:.4g}" if isinstance(cell, float) else str(cell) for cell in cells)
        return f"| {' | '.join(shown)} |"

    names = header.split(" | ")
    return "\n".join([f"### {title}\n", *map(line, [names, ["---"] * len(names), *rows])])


def single_values():
    summed = GaussianChannel(0.985, 2.44, 12.825, 10.67)
    close = GaussianChannel(-0.1, 0.1, 1, 2)
    vote = decisions.threshold_test(close)
    rows = [
        (
            "Eq. 1",
            "15,001 voters are right",
            "0.993",
            1 - majority(BSC(0.49), count=15001).crossover,
        ),
        ("Eq. 30", "majority of three", "0.412", majority([0.417, 0.451, 0.456]).crossover),
        ("Eq. 34", "sum of three", "0.310", decisions.threshold_test(summed, 0).crossover),
        (
            "Sec. 14.3",
            "texture, one threshold",
            "0.435",
            decisions.threshold_test(TEXTURE).crossover,
        ),
        ("Sec. 14.3", "texture, two thresholds", "0.37", TEXTURE.crossover),
        ("Sec. 15", "one neuron", "0.436", vote.crossover),
        ("Sec. 15", "majority of 11", "0.332", majority(vote, count=11).crossover),
        (
            "Sec. 15",
            "largest of 11",
            "0.266",
            winner_take_all(close, count=11, signed=True).crossover,
        ),
        ("Eq. 59", "capacity of 100 neurons", "15.7719", f"{memory_capacity(100):.4f}"),
    ]
    return table("Single values", "Place | What | Printed | Computed", rows)


def digit_neurons():
    printed = [
        ("1, 3", 5, (5.418, -4.521, 3.52, 2.346), "0.0031, 0.0034"),
        (3, 4, (-1.067, -1.35, 7.06, 5.08), "0.42"),
        (3, 3, (-0.299, -1.72, 5.67, 3.87), "0.37"),
        (3, 2, (-0.244, -0.654, 5.47, 6.04), "0.435"),
        (3, 1, (-0.834, 0.567, 3.52, 4.01), "0.34"),
        (6, 5, (-2.39, 2.63, 3.44, 3.10), "0.089"),
        (6, 4, (0.53, 0.37, 3.625, 3.07), "0.456"),
        (6, 3, (1.53, 0.92, 3.46, 3.78), "0.451"),
        (6, 2, (3.045, 3.73, 5.74, 3.82), "0.417"),
        (6, 1, (-0.44, 1.14, 3.53, 4.57), "0.338"),
    ]
    rows = []
    for place, number, moments, error in printed:
        neuron = GaussianChannel(*moments)
        rows.append(
            (place, number, error, decisions.threshold_test(neuron).crossover, neuron.crossover)
        )
    header = "Table | Neuron | Printed, from images | From its moments | With two thresholds"
    return table("Tables 1, 3 and 6: errors of the digit neurons", header, rows)


def three_opinions():
    seen, rows = [0.6, 0.8, -5.0], []
    for name, variance in (("3, as stated", 3), ("9, as tabulated", 9)):
        neuron = GaussianChannel(-3, 3, variance, variance)
        sums = decisions.sigmoid(neuron, seen).sum(), neuron.log_likelihood_ratio(seen).sum()
        rows.append((name, "H0", *(f"{total:+.3f}: H{int(total > 0)}" for total in sums)))
    header = "Variance | Printed | Summed posteriors | Summed log-likelihood ratios"
    return table("Table 2: the soft decision on 0.6, 0.8 and -5", header, rows)


def one_neuron():
    printed = ["0.159", "0.240", "0.309", "0.362", "0.401", "0.430", "0.450", "0.465", "0.475"]
    rows = [(2**k, p, GaussianChannel.antipodal(2**k).crossover) for k, p in enumerate(printed)]
    return table("Table 8: one neuron with means ±1", "Variance | Printed | Computed", rows)


def texture_votes():
    printed = [
        ("hard", decisions.threshold_test(TEXTURE), "0.435", ("0.329", "0.174", "0.094")),
        ("pseudo-hard", TEXTURE.hard(), "0.37", ("0.185", "0.029", "0.004")),
    ]
    rows = []
    for name, vote, single, errors in printed:
        for count, error in zip(WIDTHS, errors, strict=True):
            assumed, true = (majority(v, count=count).crossover for v in (BSC(float(single)), vote))
            rows.append((name, count, error, assumed, true, best_threshold(vote, count).error))
    header = "Vote | Neurons | Printed | As a BSC | True majority | Best k of n"
    return table("Table 10: votes on the textures", header, rows)


def _crossing(uniform, discrete):
    return brentq(lambda y: uniform.log_density(y) - discrete.log_density(y), 20, 100)


def texture_winners():
    def errors(count):
        rules = winner_take_all, soft_vote, likelihood_vote
        return [rule(TEXTURE, count=count).crossover for rule in rules]

    printed = ("45.9", "0.149"), ("60.3", "0.049"), ("66.6", "0.026")
    rows = [
        (count, level, _crossing(*ranked(count)), error, *errors(count))
        for count, (level, error) in zip(WIDTHS, printed, strict=True)
    ]
    header = "Neurons | Printed threshold | Computed | Printed error | Computed | Soft | Likelihood"
    return table("Table 11: winner-take-all on the textures", header, rows)


def parity():
    printed = {2: "1, 0", 4: "4, 1", 6: "46.5, 24", 8: "1136, 821"}
    rows = []
    for bits, last in printed.items():
        even, odd = parity_moments(bits)
        shared = ", ".join(f"{a:g}" for a, b in zip(even, odd, strict=True) if a == b)
        rows.append((bits, shared, last, f"{even[-1]:g}, {odd[-1]:g}"))
    header = "Bits | Moments that both classes share | Last moment (even, odd), printed | Computed"
    return table("Tables 12 to 15: parity", header, rows)


def three_neurons():
    states = list(product((1, -1), repeat=3))
    nearest = AssociativeMemory([[1, -1, 1], [1, 1, -1]]).nearest(states)
    rows = zip(states, "-BA--AB-", "ABAAABAA", ("AB"[index] for index in nearest), strict=True)
    return table("Tables 16 and 17: two memories", "State | Table 16 | Table 17 | Computed", rows)


def separable_functions():
    printed = {2: (14, 2), 3: (104, 151), 4: (1882, 63654), 5: (94572, "4.3e9")}
    rows = [
        (inputs, separable, count := count_separable(inputs), others, 2**2**inputs - count)
        for inputs, (separable, others) in printed.items()
    ]
    header = "Inputs | Separable, printed | Computed | Others, printed | Computed"
    return table("Slides, Table 6.2: Boolean functions", header, rows)


def digit_correlations():
    rows = []
    for pair in ((6, 7), (3, 5)):
        for digit, matrix in zip(pair, neuron_report(*digits(*pair)).correlations, strict=True):
            sizes = np.abs(matrix)[np.triu_indices(5, 1)]
            rows.append((pair, digit, sizes.mean(), sizes.max()))
    title = "Tables 4, 5 and 7: correlation between neurons, on other images"
    return table(title, "Digits | Given | Mean size | Largest", rows)


def texture_moments():
    rng = np.random.default_rng(0)
    weights, shape = rng.choice([-1, 1], 1024), (2000, 1024)
    rows = [
        ("discrete", 1024, (rng.choice([-1, 1], shape) @ weights).var()),
        ("uniform", 341.3, (rng.uniform(-1, 1, shape) @ weights).var()),
    ]
    return table("Table 9: variance of a projection", "Pixels | Theory | 2,000 images", rows)


def convergence():
    rng = np.random.default_rng(0)
    patterns = rng.choice([-1, 1], (6, 1200))
    probe = np.where(np.arange(1200) < 560, -patterns[1], patterns[1])
    memory = AssociativeMemory(patterns, self_connections=True)
    rows = [(f"pattern {k}", *(patterns != row).sum(axis=1)) for k, row in enumerate(patterns, 1)]
    for step in range(int(memory.settle(probe).steps) + 1):
        rows.append(
            (f"step {step}", *(patterns != memory.recall(probe, max_steps=step)).sum(axis=1))
        )
    title = "Tables 18 and 19: Hamming distances to six new random patterns"
    return table(title, "From | 1 | 2 | 3 | 4 | 5 | 6", rows)


PRINTED = [
    single_values,
    digit_neurons,
    three_opinions,
    one_neuron,
    texture_votes,
    texture_winners,
    parity,
    three_neurons,
    separable_functions,
]
SIMULATED = [digit_correlations, texture_moments, convergence]  # On data other than the thesis's.
