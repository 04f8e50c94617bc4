import math

import numpy as np
import pytest

from channels import BinaryChannel
from networks import capacity_map, design, grow, layered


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
    growth = grow(layered([1, 1], [0.2, 0.1]), budget=12)
    ax = plots.plot_growth(growth)
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["layer1", "layer2"]
    assert ax.lines[0].get_ydata()[-1] == pytest.approx(growth.reduction.crossover)


def test_the_map_plot_has_depth_up_and_width_across(plots):
    records = capacity_map(0.2, widths=[9, 3, 5], depths=[1, 10])
    grid = plots.plot_capacity_map(records).images[0].get_array()
    assert grid.shape == (2, 3)
    assert grid[1, 2] == records[1]["capacity"]


def test_the_spectrum_plot_marks_saturation(plots):
    signal, noise, mark = plots.plot_spectrum([1, 9, 1, 4, 1, 0]).lines
    assert (list(signal.get_ydata()), list(noise.get_ydata())) == ([9, 4], [1, 1, 1])
    assert mark.get_xdata()[0] == 2.5


def test_the_front_of_a_design_with_costs_falls_in_risk(plots):
    found = design(BinaryChannel(0.02, 0.2), target=1e-3, prior=0.01, costs=[1, 100])
    ax = plots.plot_front(found)
    risks = ax.lines[0].get_ydata()
    assert ax.get_ylabel() == "risk"
    assert (np.diff(risks) < 0).all()
    assert risks[-1] == pytest.approx(found.risk)
