import csv
import json
import subprocess
import sys

import pytest
from click.testing import CliRunner
from scipy.stats import entropy

from networks import layered, measured, prune, read, reduce
from networks.cli.app import app
from tests.graphs import close

LAYERS = ("--layers", "5,3", "--crossover", "0.2")


def strict(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_reduce_prints_the_answer_its_derivation_and_its_check(chancalc):
    run = chancalc("reduce", *LAYERS, "--verify", "--independent")
    assert not run.failed
    assert "0.14987264 (exact)" in run.out
    assert "majority of 5 gives 0.05792" in run.out
    assert "mpmath confirms 3 steps" in run.out


def test_json_is_strict_and_has_the_fields_of_the_result(chancalc):
    result = strict(chancalc("reduce", "--layers", 3, "--crossover", 0, "--json").out)
    assert (result["crossover"], result["log_crossover"], result["capacity"]) == (0, None, 1)
    assert (result["certainty"], result["interval"]) == ("exact", [0, 0])


def test_a_netlist_reports_every_output(chancalc, tmp_path):
    (tmp_path / "n.bench").write_text("INPUT(1)\nOUTPUT(2)\nOUTPUT(3)\n2 = NOT(1)\n3 = BUF(2)\n")
    result = strict(chancalc("reduce", "n.bench", "--crossover", 0.1, "--json").out)
    assert [each["crossover"] for each in result["outputs"]] == [close(0.1), close(0.18)]
    run = chancalc("reduce", "n.bench", "--crossover", 0.1, "--csv", "n.csv", "--diagram", "n.dot")
    assert "any output wrong: 0.19 (exact)" in run.out
    assert "0.19 (exact)" in (tmp_path / "n.dot").read_text("utf-8")
    rows = csv.DictReader((tmp_path / "n.csv").read_text().splitlines())
    assert [(r["output"], float(r["high"])) for r in rows] == [
        ("2", close(0.1)),
        ("3", close(0.18)),
    ]
    assert "every gate is perfect" in chancalc("reduce", "n.bench").err
    chancalc("sensitivity", "n.bench", "--crossover", 0.1, "--output", 2, "--diagram", "n.dot")
    assert (tmp_path / "n.dot").read_text("utf-8").count("peripheries") == 1


def test_a_table_shows_a_terminals_control_codes_as_text(chancalc, tmp_path):
    (tmp_path / "n.bench").write_text("INPUT(a)\n\x1b[2Jy = NOT(a)\n")
    assert r"'\x1b[2Jy'" in chancalc("sensitivity", "n.bench", "--crossover", 0.1).out


def test_grow_then_prune_through_files(chancalc, tmp_path):
    files = ("--save", "g.json", "--diagram", "g.svg", "--csv", "g.csv", "--plot", "g.pdf")
    grown = strict(chancalc("grow", *LAYERS, "--target", 1e-4, *files, "--json").out)
    assert grown["stopped"] == "target"
    assert reduce(read(tmp_path / "g.json")).crossover == close(grown["reduction"]["crossover"])
    assert b"/Type3" not in (tmp_path / "g.pdf").read_bytes()
    assert {path.name for path in tmp_path.iterdir()} == set(files[1::2])
    pruned = strict(
        chancalc("prune", "g.json", "--target", 0.01, "--operations", 1e8, "--json").out
    )
    assert 1e-3 < pruned["reduction"]["crossover"] <= 0.01


def test_a_pruning_is_plotted_from_where_it_began():
    from networks.plots import canvas, plot_growth

    ax = plot_growth(prune(layered([9], 0.1), target=0.03))
    canvas.pyplot.close(ax.figure)
    assert (ax.get_title(), ax.lines[1].get_xdata()) == ("Pruning", [0])


def test_a_design_has_a_reduction_as_growth_does(chancalc):
    found = strict(chancalc("design", "--crossover", 0.2, "--target", 0.1, "--json").out)
    assert found["reduction"]["crossover"] == close(found["crossover"])


def test_help_cuts_no_summary_short(chancalc):
    assert "..." not in chancalc("--help").out.partition("Commands:")[2]
    assert chancalc("--version").out.startswith("chancalc 0.")


def test_sensitivity_ranks_the_weakest_first(chancalc):
    lines = chancalc("sensitivity", *LAYERS, "--diagram", "s.svg").out.splitlines()
    assert lines[2].startswith("layer2")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("reduce",), "give a network file"),
        (("reduce", "missing.json"), "missing.json"),
        (("reduce", "--layers", "5,x", "--crossover", 0.1), "--layers takes numbers"),
        (("reduce", "--layers", 5, "--crossover", 2), "crossover must lie in [0, 1], got 2"),
        (("grow", *LAYERS), "give a budget or a target"),
        (("reduce", "--layers", "5,3", "--crossover", "0,1"), "a decimal point, as in 0.1"),
        (("design", "--crossover", 0.2, "--target", 0.1, "--fan-in", 0), "--fan-in must"),
        (("reduce", *LAYERS, "--output", "a output= b"), "'a output= b' is not a node"),
    ],
)
def test_bad_input_is_one_line_on_standard_error(chancalc, arguments, message):
    run = chancalc(*arguments)
    assert run.failed
    assert message in run.err
    assert len(run.err.splitlines()) == 1


def test_a_reduction_loads_no_heavy_library():
    program = (
        "import sys, networks; networks.reduce(networks.layered([5, 3], 0.2)); print(*sys.modules)"
    )
    loaded = subprocess.check_output([sys.executable, "-c", program], text=True).split()
    assert "networks.results" in loaded
    assert not {"scipy.stats", "matplotlib", "sklearn", "pandas", "mpmath", "click"} & set(loaded)


def test_no_output_replaces_an_input_or_another_output(chancalc, tmp_path):
    assert not chancalc("grow", *LAYERS, "--budget", 2, "--save", "n.dot").failed
    saved = (tmp_path / "n.dot").read_bytes()
    for command in ("reduce", "simulate", "sensitivity", "draw"):
        assert "would replace an input" in chancalc(command, "n.dot", "--diagram", "./n.dot").err
    twice = chancalc("grow", "n.dot", "--budget", 2, "--save", "m.dot", "--diagram", "m.dot")
    assert "would replace what --save writes" in twice.err
    assert (tmp_path / "n.dot").read_bytes() == saved
    assert not chancalc("grow", "n.dot", "--budget", 2, "--save", "n.dot").failed


def test_messages_speak_of_options(chancalc, tmp_path):
    (tmp_path / "n.bench").write_text("INPUT(a)\nG22gat = NOT(a)\nG23gat = NOT(a)\n")
    command = ("sensitivity", "n.bench", "--crossover", 0.05)
    assert chancalc("prune", *command[1:], "--target", 0.5).err.endswith("name one with --output")
    assert "did you mean 'G22gat'" in chancalc(*command, "--output", 22).err
    (tmp_path / "t.csv").write_text("town,y\n" + "a,a\nb,b\n" * 9 + "Rye,b\n")
    assert "--ignore" in chancalc("reduce", "t.csv", "--truth", "y").err


@pytest.mark.parametrize(("trials", "digits"), [(1e4, 1), (1e6, 2)])
def test_a_sampled_capacity_shows_only_the_digits_that_are_known(chancalc, trials, digits):
    truth = 1 - entropy([0.14987264, 1 - 0.14987264], base=2)
    lines = chancalc("simulate", *LAYERS, "--trials", trials).out.splitlines()
    name, about, number, unit = lines[1].split()
    assert (name, about, unit) == ("capacity", "about", "bit")
    assert len(number.removeprefix("0.")) <= digits + 1
    assert float(number) == pytest.approx(truth, abs=10**-digits / 2)


def test_a_command_in_a_pipe_loads_no_progress_bar():
    program = "from networks.cli.main import main; main()"
    command = [sys.executable, "-X", "importtime", "-c", program, "reduce", *LAYERS]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    loaded = {line.split()[-1].partition(".")[0] for line in lines}
    assert "networks" in loaded
    assert "rich" not in loaded


def test_an_interrupt_and_a_misuse_have_their_own_status(monkeypatch):
    def interrupted(*arguments, **options):
        raise KeyboardInterrupt

    monkeypatch.setattr("networks.layered", interrupted)
    for arguments, status in ((["reduce", *LAYERS], 130), (["reduce", "--seed", "-1"], 2)):
        assert CliRunner().invoke(app, arguments).exit_code == status


def test_a_prior_and_costs_reach_layers_and_tables(chancalc, tmp_path):
    stakes = "--prior", 0.1, "--costs", "1,20", "--json"
    result = strict(chancalc("reduce", "--layers", 3, "--crossover", 0.1, *stakes).out)
    assert result["risk"] == close(0.028 * (0.9 + 20 * 0.1))
    (tmp_path / "t.csv").write_text("a,truth\n" + "0,0\n" * 20 + "1,1\n" * 15 + "0,1\n" * 5)
    assert strict(chancalc("reduce", "t.csv", *stakes).out)["risk"] == close(0.1 * 20 * 0.25)
    graph = measured(tmp_path / "t.csv", prior=0.1, costs=[1, 20])
    assert reduce(graph).risk == close(0.1 * 20 * 0.25)
    (tmp_path / "n.bench").write_text("INPUT(a)\nINPUT(b)\nOUTPUT(c)\nc = AND(a, b)\n")
    assert "one source, got 2" in chancalc("reduce", "n.bench", *stakes).err


def test_several_outputs_each_report_their_risk(chancalc, tmp_path):
    (tmp_path / "n.bench").write_text("INPUT(1)\nOUTPUT(2)\nOUTPUT(3)\n2 = NOT(1)\n3 = BUF(2)\n")
    run = chancalc("reduce", "n.bench", "--crossover", 0.1, "--costs", "1,3", "--csv", "n.csv")
    assert "risk" in run.out
    assert "0.36" in run.out
    rows = csv.DictReader((tmp_path / "n.csv").read_text().splitlines())
    assert [float(row["risk"]) for row in rows] == [close(0.2), close(0.36)]
