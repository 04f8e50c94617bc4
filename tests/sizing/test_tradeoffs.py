import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest

from channels import BinaryChannel
from networks import design, grow, layered, reduce
from networks.sizing.tradeoffs import capacity_map, spectrum_records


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
    table = pd.DataFrame(capacity_map(neuron, widths, [1, 2, 6], wire_crossover=wires))
    assert len(table) == 3 * len(widths)
    for cell in table.itertuples():
        result = reduce(layered([cell.width] * cell.depth, wire_crossover=wires or None, **noise))
        assert (cell.crossover, cell.capacity) == pytest.approx(
            (result.crossover, result.capacity), rel=1e-11, abs=0
        )


def test_depth_only_loses_and_keeps_its_digits():
    logs = [cell["log_capacity"] for cell in capacity_map(0.2, 3, [1, 2, 10, 10**6])]
    assert np.all(np.diff(logs) < 0)
    assert logs[-1] == pytest.approx(2e6 * math.log(0.792) - math.log(2 * math.log(2)), rel=1e-12)


def test_an_executor_changes_nothing():
    request, done = (0.02, [3, 5], [1, 3]), []
    with ThreadPoolExecutor(2) as pool:
        shared = capacity_map(*request, wire_crossover=0.1, executor=pool, progress=done.append)
    assert shared == capacity_map(*request, wire_crossover=0.1)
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
    with pytest.raises(ValueError, match=message):
        capacity_map(*arguments)


def test_spectrum_records():
    table = pd.DataFrame(spectrum_records([1, 9, 1, 4, 1]))
    assert table.eigenvalue.tolist() == [9, 4, 1, 1, 1]
    assert table.neuron[table.signal].tolist() == [1, 2]


@pytest.fixture
def plots():
    pyplot = pytest.importorskip("matplotlib.pyplot")
    from networks.plots import sizing

    yield sizing
    pyplot.close("all")


def test_the_front_plot_shows_the_records(plots):
    found = design(0.2, target=1e-4, fan_in=5)
    points = plots.plot_front(found).lines[0].get_xydata()
    expected = [(row["cost"], row["crossover"]) for row in found.front]
    np.testing.assert_allclose(points, expected, rtol=1e-12)
    tiny = design(0.2, budget=1e9, fan_in=3)
    assert plots.plot_front(tiny.front).lines[0].get_ydata()[-1] == pytest.approx(
        tiny.log_crossover / math.log(10)
    )


def test_the_growth_plot_names_the_nodes(plots):
    growth = grow(layered([1, 1], [0.2, 0.1]), 12)
    ax = plots.plot_growth(growth)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["layer1", "layer2"]
    assert ax.lines[0].get_ydata()[-1] == pytest.approx(growth.reduction.crossover)


def test_the_map_plot_has_depth_up_and_width_across(plots):
    records = capacity_map(0.2, [9, 3, 5], [1, 10])
    grid = plots.plot_capacity_map(records).images[0].get_array()
    assert grid.shape == (2, 3)
    assert grid[1, 2] == records[1]["capacity"]


def test_the_spectrum_plot_marks_saturation(plots):
    signal, noise, mark = plots.plot_spectrum([1, 9, 1, 4, 1, 0]).lines
    assert (list(signal.get_ydata()), list(noise.get_ydata())) == ([9, 4], [1, 1, 1])
    assert mark.get_xdata()[0] == 2.5
