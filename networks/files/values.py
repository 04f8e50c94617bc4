"""Python values as strict JSON, and back.

What JSON lacks is an object with one key, a tag such as "$tuple". Saved files depend on these
forms: add new ones under a new `FORMAT_VERSION`, and never change or drop an old one.
"""

import json
import math
import operator
from collections import Counter
from collections.abc import Callable, Hashable
from fractions import Fraction
from typing import Any

import numpy as np

import channels
from networks.errors import NetworkError
from networks.files.builder import MAX_DEPTH, MAX_VALUES, Attributes, check_limit
from networks.measurement.table import Table
from networks.model.attributes import channel_attributes

FORMAT_VERSION = 2
VERSION = "format_version"
EXTRAS = "chancalc"  # The attribute for whatever a format has no place for.

_ARRAY_TYPES = frozenset(np.dtype(code).name for code in "?bhiqBHIQefd") | {"str", "object"}
_COLLECTIONS = {"$tuple": tuple, "$set": set, "$frozenset": frozenset}


def check_version(version: object) -> None:
    """Refuse a file from a later release."""
    if str(version).removesuffix(".0") not in map(str, range(1, FORMAT_VERSION + 1)):
        raise NetworkError(
            f"{VERSION} is {version!r:.60}, and this release reads versions up to "
            f"{FORMAT_VERSION}; a file from a later release needs a newer channel-calculus"
        )


def native(value: Any) -> Any:
    """Return the Python number or text that a NumPy scalar equals, and anything else as it is."""
    return value.item() if isinstance(value, np.generic) and value.dtype.kind in "biufU" else value


def encode(value: Any, depth: int = 0) -> Any:
    """Return `value` as data for `json.dumps`."""
    if value is None or isinstance(value, (str, bool)):
        return value
    if isinstance(value, float) and math.isfinite(value):
        return value
    if isinstance(value, int) and value.bit_length() < 10_000:  # Longer ones are slow to parse.
        return value
    if type(plain := native(value)) is not type(value):
        return encode(plain, depth)
    depth += 1
    check_limit(depth, MAX_DEPTH, "levels of nesting")
    if isinstance(value, float):
        return {"$float": str(value)}
    if isinstance(value, list):
        return [encode(item, depth) for item in value]
    if isinstance(value, dict) and all(type(key) is str and key[:1] != "$" for key in value):
        return {key: encode(item, depth) for key, item in value.items()}
    tag, parts = _parts(value)
    return {tag: [encode(part, depth) for part in parts]}


def _parts(value: Any) -> tuple[str, list[Any]]:
    if isinstance(value, dict):
        return "$dict", [list(pair) for pair in value.items()]
    for tag, kind in _COLLECTIONS.items():
        if isinstance(value, kind):
            return tag, list(value) if kind is tuple else sorted(value, key=repr)
    if isinstance(value, Fraction):
        return "$fraction", [value.numerator, value.denominator]
    if type(value) is np.ndarray:
        dtype = "str" if value.dtype.kind == "U" else value.dtype.name
        if dtype in _ARRAY_TYPES and (dtype != "str" or value.nbytes <= 4 * MAX_VALUES):
            return "$array", [dtype, list(value.shape), value.ravel().tolist()]
    if type(value) in (channels.BSC, channels.BinaryChannel):
        if value.shape or "channel" in channel_attributes(value):  # Floats would lose its digits.
            return "$binary_logs", [value.logs.tolist()]
        if type(value) is channels.BSC:
            return "$bsc", [value.p01]
        return "$binary", [value.p01, value.p10]
    if type(value) is channels.GaussianChannel:
        return "$gaussian", [value.mean0, value.mean1, value.var0, value.var1]
    if type(value) is channels.DiscreteChannel:
        return "$discrete", [value.matrix.tolist()]
    if type(value) is Table:
        return "$table", value.parts()
    raise NetworkError(f"this value of type {type(value).__name__} cannot be saved")


def _array(dtype: str, shape: list[int], items: list[Any]) -> Any:
    if dtype not in _ARRAY_TYPES:
        raise ValueError(f"unknown type {dtype!r:.60}")
    if dtype == "str":  # Every item takes the room of the longest.
        width = max(1, max(map(len, items), default=0))
        check_limit(width * len(items), MAX_VALUES, "characters in an array")
        dtype = f"U{width}"
    with np.errstate(over="raise", invalid="raise"):
        return np.fromiter(items, dtype).reshape(shape)


def _binary_logs(given: list[Any]) -> Any:
    logs = np.array(given, dtype=float)
    if logs.shape[-1:] == (6,) and (logs[..., :5] <= 1e-9).all():
        p00, p01, p10, p11, bias = np.moveaxis(np.exp(logs[..., :5]), -1, 0)
        sign = logs[..., 5]
        if np.isin(sign, (-1, 0, 1)).all() and np.allclose(
            [p00 + p01, p10 + p11, p01 + p10 + sign * bias], 1, rtol=0, atol=1e-6
        ):
            return channels.BinaryChannel.from_logs(logs)
    raise ValueError("these are not the logarithms of a channel")


_MAKERS: dict[str, Callable[..., Any]] = {
    **{tag: lambda *items, kind=kind: kind(items) for tag, kind in _COLLECTIONS.items()},
    "$float": lambda text: float(text),
    "$dict": lambda *pairs: dict(pairs),
    "$fraction": lambda *whole: Fraction(*map(operator.index, whole)),
    "$array": _array,
    "$bsc": lambda crossover: channels.BSC(float(crossover)),
    "$binary": lambda p01, p10: channels.BinaryChannel(float(p01), float(p10)),
    "$binary_logs": _binary_logs,
    "$gaussian": lambda *moments: channels.GaussianChannel(*moments),
    "$discrete": lambda matrix: channels.DiscreteChannel(matrix),
    "$table": Table,
}


def decode(value: Any, tagged: bool = True, depth: int = 0) -> Any:
    """Undo `encode`. In a file that is not ours nothing is `tagged`, and only depth is checked."""
    if not isinstance(value, (list, dict)):
        return value
    depth += 1
    check_limit(depth, MAX_DEPTH, "levels of nesting")
    if isinstance(value, list):
        return [decode(item, tagged, depth) for item in value]
    tag = next(iter(value), "")
    if not (tagged and len(value) == 1 and tag[:1] == "$"):
        return {key: decode(item, tagged, depth) for key, item in value.items()}
    if tag not in _MAKERS:
        raise NetworkError(f"unknown kind of value {tag!r:.60}")
    parts = value[tag] if isinstance(value[tag], list) else [value[tag]]
    parts = [decode(part, tagged, depth) for part in parts]
    try:
        return _MAKERS[tag](*parts)
    except (ValueError, TypeError, ArithmeticError) as error:
        raise NetworkError(f"bad {tag} value {value[tag]!r:.60}: {error!s:.100}") from None


def encode_name(name: Hashable, depth: int = 0) -> Any:
    """Encode a name. A tuple becomes a plain list, which is how NetworkX reads it."""
    if isinstance(name, tuple):
        check_limit(depth + 1, MAX_DEPTH, "levels of nesting")
        return [encode_name(part, depth + 1) for part in name]
    if name != name:
        raise NetworkError("a name that does not equal itself cannot be saved")
    return encode(name, depth)


def decode_name(value: Any, tagged: bool = True) -> Hashable:
    """Undo `encode_name`."""
    if type(value) in (str, int):
        return value  # type: ignore[no-any-return]
    name: Hashable = _frozen(decode(value, tagged))
    try:
        hash(name)
    except TypeError:
        name = None
    if name is None or name != name:
        raise NetworkError(f"{value!r:.60} cannot be a name")
    return name


def _frozen(value: Any) -> Any:
    return tuple(map(_frozen, value)) if isinstance(value, list) else value


def encode_attribute(name: object, value: object) -> Any:
    """Encode a value, and put the attribute's name in any error."""
    try:
        return encode(value)
    except NetworkError as error:
        raise NetworkError(f"attribute {name!r:.60}: {error}") from None


def pack(data: Attributes) -> list[list[Any]]:
    """Return attributes as pairs, which can have any name."""
    return [[encode_name(name), encode_attribute(name, value)] for name, value in data.items()]


def unpack(pairs: Any, data: Attributes) -> None:
    """Add what `pack` returned to `data`."""
    if not isinstance(pairs, list) or not all(type(p) is list and len(p) == 2 for p in pairs):
        raise NetworkError(f"{EXTRAS} must hold pairs of name and value, got {pairs!r:.60}")
    for written, value in pairs:
        name = decode_name(written)
        if name in data:
            raise NetworkError(f"attribute {name!r:.60} is given twice, once inside {EXTRAS}")
        data[name] = decode(value)


def parse_json(text: str) -> Any:
    """Parse JSON, refusing a repeated key. Bad syntax raises `json.JSONDecodeError`."""
    try:
        return json.loads(text, object_pairs_hook=_object)
    except RecursionError:
        raise NetworkError(f"more levels of nesting than the limit of {MAX_DEPTH}") from None
    except (json.JSONDecodeError, NetworkError):
        raise
    except ValueError:
        raise NetworkError("a whole number has too many digits") from None


def _object(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        start = {name: item for name, item in pairs[:3] if not isinstance(item, list | dict)}
        raise NetworkError(f"key {key!r:.60} is given twice in one object: {start!r:.100}")
    return found
