"""A learned network: the spectra of its classes, its growth, and its neurons' outputs."""

from typing import Any

import numpy as np

from channels.numerics.checks import whole
from networks.learning.fitted import LearnedNetwork
from networks.learning.moments import measure
from networks.learning.samples import positions
from networks.plots.canvas import PALETTE, Axes, axes
from networks.spectra import saturation


def _plain(label: object) -> str:
    """Return a class's name, with no dollar sign that Matplotlib would take for mathematics."""
    return f"class {label!s:.30}".replace("$", r"\$")


def plot_spectra(
    network: LearnedNetwork, samples: Any, labels: Any, *, ax: Axes | None = None
) -> Axes:
    """Plot each class's eigenvalues as the neurons see them, and ring the last above the floor.

    They are of the covariance, or for the thesis's learner of the correlation matrix.

    Parameters
    ----------
    network
        What `learn` or `learn_thesis` returned.
    samples, labels
        Rows with the columns that the network learned from, and the class of each.
    ax
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If the rows have other columns, or a label is not one of the classes.

    Examples
    --------
    >>> from networks.learning import learn
    >>> labels = np.arange(60) % 2
    >>> samples = np.random.default_rng(0).normal(labels[:, None], size=(60, 3))
    >>> plot_spectra(learn(samples, labels), samples, labels).get_title()
    'Class spectra'
    """
    inputs = network.coordinates(samples)
    moments = measure(inputs, positions(labels, len(inputs), network.classes), network.classes)
    spectra = np.linalg.eigvalsh(moments.covariances if network.inputs else moments.correlations)
    ax = axes(ax)
    for label, count, spectrum in zip(network.classes, moments.counts, spectra, strict=True):
        if spectrum[-1] > 0:
            rank = saturation(spectrum, int(count))
            values = spectrum[spectrum > 1e-9 * spectrum[-1]][::-1]
            name = f"{_plain(label)}: {rank} above the floor"
            (line,) = ax.plot(np.arange(1, len(values) + 1), values, ".-", ms=4, lw=1, label=name)
            if 0 < rank <= len(values):
                ax.plot(rank, values[rank - 1], "o", ms=9, mfc="none", color=line.get_color())
    ax.locator_params("x", integer=True)
    ax.set(yscale="log", xlabel="eigenvector", ylabel="eigenvalue", title="Class spectra")
    if ax.lines and len(network.classes) <= len(PALETTE):
        ax.legend(frameon=False)
    return ax


def plot_learning(network: LearnedNetwork, *, ax: Axes | None = None) -> Axes:
    """Plot the out-of-sample capacity at every width tried, and ring the widths that were kept.

    Parameters
    ----------
    network
        What `learn` or `learn_thesis` returned.
    ax
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from networks.learning import learn
    >>> labels = np.arange(60) % 2
    >>> samples = np.random.default_rng(0).normal(labels[:, None], size=(60, 3))
    >>> plot_learning(learn(samples, labels)).get_xlabel()
    'neurons in the layer'
    """
    ax = axes(ax)
    kept = dict(zip(("Gaussian", "k-winners"), network.widths, strict=False))
    names = {"Gaussian": "Gaussian neurons", "k-winners": "with a k-winners layer"}
    for (layer, name), colour in zip(names.items(), PALETTE, strict=False):
        points = {step.width: step.capacity for step in network.steps if step.layer == layer}
        if points:
            ax.plot(list(points), list(points.values()), "o-", ms=4, color=colour, label=name)
        if layer in kept:
            ax.plot(kept[layer], points[kept[layer]], "o", ms=12, mfc="none", color=colour)
    priors = network.forecast.stakes.priors
    entropy = float(-priors @ np.log2(priors))
    ax.axhline(entropy, color="0.4", linestyle=":", lw=1, label="entropy of the class")
    ax.set_xscale("log", base=2)
    ax.xaxis.set_major_formatter("{x:g}")
    ax.set(xlabel="neurons in the layer", ylabel="capacity out of sample (bits)")
    ax.set(ylim=(0, 1.05 * entropy), title=f"Growth: forecast error {network.forecast.error:.2%}")
    ax.legend(frameon=False)
    return ax


def plot_projections(
    network: LearnedNetwork, samples: Any, labels: Any, *, count: int = 6, ax: Axes | None = None
) -> Axes:
    """Plot histograms of the first `count` neurons' outputs, under their Gaussian models.

    Of many classes, it shows the first neuron of each in turn, then the second, and so on. Their
    model of the other classes is one class at the overall mean, and is not drawn.

    Parameters
    ----------
    network
        What `learn` or `learn_thesis` returned.
    samples, labels
        Rows with the columns that the network learned from, and the class of each.
    count
        The most neurons to show, up to 50.
    ax
        The axes to draw on. By default a new figure is made.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Raises
    ------
    ValueError
        If the rows have other columns, or a label is not one of the classes.

    Examples
    --------
    >>> from networks.learning import learn
    >>> labels = np.arange(60) % 2
    >>> samples = np.random.default_rng(0).normal(labels[:, None], size=(60, 3))
    >>> plot_projections(learn(samples, labels), samples, labels).get_title()
    'Projections'
    """
    count = min(int(whole(count, "count", high=50)), network.widths[0])
    inputs, layer = network.coordinates(samples), network.neurons
    codes, groups = positions(labels, len(inputs), network.classes), len(layer.weights)
    sides = [*map(_plain, network.classes)] if groups == 1 else ["other classes", "own class"]
    ax, grid, names = axes(ax), np.linspace(-4, 4, 41), []
    for row in range(count):
        neuron, group = divmod(row, groups)
        outputs, code = inputs @ layer.weights[group, :, neuron], group + (groups == 1)
        centre, scale = outputs.mean(), outputs.std() or 1
        means = (layer.moments[:2, group, neuron] - centre) / scale
        spreads = np.sqrt(layer.moments[2:, group, neuron]) / scale
        parts = [(outputs[(codes == code) == bit] - centre) / scale for bit in (0, 1)]
        bars = [np.histogram(part, grid)[0] / (0.2 * len(part) or 1) for part in parts]
        height, fine = 0.85 / (np.max(bars) or 1), np.linspace(-4, 4, 200)
        for bit, (colour, side) in enumerate(zip(PALETTE, sides, strict=False)):
            style: dict[str, Any] = {"color": colour, "label": None if row else side}
            ax.stairs(height * bars[bit] - row, grid, baseline=-row, fill=True, alpha=0.35, **style)
            if bit or groups == 1:
                curve = np.exp(-(((fine - means[bit]) / spreads[bit]) ** 2) / 2)
                curve *= height / (spreads[bit] * np.sqrt(2 * np.pi))
                ax.plot(fine, np.minimum(curve, 1) - row, color=colour, lw=1)
        owner = f"{_plain(network.classes[code])}, " if groups > 1 else ""
        names.append(f"{owner}neuron {neuron + 1}")
    ax.set_yticks(0.3 - np.arange(count), names)
    ax.set(xlabel="output (standard deviations from the mean)", title="Projections", xlim=(-4, 4))
    ax.legend(frameon=False, loc="upper left", bbox_to_anchor=(1, 1))
    return ax
