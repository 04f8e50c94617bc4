import numpy as np
import pandas as pd
import pytest

from networks import from_votes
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


def test_a_truth_of_one_label():
    panel = from_votes([["ok", "bad"], ["ok", "ok"]], ["ok", "ok"])
    assert (panel.labels, panel.crossover) == (("bad", "ok"), close(0.25))


@pytest.mark.parametrize(
    ("votes", "truth", "message"),
    [
        (np.nan_to_num(ARRAY, nan=2), TRUTH, "row 1, column 1: 2 is a third label, beside 0 and 1"),
        (ARRAY, [1, 0, 0, 7], "is a third label"),
        (WIDE.assign(d="yes"), KEY, "column 'd': 'yes' is a third label"),
        (WIDE.assign(d=[0.9, 0.1, 0.2, 0.8]), KEY, "column 'd': 0.9 is a third label"),
        (ARRAY, None, "no truth"),
        (ARRAY, [1, 0, 0], "4 rows, but truth has 3"),
        (ARRAY, [1, 0, np.nan, 0], "row 2: this row has votes but no truth"),
        (LONG, KEY.drop([0, 1]), "item 1 has votes but no truth, and so do 1 more"),
        (LONG, pd.concat([KEY, 1 - KEY]), "item 3 has a different truth"),
        (pd.concat([LONG, LONG.tail(1)]), KEY, "'c' votes a second time on item 0"),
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
