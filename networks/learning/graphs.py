"""A learned network as a graph of channels, for `draw`, `reduce` and `write`."""

from typing import Any

import networkx as nx
from numpy.typing import NDArray

from channels.numerics.checks import Floats
from networks.learning.forecast import Forecast
from networks.learning.neurons import Neurons
from networks.learning.samples import positions
from networks.learning.winners import Winners


def class_graph(
    label: object,
    classes: NDArray[Any],
    neurons: Neurons,
    winners: Winners | None,
    forecast: Forecast,
) -> "nx.DiGraph[str]":
    """The neurons that answer "is it this class?", each as an independent Gaussian channel.

    Real neurons are neither normal nor independent, so `reduce` flatters them. The output is named
    after the out-of-sample error, which therefore stands beside the model's figure in every
    diagram and file, and in a reduction's `output`.
    """
    code = int(positions([label], 1, classes)[0])
    group = code if len(classes) > 2 else 0
    swapped = len(classes) == 2 and code == 0

    def channel(moments: Floats) -> dict[str, float]:
        names = "mean1 mean0 var1 var0" if swapped else "mean0 mean1 var0 var1"
        return dict(zip(names.split(), moments.tolist(), strict=True))

    error = forecast.error_on(code)
    source, output = f"class {classes[code]}?", f"out-of-sample error {error:.2%}"
    graph: nx.DiGraph[str] = nx.DiGraph(predicted_error=error)
    graph.add_node(source, prior=float(forecast.stakes.priors[code]))
    for number, moments in enumerate(neurons.moments[:, group].T, 1):
        graph.add_node(f"neuron {number}", **channel(moments))
        nx.add_path(graph, [source, f"neuron {number}", output])
    if winners:  # Only their vote is measured, so it carries the whole layer's noise.
        graph.add_node("k-winners", count=len(winners.prototypes))
        graph.add_node("k-winners vote", **channel(winners.moments[:, group]))
        nx.add_path(graph, [source, "k-winners", "k-winners vote", output])
    graph.nodes[output]["rule"] = neurons.rule
    return graph
