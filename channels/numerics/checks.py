"""Checks on arguments. Each error names the parameter and the value received."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Real: TypeAlias = float | Floats  # One number, or an array of them.
Complexes: TypeAlias = NDArray[np.inexact[Any]]  # Real numbers are among them.
Array: TypeAlias = NDArray[Any]  # Of bits, counts or floats, whichever is cheapest.
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]
Index: TypeAlias = int | slice | list[int] | Indices | Mask  # Along one axis.


def numbers(value: ArrayLike, name: str) -> Floats:
    """Return `value` as an array of floats, refusing text, which NumPy would parse."""
    array = np.asarray(value)
    if array.dtype.kind in "biuf" or (
        array.dtype.kind == "O" and all(hasattr(item, "__float__") for item in array.flat)
    ):
        return array.astype(np.float64, copy=False)
    raise TypeError(f"{name} must be a number or an array of numbers, got {value!r:.80}")


def require(values: Floats, valid: Mask, name: str, allowed: str) -> Floats:
    """Return `values` if all are `valid`; otherwise name the first that is not."""
    if valid.all():
        return values
    index = np.unravel_index(np.argmin(valid), valid.shape)
    place = str([int(i) for i in index]) if index else ""
    received = str(values[index]).removesuffix(".0")
    raise ValueError(f"{name}{place} must {allowed}, got {received}")


def probabilities(value: ArrayLike, name: str) -> Floats:
    """Return `value` as an array of numbers from 0 to 1."""
    array = numbers(value, name)
    return require(array, (array >= 0) & (array <= 1), name, "lie in [0, 1]")


def finite(value: ArrayLike, name: str) -> Floats:
    """Return `value` as an array of finite numbers."""
    array = numbers(value, name)
    return require(array, np.isfinite(array), name, "be finite")


def positive(value: ArrayLike, name: str) -> Floats:
    """Return `value` as an array of finite numbers above 0."""
    array = numbers(value, name)
    return require(array, (array > 0) & (array < np.inf), name, "be positive and finite")


def whole(value: ArrayLike, name: str, low: int = 1, high: int = 10**15) -> Floats:
    """Return `value` as an array of floats that hold whole numbers from `low` to `high`."""
    array = numbers(value, name)
    valid = (array >= low) & (array <= high) & (array == np.floor(array))
    return require(array, valid, name, f"be a whole number from {low:,} to {high:,}")


def symbols(value: ArrayLike, name: str, count: int = 2) -> Indices:
    """Return `value` as an array of indices below `count`: by default, of bits."""
    return whole(value, name, 0, count - 1).astype(np.intp)


def single(checked: Floats, name: str) -> float:
    """Return the one number in an array that has been checked."""
    if checked.ndim:
        raise TypeError(f"{name} must be one number, got an array of shape {checked.shape}")
    return float(checked)


def count_or_copies(count: object, copies: object) -> None:
    """Refuse a vote that is given both."""
    if count is not None and copies is not None:
        raise ValueError(
            "give count for one channel or copies for a sequence, not both; "
            f"got {count!r:.40} and {copies!r:.40}"
        )


def common_shape(**shapes: tuple[int, ...]) -> tuple[int, ...]:
    """Return the shape that these broadcast to, or an error that names them."""
    distinct = set(shapes.values()) - {()}
    try:
        return distinct.pop() if len(distinct) == 1 else np.broadcast_shapes(*distinct)
    except ValueError:
        listed = ", ".join(f"{name} {shape}" for name, shape in shapes.items() if shape)
        raise ValueError(f"shapes must broadcast together, got {listed}") from None


def amount(value: ArrayLike, name: str) -> float:
    """Return a cost or a budget: a finite number that is not negative."""
    array = finite(value, name)
    return single(require(array, array >= 0, name, "not be negative"), name)


def probability(value: ArrayLike, name: str) -> float:
    """Return a crossover: a number from 0 to 1."""
    return single(probabilities(value, name), name)


def fraction(value: ArrayLike, name: str) -> float:
    """Return a target: a number strictly between 0 and 1."""
    array = finite(value, name)
    return single(require(array, (array > 0) & (array < 1), name, "lie in (0, 1)"), name)
