"""`chancalc sensitivity`."""

from pathlib import Path
from typing import Annotated

import networks
from networks.cli import destinations as files
from networks.cli import network
from networks.cli.options import Option
from networks.cli.output import Json, print_json, print_table, progress_bar


def command(
    *,
    graph: network.AtOutput,
    top: Annotated[int, Option("How many neurons or sets to show.", least=1)] = 20,
    sets: Annotated[bool, Option("List the likeliest sets of faults instead.")] = False,
    budget: network.Work,
    seed: network.Seed = 0,
    diagram: files.Diagram = None,
    csv: Annotated[Path | None, files.csv_option("a row for each neuron")] = None,
    as_json: Json = False,
) -> None:
    """Rank the neurons by how much of the error their noise causes."""
    if sets:
        if diagram:
            raise ValueError("a diagram shades neurons by their shares; leave out --sets")
        with progress_bar("Searching"):
            found = networks.fault_sets(graph, top=top, budget=budget, rng=seed)
        with files.writing(files.csv_to(csv, found.records)):
            (print_json if as_json else print)(found)
        return
    with progress_bar("Differentiating"):
        slopes = networks.sensitivity(graph, budget=budget, rng=seed)
    records = slopes.records
    columns = ["node", "share", "derivative", *["low", "high"] * (slopes.certainty != "exact")]
    rows = ([r["node"], *(f"{r[name]:.4g}" for name in columns[1:])] for r in records[:top])
    with files.writing(files.diagram_to(diagram, graph, shade=slopes), files.csv_to(csv, records)):
        if as_json:
            print_json(slopes)
            return
        print_table(columns, rows)
        if len(records) > top:
            print(f"and {len(records) - top:,} more (--top)")
        for layer, share in slopes.layers.items():
            print(f"layer {layer}: share {share:.4g}")
        print(f"{slopes.certainty}; 1% less noise in a neuron removes 1% of its share")
