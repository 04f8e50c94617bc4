"""Draw the figures of `theory.md` into `images/`: `python docs/figures.py`."""

from pathlib import Path

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from scipy.stats import norm

from channels import BSC, GaussianChannel, cascade, majority
from networks import grow, layered, noise_floor, saturation

STYLE = {
    "axes.prop_cycle": matplotlib.cycler(color=["#0072b2", "#d55e00", "#009e73"]),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.size": 9,
    "legend.frameon": False,
    "lines.markersize": 4,
    "svg.fonttype": "none",
    "svg.hashsalt": "theory",  # The same figure then gives the same file.
}


def draw_channel(figure):
    densities, arrows = figure.subplots(1, 2, width_ratios=[3, 2])
    neuron = GaussianChannel.antipodal(1)
    values = np.linspace(-4, 4, 81)
    for bit, mean in enumerate((neuron.mean0, neuron.mean1)):
        density, wrong = norm.pdf(values, mean), values * mean <= 0
        densities.plot(values, density)
        densities.fill_between(values[wrong], density[wrong], alpha=0.3)
        densities.text(mean, 0.41, f"X = {bit}", color=f"C{bit}", ha="center")
        for received, probability in enumerate(neuron.hard().matrix[bit]):
            style = {"arrowstyle": "->", "color": f"C{bit}", "shrinkA": 4, "shrinkB": 4}
            arrows.annotate("", (1, received), (0, bit), arrowprops=style)
            place = 0.3, bit + 0.3 * (received - bit)
            box = {"color": "white", "pad": 1}
            arrows.text(*place, f"{probability:.3f}", ha="center", va="center", bbox=box)
        arrows.text(0, bit, f"X = {bit}", ha="right", va="center")
        arrows.text(1, bit, f"Y = {bit}", va="center")
    densities.axvline(0, color="grey", linestyle=":")
    densities.set(xlabel="the neuron's value (errors are shaded)", ylabel="density", ylim=(0, 0.46))
    arrows.set(xlim=(-0.35, 1.35), ylim=(1.2, -0.2))
    arrows.set_axis_off()


def draw_majority(figure):
    axes, widths = figure.subplots(), np.arange(1, 42, 2)
    for crossover in (0.3, 0.2, 0.1):
        axes.semilogy(widths, majority(crossover, count=widths).crossover, label=f"ε = {crossover}")
    correlated = majority(0.1, count=widths, correlation=0.05)
    axes.semilogy(widths, correlated.crossover, "C2--", label="ε = 0.1, correlation 0.05")
    axes.set(xlabel="width n", ylabel="crossover of the vote")
    axes.legend()


def draw_cascade(figure):
    axes, depths = figure.subplots(), np.arange(1, 41)
    for crossover in (0.1, 0.03, 0.01):
        axes.plot(depths, cascade(crossover, count=depths).crossover, label=f"ε = {crossover}")
    axes.axhline(0.5, color="grey", linestyle=":")
    axes.set(xlabel="number of stages", ylabel="crossover of the chain", ylim=(0, 0.52))
    axes.legend(loc="lower right")


def draw_capacity(figure):
    axes, crossovers = figure.subplots(), np.linspace(0, 1, 201)
    axes.plot(crossovers, BSC(crossovers).capacity)
    axes.set(xlabel="crossover ε", ylabel="capacity (bits)")


def draw_saturation(figure):
    axes, rows = figure.subplots(), 400
    variances = 1 + np.pad([8, 5, 3, 1.5], (0, 16))
    samples = np.random.default_rng(0).normal(scale=variances**0.5, size=(rows, len(variances)))
    spectrum = np.linalg.eigvalsh(np.cov(samples.T))[::-1]
    width, floor = saturation(spectrum, rows), noise_floor(spectrum, rows)
    ranks = np.arange(1, len(spectrum) + 1)
    axes.plot(ranks[:width], spectrum[:width], "o", label=f"signal: saturation is at {width}")
    axes.plot(ranks[width:], spectrum[width:], "o", fillstyle="none", label="noise")
    edge = floor * (1 + np.sqrt(len(spectrum) / rows)) ** 2
    axes.axhline(edge, color="grey", linestyle="--", label="Marchenko-Pastur edge")
    axes.axhline(floor, color="grey", linestyle=":", label="noise floor")
    axes.set(xlabel="neuron k", ylabel="eigenvalue", xticks=[1, 5, 10, 15, 20], ylim=(0, None))
    axes.legend()


def draw_growth(figure):
    capacity, widths = figure.subplots(1, 2)
    crossovers, budgets = {"layer1": 0.2, "layer2": 0.05}, range(0, 22, 2)
    network = layered([1, 1], crossover=list(crossovers.values()))
    growths = [grow(network, budget=budget) for budget in budgets]
    capacity.plot(budgets, [growth.reduction.capacity for growth in growths], "ko-")
    capacity.set(xlabel="neurons added", ylabel="capacity (bits)", ylim=(0, 1.03))
    for layer, crossover in crossovers.items():
        counts = [1 + growth.added.get(layer, 0) for growth in growths]
        widths.plot(budgets, counts, "o-", label=f"layer with ε = {crossover}")
    widths.set(xlabel="neurons added", ylabel="width", yticks=range(1, 18, 4))
    widths.legend()


FIGURES = draw_channel, draw_majority, draw_cascade, draw_capacity, draw_saturation, draw_growth


def save_all(folder, suffix=".svg"):
    """Write each figure into `folder`, under the name of its function less `draw_`."""
    with matplotlib.rc_context(STYLE):
        for draw in FIGURES:
            figure = Figure(figsize=(5.6, 2.4), layout="constrained")
            draw(figure)
            name = draw.__name__.removeprefix("draw_")
            figure.savefig(folder / f"{name}{suffix}", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    save_all(Path(__file__).parent / "images")
