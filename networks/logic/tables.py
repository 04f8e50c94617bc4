"""Truth tables as threshold neurons, and how many of them one neuron can compute."""

from collections import Counter
from dataclasses import dataclass
from math import factorial, prod

import numpy as np
from numpy.typing import ArrayLike

from channels.numerics.checks import Mask, whole
from networks.logic.neurons import (
    ThresholdLayer,
    as_bits,
    corners,
    separating_plane,
    template_layers,
    wire,
)
from networks.model.building import Graph

AND, OR, XOR = "0001", "0111", "0110"
MAX_INPUTS = 20
MAX_COUNTED_INPUTS = 6


@dataclass(frozen=True, slots=True)
class ThresholdNeuron:
    """A neuron that gives 1 when Σ wᵢ xᵢ > threshold, for inputs xᵢ of ±1.

    Parameters
    ----------
    weights
        The weight of each input.
    threshold
        The number that the weighted sum must exceed.

    Examples
    --------
    >>> ThresholdNeuron((1.0, 1.0), -1.0).table == OR
    True
    """

    weights: tuple[float, ...]
    threshold: float

    @property
    def table(self) -> str:
        """Its truth table."""
        sums = np.einsum("ij,j", corners(len(self.weights)), np.array(self.weights))
        return "".join(np.where(sums > self.threshold, "1", "0"))


def is_separable(table: ArrayLike) -> bool:
    """Say whether one threshold neuron can compute a Boolean function.

    It can if some plane w · x = t has all inputs with output 1 on one side, and the rest on the
    other. A linear program decides that.

    Parameters
    ----------
    table
        The 2^n outputs, as text such as "0110" or as a list of 0 and 1 (or of ±1). Entry i is the
        output when input k is bit k of i.

    Returns
    -------
    bool
        Whether the function is linearly separable.

    Raises
    ------
    ValueError
        If the table is not 2^n bits, or n is above 20.

    References
    ----------
    Muroga, *Threshold Logic and Its Applications* (1971).

    Examples
    --------
    >>> is_separable("0001"), is_separable([0, 1, 1, 0])
    (True, False)
    """
    return _separating_neuron(_outputs(table)) is not None


def threshold_neuron(table: ArrayLike) -> ThresholdNeuron:
    """Return the neuron with the smallest weights that computes `table` with a margin of 1.

    It minimises Σ |wᵢ| + |t| subject to y (w · x - t) ≥ 1 for every input x and its output y, both
    written as ±1.

    Parameters
    ----------
    table
        The truth table, as for `is_separable`.

    Returns
    -------
    ThresholdNeuron
        The weights w and the threshold t.

    Raises
    ------
    ValueError
        If the function is not linearly separable.

    Examples
    --------
    >>> threshold_neuron(AND)
    ThresholdNeuron(weights=(1.0, 1.0), threshold=1.0)
    """
    if (neuron := _separating_neuron(_outputs(table))) is None:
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
    rarer output, and y asks whether any of them matched.

    Parameters
    ----------
    table
        The truth table, as for `is_separable`.
    crossover, wire_crossover
        The probability that each neuron, and each wire, flips its bit. By default they are perfect.

    Returns
    -------
    networkx.DiGraph
        The network, for `reduce`, `simulate` and `draw`.

    Raises
    ------
    ValueError
        If the table is not valid, or the network would have over two million wires.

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
    if neuron := _separating_neuron(outputs):
        layers = [ThresholdLayer(np.array([neuron.weights]), np.array([neuron.threshold]))]
    else:
        rarer = bool(2 * outputs.sum() <= len(outputs))
        layers = template_layers(corners(len(outputs).bit_length() - 1)[outputs == rarer], rarer)
    return wire(layers, crossover, wire_crossover)


def _outputs(table: ArrayLike) -> Mask:
    """Check a truth table, and return it as truth values."""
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


def _separating_neuron(outputs: Mask) -> ThresholdNeuron | None:
    """Return the neuron that computes these outputs, or None if there is none."""
    inputs = len(outputs).bit_length() - 1
    for bit in range(inputs):  # A weight has one sign, which rules out most functions at once.
        low, high = outputs.reshape(-1, 2, 2**bit).swapaxes(0, 1)
        if (low < high).any() and (low > high).any():
            return None
    if (plane := separating_plane(corners(inputs), outputs)) is None:
        return None
    *weights, threshold = (plane.round(6) + 0.0).tolist()
    return ThresholdNeuron(tuple(weights), threshold)


def count_separable(inputs: int) -> int:
    """Return how many of the 2^(2^n) functions of n inputs are linearly separable.

    Negating and reordering inputs keeps a function separable, so one function of each family is
    tested, and counted for its whole family.

    Parameters
    ----------
    inputs
        The number of inputs, n.

    Returns
    -------
    int
        The number of functions that one threshold neuron can compute.

    Raises
    ------
    ValueError
        If `inputs` is not a whole number from 0 to 6.

    References
    ----------
    Muroga, *Threshold Logic and Its Applications* (1971).

    Examples
    --------
    >>> [count_separable(inputs) for inputs in (1, 2, 3, 4)]
    [4, 14, 104, 1882]
    """
    inputs = int(whole(inputs, "inputs", 0, MAX_COUNTED_INPUTS))
    rows = corners(inputs)
    total = 0
    for table in _ordered_tables(inputs):
        outputs = np.array([table >> index & 1 for index in range(len(rows))])
        if is_separable(outputs):
            # Inputs of equal influence are interchangeable, and one of none cannot be negated.
            alike = Counter((outputs @ rows).tolist())
            orders = factorial(inputs) // prod(map(factorial, alike.values()))
            total += orders << (inputs - alike[0])
    return total


def _ordered_tables(inputs: int) -> list[int]:
    """List the functions that rise with each input, and with a later one at least as much.

    Each is a whole number whose bits are its truth table.
    """
    tables = [0, 1]
    for last in range(inputs):
        size = 2**last
        # `low` and `high` are the function when the new input is 0 and 1.
        tables = [
            low | high << size
            for low in tables
            for high in tables
            if not low & ~high and not low >> size // 2 & ~high
        ]
    return tables
