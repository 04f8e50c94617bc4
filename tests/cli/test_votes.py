import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from networks import from_votes, read, reduce

EXAMPLE = Path(__file__).parents[2] / "docs" / "examples" / "simulated-votes.csv"


def test_it_reports_and_saves_the_smallest_panel(chancalc):
    files = ("--save", "panel.json", "--csv", "curve.csv", "--diagram", "panel.dot")
    report = json.loads(chancalc("votes", EXAMPLE, "--target", 0.1, "--json", *files).out)
    size = report["smallest_panel"]
    assert size == from_votes(EXAMPLE).smallest_panel(0.1)
    saved = reduce(read("panel.json"))
    assert saved.crossover == pytest.approx(from_votes(EXAMPLE).majority_error(size))
    assert saved.certainty == "estimate"
    errors = [row["error"] for row in report["curve"]]
    assert pd.read_csv("curve.csv")["error"].tolist() == pytest.approx(errors)
    assert "voters" in Path("panel.dot").read_text()


def test_it_says_when_no_panel_suffices(chancalc):
    run = chancalc("votes", EXAMPLE, "--target", 0.001, "--size", 3, "--plot", "panel.png")
    assert "No panel drawn at random reaches 0.1%." in run.out
    assert Path("panel.png").read_bytes().startswith(b"\x89PNG")


def test_it_says_that_chosen_voters_do_better(chancalc):
    rng = np.random.default_rng(0)
    right = rng.random((600, 7)) > [0.14, *[0.6] * 6]
    pd.DataFrame(right, columns=list("abcdefg")).to_csv("v.csv", index=False)
    out = chancalc("votes", "v.csv", "--right", "true", "--target", 0.2).out
    assert "reaches 20%, but chosen voters do." in out
    assert "do better." in chancalc("votes", "v.csv", "--right", 1, "--target", 0.01).out
    chosen = json.loads(chancalc("votes", "v.csv", "--right", 1, "--json").out)["chosen"]
    assert (chosen["voters"], chosen["crossover"]) == (["a"], pytest.approx(1 - right[:, 0].mean()))
    assert "+1 a" in chancalc("grow", "v.csv", "--right", 1).out


def test_with_no_truth_it_writes_the_inferred_labels(chancalc):
    Path("v.csv").write_text("task,a,b,c\nq1,x,x,y\nq2,y,y,skip\nq3,z,z,z\n")
    out = chancalc("votes", "v.csv", "--gap", "skip", "--inferred", "labels.csv").out
    assert "8 votes" in out
    assert "assume independent voters" in out
    assert Path("labels.csv").read_text().split() == ["item,label", "q1,x", "q2,y", "q3,z"]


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
    assert (row[1][:3], *row[-2:]) == ("5.7", "5.7%", "0.000798%")
