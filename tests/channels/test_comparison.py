import pandas as pd
import pytest

from channels import BSC, Evidence, compare_rules
from tests.channels.digits import antipodal


def test_comparison_loads_into_pandas_and_plots():
    from networks.plots import plot_rules
    from networks.plots.canvas import pyplot

    comparison = compare_rules(Evidence(antipodal(4), BSC(0.1), 0.1), [1, 5, 25])
    table = pd.DataFrame(comparison.records).pivot(
        index="width", columns="rule", values="crossover"
    )
    assert table.loc[1].tolist() == pytest.approx([table["hard"][1]] * 4, rel=1e-9)
    assert table.loc[25].sort_values().index.tolist() == ["likelihood", "soft", "hard", "winner"]
    lines = {line.get_label(): line.get_ydata() for line in plot_rules(comparison).lines}
    assert lines["soft"].tolist() == table["soft"].tolist()
    assert (
        plot_rules(comparison, "capacity").lines[0].get_ydata()[0]
        == comparison.outcomes[0].capacity
    )
    deep = plot_rules(compare_rules(antipodal(1), [10**4], rules=["likelihood"]))
    assert deep.lines[0].get_ydata()[0] == pytest.approx(-2173.87, abs=0.01)
    pyplot.close("all")
