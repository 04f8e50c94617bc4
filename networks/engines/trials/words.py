"""Bits packed 64 trials to a word: random masks, and sums of many rows."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from channels.numerics.checks import Array, Real

Words: TypeAlias = NDArray[np.uint64]

FULL = np.uint64(2**64 - 1)
_DIGITS = 6  # Of a probability, met by whole random words. Scattered bits make up the rest.
_SPARSE = 0.005  # Below this rate, setting bits one by one beats packing bytes.


def unpack(words: Words) -> NDArray[np.uint8]:
    """Return one byte for each trial, along the last axis."""
    return np.unpackbits(words.view(np.uint8), axis=-1, bitorder="little")


def pack(bits: NDArray[np.bool_] | NDArray[np.uint8]) -> Words:
    """Return the words that hold `bits`, along the last axis."""
    return np.packbits(bits, axis=-1, bitorder="little").view(np.uint64)


def ones(words: Words) -> Array:
    """Return how many trials have a 1, along the last axis."""
    return np.asarray(np.bitwise_count(words).sum(axis=-1, dtype=np.int64))


def any_wrong(bits: Words) -> Words:
    """Return where some output differs from its reference, given what a run returned."""
    return np.asarray(np.bitwise_or.reduce(bits[0] ^ bits[1]))


def coins(rng: np.random.Generator, shape: tuple[int, ...]) -> Words:
    """Return fair bits."""
    return rng.bit_generator.random_raw(shape)


def mask(rng: np.random.Generator, chance: Real, shape: tuple[int, ...]) -> Words:
    """Return bits that are 1 with probability `chance`: a float, or one for each row of words."""
    if isinstance(chance, float):
        if chance == 1:
            return np.full(shape, FULL)
        digits = some = every = int(chance * 2**_DIGITS)
    else:
        digits = (chance * 2**_DIGITS).astype(np.int64)
        some, every = (int(op.reduce(digits, None)) for op in (np.bitwise_or, np.bitwise_and))
    rest = (chance * 2**_DIGITS - digits) / (2**_DIGITS - digits + (chance == 1))
    if not some:
        return _scattered(rng, rest, shape)
    # From the last digit to the first: OR with a coin takes q to (1 + q) / 2, and AND to q / 2.
    bits = np.zeros(shape, np.uint64)
    for place in range((some & -some).bit_length() - 1, _DIGITS):
        fair = coins(rng, shape)
        if every >> place & 1:
            bits |= fair
        elif some >> place & 1:
            bits = bits & fair | (bits | fair) & _spread(digits >> place & 1)
        else:
            bits &= fair
    if some >> _DIGITS:
        bits |= _spread(digits >> _DIGITS)
    bits |= _scattered(rng, rest, shape)
    return bits


def _spread(flags: Array | int) -> Words:
    return np.negative(flags).astype(np.uint64)[..., None]


def _scattered(rng: np.random.Generator, chance: Real, shape: tuple[int, ...]) -> Words:
    """Set a Poisson number of random bits, which leaves each bit independent of the others."""
    size, rate = 64 * math.prod(shape), -np.log1p(-chance)
    if isinstance(chance, float):
        places = _below(rng, size, rng.poisson(float(rate) * size))
    else:
        width = 64 * shape[-1]
        places = np.arange(0, size, width).repeat(rng.poisson(rate.ravel() * width))
        places += _below(rng, width, len(places))
    if len(places) < _SPARSE * size:
        bits = np.zeros(shape, np.uint64)
        np.bitwise_or.at(bits.ravel(), places >> 6, (1 << (places & 63)).view(np.uint64))
        return bits
    flags = np.zeros(size, np.bool_)
    flags[places] = True
    return pack(flags).reshape(shape)


def _below(rng: np.random.Generator, limit: int, size: int) -> NDArray[np.int64]:
    """Draw whole numbers below `limit`, twice as fast as `rng.integers`.

    They are uniform, except that the last value is too rare by about limit / 2**64.
    """
    draws = coins(rng, (size,))
    draws //= np.uint64(2**64 // limit + 1)
    return draws.view(np.int64)


def mask_cost(chance: Real) -> float:
    """Forecast the operations for one bit of a mask."""
    top = chance if isinstance(chance, float) else chance.max()
    return float(0.01 + 11 * top if top < 2**-_DIGITS else 0.35)


def add(rows: Words) -> list[Words]:
    """Return the binary digits, lowest first, of how many of the rows are 1 in each trial.

    The rows are overwritten.
    """
    digits = []
    while True:
        carries = []
        while third := len(rows) // 3:
            a, b, c = rows[:third], rows[third : 2 * third], rows[2 * third : 3 * third]
            carries.append(carry := a & b)
            a ^= b
            np.bitwise_and(a, c, out=b)
            carry |= b
            c ^= a
            rows = rows[2 * third :]
        if len(rows) == 2:
            carries.append(rows[:1] & rows[1:])
            rows = rows[:1] ^ rows[1:]
        digits.append(rows[0])
        if not carries:
            return digits
        rows = np.concatenate(carries) if len(carries) > 1 else carries[0]


def at_least(digits: list[Words], number: int) -> Words:
    """Return where the sum with these binary digits reaches `number`."""
    if not number or number >> len(digits):
        return np.full(digits[0].shape, 0 if number else FULL, np.uint64)
    lowest = (number & -number).bit_length() - 1
    reached = digits[lowest]
    for place in range(lowest + 1, len(digits)):
        reached = reached & digits[place] if number >> place & 1 else reached | digits[place]
    return reached
