"""`chancalc design`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any, NamedTuple

import channels
import networks
from networks.cli import destinations as files
from networks.cli.options import Option
from networks.cli.output import Json, show

Number = float | None


def _neuron(
    crossover: Annotated[Number, Option("The neuron's crossover.")] = None,
    p01: Annotated[Number, Option("For an asymmetric neuron: P(1 out | 0 in).")] = None,
    p10: Annotated[Number, Option("For an asymmetric neuron: P(0 out | 1 in).")] = None,
    variance: Annotated[Number, Option("For a Gaussian neuron with means ±1.")] = None,
) -> "channels.Channel":
    match crossover, p01, p10, variance:
        case float(flip), None, None, None:
            return channels.BSC(flip)
        case None, float(up), float(down), None:
            return channels.BinaryChannel(up, down)
        case None, None, None, float(spread):
            return channels.GaussianChannel.antipodal(spread)
    raise ValueError("describe the neuron in one way: --crossover, --p01 with --p10, or --variance")


class _DesignGoal(NamedTuple):
    target: Annotated[Number, Option("The largest crossover, or risk, allowed.")] = None
    capacity: Annotated[Number, Option("The least capacity allowed, in bits.")] = None
    budget: Annotated[Number, Option("The most that the network may cost.")] = None
    fan_in: Annotated[int | None, Option("The most inputs of a voter.")] = None
    voter_crossover: Annotated[float, Option("A voter's own crossover.")] = 0.0
    wire_crossover: Annotated[float, Option("The crossover of a voter's input.")] = 0.0
    neuron_cost: Annotated[float, Option("The price of a neuron.")] = 1.0
    voter_cost: Annotated[float, Option("The price of a voter.")] = 1.0
    wire_cost: Annotated[float, Option("The price of a voter's input.")] = 0.0
    prior: Annotated[float, Option("The probability that the bit is 1.")] = 0.5
    costs: Annotated[str, Option("The cost of a false alarm and of a miss.")] = "1,1"


def command(
    neuron: Annotated[Any, _neuron],
    goal: _DesignGoal,
    save: files.Save = None,
    diagram: files.Diagram = None,
    plot: Annotated[Path | None, files.plot_option("error against cost")] = None,
    csv: Annotated[Path | None, files.csv_option("error against cost")] = None,
    as_json: Json = False,
) -> None:
    """Find the cheapest network that meets a target, or the best within a budget."""
    from networks.text import probability_text

    found = networks.design(neuron, **goal._asdict())
    check = found.verify()
    with files.writing(
        files.network_to(save, lambda: found.graph),
        files.diagram_to(diagram, found),
        files.plot_to(plot, lambda: networks.plots.plot_front(found)),
        files.csv_to(csv, _front(found)),
    ):
        verdict = "verified" if check.agrees else "DISAGREES"
        line = f"{verdict:<11}{probability_text(check.log_crossover, 10)} by {check.route}"
        show(as_json, found.as_dict() | {"verification": check._asdict()}, found, line)
    if not check.agrees:
        raise SystemExit(1)


def _front(found: "networks.Design") -> Iterator[dict[str, Any]]:
    for row in found.front:
        yield row | {"widths": " ".join(map(str, row["widths"]))}
