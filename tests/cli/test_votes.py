import json
from pathlib import Path

import pandas as pd
import pytest

from networks import from_votes, read, reduce

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "simulated-votes.csv"


def test_it_reports_and_saves_the_smallest_panel(chancalc):
    files = ("--save", "panel.json", "--csv", "curve.csv", "--diagram", "panel.dot")
    report = json.loads(chancalc("votes", EXAMPLE, "--target", 0.1, "--json", *files).out)
    size = report["smallest_panel"]
    assert size == from_votes(EXAMPLE).smallest_panel(0.1)
    assert read("panel.json").nodes["voters"]["count"] == size
    assert reduce(read("panel.json")).crossover <= 0.1
    errors = [row["error"] for row in report["curve"]]
    assert pd.read_csv("curve.csv")["error"].tolist() == pytest.approx(errors)
    assert "voters" in Path("panel.dot").read_text()


def test_it_says_when_no_panel_suffices(chancalc):
    run = chancalc("votes", EXAMPLE, "--target", 0.001, "--size", 3, "--plot", "panel.png")
    assert "No panel reaches 0.1%" in run.out
    assert Path("panel.png").read_bytes().startswith(b"\x89PNG")


def test_the_plot_shows_the_forecast():
    from networks.plots import canvas, plot_panel

    panel = from_votes(EXAMPLE)
    ax = plot_panel(panel, largest=9)
    sizes, errors = ax.lines[0].get_data()
    canvas.pyplot.close(ax.figure)
    assert errors == pytest.approx(100 * panel.majority_error(sizes))


def test_a_third_label_is_named_with_its_line(chancalc):
    Path("v.csv").write_text("Batch 1\n\ntruth;a;b\nyes;yes;no\n\nno;maybe;no\n")
    run = chancalc("votes", "v.csv")
    assert run.failed
    assert "v.csv, line 6, column 'a': 'maybe' is a third label" in run.err


def test_the_votes_are_never_overwritten(chancalc):
    Path("v.csv").write_bytes(EXAMPLE.read_bytes())
    assert chancalc("votes", "v.csv", "--csv", "./v.csv").failed
    assert Path("v.csv").read_bytes() == EXAMPLE.read_bytes()


def test_nineteen_real_voters_are_far_from_independent(chancalc, shared):
    folder = shared / "data" / "votes" / "sp_amt"
    out = chancalc("votes", folder / "label.csv", "--truth", folder / "truth.csv").out
    row = next(line.split() for line in out.splitlines() if line.startswith("19 "))
    assert (row[1][:3], *row[-2:]) == ("5.7", "5.7%", "0.000696%")
