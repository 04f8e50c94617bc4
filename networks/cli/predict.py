"""`chancalc predict`."""

import json
import zipfile
from pathlib import Path
from typing import Annotated

import networks
from networks.cli import destinations as files
from networks.cli.options import Option
from networks.cli.output import Json, print_json, print_table

SHOWN = 20
_NETWORKS = (".json", ".graphml", ".dot", ".gv")


def command(
    model: Annotated[
        Path,
        Option(
            "A model from `fit --model`, or a measured network from `grow --save`.", positional=True
        ),
    ],
    file: Annotated[Path, Option("Rows to label: a table, or an .npz array.", positional=True)],
    label: Annotated[
        str | None, Option("The true classes, to measure the error.", "COLUMN")
    ] = None,
    csv: Annotated[Path | None, files.csv_option("every row's label and probabilities")] = None,
    as_json: Json = False,
) -> None:
    """Label new rows with a saved model."""
    import numpy as np
    import pandas as pd

    from networks.files.disk import naming_file
    from networks.learning.encoding import ID
    from networks.learning.samples import positions
    from networks.learning.storage import load_model, read_samples
    from networks.prediction import classes_of

    if model.suffix.lower() in _NETWORKS and not zipfile.is_zipfile(model):
        graph = networks.read(model)
        saved = json.loads(graph.graph.get("encoder", "{}"))
        columns, left_out = saved.get("columns"), saved.get("left_out", {})
        texts = (*left_out, *saved.get("categories", ())) if columns else ()
        samples, labels = read_samples(file, label, as_text=[columns[int(j)] for j in texts])
        with naming_file(file):
            guesses = networks.predict(graph, samples).tolist()
        result = networks.reduce(graph)
        chances: list[list[float]] = [[]] * len(guesses)
        classes, expected, forecast = classes_of(graph), result.crossover, result.answer
        if not graph.graph["table"].labels:
            forecast += " from noise alone, which the predictions leave out"
    else:
        network = load_model(model)
        samples, labels = read_samples(file, label, like=network)
        with naming_file(file):
            guesses = network.predict(samples).tolist()
            chances = network.probabilities(samples).tolist()
        classes, expected = network.classes.tolist(), network.forecast.error
        forecast, columns = str(network.forecast), network.columns
        left_out = network.encoder.left_out if network.encoder else {}
    frame = pd.DataFrame(samples)
    if isinstance(samples, np.ndarray) or not columns:
        frame = frame.set_axis(list(columns or range(frame.shape[1])), axis=1)
    named = (columns[int(j)] if columns else int(j) for j, why in left_out.items() if why == ID)
    ids = {str(name): frame[name].tolist() for name in named if name in frame}
    error = None
    if labels is not None:
        with naming_file(file):
            truth = positions(labels, len(guesses), np.array(classes))
        error = float(np.mean(np.take(classes, truth) != guesses))
    names = ["prediction", *(f"P({name})" for name in classes if chances[0])]
    rows = [[guess, *row] for guess, row in zip(guesses, chances, strict=True)]
    names = [f"{name} (id)" if name in names else name for name in ids] + names
    rows = [[*own, *row] for *own, row in zip(*ids.values(), rows, strict=True)]
    with files.writing(files.csv_to(csv, (dict(zip(names, row, strict=True)) for row in rows))):
        if as_json:
            fields = {"classes": classes, "predictions": guesses, "probabilities": chances}
            print_json(fields | {"ids": ids, "predicted_error": expected, "error": error})
            return
        if not csv:
            cut = len(ids) + 1
            shown = ([*row[:cut], *(f"{p:.4f}" for p in row[cut:])] for row in rows[:SHOWN])
            print_table(names, shown)
            if len(rows) > SHOWN:
                print(f"... {len(rows) - SHOWN:,} more: --csv FILE writes them all")
        print(f"forecast  error {forecast}")
        if error is not None:
            print(f"measured  error {error:.2%} ({len(rows):,} rows)")
