import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from channels import BinaryChannel
from networks import layered, reduce
from networks.analysis.tradeoffs import capacity_map, spectrum_records


@pytest.mark.parametrize(
    ("neuron", "widths", "wires"),
    [
        (0.2, [1, 2, 5, 8], 0),
        (BinaryChannel(0.1, 0.3), [1, 3, 7], 0),
        (BinaryChannel(0.1, 0.3), [2, 3], 0),
        (0.02, [3, 4], 0.2),
    ],
)
def test_each_cell_is_the_reduction(neuron, widths, wires):
    noise = {"crossover" if isinstance(neuron, float) else "channel": neuron}
    table = pd.DataFrame(
        capacity_map(neuron, widths=widths, depths=[1, 2, 6], wire_crossover=wires)
    )
    assert len(table) == 3 * len(widths)
    for cell in table.itertuples():
        result = reduce(layered([cell.width] * cell.depth, wire_crossover=wires or None, **noise))
        assert (cell.crossover, cell.capacity) == pytest.approx(
            (result.crossover, result.capacity), rel=1e-11, abs=0
        )


def test_depth_only_loses_and_keeps_its_digits():
    logs = [cell["log_capacity"] for cell in capacity_map(0.2, widths=3, depths=[1, 2, 10, 10**6])]
    assert np.all(np.diff(logs) < 0)
    assert logs[-1] == pytest.approx(2e6 * math.log(0.792) - math.log(2 * math.log(2)), rel=1e-12)


def test_an_executor_changes_nothing():
    request, done = {"widths": [3, 5], "depths": [1, 3]}, []
    with ThreadPoolExecutor(2) as pool:
        shared = capacity_map(
            0.02, **request, wire_crossover=0.1, executor=pool, progress=done.append
        )
    assert shared == capacity_map(0.02, **request, wire_crossover=0.1)
    assert done == [0.5, 1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((1.2, [1], [1]), "crossover must lie"),
        ((0.2, [0], [1]), r"widths\[0\]"),
        ((0.2, [1], []), "depths must be a list"),
        ((0.2, range(1, 2000), range(1, 2000)), "the limit is 1,000,000"),
        ((BinaryChannel(0.1, 0.2), [2], [10**9]), "layers in all"),
    ],
)
def test_bad_maps(arguments, message):
    crossover, widths, depths = arguments
    with pytest.raises(ValueError, match=message):
        capacity_map(crossover, widths=widths, depths=depths)


def test_spectrum_records():
    table = pd.DataFrame(spectrum_records([1, 9, 1, 4, 1]))
    assert table.eigenvalue.tolist() == [9, 4, 1, 1, 1]
    assert table.neuron[table.signal].tolist() == [1, 2]
