import json
import pickle
import runpy
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from networks import read, reduce
from networks.learning import learn, learn_thesis, load_model, save_model
from networks.plots import canvas, plot_learning, plot_projections, plot_spectra
from tests.learning.problems import parity, shifted

HERE = Path(__file__).parent


def table(samples, labels):
    names = [f"x{column}" for column in range(samples.shape[1])]
    return pd.DataFrame(samples, columns=names).assign(kind=np.where(labels, "odd", "=even"))


@pytest.fixture
def tables(tmp_path):
    for name, seed in (("train", 0), ("test", 1)):
        table(*parity(200, seed=seed)).to_csv(tmp_path / f"{name}.csv", index=False)


@pytest.mark.usefixtures("tables")
def test_fit_then_predict(chancalc):
    files = "--model m --save n.json --diagram n.dot --csv steps.csv --plot g.svg"
    run = chancalc(*f"fit train.csv --label kind --test test.csv --json {files}".split())
    report = json.loads(run.out)
    assert (report["depth"], report["classes"]) == (2, ["=even", "odd"])
    assert report["interval"][0] <= report["held_out_error"] <= report["interval"][1] < 0.05
    assert reduce(read("n.json")).interval == pytest.approx(report["interval"])
    assert "k-winners" in Path("n.dot").read_text()
    assert "<svg" in Path("g.svg").read_text()
    assert len(pd.read_csv("steps.csv")) == len(report["steps"])

    test = pd.read_csv("test.csv")
    test[["kind", "x2", "x1", "x0"]].rename(columns=str.upper).to_csv("new.csv", index=False)
    found = json.loads(chancalc("predict", "m", "new.csv", "--label", "kind", "--json").out)
    assert found["error"] == report["held_out_error"] == np.mean(found["predictions"] != test.kind)
    assert "180 more" in chancalc("predict", "m", "new.csv").out
    chancalc("predict", "m", "new.csv", "--csv", "out.csv")
    saved = pd.read_csv("out.csv")
    assert set(saved.prediction) == {"'=even", "odd"}
    assert saved["P(odd)"].tolist() == pytest.approx([row[1] for row in found["probabilities"]])


def test_arrays_the_thesis_learner_priors_and_costs(chancalc):
    samples, labels = shifted(200)
    np.savez("data.npz", X=samples, y=labels[:, None])
    run = chancalc("fit", "data.npz", "--label", "y", "--method", "thesis", "--width", 3)
    assert (
        f"classes   {int(np.argmin(np.bincount(labels)))} ({np.bincount(labels).min()}), "
        in run.out
    )
    assert "3 Gaussian" in run.out
    assert "if independent" in run.out
    stakes = "--cost 1=5 --prior 0=0.7 --prior 1=0.3"
    report = json.loads(chancalc(*f"fit data.npz --label y --json {stakes}".split()).out)
    assert report == learn(samples, labels, costs=[1, 5], priors=[0.7, 0.3]).as_dict()


@pytest.mark.usefixtures("tables")
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("fit train.csv --label kimd", "did you mean 'kind'"),
        ("fit train.csv --label x0", "train.csv: labels must name classes"),
        ("fit gap.csv --label y --ignore b", "only one class: 'cat'"),
        ("fit train.csv --label kind --test gap.csv", "gap.csv: no column is called 'kind'"),
        ("fit train.csv --label kind --csv ./train.csv", "would replace an input"),
        ("fit train.csv --label kind --width 3", "--width is for --method thesis"),
        ("fit train.csv --label kind --cost even=2", "--cost takes CLASS=NUMBER"),
        ("fit two.npz --label y", "exactly one array must hold the samples"),
        ("fit two.npz --label z", "no array is called 'z'"),
        ("predict train.csv test.csv", "train.csv: not an .npz archive"),
        ("predict two.npz test.csv", "not a usable model file: it lacks 'header'"),
    ],
)
def test_bad_input_gets_one_message(chancalc, arguments, message):
    Path("gap.csv").write_text("a,b,y\n1,2,cat\n3,,cat\n5,6,cat\n")
    np.savez("two.npz", a=np.eye(2), b=np.eye(2), y=[0, 1])
    run = chancalc(*arguments.split())
    assert (run.failed, run.out) == (True, "")
    assert message in run.err


@pytest.mark.usefixtures("tables")
def test_fit_needs_no_extra(tmp_path):
    block = "import sys; sys.modules.update(sklearn=None, matplotlib=None, pygraphviz=None)"
    code = f"{block}; from networks.cli.main import main; main()"
    command = [sys.executable, "-c", code, "fit", tmp_path / "train.csv", "--label", "kind"]
    assert b"forecast" in subprocess.run(command, capture_output=True, check=True).stdout


@pytest.mark.parametrize("learner", [learn, learn_thesis])
def test_a_saved_model_is_the_same_model(learner, tmp_path):
    samples, labels = parity(150)
    network = learner(samples, labels == 1, costs=[1, 3])
    save_model(network, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert loaded.as_dict() == network.as_dict()
    assert np.array_equal(loaded.probabilities(samples), network.probabilities(samples))
    assert dict(loaded.graph.nodes) == dict(network.graph.nodes)


def test_a_file_of_version_1_still_predicts_as_it_did():
    network = load_model(HERE / "model-version-1.npz")
    rows = pd.DataFrame([[0, 0, 0], [0, 1, 0], [0.4, 1, 1]], columns=["x0", "x1", "x2"])
    assert network.predict(rows).tolist() == ["=even", "odd", "=even"]
    saved = [0.00120100639, 0.999176921, 0.242108151]
    assert network.probabilities(rows)[:, 1] == pytest.approx(saved, rel=1e-6)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"header": b'{"format": "channel-calculus model", "version": 3}'}, "version 3"),
        ({"vote.biases": np.zeros(3)}, r"vote.biases has shape \(3,\)"),
        ({"vote.gains": [1, np.nan]}, "must be finite"),
        ({"vote.gains": np.array([{}, {}])}, "not an .npz archive of plain arrays"),
    ],
)
def test_a_damaged_model_is_refused_and_nothing_is_unpickled(
    change, message, tmp_path, monkeypatch
):
    with np.load(HERE / "model-version-1.npz") as archive:
        np.savez(tmp_path / "bad.npz", **dict(archive) | change)
    monkeypatch.delattr(pickle, "load")
    with pytest.raises(ValueError, match=message):
        load_model(tmp_path / "bad.npz")


def test_the_example_prints_the_forecast_beside_the_held_out_error(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = runpy.run_path(HERE.parents[1] / "docs" / "examples" / "digits.py")
    held_out = names["network"].error(names["test"], names["test"].digit)
    assert held_out < 0.03
    out = capsys.readouterr().out
    assert f"held out  error {held_out:.2%}" in out
    assert "forecast  error" in out
    assert "measured" in Path("digits.svg").read_text().replace("&#45;", "-")


@pytest.mark.parametrize("classes", [["$a^$", "b"], ["a", "b", "c"]])
def test_plots_show_the_data(classes, tmp_path):
    codes = np.arange(150) % len(classes)
    samples = np.random.default_rng(0).normal(size=(150, 4)) * (1 + 2 * codes[:, None])
    labels = np.array(classes)[codes]
    network = learn(samples, labels)
    growth = plot_learning(network)
    capacities = [step.capacity for step in network.steps if step.layer == "Gaussian"]
    assert list(growth.lines[0].get_ydata()) == capacities
    spectra = plot_spectra(network, samples, labels)
    covariance = np.cov(network.coordinates(samples)[codes == 0].T, bias=True)
    assert spectra.lines[0].get_ydata() == pytest.approx(np.linalg.eigvalsh(covariance)[::-1])
    projections = plot_projections(network, samples, labels, count=2)
    assert len(projections.patches) == 4
    canvas.save(projections, tmp_path / "plot.svg")
    canvas.pyplot.close("all")
