"""Polynomials with rational coefficients, cut off above some total degree."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction

from networks.engines.budget import Meter

PURPOSE = "the formula, which a low order= would shorten,"


class Ring:
    """Where polynomials live: how their monomials are numbered, and who pays for their products.

    A monomial is one integer. Its fields of `width` bits hold each exponent and last the degree, so
    monomials multiply by addition, and those past the `order` are the largest.
    """

    def __init__(self, symbols: int, width: int, order: int, meter: Meter) -> None:
        self.symbols, self.width, self.meter = symbols, width, meter
        self.limit = order + 1 << symbols * width
        self.zero, self.one = self.number(0), self.number(1)

    def number(self, value: Fraction | int) -> Polynomial:
        """Return a constant."""
        return Polynomial(self, {0: value.numerator} if value else {}, value.denominator)

    def symbol(self, index: int, degree: int) -> Polynomial:
        """Return a symbol that counts as this `degree` toward the order."""
        monomial = (1 << index * self.width) + (degree << self.symbols * self.width)
        return Polynomial(self, {monomial: 1} if monomial < self.limit else {}, 1)


class Polynomial:
    """Whole coefficients by monomial, over one denominator. It is false if it is zero."""

    __slots__ = ("denominator", "ring", "terms")

    def __init__(self, ring: Ring, terms: dict[int, int], denominator: int) -> None:
        self.ring, self.terms, self.denominator = ring, terms, denominator

    def __bool__(self) -> bool:
        return bool(self.terms)

    def __add__(self, other: Polynomial) -> Polynomial:
        if not (self.terms and other.terms):
            return self or other
        common = math.lcm(self.denominator, other.denominator)
        first, second = common // self.denominator, common // other.denominator
        terms = {key: c * first for key, c in self.terms.items()} if first > 1 else {**self.terms}
        for key, coefficient in other.terms.items():
            if total := terms.pop(key, 0) + coefficient * second:
                terms[key] = total
        return Polynomial(self.ring, terms, common)

    def __mul__(self, other: Polynomial) -> Polynomial:
        ring = self.ring
        if self is ring.one or other is ring.one:
            return other if self is ring.one else self
        short, long = self.terms, other.terms
        if len(short) > len(long):
            short, long = long, short
        # A coefficient takes about as many bits as its denominator, or its polynomial's length.
        words = (len(short) + self.denominator.bit_length()) / 200 + 1
        words *= (min(len(long), 5000) + other.denominator.bit_length()) / 200 + 1
        ring.meter.spend(3000 + len(short) * len(long) * (120 + 30 * words), 0, PURPOSE)
        terms: dict[int, int] = {}
        for shift, factor in short.items():
            room = ring.limit - shift
            for key, coefficient in long.items():
                if key < room:
                    terms[key + shift] = terms.get(key + shift, 0) + factor * coefficient
        terms = terms if all(terms.values()) else {key: c for key, c in terms.items() if c}
        return Polynomial(ring, terms, self.denominator * other.denominator)

    def __pow__(self, exponent: int) -> Polynomial:
        result = self.ring.one
        for bit in f"{exponent:b}":
            result = result * result * (self if bit == "1" else self.ring.one)
        return result

    def scaled(self, factor: Fraction | int) -> Polynomial:
        """Return the polynomial times a number."""
        return self if factor == 1 else self * self.ring.number(factor)

    def complement(self) -> Polynomial:
        """Return 1 minus the polynomial."""
        return self.ring.one + self.scaled(-1) if self.terms else self.ring.one

    def monomials(self) -> Iterator[tuple[Sequence[int], Fraction]]:
        """Yield the exponents and the coefficient of each term."""
        width, symbols = self.ring.width, range(self.ring.symbols)
        for key, coefficient in self.terms.items():
            exponents = [key >> index * width & (1 << width) - 1 for index in symbols]
            yield exponents, Fraction(coefficient, self.denominator)
