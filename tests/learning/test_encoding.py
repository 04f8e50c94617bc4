"""Tables as people have them: text, gaps, codes for gaps, ids and weights."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from networks import eigen_layer, grow, predict, read, write
from networks.learning import growth, learn, learn_thesis, load_model, save_model
from networks.learning.encoding import labelled
from tests.learning.problems import parity


def patients(rows, seed=0):
    """A table in which the text, the flag, the number and its absence each tell the class."""
    rng = np.random.default_rng(seed)
    ill = rng.random(rows) < 0.4
    ward = np.where(rng.random(rows) < 0.7, np.where(ill, "north", "south"), "east")
    level = np.where(rng.random(rows) < 0.05 + 0.3 * ill, np.nan, rng.normal(1.5 * ill))
    frame = pd.DataFrame({"ward": ward, "level": level, "smokes": rng.random(rows) < 0.2 + ill / 2})
    return frame, np.where(ill, "ill", "well")


def measurements(rows, gap, seed=0):
    rng = np.random.default_rng(seed)
    labels = np.sort(rng.integers(2, size=rows))
    return rng.normal(size=(rows, 3)) + np.outer(labels, [gap, 0, 0]), labels


def holds(network, samples, labels):
    low, high = network.interval
    return low < network.error(samples, labels) < high


@pytest.mark.parametrize("learner", [learn, learn_thesis])
def test_text_flags_and_gaps_are_learned_forecast_and_saved(learner, tmp_path):
    network, (new, truth) = learner(*patients(400)), patients(4000, seed=1)
    assert holds(network, new, truth)
    assert learner is learn_thesis or network.error(new, truth) < 0.06
    save_model(network, tmp_path / "model")
    loaded = load_model(tmp_path / "model")
    assert np.array_equal(loaded.probabilities(new), network.probabilities(new))
    assert "text      'ward' (3)\ngaps      'level'" in str(loaded)


def test_every_spelling_of_a_table_gives_the_same_inputs():
    frame, labels = patients(60)
    wanted = labelled(frame, labels).table
    assert wanted.shape == (60, 6)
    as_text = frame.astype(object).where(frame.notna(), "?").astype(str)
    for other in (frame.convert_dtypes(), frame.astype("category"), frame.to_numpy(), as_text):
        assert np.array_equal(labelled(other, labels).table, wanted)


def test_new_rows_may_bring_new_values_and_gaps():
    frame, labels = patients(200)
    encoder = learn(frame, labels).encoder
    new = pd.DataFrame({"smokes": [None, True], "ward": ["west", "NORTH"], "level": [2, np.nan]})
    middle = np.sort(frame.level.dropna())[frame.level.count() // 2 - 3 :][:6].mean()
    wanted = [[2, 0, 0, 0, 0, 0], [middle, 1, 1, 0, 1, 0]]
    assert encoder(new, tuple(frame)) == pytest.approx(np.array(wanted), rel=1e-12)


@pytest.mark.parametrize("codes", [[-9999], [999, -999], [1e30], [-32768]])
def test_a_code_for_a_gap_does_not_hide_its_column(codes):
    def coded(rows, seed):
        samples, labels = measurements(rows, gap=4, seed=seed)
        absent = np.random.default_rng(seed + 9).random(rows) < 0.08
        samples[absent, 0] = np.resize(codes, absent.sum())
        return samples, labels, absent

    network, (new, truth, absent) = learn(*coded(600, 0)[:2]), coded(4000, 1)
    assert network.encoder.gaps == {0: sorted(codes)}
    assert network.error(new[~absent], truth[~absent]) < 0.032  # The least possible is 2.3%.
    assert holds(network, new, truth)


def test_heavy_tails_and_rare_pixels_are_no_codes():
    rng = np.random.default_rng(0)
    pixels = rng.choice([0, 1, 2, 255], 3000, p=[0.97, 0.01, 0.01, 0.01])
    samples = np.c_[rng.pareto(1, 3000).round(), rng.standard_t(2, 3000).round(), pixels]
    assert labelled(samples, np.arange(3000) % 2).table is samples


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("id", np.arange(300)),
        ("case", np.cumsum(np.arange(300) % 7 + 1)),
        ("customerId", np.arange(300) // 3),
        ("name", [f"P{row}" for row in range(300)]),
    ],
)
def test_the_id_of_an_export_sorted_by_class_is_left_out(name, cells):
    samples, labels = measurements(300, gap=1)
    network = learn(pd.DataFrame(samples, columns=list("abc")).assign(**{name: cells}), labels)
    assert network.ignored == {name: "an id"}
    new, truth = measurements(3000, gap=1, seed=1)
    assert holds(network, pd.DataFrame(new, columns=list("abc")), truth)


def test_a_measurement_by_which_the_rows_are_sorted_is_no_id():
    rng = np.random.default_rng(0)
    price = np.sort(rng.choice(10**6, 200, replace=False))
    frame = pd.DataFrame({"paid": price, "shop_id": np.arange(200) % 4})
    assert learn(frame, price + rng.normal(0, 1e5, 200) > 5e5).ignored == {}


@pytest.mark.parametrize("copies", [1, 4])
def test_a_model_holds_no_name_and_no_rare_value(copies, tmp_path):
    samples, labels = measurements(100, gap=2)
    frame = pd.DataFrame(samples, columns=list("abc"))
    frame["who"] = [f"Person{row}" for row in range(100)]
    frame["job"] = ["Astronaut"] * 2 + ["clerk", "nurse"] * 49
    frame["prize"] = [123456.0] + [np.nan] * 99
    save_model(learn(pd.concat([frame] * copies), np.tile(labels, copies)), tmp_path / "model")
    content = (tmp_path / "model").read_bytes()
    assert b"clerk" in content
    assert [word for word in (b"Person", b"Astronaut", b"123456") if word in content] == []


def test_coarse_text_columns_repeat_without_being_copies():
    rng = np.random.default_rng(0)
    cells = rng.choice(list("abcd"), size=(1000, 4))
    assert learn(cells, cells[:, 0] == "a").copies == 0


def test_all_bad_columns_are_named_at_once():
    samples, labels = measurements(60, gap=1)
    frame = pd.DataFrame(samples, columns=list("abc")).astype(object)
    frame.loc[4, "a"], frame.loc[7, "c"] = "about 2", np.inf
    frame["price"] = [f"${row},000.50" for row in range(60)]
    named = r"'a' has 'about 2' in row 4, column 'c' has 'inf' in row 7, column 'price' has '\$0"
    with pytest.raises(ValueError, match=named):
        learn(frame, labels)


def test_the_report_sets_the_forecast_beside_guessing():
    network, (new, truth) = learn(*patients(1000), costs={"ill": 5}), patients(5000, seed=1)
    report, right = network.as_dict(), network.predict(new) == truth
    assert report["baseline"] == pytest.approx(np.mean(patients(1000)[1] == "ill"))
    recall = [right[truth == label].mean() for label in ("ill", "well")]
    assert report["recall"] == pytest.approx(recall, abs=0.03)
    assert report["cost"] == pytest.approx(
        np.mean(~right * np.where(truth == "ill", 5, 1)), abs=0.03
    )
    assert "by always guessing 'well'\nrecall    'well' " in str(network)


def test_weights_decide_which_rows_are_learned_and_forecast():
    samples, labels = parity(900)
    false = np.arange(900) % 3 > 0
    network = learn(samples, labels ^ false, weights=np.where(false, 0.01, 1))
    assert network.depth == 2
    assert network.error(*parity(2000, seed=1)) < 0.04
    assert (
        network.interval[0] < 0.02 < network.crossover + 0.005 < 0.07
    )  # 2% of the weight is false.
    assert network.forecast.effective_rows < 320


def test_hinges_find_a_bend_among_irrelevant_columns_and_are_saved(tmp_path, monkeypatch):
    samples = np.random.default_rng(0).normal(size=(2400, 15))
    labels = np.maximum(samples[:, 0], 0) > np.abs(samples[:, 1])
    save_model(learn(samples[:400], labels[:400]), tmp_path / "model")
    network = load_model(tmp_path / "model")
    monkeypatch.setattr(growth, "HINGED_COLUMNS", 0)
    plain = learn(samples[:400], labels[:400]).error(samples[400:], labels[400:])
    assert network.error(samples[400:], labels[400:]) < 0.7 * plain
    assert holds(network, samples[400:], labels[400:])


def test_a_row_that_outweighs_its_class_is_not_learned():
    samples, labels = measurements(100, gap=0)
    fits = []
    for value in (1.0, 2.0):
        samples[0] = value
        fits.append(learn(samples, labels, weights=np.r_[1e6, np.ones(99)]).neurons.moments)
    assert fits[0] == pytest.approx(fits[1], rel=1e-9)


@pytest.mark.filterwarnings("ignore:.*whole table")
def test_eigenvector_neurons_share_the_encoder(tmp_path):
    (frame, labels), (new, truth) = patients(400), patients(2000, seed=1)
    write(grow(eigen_layer(frame.assign(id=range(400)), labels)).graph, tmp_path / "n.json")
    assert np.mean(predict(read(tmp_path / "n.json"), new) != truth) < 0.12


def test_predict_hands_the_ids_back(chancalc):
    frame, labels = patients(120)
    frame.insert(0, "id", [f"{row:04}" for row in range(120)])
    frame.assign(state=labels).to_csv("rows.csv", index=False)
    assert (
        "ignored   'id' (an id)"
        in chancalc("fit", "rows.csv", "--label", "state", "--model", "m").out
    )
    found = json.loads(chancalc("predict", "m", "rows.csv", "--json", "--csv", "out.csv").out)
    assert found["ids"] == {"id": frame.id.tolist()}
    assert found["predictions"] == load_model("m").predict(frame).tolist()
    assert Path("out.csv").read_text().startswith("id,prediction,P(ill),P(well)\n0000,")
    chancalc("grow", "rows.csv", "--eigen", "--truth", "state", "--save", "n.json")
    found = json.loads(chancalc("predict", "n.json", "rows.csv", "--json").out)
    assert found["ids"] == {"id": frame.id.tolist()}


def test_a_table_with_no_header_is_fitted_and_labelled(chancalc):
    samples, labels = measurements(80, gap=9)
    np.savetxt("rows.txt", np.c_[labels, samples], "%g")
    np.savetxt("new.txt", samples, "%g")
    assert "80 × 3" in chancalc("fit", "rows.txt", "--label", 0, "--model", "m").out
    assert json.loads(chancalc("predict", "m", "new.txt", "--json").out)["predictions"] == [*labels]


@pytest.mark.parametrize("classes", [["1", "none"], ["3", "3-"], ["False", "True"]])
def test_classes_keep_their_spelling(chancalc, classes):
    samples, labels = measurements(60, gap=9)
    frame = pd.DataFrame({"x": samples[:, 0], "dilution": ["10²", "10³"] * 30})
    frame["kind"] = np.take(classes, labels)
    frame.to_csv("rows.csv", index=False)
    frame[:9].to_csv("first.csv", index=False)
    run = chancalc("fit", "rows.csv", "--label", "kind", "--test", "first.csv", "--json")
    report = json.loads(run.out)
    assert (list(map(str, report["classes"])), report["held_out_error"]) == (classes, 0)


def test_a_class_spelt_two_ways_is_refused(chancalc):
    Path("rows.csv").write_text("x,kind\n1,cat\n2,dog\n3,Cat\n")
    assert (
        "line 4 has the class 'Cat' beside 'cat'"
        in chancalc("fit", "rows.csv", "--label", "kind").err
    )


def test_any_flipped_bit_leaves_a_model_whole_or_names_its_file(tmp_path):
    network = learn(*patients(60))
    save_model(network, path := tmp_path / "model")
    content = path.read_bytes()
    for place in [*range(0, 120, 3), *range(len(content) - 200, len(content))]:
        path.write_bytes(content[:place] + bytes([content[place] ^ 1]) + content[place + 1 :])
        try:
            outcome = str(load_model(path))
        except ValueError as error:
            outcome = str(error)
        assert outcome == str(network) or outcome.startswith(f"{path}: not a")
