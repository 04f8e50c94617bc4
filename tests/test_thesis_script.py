"""The script that reproduces the thesis runs, and its page in the manual is up to date."""

import re
import runpy
import sys
from pathlib import Path
from pkgutil import resolve_name

DOCS = Path(__file__).parents[1] / "docs"
PAGE = (DOCS / "thesis.md").read_text("utf-8")


def test_the_script_writes_the_pages_tables_and_a_gallery(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(DOCS / "examples")
    monkeypatch.setattr(sys, "argv", ["thesis.py", str(tmp_path / "new")])
    runpy.run_path(str(DOCS / "examples/thesis.py"), run_name="__main__")
    report = (tmp_path / "new/thesis.md").read_text("utf-8")
    assert PAGE.split("## Printed against computed")[1].split("## Errata")[0] in report
    pictures = re.findall(r"\]\((.*)\)", report)
    assert len(pictures) == 16
    assert all((tmp_path / "new" / name).read_bytes()[1:4] == b"PNG" for name in pictures)


def test_each_function_that_the_index_of_sections_names_exists():
    names = re.findall(r"`((?:channels|networks)\.[\w.]+)`", PAGE.split("## Where each")[1])
    assert len(names) > 50
    assert all(callable(resolve_name(name)) for name in names)
