"""`chancalc fit`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

import networks
from networks.cli import network as shared
from networks.cli.output import Json, print_json, progress_bar

if TYPE_CHECKING:
    from networks.learning.fitted import LearnedNetwork


def _file(purpose: str) -> Any:
    return Option(metavar="FILE", help=purpose)


def command(
    file: Annotated[Path, Argument(help="Labelled rows: a CSV table, or .npz arrays.")],
    label: Annotated[str, Option(metavar="COLUMN", help="The column or array of classes.")],
    ignore: Annotated[
        list[str] | None, Option(metavar="COLUMN", help="A column to leave out. Repeatable.")
    ] = None,
    test: Annotated[Path | None, _file("Held-out rows, whose error is shown too.")] = None,
    prior: Annotated[
        list[str] | None, Option(metavar="CLASS=P", help="Each class's probability in use.")
    ] = None,
    cost: Annotated[
        list[str] | None,
        Option(metavar="CLASS=COST", help="The cost of missing a class, if not 1."),
    ] = None,
    method: Annotated[str, Option(help="The learner: grown or thesis.")] = "grown",
    width: Annotated[int | None, Option(help="Thesis: the number of neurons.")] = None,
    rule: Annotated[str | None, Option(help="Thesis: majority, soft or likelihood.")] = None,
    noise: Annotated[float | None, Option(help="Thesis: the variance of injected noise.")] = None,
    seed: Annotated[int, Option(min=0, help="Seeds the folds and the prototypes.")] = 0,
    model: Annotated[Path | None, _file("Write the model, for `chancalc predict`.")] = None,
    save: shared.Save = None,
    diagram: shared.Diagram = None,
    plot: Annotated[Path | None, _file("Plot the growth.")] = None,
    spectra: Annotated[Path | None, _file("Plot each class's eigenvalues.")] = None,
    projections: Annotated[Path | None, _file("Plot the best neurons' outputs.")] = None,
    csv: Annotated[Path | None, _file("Write every width tried.")] = None,
    as_json: Json = False,
) -> None:
    """Grow a network from labelled data, and forecast its error."""
    from networks import learning
    from networks.learning.datasets import blaming, read_samples
    from networks.learning.samples import labelled

    given = {"width": width, "rule": rule, "noise": noise}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if method not in ("grown", "thesis"):
        raise ValueError(f"--method must be grown or thesis, got {method!r}")
    if options and method != "thesis":
        raise ValueError(f"--{next(iter(options))} is for --method thesis: a grown network chooses")
    samples, labels = read_samples(file, label, ignore=ignore or ())
    with blaming(file):
        classes = labelled(samples, labels).classes.tolist()
    options |= {"priors": _by_class("--prior", prior, classes), "rng": seed}
    options |= {"costs": _by_class("--cost", cost, classes)}
    if method == "thesis":
        network = learning.learn_thesis(samples, labels, **options)
    else:
        with progress_bar("Growing") as progress:
            network = learning.learn(samples, labels, progress=progress, **options)
    if model:
        learning.save_model(network, model)

    fields, lines, rows = network.as_dict(), [str(network)], (samples, labels)
    if test:
        skipped = ignore if test.suffix.lower() == ".npz" else None  # Columns go by name anyway.
        rows = read_samples(test, label, ignore=skipped or (), columns=network.columns)
        with blaming(test):
            fields["held_out_error"] = network.error(*rows)
        lines.append(f"held out  error {fields['held_out_error']:.2%} ({len(rows[1]):,} rows)")
    if method == "thesis":
        report = learning.neuron_report(network, *rows, noise=noise or 0, rng=seed)
        fields["report"] = report.as_dict()
        lines.append(f"\nOn the {'held-out' if test else 'training'} rows:\n{report}")
    print_json(fields) if as_json else print("\n".join(lines))

    if csv:
        from networks.files.tables import write_records

        write_records(network.steps, csv)
    if save:
        networks.write(network.graph, save)
    if diagram:
        networks.draw(network.graph).save(diagram)
    if plot or spectra or projections:
        _plot(network, (samples, labels), plot, spectra, projections)


def _by_class(option: str, pairs: list[str] | None, classes: list[Any]) -> dict[Any, float] | None:
    known, values = {str(label): label for label in classes}, {}
    for pair in pairs or ():
        name, _, number = pair.rpartition("=")
        try:
            values[known[name]] = float(number)
        except (KeyError, ValueError):
            raise ValueError(
                f"{option} takes CLASS=NUMBER for a class among {list(known)!s:.200}, got {pair!r}"
            ) from None
    return values or None


def _plot(network: LearnedNetwork, rows: tuple[Any, Any], *paths: Path | None) -> None:
    from networks.plots import canvas, learning

    growth, spectra, projections = paths
    if growth:
        canvas.save(learning.plot_learning(network), growth)
    if spectra:
        canvas.save(learning.plot_spectra(network, *rows), spectra)
    if projections:
        canvas.save(learning.plot_projections(network, *rows), projections)
