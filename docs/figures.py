"""Draw the figures of `theory.md` and the gallery of `diagrams.md`: `python docs/figures.py`."""

from pathlib import Path

import matplotlib
import networkx as nx
import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from scipy.stats import norm

import networks
from channels import BSC, BinaryChannel, DiscreteChannel, GaussianChannel, cascade, majority
from networks import design, draw, grow, layered, noise_floor, reduce, saturation
from networks.style import FONTS, PALETTE

DOCS = Path(__file__).parent
COLUMN, PAGE = "86mm", "178mm"
STYLE = {
    "axes.prop_cycle": matplotlib.cycler(color=PALETTE),
    "axes.spines.right": False,
    "axes.spines.top": False,
    "font.sans-serif": [*FONTS, "DejaVu Sans"],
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


def tangle():
    """Return three layers of four, in which each neuron reads three of the layer before."""
    graph = nx.DiGraph(("source", f"a{k}") for k in range(1, 5))
    for before, layer in ("ab", "bc"):
        for k in range(4):
            graph.add_edges_from(
                (f"{before}{(k + d) % 4 + 1}", f"{layer}{k + 1}") for d in range(3)
            )
    nx.set_node_attributes(graph, {node: 0.1 for node in graph if node != "source"}, "crossover")
    graph.add_edges_from((f"c{k}", "output") for k in range(1, 5))
    return graph


def adder():
    """Return a full adder of gates that each fail one time in a hundred."""
    gates = {"p": "xor a b", "g": "and a b", "sum": "xor p c", "t": "and p c", "carry": "or g t"}
    graph = nx.DiGraph()
    for name, (rule, *inputs) in ((name, text.split()) for name, text in gates.items()):
        graph.add_edges_from((sender, name) for sender in inputs)
        graph.add_node(name, rule=rule, crossover=0.01)
    return graph


def gallery():
    """Yield the name and the diagram of each figure in the gallery."""
    two_layers = reduce(layered([5, 3], crossover=0.2))
    yield "reduction", draw(two_layers, panels=["network", "steps"], page_width=PAGE)
    yield "parallel", draw(reduce(layered([3], 0.1)), panels=["steps"], page_width=COLUMN)
    series = reduce(layered([1, 1], crossover=[0.1, 0.2]))
    yield "series", draw(series, panels=["steps"], symbols=True, theme="grey", page_width="100mm")
    yield "deep", draw(reduce(layered([101] + [3] * 10, [0.4] + [0.02] * 10)), page_width=PAGE)
    yield "asymmetric", draw(BinaryChannel(0.02, 0.3))
    yield "erasure", draw(DiscreteChannel.erasure(0.2, crossover=0.05))
    yield "gaussian", draw(GaussianChannel(-1, 1.5, 1, 1))
    yield "tangle", draw(reduce(tangle(), independent=True), page_width="150mm")
    spectrum = [12, 9, 6.5, 4.5, 3, 2, *np.linspace(1.2, 0.8, 14)]
    layer = layered([1], spectrum=[spectrum], samples=2000, rule="likelihood")
    yield "saturated", draw(grow(layer), page_width=PAGE)
    yield "design", draw(design(crossover=0.2, target=1e-9, fan_in=9), page_width=PAGE)
    votes = pd.read_csv(DOCS / "examples/simulated-votes.csv", comment="#", index_col="item")
    panel = networks.measured(votes.drop(columns="truth"), votes["truth"])
    yield "measured", draw(reduce(panel, independent=True), page_width="140mm")
    yield "netlist", draw(networks.reduce_outputs(adder()), page_width="130mm")
    digits = networks.read(DOCS / "examples/digits.json")
    yield "sensitivity", draw(digits, shade=networks.sensitivity(digits), page_width=COLUMN)


def save_all(folder, suffix=".svg"):
    """Write each plot into `folder` under its function's name less `draw_`, and the gallery."""
    with matplotlib.rc_context(STYLE):
        for plot in FIGURES:
            figure = Figure(figsize=(5.6, 2.4), layout="constrained")
            plot(figure)
            name = plot.__name__.removeprefix("draw_")
            figure.savefig(folder / f"{name}{suffix}", metadata={"Date": None, "Creator": None})
    for name, diagram in gallery():
        diagram.save(folder / f"{name}{suffix}")


if __name__ == "__main__":
    save_all(DOCS / "images")
