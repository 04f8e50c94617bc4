"""Output files, closed pipes and interrupts."""

import io
import sys

import pytest

import networks

GROW = ("grow", "--layers", "5,3", "--crossover", "0.2", "--budget", "2")


@pytest.mark.parametrize(
    ("option", "message"),
    [
        ("--diagram no/such/d.dot", "no/such/d.dot: its folder does not exist"),
        ("--diagram d.jpg", "must end in .svg, .png, .pdf, .tex or .dot"),
        ("--diagram d.svg", "run pip install pygraphviz"),
        ("--save n.v", "is saved as .json"),
        ("--save folder.json", "this is a folder"),
        ("--plot p.pgf", "must end in .svg, .png or .pdf"),
        ("--csv steps.xlsx", "must end in .csv"),
    ],
)
def test_a_file_that_cannot_be_written_stops_the_work_before_it_starts(
    chancalc, monkeypatch, tmp_path, option, message
):
    (tmp_path / "folder.json").mkdir()
    monkeypatch.setitem(sys.modules, "pygraphviz", None)
    monkeypatch.setenv("PATH", "")
    monkeypatch.setattr(networks, "grow", lambda *_, **__: pytest.fail("the work began"))
    run = chancalc(*GROW, *option.split())
    assert run.failed
    assert message in run.err


def test_one_files_failure_loses_no_other(chancalc, monkeypatch, tmp_path):
    monkeypatch.setattr(networks, "write", raising(OSError("the disk is full")))
    run = chancalc(*GROW, "--save", "n.json", "--diagram", "n.dot")
    assert run.err == "error: the disk is full"
    assert [path.name for path in tmp_path.iterdir()] == ["n.dot"]


def test_a_closed_pipe_is_quiet_and_loses_no_file(chancalc, monkeypatch, tmp_path):
    class Closed(io.BytesIO):
        write = raising(BrokenPipeError(32, "Broken pipe"))

    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", io.TextIOWrapper(Closed()))
        patch.setattr(sys, "stderr", sys.stderr)  # Click wraps it after a closed pipe.
        run = chancalc(*GROW, "--save", "n.json")
    assert (run.failed, run.err) == (True, "")
    assert (tmp_path / "n.json").exists()


def test_dot_is_printed_as_utf8_and_text_survives_any_encoding(chancalc, monkeypatch):
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(printed := io.BytesIO(), "ascii"))
    assert not chancalc("draw", *GROW[1:5]).failed
    assert "ε = 0.2" in printed.getvalue().decode()
    assert not chancalc("design", "--crossover", 0.2, "--target", 0.1).failed


@pytest.mark.parametrize(
    ("error", "message"), [(KeyboardInterrupt, ""), (MemoryError, "error: out of memory")]
)
def test_an_interrupt_or_full_memory_leaves_no_traceback(chancalc, monkeypatch, error, message):
    monkeypatch.setattr("networks.cli.app.app", raising(error))
    assert chancalc(*GROW) == (True, "", message)


def raising(error):
    def call(*_, **__):
        raise error

    return call
