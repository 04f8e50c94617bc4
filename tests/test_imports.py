"""Imports run one way."""

import ast
import subprocess
import sys
from pathlib import Path

import networkx as nx
import pytest

ROOT = Path(__file__).parents[1]

# A part may import from itself and from the rows above it.
ORDER = [
    "channels",
    "networks.copies networks.errors networks.extras networks.parallel networks.text"
    " networks.spectra networks.style",
    "networks.measurement",
    "networks.rules",
    "networks.model",
    "networks.builders networks.results networks.engines networks.files",
    "networks.reduction",
    "networks.analysis",
    "networks.growth networks.memory networks.logic",
    "networks.designs",
    "networks.votes networks.learning networks.perceptrons",
    "networks.estimator networks.prediction networks.render networks.plots",
    "networks.cli",
]
LEVELS = {part: level for level, row in enumerate(ORDER) for part in row.split()}


def part(module):
    return "channels" if module.startswith("channels") else ".".join(module.split(".")[:2])


@pytest.fixture(scope="module")
def imports():
    paths = [*ROOT.glob("channels/**/*.py"), *ROOT.glob("networks/**/*.py")]
    files = {".".join(p.relative_to(ROOT).with_suffix("").parts): p for p in paths}
    files = {name.removesuffix(".__init__"): path for name, path in files.items()}
    graph = nx.DiGraph()
    for name, path in files.items():
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.ImportFrom):
                inner = (f"{node.module}.{alias.name}" for alias in node.names)
                graph.add_edges_from((name, m if m in files else node.module) for m in inner)
            elif isinstance(node, ast.Import):
                graph.add_edges_from((name, alias.name) for alias in node.names)
    return graph, files


def test_each_part_imports_only_from_earlier_ones(imports):
    graph, files = imports
    edges = {(part(u), part(v)) for u, v in graph.edges if v in files}
    # The command alone goes through the package's public names.
    edges -= {("networks.cli", "networks")}
    assert [(u, v) for u, v in edges if u != v and LEVELS[u] <= LEVELS.get(v, 99)] == []


def test_no_modules_import_each_other(imports):
    graph, files = imports
    assert list(nx.simple_cycles(graph.subgraph(files))) == []


def test_the_calculus_knows_nothing_of_graphs_or_files(imports):
    graph, _ = imports
    used = {v.split(".")[0] for u, v in graph.edges if u.startswith("channels")}
    assert not used & {"networkx", "pathlib", "pandas", "matplotlib", "graphviz"}


@pytest.mark.parametrize("package", ["channels", "networks", "networks.learning", "networks.plots"])
def test_no_submodule_hides_a_public_name(imports, package):
    # Importing a submodule binds its name in the package, over any function of that name.
    _, files = imports
    stub = ast.parse(files[package].with_suffix(".pyi").read_text("utf-8"))
    lines = [line for line in stub.body if isinstance(line, ast.ImportFrom) and line.module]
    public = {f"{package}.{alias.name}" for line in lines for alias in line.names}
    assert public
    assert not public & files.keys()


@pytest.mark.parametrize(
    ("missing", "program", "extra"),
    [
        ("matplotlib", "networks.plots.plot_growth", "plot"),
        ("sympy", "networks.formula(None)", "formula"),
        ("sklearn", "import networks.estimator", "learn"),
        ("pygraphviz", "networks.draw(result).save('x.png')", "render"),
    ],
)
def test_without_an_extra_the_rest_works_and_the_message_says_what_to_install(
    missing, program, extra, tmp_path
):
    start = f"import sys; sys.modules[{missing!r}] = None; import networks; "
    start += "result = networks.reduce(networks.layered([3], 0.1)); print(result); "
    run = subprocess.run(
        [sys.executable, "-c", start + program],
        capture_output=True,
        text=True,
        cwd=tmp_path,
        env={"PATH": ""},
    )
    assert "0.028 (exact)" in run.stdout
    assert f'pip install ".[{extra}]"' in run.stderr
