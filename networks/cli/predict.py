"""`chancalc predict`."""

from pathlib import Path
from typing import Annotated

from networks.cli import destinations as files
from networks.cli.options import Option
from networks.cli.output import Json, print_json, print_table

SHOWN = 20


def command(
    model: Annotated[Path, Option("A model that `chancalc fit --model` wrote.", positional=True)],
    file: Annotated[Path, Option("Rows to label: a CSV table, or an .npz array.", positional=True)],
    label: Annotated[
        str | None, Option("The true classes, to measure the error.", "COLUMN")
    ] = None,
    csv: Annotated[Path | None, files.csv_option("every row's label and probabilities")] = None,
    as_json: Json = False,
) -> None:
    """Label new rows with a saved model."""
    from networks.learning.datasets import blaming, read_samples
    from networks.learning.storage import load_model

    network = load_model(model)
    samples, labels = read_samples(file, label, columns=network.columns)
    with blaming(file):
        guesses = network.predict(samples).tolist()
        chances = network.probabilities(samples).tolist()
        error = None if labels is None else network.error(samples, labels)
    classes = network.classes.tolist()
    names = ["prediction", *(f"P({name})" for name in classes)]
    rows = [[guess, *row] for guess, row in zip(guesses, chances, strict=True)]
    with files.writing(files.csv_to(csv, (dict(zip(names, row, strict=True)) for row in rows))):
        if as_json:
            fields = {"classes": classes, "predictions": guesses, "probabilities": chances}
            print_json(fields | {"predicted_error": network.forecast.error, "error": error})
            return
        if not csv:
            shown = ([guess, *(f"{p:.4f}" for p in row)] for guess, *row in rows[:SHOWN])
            print_table(names, shown)
            if len(rows) > SHOWN:
                print(f"... {len(rows) - SHOWN:,} more: --csv FILE writes them all")
        print(f"forecast  error {network.forecast}")
        if error is not None:
            print(f"measured  error {error:.2%} ({len(rows):,} rows)")
