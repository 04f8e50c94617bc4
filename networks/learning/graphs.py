"""A learned network as a measured one, for `draw`, `reduce` and `write`."""

import numpy as np

from networks.builders import measured_graph
from networks.learning.forecast import Forecast
from networks.measurement.table import FOLDS, Table
from networks.model.building import Graph


def class_graph(label: object, code: int, layers: str, forecast: Forecast) -> Graph:
    """Return the network that answers "is it this class?", as it did on rows that it had not seen.

    Real neurons are neither normal nor independent, so they are measured together, as one node.
    Its table is the tally of its right and wrong answers, and holds no training row.
    """
    mine = np.arange(len(forecast.confusion)) == code
    sides = np.array([~mine, mine], np.float64)
    joint = sides @ forecast.joint @ sides.T  # By guess and truth.
    guesses, truth = np.repeat(np.indices((2, 2)).reshape(2, -1), FOLDS, axis=1)
    tally = Table.of_bits(
        ("neurons",),
        2.0 * guesses[:, None] - 1,
        joint[guesses, truth] * forecast.effective_rows / FOLDS,
        truth.astype(np.uint8),
        (f"not {label}", str(label)),
        holds_rows=False,
    )
    graph = measured_graph(tally, tally.columns, "majority", source=f"class {label}?")
    graph.graph["assumptions"] = [f"The neurons ({layers}) are measured together, by their vote."]
    graph.graph["predicted_error"] = forecast.error_on(code)
    return graph
