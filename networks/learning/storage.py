"""Model files: a NumPy archive of plain arrays, with a JSON header. Opening one runs no code."""

import io
import json
import os
import zlib
from collections.abc import Mapping
from typing import Any
from zipfile import BadZipFile

import numpy as np

from channels.numerics.checks import finite
from networks.files.disk import save_bytes
from networks.learning.fitted import LearnedNetwork, Trial
from networks.learning.forecast import Forecast, Stakes
from networks.learning.inputs import Inputs
from networks.learning.neurons import RULES, Neurons
from networks.learning.vote import Vote
from networks.learning.winners import Winners

FORMAT = "channel-calculus model"
VERSION = 1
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
    """Save a network for `load_model` or `chancalc predict`. It holds no training row."""
    header = {
        "format": FORMAT,
        "version": VERSION,
        "classes": network.classes.tolist(),
        "columns": network.columns,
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
    with open(path, "rb") as file:
        try:
            with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                return dict(archive)
        except (ValueError, EOFError, BadZipFile, zlib.error) as error:
            raise ValueError(
                f"{os.fspath(path)}: not an .npz archive of plain arrays ({error})"
            ) from None


def load_model(path: str | os.PathLike[str]) -> LearnedNetwork:
    """Return the network that `save_model` or `chancalc fit --model` wrote."""
    arrays = read_archive(path)
    try:
        return _network(json.loads(np.asarray(arrays["header"]).item()), arrays)
    except (KeyError, TypeError, ValueError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"{os.fspath(path)}: not a usable model file: {reason}") from None


def _network(header: Mapping[str, Any], arrays: Mapping[str, Any]) -> LearnedNetwork:
    if (header["format"], header["version"]) != (FORMAT, VERSION):
        raise ValueError(
            f"it is {header['format']!r} version {header['version']!r}, "
            f"and this release reads {FORMAT!r} version {VERSION}"
        )
    if header["rule"] not in RULES:
        raise ValueError(f"its rule is {header['rule']!r}")
    classes, columns = np.array(header["classes"]), header["columns"]
    scaled, deep = "inputs.axes" in arrays, "winners.weights" in arrays
    sizes = {
        "k": len(classes),
        "g": 1 if len(classes) == 2 else len(classes),
        "l": 1 + deep,
        "m": 4,
    }
    if columns:
        sizes["c" if scaled else "a"] = len(columns)

    def part(name: str) -> list[Any]:
        for key, letters in SHAPES[name].items():
            array = finite(arrays[f"{name}.{key}"], f"{name}.{key}")
            wanted = tuple(map(sizes.setdefault, letters, array.shape))
            if array.ndim != len(letters) or array.shape != wanted or not array.size:
                raise ValueError(f"{name}.{key} has shape {array.shape}, which does not fit")
        return [arrays[f"{name}.{key}"] for key in SHAPES[name]]

    (weights, moments), (confusion,) = part("neurons"), part("forecast")
    stakes = Stakes(*part("stakes"))
    instability = float(finite(header.get("instability", 0), "instability"))
    return LearnedNetwork(
        classes=classes,
        columns=columns and tuple(columns),
        inputs=Inputs(*part("inputs")) if scaled else None,
        neurons=Neurons(weights, moments, header["rule"]),
        winners=Winners(*part("winners")) if deep else None,
        vote=Vote(*part("vote")),
        forecast=Forecast(confusion, float(header["capacity"]), stakes, instability),
        steps=tuple(Trial(*step) for step in header["steps"]),
        stopped=str(header["stopped"]),
        copies=int(header.get("copies", 0)),
    )
