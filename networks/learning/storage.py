"""The learners' files: samples to read, and models to save and load.

A model file is a NumPy archive of plain arrays, with a JSON header. Opening one runs no code.
"""

import io
import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from channels.numerics.checks import finite
from networks.errors import suggestion
from networks.files.cells import fold
from networks.files.disk import naming_file, save_bytes
from networks.learning.encoding import Encoder
from networks.learning.fitted import LearnedNetwork, Trial
from networks.learning.forecast import DecisionCosts, Forecast
from networks.learning.inputs import InputTransform
from networks.learning.neurons import RULES, Neurons
from networks.learning.vote import FinalVote
from networks.learning.winners import Winners

FORMAT = "channel-calculus model"
VERSION = 2  # It added the encoder and the hinges.
# Each part's arrays, in the order of its fields, with a letter for each dimension: classes,
# columns, axes, groups, neurons, winners, a prototype's axes, layers, and the four moments.
SHAPES = {
    "inputs": {"centre": "c", "spread": "c", "axes": "ca"},
    "neurons": {"weights": "gan", "moments": "mgn"},
    "winners": {"prototypes": "wp", "weights": "wg", "offsets": "g", "moments": "mg"},
    "vote": {"gains": "l", "biases": "k"},
    "stakes": {"priors": "k", "costs": "kk"},
    "forecast": {"confusion": "kk"},
}


def save_model(network: LearnedNetwork, path: str | os.PathLike[str]) -> None:
    """Save a network for `load_model` or `chancalc predict`. It holds no training row.

    Parameters
    ----------
    network
        The network that `learn` or `learn_thesis` returned.
    path
        The file, by custom ending in `.npz`. It is replaced in one step, or not at all.

    Raises
    ------
    OSError
        If the file cannot be written.

    Examples
    --------
    >>> import tempfile
    >>> from networks.learning import learn
    >>> network = learn([[0.0], [0.1], [0.2], [1.0], [1.1], [1.2]], list("aaabbb"))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_model(network, Path(folder, "model.npz"))
    ...     os.listdir(folder)
    ['model.npz']
    """
    header = {
        "format": FORMAT,
        "version": VERSION,
        "classes": network.classes.tolist(),
        "columns": network.columns,
        "encoder": network.encoder and vars(network.encoder),
        "rule": network.neurons.rule,
        "capacity": network.forecast.capacity,
        "instability": network.forecast.instability,
        "steps": network.steps,
        "stopped": network.stopped,
        "copies": network.copies,
    }
    parts = vars(network) | {"stakes": network.forecast.stakes}
    arrays = {
        f"{part}.{name}": getattr(parts[part], name)
        for part, names in SHAPES.items()
        for name in names
        if parts[part] is not None
    }
    content = io.BytesIO()
    np.savez(content, header=np.array(json.dumps(header).encode()), **arrays)
    save_bytes(path, content.getvalue())


def read_archive(path: str | os.PathLike[str]) -> dict[str, Any]:
    """Return the arrays in an .npz file, refusing any that would have to be unpickled."""
    with open(path, "rb") as file, naming_file(path):
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                return dict(archive)
        except Exception as error:  # A damaged archive may raise nearly anything.
            raise ValueError(f"not an .npz archive of plain arrays ({error})") from None


def load_model(path: str | os.PathLike[str]) -> LearnedNetwork:
    """Return the network that `save_model` or `chancalc fit --model` wrote.

    Parameters
    ----------
    path
        The model file. It holds only arrays and text, so opening it runs no code.

    Returns
    -------
    LearnedNetwork
        The network, which predicts and reports as the one that was saved.

    Raises
    ------
    ValueError
        If the file is not a model, is damaged, or comes from a later release.

    Examples
    --------
    >>> import tempfile
    >>> from networks.learning import learn
    >>> network = learn([[0.0], [0.1], [0.2], [1.0], [1.1], [1.2]], list("aaabbb"))
    >>> with tempfile.TemporaryDirectory() as folder:
    ...     save_model(network, Path(folder, "model.npz"))
    ...     load_model(Path(folder, "model.npz")).classes.tolist()
    ['a', 'b']
    """
    arrays = read_archive(path)
    try:
        return _network(json.loads(np.asarray(arrays["header"]).item()), arrays)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{os.fspath(path)}: not a usable model file: {reason}") from None


def _network(header: Mapping[str, Any], arrays: Mapping[str, Any]) -> LearnedNetwork:
    if header["format"] != FORMAT or header["version"] not in range(1, VERSION + 1):
        raise ValueError(
            f"it is {header['format']!r} version {header['version']!r}, "
            f"and this release reads {FORMAT!r} up to version {VERSION}"
        )
    if header["rule"] not in RULES:
        raise ValueError(f"its rule is {header['rule']!r}")
    classes, columns = np.array(header["classes"]), header["columns"]
    scaled, deep = "inputs.axes" in arrays, "winners.weights" in arrays
    groups = 1 if len(classes) == 2 else len(classes)
    sizes = {"k": len(classes), "g": groups, "l": 1 + deep, "m": 4}
    encoder = Encoder.of(header["encoder"]) if header.get("encoder") else None
    if encoder and columns and len(columns) != encoder.width:
        raise ValueError("its encoder does not fit its columns")
    if inputs := encoder.names() if encoder else columns:
        hinged = np.size(arrays.get("inputs.centre", ())) == 3 * len(inputs)
        sizes["c" if scaled else "a"] = len(inputs) * (3 if hinged else 1)

    def part(name: str) -> list[Any]:
        for key, letters in SHAPES[name].items():
            array = finite(arrays[f"{name}.{key}"], f"{name}.{key}")
            wanted = tuple(map(sizes.setdefault, letters, array.shape))
            if array.ndim != len(letters) or array.shape != wanted or not array.size:
                raise ValueError(f"{name}.{key} has shape {array.shape}, which does not fit")
        return [arrays[f"{name}.{key}"] for key in SHAPES[name]]

    (weights, moments), (confusion,) = part("neurons"), part("forecast")
    stakes = DecisionCosts(*part("stakes"))
    instability = float(finite(header.get("instability", 0), "instability"))
    return LearnedNetwork(
        classes=classes,
        columns=columns and tuple(columns),
        encoder=encoder,
        inputs=InputTransform(*part("inputs")) if scaled else None,
        neurons=Neurons(weights, moments, header["rule"]),
        winners=Winners(*part("winners")) if deep else None,
        vote=FinalVote(*part("vote")),
        forecast=Forecast(confusion, float(header["capacity"]), stakes, instability),
        steps=tuple(Trial(*step) for step in header["steps"]),
        stopped=str(header["stopped"]),
        copies=int(header.get("copies", 0)),
    )


def read_samples(
    path: str | os.PathLike[str],
    label: str | None = None,
    *,
    ignore: Sequence[str] = (),
    like: LearnedNetwork | None = None,
    as_text: Sequence[str] = (),
) -> tuple[Any, Any]:
    """Return a file's samples, and its labels if `label` names their column or array.

    In an archive, the samples are the one array of two dimensions that is not ignored. A table's
    columns take the names that the network `like` has for them: in any letter case or, if it has no
    header, by position. Columns named in `as_text` keep their cells as they were typed.
    """
    if Path(path).suffix.lower() == ".npz":
        arrays = read_archive(path)
        with naming_file(path):
            return _from_arrays(arrays, label, ignore)
    from networks.files.tables import find_column, read_table

    columns, encoder = (like.columns or (), like.encoder) if like else ((), None)
    numbers = encoder.fills if encoder else range(len(columns))
    texts = (name for j, name in enumerate(columns) if j not in numbers)
    table = read_table(path, as_text=[*as_text, *texts])
    headed, table = table.columns.dtype.kind != "i", table.rename(columns=str)
    with naming_file(path):
        labels = None if label is None else _one_spelling(table.pop(str(find_column(table, label))))
        table = table.drop(columns=[find_column(table, name) for name in ignore])
    if not headed and table.shape[1] == len(columns):
        return table.set_axis(list(columns), axis=1), labels
    absent = {fold(name): name for name in columns if name not in table.columns}
    spellings = {name: absent.get(fold(name), name) for name in table if name not in columns}
    return table.rename(columns=spellings), labels


def _one_spelling(labels: Any) -> Any:
    """Refuse classes such as Cat and cat. In short codes, such as Aa and AA, case matters."""
    seen: dict[str, str] = {}
    for line, label in labels.drop_duplicates().items() if labels.dtype.kind == "O" else ():
        if len(key := fold(label)) > 2 and seen.setdefault(key, label) is not label:
            raise ValueError(
                f"line {line} has the class {label!r} beside {seen[key]!r}; spell them alike"
            )
    return labels


def _from_arrays(
    arrays: dict[str, Any], label: str | None, ignore: Sequence[str]
) -> tuple[Any, Any]:
    for name in (label, *ignore):
        if name is not None and name not in arrays:
            raise ValueError(
                f"no array is called {name!r} among {list(arrays)!s:.200}"
                + suggestion(name, arrays)
            )
    others = (name for name in arrays if name != label and name not in ignore)
    tables = [name for name in others if getattr(arrays[name], "ndim", 0) == 2]
    if len(tables) != 1:
        raise ValueError(
            f"exactly one array must hold the samples, as rows × columns, got {tables or 'none'}"
        )
    return arrays[tables[0]], None if label is None else arrays[label]
