import csv
import gzip
import io
import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from networks.files import tables
from networks.files.tables import find_column, read_table, write_records

CLEAN = "size,mass,kind\n-0.5,1234.5,cat\n1.25,20,dog\n3,7,cat\n"
EXPECTED = {"size": [-0.5, 1.25, 3], "mass": [1234.5, 20, 7], "kind": ["cat", "dog", "cat"]}
EUROPEAN = CLEAN.replace(",", ";").replace(".", ",")


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
        return read_table(tmp_path / "t.csv", **options)

    return read


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN,
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", "\t"),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replace("\n", "\n\n  \n,,\n"),
        CLEAN.replace(",", " "),
        CLEAN.replace(",", "   ").replace("\n", " \n  "),
        CLEAN.replace(",", "|"),
        '"size"\t"mass"\t"kind"\n0\t-0.5\t1234.5\t"cat"\n1\t1.25\t20\t"dog"\n2\t3\t7\t"cat"\n',
        'size,mass,kind\n"-0,5","1234,5",cat\n"1,25",20,dog\n3,7,cat\n',
        "Pets,,\n,,\n" + CLEAN,
        'Exported,today\n"Two\nlines"\n' + CLEAN,
        "# " + CLEAN,
        ",size,mass,kind\n0,-0.5,1234.5,cat\n1,1.25,20,dog\n2,3,7,cat\n",
        CLEAN.replace(",", ";"),
        EUROPEAN,
        "sep=;\n" + EUROPEAN,
        "Cats, dogs\n\n" + EUROPEAN,
        EUROPEAN.replace(";", "\t"),
    ],
)
def test_files_as_people_save_them_give_the_clean_table(read, text):
    assert read(text).to_dict("list") == EXPECTED


def test_the_index_is_the_line_in_the_file(read):
    assert list(read('Title\n\na,b\n1,"x\ny"\n\n2,z\n').index) == [4, 7]


def test_other_columns_settle_a_doubtful_mark(read):
    assert read("a;b\n1,234;0,5\n2,500;1\n")["a"].tolist() == [1.234, 2.5]
    assert read("a;b\n1.234;0.5\n2.500;1\n")["a"].tolist() == [1.234, 2.5]
    assert read("a,b\n1.234,1\n")["a"].tolist() == [1.234]


def test_gaps_are_nan_but_signs_can_be_labels(read):
    table = read("a,b,c\n1,+,x\nn/a,-,NA\n,-,None\n")
    assert table.isna().to_numpy().tolist() == [[0, 0, 0], [1, 0, 1], [1, 0, 0]]
    assert table["a"].dtype == float


@pytest.mark.parametrize("cell", ["10³", "3-", "(2)", "none", "?", "1,234", "２"])
def test_no_cell_is_rewritten(read, cell):
    assert read(f'a,b\n1,1\n2,1\n3,1\n"{cell}",2\n')["a"].tolist() == ["1", "2", "3", cell]


def test_true_and_false_are_read_as_such(read):
    assert read("a,b\nTrue,1\n\nFALSE,2\n")["a"].to_numpy().dtype == bool


@pytest.mark.parametrize("item", ["batch1;run2;q{}", "it is 'odd' {}", "a|b|c|d|e|{}"])
def test_other_separators_may_stand_within_cells(read, item):
    table = read("item,vote\n" + "".join(f"{item.format(i)},yes\n" for i in range(60)))
    assert table["item"].tolist() == [item.format(i) for i in range(60)]


@pytest.mark.parametrize("text", [CLEAN, EUROPEAN, CLEAN.replace(",", " ")])
def test_a_table_with_no_header_has_numbered_columns(read, text):
    table = read(text.split("\n", 1)[1])
    assert table.to_dict("list") == dict(enumerate(EXPECTED.values()))
    assert list(table.index) == [1, 2, 3]


def test_a_first_row_with_gaps_is_not_taken_for_a_title(read):
    assert read("1,,a\n2,3,b\n4,5,a\n6,7,b\n")[0].tolist() == [1, 2, 4, 6]


def test_gzip_and_standard_input(tmp_path, monkeypatch):
    packed = gzip.compress(EUROPEAN.encode("utf-8-sig"))
    (tmp_path / "t.csv.gz").write_bytes(packed)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CLEAN.encode())))
    for path in (tmp_path / "t.csv.gz", "-"):
        assert read_table(path).to_dict("list") == EXPECTED
    (tmp_path / "t.csv.gz").write_bytes(packed[:-9])
    with pytest.raises(ValueError, match=r"t\.csv\.gz: not a whole gzip file"):
        read_table(tmp_path / "t.csv.gz")


def test_a_workbook_is_read_from_its_first_sheet(tmp_path):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame(columns=["Pets"]).to_excel(book, index=False)
        pd.DataFrame(EXPECTED).to_excel(book, startrow=2, startcol=1, index=False)
    table = read_table(tmp_path / "t.xlsx")
    assert (table.to_dict("list"), list(table.index)) == (EXPECTED, [4, 5, 6])
    (tmp_path / "t.xlsx").write_text(CLEAN)
    with pytest.raises(ValueError, match=r"t\.xlsx: not a readable \.xlsx workbook"):
        read_table(tmp_path / "t.xlsx")


def test_decisions_may_come_gzipped_or_on_standard_input(chancalc, tmp_path, monkeypatch):
    text = "a,truth\n" + "1,1\n0,0\n1,1\n1,0\n" * 10
    (tmp_path / "t.csv.gz").write_bytes(gzip.compress(text.encode()))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(text.encode())))
    for path in ("t.csv.gz", "-"):
        assert "0.25 (estimate" in chancalc("reduce", path).out


def test_codes_keep_their_case_and_serial_numbers_their_digits(read):
    table = read("gene,id\nAa,12345678901234567891\n\nAA,12345678901234567892\naa,\n")
    assert table["gene"].tolist() == ["Aa", "AA", "aa"]
    assert table["id"].nunique() == 2


@pytest.mark.parametrize(("scale", "form"), [(1e-7, ".30f"), (1, ".17g"), (1e-300, ".17g")])
def test_numbers_read_back_exactly(read, scale, form):
    values = np.random.default_rng(0).normal(size=500) * scale
    text = "a,b\n" + "".join(f"{value:{form}},1\n" for value in values)
    assert read(text)["a"].tolist() == values.tolist()


def test_numbers_can_name_columns(read):
    rows = "".join(f"0.{i},1.{i},{'ab'[i % 2]}\n" for i in range(40))
    assert list(read("400,410.5,kind\n" + rows)) == ["400", "410.5", "kind"]


def test_numbered_columns_and_row_names(read):
    table = read(",0,1\nx,0,1\ny,1,1\n", row_names="row")
    assert table.to_dict("list") == {"row": ["x", "y"], "0": [0, 1], "1": [1, 1]}


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "empty"),
        ("a,b\n", "no rows"),
        ("a,b\n,\n", "no rows"),
        ("a,a\n1,2\n", "2 columns called 'a'"),
        ("a;b\n1.234;1\n2.500;2\n", r"line 2: the '\.' in 1\.234"),
        ("a;b\n0,5;1\n1;2.500\n", r"line 3: the '\.' in 2\.500"),
        (CLEAN + "1,5,2,dog\n", "line 5 has 'dog' in column 4"),
        (CLEAN + "1,2,dog\n" * 300 + "1,5,2,dog\n", "line 305"),
        (CLEAN + '1,2,"dog\n', "quote opens after line 4"),
        (CLEAN.replace("cat", "chât").encode("latin-1"), "UTF-8"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_refusal_names_the_file_and_the_cause(read, text, cause):
    with pytest.raises(ValueError, match=rf"t\.csv.*{cause}"):
        read(text)


def test_too_many_cells_are_refused(read, monkeypatch):
    monkeypatch.setattr(tables, "MAX_CELLS", 8)
    with pytest.raises(ValueError, match="8 cells, got 3 rows of 3"):
        read(CLEAN)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=200)
@given(st.lists(st.sampled_from([*',,;\t\n\n\n" .-ab01', "1.234", "True", "inf"]), max_size=30))
def test_any_text_gives_a_table_or_names_the_file(read, pieces):
    try:
        outcome = read("".join(pieces)).index.name
    except ValueError as error:
        outcome = str(error)
    assert outcome == "line" or "t.csv" in outcome


def test_columns_are_found_in_any_case(read):
    table = read(CLEAN.upper())
    assert find_column(table, " kind") == "KIND"
    with pytest.raises(ValueError, match=r"'knd'.*did you mean 'KIND'"):
        find_column(table, "knd")


def test_written_text_is_never_a_formula(tmp_path):
    names = ["=1+1", " @x", "-a", "a;=b", 'plain, "quoted"', ("a", 1)]
    write_records([{"=name": name, "value": -1.5} for name in names], tmp_path / "t.csv")
    with (tmp_path / "t.csv").open(newline="") as file:
        first, second = zip(*csv.reader(file), strict=True)
    assert first == ("'=name", "'=1+1", "' @x", "'-a", "a;'=b", 'plain, "quoted"', "('a', 1)")
    assert set(second[1:]) == {"-1.5"}


def test_dataclasses_are_written_with_gaps_and_whole_numbers(tmp_path):
    @dataclass
    class Step:
        count: int | None
        error: float

    write_records([Step(3, np.float64(1e-300)), Step(None, np.nan)], tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_text() == "count,error\n3,1e-300\n,\n"


@pytest.mark.parametrize("header", ["kind,size,notes", "kind,size,"])
def test_every_row_may_stop_short_of_the_header(read, header):
    table = read(f"{header}\ncat,1\ndog,2\n")
    assert table[["kind", "size"]].to_dict("list") == {"kind": ["cat", "dog"], "size": [1, 2]}
