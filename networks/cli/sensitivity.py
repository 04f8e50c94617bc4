"""`chancalc sensitivity`."""

from typing import Annotated

import typer

import networks
from networks.cli import network
from networks.cli.output import Json, print_json, print_table, progress_bar


def command(
    file: network.File = None,
    layers: network.Layers = None,
    crossover: network.Crossover = None,
    wire_crossover: network.WireCrossover = None,
    output: network.Output = None,
    top: Annotated[int, typer.Option(min=1, help="How many neurons the table shows.")] = 20,
    operations: network.Operations = 1e10,
    memory: network.Memory = 2e9,
    seed: network.Seed = 0,
    diagram: network.Diagram = None,
    as_json: Json = False,
) -> None:
    """Rank the neurons by how much of the error their noise causes."""
    graph = network.load(file, layers, crossover, wire_crossover)
    with progress_bar("Differentiating"):
        slopes = networks.sensitivity(
            graph,
            network.node_named(graph, output),
            budget=networks.Budget(operations, memory),
            rng=seed,
        )
    records = slopes.records
    if as_json:
        print_json({"certainty": slopes.certainty, "neurons": records})
    else:
        columns = ["node", "share", "derivative", *["low", "high"] * (slopes.certainty != "exact")]
        rows = ([r["node"], *(f"{r[name]:.4g}" for name in columns[1:])] for r in records[:top])
        print_table(columns, rows)
        print(f"{slopes.certainty}; share = derivative x the neuron's own crossover")
    if diagram:
        networks.draw(graph, shade=slopes).save(diagram)
