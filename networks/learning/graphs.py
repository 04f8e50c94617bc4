"""Learned neurons as measured networks, for `grow`, `reduce`, `draw` and `write`."""

import json
from typing import Any

import numpy as np

from networks.builders import measured_graph
from networks.learning.encoding import labelled
from networks.learning.forecast import Forecast
from networks.measurement.eigenvectors import MAX_COLUMNS, MAX_NEURONS
from networks.measurement.table import FOLDS, Table, stratified_folds
from networks.model.building import Graph


def eigen_layer(samples: Any, labels: Any, *, prior: float | None = None) -> Graph:
    """Return a network of one eigenvector neuron, which `grow` widens until it saturates.

    The neurons' weights solve Σ₁ v = λ Σ₀ v for the two classes' covariances, so an axis with
    λ = 1 tells nothing. One more neuron lies along Fisher's direction. They are named "neuron 1",
    "neuron 2", ... in order of what they tell, and they vote by `likelihood`. Every figure is
    judged on rows that the neurons and the vote were not fitted to.

    Parameters
    ----------
    samples
        An array or a data frame, which may hold text, gaps and ids, as for `learn`.
    labels
        Each row's class, one of two.
    prior
        The probability of the second class in use. The default is its share of the rows.

    Returns
    -------
    networkx.DiGraph
        A measured network, whose `table` attribute holds the samples.

    Raises
    ------
    ValueError
        If there are not two classes of five rows or more, or there are over 2,048 columns.

    References
    ----------
    Cortese, *Stochastic Computation* (1995), Sec. 6.1 and 19.1.

    Examples
    --------
    >>> from networks import grow
    >>> labels = np.arange(2000) % 2
    >>> samples = np.random.default_rng(0).normal(size=(2000, 10))
    >>> samples[labels == 1, :3] *= 3
    >>> growth = grow(eigen_layer(samples, labels))
    >>> sorted(growth.added), growth.stopped
    (['neuron 2', 'neuron 3'], 'saturated')
    """
    data = labelled(samples, labels)
    width, classes = data.table.shape[1], data.classes.tolist()
    if len(classes) != 2:
        raise ValueError(
            f"eigen_layer takes two classes, got {classes!s:.200}; ask about one of them, as in "
            f"labels == {classes[0]!r}, or use learn"
        )
    if width > MAX_COLUMNS:
        raise ValueError(f"eigen_layer takes at most {MAX_COLUMNS:,} columns, got {width:,}")
    groups, truth = data.groups, data.codes.astype(np.uint8)
    size = min(width + 1, MAX_NEURONS)
    table = Table(
        tuple(f"neuron {number + 1}" for number in range(size)),
        np.array(data.table, np.float64),
        np.ones(size, np.bool_),
        np.ones(size),
        truth,
        tuple(classes),
        1 / np.bincount(groups)[groups],
        stratified_folds(truth, groups),
        tuple(data.encoder.names(data.columns)),
    )
    if (fewest := round(table.sizes.min())) < FOLDS:
        raise ValueError(
            f"each class needs {FOLDS} different rows, got {fewest} of "
            f"{classes[table.sizes.argmin()]!r}"
        )
    graph = measured_graph(table, table.columns[:1], "likelihood", prior)
    if not data.encoder.plain:
        graph.graph["encoder"] = json.dumps(vars(data.encoder) | {"columns": data.columns})
    if ignored := data.encoder.notes(data.columns).get("ignored"):
        graph.graph["assumptions"] = [f"No neuron reads {ignored}."]
    return graph


def class_graph(label: object, code: int, layers: str, forecast: Forecast) -> Graph:
    """Return the network that answers "is it this class?", as it did on rows that it had not seen.

    Real neurons are neither normal nor independent, so they are measured together, as one node.
    Its table is the tally of its right and wrong answers, and holds no training row.
    """
    mine = np.arange(len(forecast.confusion)) == code
    sides = np.array([~mine, mine], np.float64)
    joint = sides @ forecast.joint @ sides.T  # By guess and truth.
    tally = Table.of_tally("neurons", joint * forecast.effective_rows, (f"not {label}", str(label)))
    graph = measured_graph(tally, tally.columns, "majority", source=f"class {label}?")
    graph.graph["assumptions"] = [f"The neurons ({layers}) are measured together, by their vote."]
    graph.graph["predicted_error"] = forecast.error_on(code)
    return graph
