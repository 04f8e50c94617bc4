"""Every example in the manual runs, and every link leads somewhere."""

import doctest
import re
import runpy
import shlex
import shutil
from pathlib import Path

import matplotlib
import nbformat
import pytest
from nbclient import NotebookClient

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
matplotlib.use("Agg")


def blocks(page):
    return re.findall(r"^```(python|pycon|sh)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)


def anchors(page):
    """The anchors that GitHub gives to a page's headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


def leads_somewhere(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p)], ids=lambda page: page.name)
def test_a_pages_examples_run(page, tmp_path, chancalc):
    shutil.copytree(ROOT / "docs/examples", tmp_path / "docs/examples")
    shutil.copytree(ROOT / "docs/examples", tmp_path, dirs_exist_ok=True)
    names = {"__name__": "__main__"}
    for language, text in blocks(page):
        if language == "python":
            exec(compile(text, page.name, "exec"), names)
        elif language == "pycon":
            test = doctest.DocTestParser().get_doctest(text, names, page.name, page.name, 0)
            runner = doctest.DebugRunner(
                optionflags=doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE
            )
            runner.run(test, clear_globs=False)
            names = test.globs
        else:
            for command in re.findall(
                r"(?:^|run .*?)chancalc (.*)", text.replace("\\\n", ""), re.M
            ):
                run = chancalc(*shlex.split(command, comments=True))
                assert not run.failed, run.err


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_a_pages_links_lead_somewhere(page):
    links = re.findall(r'(?:\]\(|src=")(?!http)([^)"]+)', re.sub(r"`[^`\n]*`", "", prose(page)))
    assert [link for link in links if not leads_somewhere(page, link)] == []


def test_the_readme_lists_every_page():
    listed = re.findall(r"^\| \[.*?\]\((.*?)\)", prose(ROOT / "README.md"), re.M)
    assert sorted(ROOT / link for link in listed) == PAGES[1:]


def test_the_script_draws_the_figures_of_the_theory_and_the_gallery(tmp_path):
    runpy.run_path(str(ROOT / "docs/figures.py"))["save_all"](tmp_path)
    pages = prose(ROOT / "docs/theory.md") + prose(ROOT / "docs/diagrams.md")
    shown = re.findall(r"\(images/(.*?)\)", pages)
    assert sorted(path.name for path in tmp_path.iterdir()) == sorted(shown)


def test_the_readmes_first_command_saturates_and_comes_true(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    runpy.run_path(str(ROOT / "docs/examples/saturation.py"))
    out = capsys.readouterr().out
    low, high, real = map(float, re.search(r"(\S+) to (\S+)\)\nheld out +(\S+)", out).groups())
    assert "saturated" in out
    assert low < real < high < 0.1
    assert "Equivalent channel" in Path("saturation.svg").read_text("utf-8")


def test_the_notebook_runs_and_shows_a_diagram(tmp_path):
    notebook = nbformat.read(ROOT / "docs/examples/tour.ipynb", as_version=4)
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [out.get("data", {}) for cell in notebook.cells for out in cell.get("outputs", [])]
    assert any("image/svg+xml" in data for data in shown)


def test_the_reference_matches_the_docstrings():
    text = runpy.run_path(str(ROOT / "docs/reference.py"))["page"]()
    assert (ROOT / "docs/reference.md").read_text("utf-8") == text, "run python docs/reference.py"
