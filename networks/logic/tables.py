"""From a truth table to threshold neurons."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from networks.logic.separation import as_bits, corners, separating_plane
from networks.logic.wiring import Layer, templates, wire
from networks.model.building import Graph

AND, OR, XOR = "0001", "0111", "0110"
MAX_INPUTS = 20


@dataclass(frozen=True, slots=True)
class ThresholdNeuron:
    """A neuron that gives 1 when the sum of weight × (±1) exceeds the threshold."""

    weights: tuple[float, ...]
    threshold: float

    @property
    def table(self) -> str:
        """Its truth table."""
        sums = np.einsum("ij,j", corners(len(self.weights)), np.array(self.weights))
        return "".join(np.where(sums > self.threshold, "1", "0"))


def is_separable(table: ArrayLike) -> bool:
    """Say whether one threshold neuron can compute a Boolean function.

    Parameters
    ----------
    table
        The 2^n outputs, as text such as "0110" or as a list of 0 and 1 (or of ±1). Entry i is the
        output when input k is bit k of i.

    Examples
    --------
    >>> is_separable("0001"), is_separable([0, 1, 1, 0])
    (True, False)
    """
    return _witness(_outputs(table)) is not None


def threshold_neuron(table: ArrayLike) -> ThresholdNeuron:
    """Return the neuron with the smallest weights that computes `table` with a margin of 1.

    Raises
    ------
    ValueError
        If the function is not linearly separable.

    Examples
    --------
    >>> threshold_neuron(AND)
    ThresholdNeuron(weights=(1.0, 1.0), threshold=1.0)
    """
    if (neuron := _witness(_outputs(table))) is None:
        raise ValueError(
            f"the table {table!r:.60} is not linearly separable, so no one neuron computes it; "
            "threshold_network gives two layers that do"
        )
    return neuron


def threshold_network(
    table: ArrayLike, *, crossover: float | None = None, wire_crossover: float | None = None
) -> Graph:
    """Return a network of threshold neurons that computes `table`, from x0, x1, ... to y.

    It is one neuron if that is enough. Otherwise a hidden neuron matches each input that has the
    rarer output. `crossover` goes on every neuron, and `wire_crossover` on every wire.

    Examples
    --------
    >>> from networks import reduce
    >>> network = threshold_network(XOR, crossover=0.01)
    >>> list(network), round(reduce(network).crossover, 6)
    (['x0', 'x1', 'h1_0', 'h1_1', 'y'], 0.024602)
    """
    outputs = _outputs(table)
    if len(outputs) == 1:
        raise ValueError("a network needs an input, so its table has at least 2 entries, got 1")
    if neuron := _witness(outputs):
        layers = [Layer(np.array([neuron.weights]), np.array([neuron.threshold]))]
    else:
        rarer = bool(2 * outputs.sum() <= len(outputs))
        layers = templates(corners(len(outputs).bit_length() - 1)[outputs == rarer], rarer)
    return wire(layers, crossover, wire_crossover)


def _outputs(table: ArrayLike) -> NDArray[np.bool_]:
    if isinstance(table, str):
        if table.strip("01"):
            raise ValueError(f"table must be made of 0 and 1, such as '0110', got {table!r:.60}")
        table = np.frombuffer(table.encode(), np.uint8) - ord("0")
    outputs = as_bits(table, "table")
    if outputs.ndim != 1:
        raise ValueError(f"table must be a flat list of the outputs, got shape {outputs.shape}")
    if len(outputs).bit_count() != 1:
        raise ValueError(f"the length of table must be a power of two, got {len(outputs):,}")
    if len(outputs) > 2**MAX_INPUTS:
        inputs = len(outputs).bit_length() - 1
        raise ValueError(f"table may have up to {MAX_INPUTS} inputs, got {inputs}")
    return outputs


def _witness(outputs: NDArray[np.bool_]) -> ThresholdNeuron | None:
    inputs = len(outputs).bit_length() - 1
    for bit in range(inputs):  # A weight has one sign, which rules out most functions at once.
        low, high = outputs.reshape(-1, 2, 2**bit).swapaxes(0, 1)
        if (low < high).any() and (low > high).any():
            return None
    if (plane := separating_plane(corners(inputs), outputs)) is None:
        return None
    *weights, threshold = (plane.round(6) + 0.0).tolist()
    return ThresholdNeuron(tuple(weights), threshold)
