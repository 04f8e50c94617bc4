"""ISCAS `.bench` netlists."""

import re
from collections.abc import Sequence

from networks.errors import NetworkError, suggestion
from networks.files.builder import Attributes, Edge, GraphBuilder, at
from networks.model.building import Graph
from networks.rules.gates import GATES

MAX_TABLE_INPUTS = 20

_NAME = r"[^\s(),=]++"
_SIGNAL = re.compile(_NAME)
_PORT = re.compile(rf"(input|output)\s*+\(\s*+({_NAME})\s*+\)", re.IGNORECASE | re.ASCII)
_GATE = re.compile(rf"({_NAME})\s*+=\s*+(\w++)\s*+({_NAME})?\s*+(?:\(([^()]*+)\))?")
_TABLE = re.compile(r"0x[0-9a-f]+", re.IGNORECASE)
_GATE_NAMES = [gate.name for gate in GATES]
_ONE_INPUT: dict[str, Attributes] = {
    "buf": {},
    "buff": {},
    "not": {"rule": "not"},
    "inv": {"rule": "not"},
}
_CONSTANTS = {"gnd": 0.0, "vdd": 1.0}


def parse(text: str) -> Graph:
    """Return the circuit in `text`, with perfect gates."""
    builder = GraphBuilder()
    outputs: dict[str, int] = {}
    for number, whole in enumerate(text.split("\n"), 1):
        line = whole.partition("#")[0].strip()
        with at(number):
            if gate := _GATE.fullmatch(line):
                _add_gate(builder, number, *gate.groups())
            elif port := _PORT.fullmatch(" ".join(line.split())):
                if port[1].lower() == "input":
                    builder.add_node(port[2], {})
                else:
                    outputs.setdefault(port[2], number)
            elif line:
                raise NetworkError(
                    f"expected INPUT(a), OUTPUT(y) or y = GATE(a, b), got {line[:60]!r}"
                )
    for name, number in outputs.items():
        builder.require(name, number, "OUTPUT names")
    if outputs:
        builder.attributes["outputs"] = list(outputs)
    return builder.graph()


def _add_gate(
    builder: GraphBuilder, line: int, name: str, word: str, table: str | None, arguments: str | None
) -> None:
    kind = word.lower()
    inputs = [each.strip() for each in arguments.split(",")] if arguments else []
    if "dff" in kind or "latch" in kind:
        raise NetworkError(
            f"{name!r:.60} is a flip-flop ({word:.20}), and a network has no state; "
            "make its output an INPUT and its input an OUTPUT"
        )
    if kind not in (*_GATE_NAMES, *_ONE_INPUT, *_CONSTANTS, "lut"):
        known = sorted({each.upper() for each in (*_GATE_NAMES, *_ONE_INPUT, "lut")})
        hint = suggestion(word[:20], known) or f"; use {', '.join(known)}"
        raise NetworkError(f"unknown gate {word!r:.60}{hint}")
    if not all(map(_SIGNAL.fullmatch, inputs)):
        raise NetworkError(f"inputs must be names with commas between, got {arguments!r:.60}")
    if table and kind != "lut":
        raise NetworkError(f"expected '(' after {word}, got {table!r:.60}")
    wanted = 0 if kind in _CONSTANTS else 1 if kind in _ONE_INPUT else max(len(inputs), 1)
    if len(inputs) != wanted:
        raise NetworkError(f"{word} cannot have {len(inputs)} inputs, as {name!r:.60} has")
    if kind == "lut":
        builder.add_node(name, {"rule": _truth_table(builder, table or "", inputs)})
    elif kind in _CONSTANTS:
        builder.add_node(name, {"prior": _CONSTANTS[kind]})
    else:
        builder.add_node(name, _ONE_INPUT.get(kind, {"rule": kind}))
    for position, sender in enumerate(inputs):
        data = {"position": position} if kind == "lut" else {}
        builder.add_edge(Edge(sender, name, None, data, line))


def _truth_table(builder: GraphBuilder, digits: str, inputs: Sequence[str]) -> str:
    if not _TABLE.fullmatch(digits):
        raise NetworkError(f"LUT needs a truth table such as 0x8, got {digits!r:.60}")
    if len(inputs) > MAX_TABLE_INPUTS:
        raise NetworkError(f"a LUT may have {MAX_TABLE_INPUTS} inputs, got {len(inputs):,}")
    size, bits = 2 ** len(inputs), int(digits, 16)
    if bits.bit_length() > size:
        raise NetworkError(f"{digits:.60} has more than the {size} bits of this LUT's table")
    builder.reserve(size)
    return f"{bits:0{size}b}"[::-1]
