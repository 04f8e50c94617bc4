import numpy as np
import pandas as pd
import pytest

from networks import from_votes, measured, predict, reduce
from tests.graphs import close

ARRAY = np.array([[1, 1, 0], [0, np.nan, 0], [1, 0, 0], [1, 1, np.nan]])
TRUTH = [1, 0, 0, 0]
WIDE = pd.DataFrame(ARRAY, columns=["a", "b", "c"], index=pd.Index([3, 1, 0, 2], name="item"))
KEY = pd.Series(TRUTH, index=WIDE.index, name="truth")
LONG = WIDE.reset_index().melt("item", var_name="worker", value_name="label").dropna()
WORDS = {0: "no", 1: "yes"}


def record(panel):
    return [tuple(voter[1:3]) for voter in panel.voters], panel.crossover, panel.correlation


@pytest.mark.parametrize(
    ("votes", "truth"),
    [
        (2 * ARRAY - 1, 2 * np.array(TRUTH) - 1),
        (ARRAY, np.array(TRUTH, dtype=bool)),
        (np.ma.masked_equal(np.nan_to_num(ARRAY, nan=9), 9), TRUTH),
        ([["Y", "y", "N"], ["n", None, "n "], ["y", "n", "n"], ["y", "y", ""]], list("ynnn")),
        (ARRAY, KEY),
        (WIDE, TRUTH),
        (WIDE, KEY.sort_index()),
        (WIDE.join(KEY), None),
        (WIDE.join(KEY), TRUTH),
        (WIDE.assign(Key=TRUTH, file=list("pqrs"), Remarks="seen"), "key"),
        (WIDE.reset_index(), KEY.sort_index()),
        (WIDE.reset_index(), pd.Series(TRUTH)),
        (WIDE.apply(lambda column: column.map(WORDS)), KEY.map(WORDS)),
        (WIDE.astype("Int64"), KEY.to_dict()),
        (LONG, KEY.reset_index()),
        (LONG, KEY),
        (LONG, KEY.sort_index().to_numpy()),
        (LONG.join(KEY, on="item").rename(columns={"worker": "Annotator ID"}), None),
    ],
)
def test_every_layout_gives_the_same_panel(votes, truth):
    expected = [(4, close(0.5)), *[(3, close(1 / 3))] * 2], close(5 / 12), close(11 / 35)
    assert record(from_votes(votes, truth)) == expected


@pytest.mark.parametrize("table", [WIDE, LONG])
@pytest.mark.parametrize("options", [{}, {"sep": ";", "decimal": ",", "encoding": "utf-8-sig"}])
def test_files(tmp_path, table, options):
    table.rename(columns=str.upper).to_csv(tmp_path / "votes.csv", **options)
    KEY.sort_index().to_csv(tmp_path / "truth.csv", **options)
    panel = from_votes(tmp_path / "votes.csv", str(tmp_path / "truth.csv"))
    assert record(panel) == record(from_votes(ARRAY, TRUTH))


def test_unusual_columns_can_be_named():
    table = LONG.set_axis(["photo", "person", "said"], axis=1).assign(answer=1)
    names = {"item_column": "photo", "voter_column": "person", "vote_column": "said"}
    panel = from_votes(table, KEY.rename_axis("photo").reset_index(), **names)
    assert record(panel) == record(from_votes(ARRAY, TRUTH))
    assert len(from_votes(WIDE.assign(batch=7), KEY, ignore=["batch"]).voters) == 3


READERS = {
    "from_votes": lambda *table, **options: record(from_votes(*table, **options)),
    "measured": lambda *table, **options: reduce(measured(*table, **options)).interval,
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize(
    ("votes", "truth", "options"),
    [
        (np.nan_to_num(ARRAY, nan=-1), TRUTH, {}),
        (np.nan_to_num(ARRAY, nan=9), TRUTH, {"gap": 9}),
        (WIDE.fillna({"b": -1, "c": 99}).astype(int), KEY, {"gap": ["99", "skip"]}),
        (WIDE.astype("string").fillna("Skip"), KEY, {"gap": "skip"}),
        (pd.concat([LONG, LONG.head(1).assign(label=-1)]), KEY, {}),
        (pd.concat([LONG, LONG[::3]]), KEY, {}),
        (WIDE.join(KEY).reset_index().iloc[[0, 1, 1, 2, 3, 0]], None, {}),
        (np.r_[ARRAY, [[1, 0, 1]]], [*TRUTH, None], {}),
        (np.r_[ARRAY, [[1, 0, 1]]], [*TRUTH, -1], {}),
        (np.r_[ARRAY, [[1, 0, 1]]], [*TRUTH, 7], {"gap": 7}),
        (pd.concat([LONG, LONG.assign(item=LONG["item"] + 10)]), KEY, {}),
    ],
)
def test_abstentions_repeats_and_items_without_truth_change_nothing(reader, votes, truth, options):
    assert READERS[reader](votes, truth, **options) == READERS[reader](ARRAY, TRUTH)


def test_it_says_how_many_items_have_a_truth():
    panel = from_votes(LONG, KEY.drop([0]))
    assert (panel.items, panel.votes, panel.with_truth, panel.without_truth) == (3, 7, 3, 1)
    assert "The 3 items with a truth are like the 1 without one." in panel.assumptions


RIGHT = WIDE.eq(KEY, axis=0).astype(float).where(WIDE.notna())


@pytest.mark.parametrize(
    ("table", "options"),
    [
        (RIGHT, {"right": 1}),
        (1 - RIGHT.fillna(2), {"right": "0"}),
        (RIGHT.replace({0: "Wrong", 1: "Right"}), {}),
        (RIGHT.replace({0: "incorrect", 1: "correct"}), {}),
        (RIGHT.reset_index().melt("item", var_name="model", value_name="is_correct"), {}),
    ],
)
def test_a_table_of_right_and_wrong_needs_no_truth(table, options):
    assert record(from_votes(table, **options)) == record(from_votes(ARRAY, TRUTH))
    assert reduce(measured(table, **options)).crossover == close(0.25)
    with pytest.raises(ValueError, match="votes by majority"):
        measured(table, rule="likelihood", **options)


def test_new_rows_may_abstain_too():
    graph, rows = measured(ARRAY, TRUTH), [[-1, -1, 1], [9, 9, 0]]
    assert predict(graph, rows, gap=9).tolist() == [1, 0]


def test_minus_one_is_a_class_or_a_score_where_the_table_shows_it():
    votes = [[-1, -1, 0], [0, 0, 1], [1, 1, 1]]
    assert from_votes(votes, [-1, 0, 1]).votes == from_votes(votes, labels=[-1, 0, 1]).votes == 9
    table = measured(np.c_[np.nan_to_num(ARRAY, nan=-1), [3, -1, -2, -1]], TRUTH).graph["table"]
    assert np.isnan(table.values).sum(axis=0).tolist() == [0, 1, 1, 0]


def test_a_vote_that_is_never_true_can_be_a_class():
    votes, truth = [["yes", "maybe"], ["no", "no"]], ["yes", "no"]
    assert from_votes(votes, truth, labels=["yes", "no", "maybe"]).crossover == close(0.25)
    assert "'?'" in from_votes([[*"aa?"], [*"bbb"], [*"ccc"]], [*"abc"]).assumptions[1]


def test_voters_whose_votes_all_differ_are_not_taken_for_names():
    table = pd.DataFrame({"a": [*"xyz"], "b": [*"xzy"], "file": [*"pqr"]})
    assert from_votes(table, [*"xyz"]).ignored == ("file",)
    assert len(from_votes(table[["a", "b"]]).voters) == 2


@pytest.mark.parametrize(
    ("truth", "options", "message"),
    [
        (TRUTH, {"right": 1}, "takes no truth"),
        (None, {"right": "ok"}, "right is 'ok', but the votes"),
        (TRUTH, {"labels": [0, 2]}, "the truth has 1, but labels does not"),
    ],
)
def test_bad_options_are_named(truth, options, message):
    with pytest.raises(ValueError, match=message):
        from_votes(ARRAY, truth, **options)


def test_a_truth_of_one_label():
    panel = from_votes([["ok", "bad"], ["ok", "ok"]], ["ok", "ok"])
    assert (panel.labels, panel.crossover) == (("bad", "ok"), close(0.25))


@pytest.mark.parametrize(
    ("votes", "truth", "message"),
    [
        (np.nan_to_num(ARRAY, nan=2), TRUTH, "row 1, column 1: 2 is a third label, beside 0 and 1"),
        (ARRAY, [1, 0, 0, 7], "is a third label"),
        (
            np.r_[ARRAY, ARRAY, ARRAY, [[9, 6, 0]]],
            [*TRUTH * 3, 3],
            "3 is a third label, in one row",
        ),
        (WIDE.assign(d="yes"), KEY, "column 'd': 'yes' is a third label"),
        (WIDE.assign(d=[0.9, 0.1, 0.2, 0.8]), KEY, "column 'd': 0.9 is a third label"),
        (np.nan_to_num(ARRAY, nan=-1), None, "may be an abstention or a class"),
        (2 * ARRAY - 1, TRUTH, "-1 is a third label"),
        (WIDE.assign(d=[0.9, 0.1, 0.2, 0.8]), None, "column 'd': 0.9 is a third label"),
        (np.arange(2002).reshape(-1, 2), None, "may have 1,000 labels, got 2,002"),
        (np.arange(1000).repeat(60).reshape(-1, 60), None, "voters × labels² may be at most"),
        (LONG.set_axis(["photo", "person", "said"], axis=1), None, "'person' mostly holds values"),
        (WIDE.assign(batch=7), None, "'batch' mostly holds values"),
        (ARRAY, [1, 0, 0], "4 rows, but truth has 3"),
        (LONG, KEY.rename(lambda item: item + 9), "has the truth of no item"),
        (LONG, pd.concat([KEY, 1 - KEY]), "item 3 has a different truth"),
        (pd.concat([LONG, LONG.tail(1).assign(label=1)]), KEY, "'c' votes a second time on item 0"),
        (LONG.rename(columns={"worker": "who"}), KEY, "no voter column"),
        (LONG.assign(answer=1), KEY, "either 'label' or 'answer'"),
        (LONG.assign(worker=None), KEY, "'worker' is empty"),
        (ARRAY, KEY.reset_index(), "needs an 'item' column"),
        (WIDE, "gold.csv", "'gold.csv' is not a file"),
        (ARRAY * np.nan, TRUTH, "holds no votes"),
        (ARRAY[:, :1], TRUTH, "two votes on some item"),
        (np.zeros((2, 2, 2)), [0, 1], "votes must be a table"),
    ],
)
def test_bad_input_is_named(votes, truth, message):
    with pytest.raises(ValueError, match=message):
        from_votes(votes, truth)
