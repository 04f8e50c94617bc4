"""`chancalc fit`."""

from pathlib import Path
from typing import Annotated, Any

import networks
from networks.cli import destinations as files
from networks.cli.network import Ignore
from networks.cli.options import Option
from networks.cli.output import Json, progress_bar, show


def command(
    file: Annotated[Path, Option("Labelled rows: a table, or .npz arrays.", positional=True)],
    label: Annotated[str, Option("The column or array of classes.", "COLUMN")],
    ignore: Ignore = (),
    test: Annotated[Path | None, Option("Held-out rows, whose error is shown too.", "FILE")] = None,
    prior: Annotated[tuple[str, ...], Option("Each class's probability in use.", "CLASS=P")] = (),
    cost: Annotated[
        tuple[str, ...], Option("The cost of missing a class, if not 1.", "CLASS=COST")
    ] = (),
    method: Annotated[str, Option("The learner: grown or thesis.")] = "grown",
    width: Annotated[int | None, Option("Thesis: the number of neurons.")] = None,
    rule: Annotated[str | None, Option("Thesis: majority, soft or likelihood.")] = None,
    noise: Annotated[float | None, Option("Thesis: the variance of injected noise.")] = None,
    keep_copies: Annotated[bool, Option("Keep exact and near copies of rows.")] = False,
    seed: Annotated[int, Option("Seeds the folds and the prototypes.", least=0)] = 0,
    model: Annotated[
        Path | None, files.destination("Write the model, for `chancalc predict`.", None)
    ] = None,
    save: files.Save = None,
    diagram: files.Diagram = None,
    plot: Annotated[Path | None, files.plot_option("the growth")] = None,
    spectra: Annotated[Path | None, files.plot_option("each class's eigenvalues")] = None,
    projections: Annotated[Path | None, files.plot_option("the best neurons' outputs")] = None,
    csv: Annotated[Path | None, files.csv_option("every width tried")] = None,
    as_json: Json = False,
) -> None:
    """Grow a network from labelled data, and forecast its error."""
    from networks import learning
    from networks.files.disk import naming_file
    from networks.learning.samples import as_labels
    from networks.learning.storage import read_samples

    given = {"width": width, "rule": rule, "noise": noise}
    options: dict[str, Any] = {name: value for name, value in given.items() if value is not None}
    if method not in ("grown", "thesis"):
        raise ValueError(f"--method must be grown or thesis, got {method!r}")
    if options and method != "thesis":
        raise ValueError(f"--{next(iter(options))} is for --method thesis: a grown network chooses")
    if test and str(test) != "-":
        test.stat()  # A misspelt name is reported before the work.
    samples, labels = read_samples(file, label, ignore=ignore)
    with naming_file(file):
        classes, codes = as_labels(labels, len(samples))
    options |= {"priors": _by_class("--prior", prior, classes.tolist()), "rng": seed}
    options |= {"costs": _by_class("--cost", cost, classes.tolist()), "keep_copies": keep_copies}
    with naming_file(file), progress_bar("Growing") as progress:
        if method == "thesis":
            network = learning.learn_thesis(samples, labels, **options)
        else:
            network = learning.learn(samples, labels, progress=progress, **options)
    rows = training = samples, labels

    with files.writing(
        (model, lambda path: learning.save_model(network, path)),
        files.network_to(save, lambda: network.graph),
        files.diagram_to(diagram, diagram and network.graph),
        files.plot_to(plot, lambda: networks.plots.plot_learning(network)),
        files.plot_to(spectra, lambda: networks.plots.plot_spectra(network, *training)),
        files.plot_to(projections, lambda: networks.plots.plot_projections(network, *training)),
        files.csv_to(csv, network.steps),
    ):
        fields, lines = (
            network.as_dict(),
            [_summary(samples.shape, classes.tolist(), codes), str(network)],
        )
        if test:
            skipped = ignore if test.suffix.lower() == ".npz" else ()  # Columns go by name anyway.
            rows = read_samples(test, label, ignore=skipped, like=network)
            with naming_file(test):
                fields["held_out_error"] = network.error(*rows)
            lines.append(f"held out  error {fields['held_out_error']:.2%} ({len(rows[1]):,} rows)")
        if method == "thesis":
            report = learning.neuron_report(network, *rows, noise=noise or 0, rng=seed)
            fields["report"] = report.as_dict()
            lines.append(f"\nOn the {'held-out' if test else 'training'} rows:\n{report}")
        show(as_json, fields, *lines)


def _summary(shape: tuple[int, int], classes: list[Any], codes: Any) -> str:
    """Say what was read, with the rarest classes first, since a misspelt label makes one."""
    import numpy as np

    from networks.learning.samples import listed

    counts = np.bincount(codes)
    shown = [f"{classes[k]!r:.40} ({counts[k]:,})" for k in np.argsort(counts, kind="stable")]
    return f"data      {shape[0]:,} × {shape[1]:,} (rows × columns)\nclasses   {listed(shown)}"


def _by_class(option: str, pairs: tuple[str, ...], classes: list[Any]) -> dict[Any, float] | None:
    known, values = {str(label): label for label in classes}, {}
    for pair in pairs:
        name, _, number = pair.rpartition("=")
        try:
            values[known[name]] = float(number)
        except (KeyError, ValueError):
            raise ValueError(
                f"{option} takes CLASS=NUMBER for a class among {list(known)!s:.200}, got {pair!r}"
            ) from None
    return values or None
