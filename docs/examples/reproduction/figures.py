"""Each function draws one figure, and its docstring is the caption."""

import networkx as nx
import numpy as np
from matplotlib.figure import Figure

from channels import (
    BSC,
    GaussianChannel,
    cascade,
    compare_rules,
    decisions,
    likelihood_vote,
    majority,
    soft_vote,
)
from networks import draw, layered, reduce
from networks.logic import XOR, threshold_network
from networks.memory import AssociativeMemory, memory_capacity, update_channel
from networks.plots import plot_projections, plot_rules, plot_spectra

from .cases import TEXTURE, digits, ranked

CROSSOVERS = np.linspace(0, 0.5, 101)
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7")  # Distinct with colour blindness.


def projections(ax):
    """Figures 7 and 25 to 33: five neurons for the digits 6 and 7, on other images"""
    plot_projections(*digits(6, 7), count=5, ax=ax)


def capacity(ax):
    """Figures 13 and 22: the capacity of one BSC, and of three in parallel"""
    ax.plot(CROSSOVERS, BSC(CROSSOVERS).capacity, label="one neuron")
    ax.plot(CROSSOVERS, majority(BSC(CROSSOVERS), count=3).capacity, label="majority of three")
    ax.set(xlabel="crossover of each neuron", ylabel="capacity (bits)")


def eigenvalues(ax):
    """Figures 15 to 17: the eigenvalues of the digits 3 and 5, on other images"""
    plot_spectra(*digits(3, 5), ax=ax)


def parallel_and_serial(ax):
    """Figures 21 and 99: neurons in parallel and in series"""
    ax.plot(CROSSOVERS, CROSSOVERS, label="one neuron")
    ax.plot(CROSSOVERS, majority(BSC(CROSSOVERS), count=3).crossover, label="three in parallel")
    ax.plot(CROSSOVERS, cascade(BSC(CROSSOVERS), count=2).crossover, label="two in series")
    ax.set(xlabel="crossover of each neuron", ylabel="crossover of the whole")


def sigmoids(ax):
    """Figures 24 and 41 to 47: the exact sigmoid, and a tanh in its place (dashed)"""
    y = np.linspace(-5, 4, 200)
    for variance in (1, 2, 4):
        neuron = GaussianChannel(-1, 1, 1, variance)
        gain, offset = decisions.tanh_form(neuron, shifted=True)
        (line,) = ax.plot(y, decisions.sigmoid(neuron, y), label=f"variances 1 and {variance}")
        ax.plot(y, np.tanh(gain * (y - offset)), "--", color=line.get_color())
    ax.set(xlabel="projection y", ylabel="P(H1 | y) - P(H0 | y)")


def tanh_outputs(ax):
    """Figures 59 and 60: the density of a tanh neuron's output, given a mean of +1"""
    z = np.linspace(-0.995, 0.995, 400)
    for variance in (1, 2, 4, 16):
        density = decisions.tanh_density(z, 1, variance, 1 / variance)
        ax.plot(z, density, label=f"variance {variance}")
    ax.set(xlabel="output z", ylabel="density")


def hard_and_soft(ax):
    """Figures 62 and 63: hard and soft decisions by 11 neurons"""
    variances = np.geomspace(0.5, 256, 19)
    neurons = GaussianChannel.antipodal(variances)
    ax.loglog(variances, neurons.crossover, label="one neuron")
    rules = {"hard": majority, "soft": soft_vote, "likelihood (Eq. 49)": likelihood_vote}
    for (name, rule), style in zip(rules.items(), ("-", "-", "--"), strict=True):
        ax.loglog(variances, rule(neurons, count=11).crossover, style, label=name)
    ax.set(xlabel="variance of each projection", ylabel="error")


def width(ax):
    """Figures 68 and 85: each rule against the number of neurons, at variance 30"""
    plot_rules(compare_rules(GaussianChannel.antipodal(30), range(1, 102, 10)), ax=ax)


def mexican_hat(ax):
    """Figures 72 to 75: the sigmoid for the textures, whose means are equal"""
    y = np.linspace(-100, 100, 200)
    ax.plot(y, decisions.sigmoid(TEXTURE, y), label="exact sigmoid")
    ax.plot(decisions.boundaries(TEXTURE), [0, 0], "o", label="thresholds")
    ax.set(xlabel="projection y", ylabel="P(discrete | y) - P(uniform | y)")


def winners(ax):
    """Figures 76 and 101: the five largest of 11 magnitudes, for each texture"""
    y = np.linspace(0, 120, 240)
    for rank in range(11, 6, -1):
        for statistic, name, colour in zip(
            ranked(11, rank), ("uniform", "discrete"), COLOURS[:2], strict=True
        ):
            style = {"label": f"{name}, largest"} if rank == 11 else {"alpha": 0.4, "linewidth": 1}
            ax.plot(y, statistic.density(y), color=colour, **style)
    ax.set(xlabel="magnitude", ylabel="density")


def memory_update(ax):
    """Figures 90 to 94: one update of a memory of 1,000 neurons, with simulation as dots"""
    rng = np.random.default_rng(0)
    wrong = np.arange(0, 501, 10)
    ax.plot([0.5, 1], [0.5, 1], ":", color="grey")
    for count in (2, 50, 100, 200):
        right = 1 - update_channel(1000, count, wrong).crossover
        (line,) = ax.plot(1 - wrong / 1000, right, label=f"{count} patterns")
        patterns = rng.choice([-1, 1], (count, 1000))
        memory, wanted = AssociativeMemory(patterns), np.resize(patterns, (100, 1000))
        for distance in wrong[::5]:
            flips = rng.random(wanted.shape).argsort(axis=1) < distance
            after = memory.recall(np.where(flips, -wanted, wanted), max_steps=1)
            ax.plot(1 - distance / 1000, (after == wanted).mean(), ".", color=line.get_color())
    ax.set(xlabel="share of bits right before", ylabel="share of bits right after")


def memory_size(ax):
    """Figure 96: how many patterns a memory holds"""
    sizes = np.arange(20, 1001, 10)
    names = {"corrected": "Eq. 59, corrected", "printed": "Eq. 59", "mceliece": "N / (2 ln N)"}
    for form, name in names.items():
        ax.plot(sizes, memory_capacity(sizes, form=form), label=name)
    ax.set(xlabel="neurons N", ylabel="patterns")


def parallel():
    """Figures 1 and 97: three channels in parallel"""
    graph = nx.DiGraph()
    for name in "ABC":
        graph.add_node(name, crossover=0.1)
        nx.add_path(graph, ["input", name, "vote"])
    return graph


def series():
    """Figure 98: two channels in series"""
    return layered([1, 1], crossover=0.1)


def layers():
    """Figure 100: a network of full layers"""
    return layered([5, 3], crossover=0.2)


def xor():
    """Slides: the two-layer XOR network, with noisy neurons"""
    return threshold_network(XOR, crossover=0.01)


PLOTS = [
    *(projections, capacity, eigenvalues, parallel_and_serial, sigmoids, tanh_outputs),
    *(hard_and_soft, width, mexican_hat, winners, memory_update, memory_size),
]
NETWORKS = [parallel, series, layers, xor]


def save_all(folder):
    """Save each figure as a PNG file, and yield its caption and the file's name."""
    for plot in PLOTS:
        figure = Figure(figsize=(6.4, 4.2), layout="constrained")
        ax = figure.subplots()
        ax.set_prop_cycle(color=COLOURS)
        ax.spines[["top", "right"]].set_visible(False)
        plot(ax)
        if not ax.get_legend() and ax.get_legend_handles_labels()[0]:
            ax.legend(frameon=False)
        figure.savefig(folder / f"{plot.__name__}.png", dpi=110)
        yield plot.__doc__, f"{plot.__name__}.png"
    for network in NETWORKS:
        draw(reduce(network())).save(folder / f"{network.__name__}.png")
        yield network.__doc__, f"{network.__name__}.png"
