"""The options by which every subcommand takes a network."""

import io
import re
import sys
from collections.abc import Hashable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import click

import networks
from networks.cli.options import Option, flag

if TYPE_CHECKING:
    from networks.model.building import Graph

File = Annotated[
    Path | None,
    Option(
        "A network (.json, .graphml, .dot, .bench or .blif), or a table of real decisions.",
        positional=True,
    ),
]
Layers = Annotated[str | None, Option("Layer widths in place of a file, such as 5,3.")]
Crossover = Annotated[
    str | None, Option("The crossover of a netlist's gates, or of the layers: one, or one each.")
]
WireCrossover = Annotated[
    str | None, Option("The crossover of wires into the layers, or from columns.")
]
Truth = Annotated[
    str | None, Option("A table's true labels; by default the column 'truth'.", "FILE|COLUMN")
]
Ignore = Annotated[tuple[str, ...], Option("A table's column to leave out; repeatable.", "COLUMN")]
Gap = Annotated[tuple[str, ...], Option("A table's code for no answer; repeatable.", "VALUE")]
Right = Annotated[
    str | None, Option("What marks a right answer, in a table of right and wrong.", "VALUE")
]
Output = Annotated[str | None, Option("The node to read, if not the last.")]
Operations = Annotated[float, Option("The work allowed; 1e9 is about a second.")]
Memory = Annotated[float, Option("The memory allowed, in bytes.")]
Seed = Annotated[int, Option("The seed for sampling.", least=0)]

_TABLES = (".csv", ".tsv", ".txt", ".xlsx")


def _numbers(option: str, text: str) -> list[float]:
    if re.fullmatch(r"0,\d+", text) and option != "--layers":
        raise ValueError(
            f"{option} takes a decimal point, as in {text.replace(',', '.')}, got {text!r}; "
            f"for two layers, write {text.replace(',', '.0,')}"
        )
    try:
        return [float(word) for word in text.split(",")]
    except ValueError:
        raise ValueError(f"{option} takes numbers with commas between, got {text!r}") from None


def _noise(option: str, text: str | None) -> Any:
    values = [None] if text is None else _numbers(option, text)
    return values if len(values) > 1 else values[0]


def _suffix(file: Path) -> str:
    """Return the suffix of the file's format. Standard input that is no network is a table."""
    from networks.files.disk import read_text
    from networks.files.formats import suffix_in, suffix_of

    if str(file) != "-":
        return suffix_of(file) or ".csv" * (file.suffix.lower() == ".gz")
    text = read_text(file)
    sys.stdin = io.TextIOWrapper(io.BytesIO(text.encode()))  # For the reader that suits it.
    return suffix_in(text) or ".csv"


def load(
    file: File = None,
    layers: Layers = None,
    crossover: Crossover = None,
    wire_crossover: WireCrossover = None,
    variance: Annotated[str | None, Option("The Gaussian noise of the layers' neurons.")] = None,
    wire_variance: Annotated[str | None, Option("The Gaussian noise of their wires.")] = None,
    correlation: Annotated[str | None, Option("The correlation within each layer.")] = None,
    truth: Truth = None,
    use: Annotated[
        tuple[str, ...], Option("Table: a column to start with; repeatable.", "COLUMN")
    ] = (),
    ignore: Ignore = (),
    gap: Gap = (),
    right: Right = None,
    rule: Annotated[str | None, Option("The rule of a table or layers, if not majority.")] = None,
    eigen: Annotated[bool, Option("Table: the rows are samples for eigenvector neurons.")] = False,
) -> "Graph":
    """Return the network that the options describe."""
    noise, wires = _noise("--crossover", crossover), _noise("--wire-crossover", wire_crossover)
    gaussian = {"variance": variance, "wire_variance": wire_variance, "correlation": correlation}
    given = {name: _noise(flag(name), text) for name, text in gaussian.items() if text is not None}
    if given and file is not None:
        raise ValueError(f"{flag(next(iter(given)))} is for --layers, and not for a file")
    suffix = _suffix(file) if file else ""
    if file is not None and (truth is not None or suffix in _TABLES):
        if layers is not None or noise is not None:
            raise ValueError("a table's columns have their own errors; give only --wire-crossover")
        if not eigen:
            rule = rule or "majority"
            pool = networks.measured(
                file, truth, use=[], rule=rule, ignore=ignore, gap=gap, right=right
            )
            return _in_use(pool, use, rule, wires)
        if use or rule or wires is not None:
            raise ValueError("--eigen chooses its own neurons and vote, with no noisy wires")
        if gap or right is not None:
            raise ValueError("--gap and --right are for a table of decisions, not for --eigen")
        from networks.files.disk import naming_file
        from networks.learning.storage import read_samples

        samples, labels = read_samples(file, truth or "truth", ignore=ignore)
        with naming_file(file):
            return networks.eigen_layer(samples, labels)
    if truth is not None or use or ignore or gap or right or (rule and not layers) or eigen:
        raise ValueError(
            "--truth, --use, --ignore, --gap, --right and --eigen are for a CSV table, "
            "and --rule is for a table or --layers"
        )
    if file is not None and layers is None and wires is None:
        from networks.files.formats import NETLISTS

        graph = networks.read(file, crossover=noise)
        if noise is None and suffix in NETLISTS:
            print("note: without --crossover, every gate is perfect", file=sys.stderr)
        return graph
    if file is not None:
        raise ValueError(
            "--layers and --wire-crossover describe a network in place of a file, "
            f"got {str(file)!r} too; widths go with commas, as in --layers 5,3"
        )
    if layers is None or (noise is None and wires is None and not given):
        raise ValueError("give a network file, or --layers with --crossover")
    widths: Any = [int(n) if n.is_integer() else n for n in _numbers("--layers", layers)]
    return networks.layered(widths, noise, wire_crossover=wires, rule=rule, **given)


def _in_use(pool: "Graph", use: tuple[str, ...], rule: str, wires: float | None) -> "Graph":
    """Put columns to use. Without --use, `grow` starts from none, and the others from all."""
    from networks.builders import measured_graph

    table = pool.graph["table"]
    columns = {str(name): name for name in table.columns}
    growing = click.get_current_context().info_name == "grow"
    chosen = [columns.get(name, name) for name in use or (() if growing else columns)]
    graph = measured_graph(table, chosen, rule, wire_crossover=wires)
    graph.graph.update(pool.graph)
    return graph


def node_named(graph: "Graph", text: str) -> Hashable:
    """Return the node that prints as `text`: the command line cannot tell 7 from "7"."""
    return text if text in graph else next((node for node in graph if str(node) == text), text)


def _with_stakes(
    graph: Annotated["Graph", load],
    prior: Annotated[float | None, Option("The probability that the source's bit is 1.")] = None,
    costs: Annotated[
        str | None, Option("The cost of a false alarm and of a miss, such as 1,100.")
    ] = None,
) -> "Graph":
    """Give the network the prior and the costs of the options, in place of its own."""
    if prior is not None:
        sources = [node for node, inputs in graph.in_degree() if not inputs]
        if len(sources) != 1:
            raise ValueError(f"--prior is for a network with one source, got {len(sources):,}")
        graph.nodes[sources[0]]["prior"] = prior
    if costs is not None:
        graph.graph["costs"] = _numbers("--costs", costs)
    return graph


Network = Annotated["Graph", _with_stakes]


def _at_output(graph: Network, output: Output = None) -> "Graph":
    """Make the node named by --output, if any, the graph's only output."""
    if output is not None:
        graph.graph["outputs"] = [node_named(graph, output)]
    return graph


def _budget(operations: Operations = 1e10, memory: Memory = 2e9) -> "networks.Budget":
    return networks.Budget(operations, memory)


AtOutput = Annotated["Graph", _at_output]
Work = Annotated["networks.Budget", _budget]
