"""`sensitivity`: whose noise matters."""

from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import ndtri

from channels.numerics.logarithms import LOG_FLIPS
from networks.engines.budget import DEFAULT_BUDGET, Budget, Meter, checked_budget
from networks.engines.protocol import CONFIDENCE
from networks.errors import BudgetError
from networks.model.building import Graph, build_model, restrict_to_outputs
from networks.model.decisions import weighted_prior
from networks.model.parts import crossover_of, hard_decisions, layer_of
from networks.model.reference import with_references
from networks.reduction.differentiation import derivatives, differences
from networks.reduction.exact import Solver
from networks.reduction.measurement import effective_rows, on_rows
from networks.results import Certainty, Result
from networks.text import excerpt, several


class Sensitivity(Result, dict[Hashable, float]):
    """A dict from each neuron to d(network crossover) / d(its crossover).

    Attributes
    ----------
    certainty
        "exact", or "estimate" if the derivatives were sampled.
    intervals
        For an estimate, the 99% confidence interval of each derivative.
    shares
        For each noisy neuron, largest first, the sum of rate × derivative by that rate, over its
        p01, p10 and failure. Cutting them all by 1% cuts the network's error by 1% of the share.
    layers
        The sum of the shares for each value of the nodes' `layer` attribute, largest first.

    Examples
    --------
    >>> from networks import layered
    >>> print(sensitivity(layered([3], crossover=0.1)))
    2 nodes (exact)
    layer1: share 0.054, derivative 0.54
    output: share 0, derivative 0.944
    """

    certainty: Certainty
    intervals: Mapping[Hashable, tuple[float, float]]
    shares: Mapping[Hashable, float]
    layers: Mapping[Hashable, float]
    _reported = ("certainty", "assumptions")

    @property
    def records(self) -> list[dict[str, Any]]:
        """A row for each neuron, weakest first, ready for pandas or CSV."""
        order = dict.fromkeys([*self.shares, *sorted(self, key=lambda node: -self[node])])
        return [
            {"node": node, "share": self.shares.get(node, 0.0), "derivative": self[node]}
            | dict(zip(("low", "high"), self.intervals[node], strict=True))
            for node in order
        ]

    def _details(self) -> dict[str, Any]:
        return {"neurons": self.records} | ({"layers": self.layers} if self.layers else {})

    def _headline(self) -> str:
        return f"{several(len(self), 'node')} ({self.certainty})"

    def _lines(self) -> list[str]:
        row = "{node}: share {share:.4g}, derivative {derivative:.4g}".format_map
        layers = [f"layer {layer}: share {share:.4g}" for layer, share in self.layers.items()]
        return [self._headline(), *excerpt(layers, 12), *excerpt([*map(row, self.records)], 12)]


def sensitivity(
    graph: Graph, output: Hashable | None = None, *, budget: Budget = DEFAULT_BUDGET, rng: Any = 0
) -> Sensitivity:
    """Return the derivative of the network's crossover by each neuron's crossover.

    The network's error is linear in one binary neuron's crossover, so the derivative is::

        P(wrong | the neuron flips) - P(wrong | it does not)

    All copies of a counted node change together, and so do the `p01` and `p10` of an asymmetric
    one. A Gaussian neuron has noise added to its value. A perfect neuron has a derivative too.
    An analog neuron's derivative is by its variance, and one that has none is left out.
    If the graph has `costs`, the derivatives are those of the risk.

    Parameters
    ----------
    graph
        The network, which is left as it is.
    output
        The node to read. If several outputs are left, the error is that any of them is wrong.
    budget
        The `Budget` of one reduction. It is tripled, since the work is that of about three.
        Past it, the derivatives are sampled.
    rng
        A seed or a NumPy generator, for sampling.

    Returns
    -------
    Sensitivity
        A dict from each neuron to its derivative, which also has each one's share of the error.

    Raises
    ------
    NetworkError
        If the network is not valid.

    References
    ----------
    Z. Birnbaum, "On the importance of different components in a multicomponent system" (1969).

    Examples
    --------
    >>> from networks import layered
    >>> slopes = sensitivity(layered([3], crossover=0.1))
    >>> {node: round(slope, 6) for node, slope in slopes.items()}
    {'layer1': 0.54, 'output': 0.944}
    """
    named = None if output is None else [output]
    model = with_references(restrict_to_outputs(build_model(graph, named)))
    measured = {name for name, n in zip(model.names, model.neurons, strict=True) if n.column}
    neurons = (node for node, inputs in graph.in_degree() if inputs and node not in measured)
    result = Sensitivity(dict.fromkeys(neurons, 0.0))
    result.assumptions, result.certainty = model.assumptions, "estimate"
    # In each row, one copy's derivative lies between -1 and 1.
    row_error = float(ndtri((1 + CONFIDENCE) / 2)) / effective_rows(model) ** 0.5 if measured else 0
    model = on_rows(model)
    meter = Meter(replace(checked_budget(budget), operations=3 * budget.operations))
    try:
        method = differences if model.analog else derivatives
        model, slopes, silences = method(model, Solver(meter))
        lows = highs = values = slopes.sum(axis=1).tolist()
        flips = np.exp(hard_decisions([neuron.noise for neuron in model.neurons])[:, LOG_FLIPS])
        flips += [[neuron.rule.variance] for neuron in model.neurons]
        parts = ((slopes * flips).sum(axis=1) + silences).tolist()
        result.certainty = "estimate" if measured else "exact"
    except BudgetError:
        from networks.analysis.failures import Slopes, sampled_slopes
        from networks.engines.trials import gradients
        from networks.reduction.approximation import calibrated

        if model.error_costs[0] != model.error_costs[1] and model.references != ((0, 1),):
            raise
        prior, scale = weighted_prior(model.neurons[0].prior, model.error_costs)
        ready = calibrated(model, budget, rng)
        ready = replace(ready, neurons=[ready.neurons[0]._replace(prior=prior), *ready.neurons[1:]])
        smooth = model.analog and gradients.is_smooth(ready)
        if smooth and (found := gradients.derivatives(ready, budget.operations, rng)):
            row_error = 0  # Its intervals allow for the rows already.
            sampled = Slopes.of(ready, np.array(found))
        else:
            sampled = sampled_slopes(ready, budget, rng)
        values, lows, highs = (scale * sampled.derivatives).tolist()
        parts = (scale * sampled.shares).tolist()
        result.assumptions += sampled.assumptions
    intervals = dict.fromkeys(result, (0.0, 0.0))
    shares: dict[Hashable, float] = {}
    for name, neuron, value, low, high, share in zip(
        model.names, model.neurons, values, lows, highs, parts, strict=True
    ):
        node = layer_of(name)
        if neuron.rule.analog and not neuron.rule.variance:
            result.pop(node, None)
        elif node in result:
            result[node] += value
            slack = row_error * neuron.count / (neuron.rule.variance or 1)
            intervals[node] = intervals[node][0] + low - slack, intervals[node][1] + high + slack
            if neuron.failure or neuron.rule.variance or crossover_of(neuron.noise or 0.0):
                shares[node] = shares.get(node, 0.0) + share
    layers: Counter[Hashable] = Counter()
    for node, share in shares.items():
        if isinstance(layer := graph.nodes[node].get("layer"), int | str):
            layers[layer] += share  # type: ignore[assignment]
    result.layers = dict(layers.most_common())
    result.intervals = {node: intervals[node] for node in result}
    result.shares = dict(sorted(shares.items(), key=lambda pair: -pair[1]))
    return result
