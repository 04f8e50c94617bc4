"""ISCAS `.bench` netlists, with the words that ABC adds to them."""

import re
from collections.abc import Sequence

from networks.errors import NetworkError, suggestion
from networks.files import netlist
from networks.files.builder import GraphBuilder, ParseError
from networks.files.netlist import CONSTANTS, MAX_TABLE_INPUTS, MULTIPLEXER, Cell
from networks.model.building import Graph
from networks.rules.gates import GATES

_NAME = r"[^\s(),=]++"
_UNSAFE = re.compile(r"[\s(),=#]")
_SIGNALS = re.compile(rf"\s*+{_NAME}\s*+(?:,\s*+{_NAME}\s*+)*+")
_PORT = re.compile(rf"(input|output)\s*+\(\s*+({_NAME})\s*+\)", re.IGNORECASE | re.ASCII)
_GATE = re.compile(rf"({_NAME})\s*+=\s*+(\w++)\s*+({_NAME})?\s*+(?:\(([^()]*+)\))?")
_TABLE = re.compile(r"0x[0-9a-f]+", re.IGNORECASE)
_FUNCTIONS = {name: name for name in (*(gate.name for gate in GATES), *CONSTANTS, "buf", "lut")}
_FUNCTIONS |= {"buff": "buf", "inv": "not", "nxor": "xnor", "mux": MULTIPLEXER}
_FAN_INS = {"gnd": 0, "vdd": 0, "buf": 1, "not": 1, MULTIPLEXER: 3}


def parse(text: str) -> Graph:
    """Return the circuit in `text`, with perfect gates."""
    builder = GraphBuilder()
    outputs: dict[str, int] = {}
    for number, whole in enumerate(text.split("\n"), 1):
        line = whole.partition("#")[0].strip()
        try:
            if gate := _GATE.fullmatch(line):
                netlist.add_gate(builder, _gate(builder, *gate.groups()), number)
            elif port := _PORT.fullmatch(" ".join(line.split())):
                if port[1].lower() == "input":
                    builder.add_node(port[2], {})
                else:
                    outputs.setdefault(port[2], number)
            elif line:
                raise NetworkError(
                    f"expected INPUT(a), OUTPUT(y) or y = GATE(a, b), got {line[:60]!r}"
                )
        except NetworkError as error:
            raise ParseError(number, error) from None
    used = {*outputs, *(edge.sender for edge in builder.edges)}
    for constant, prior in CONSTANTS.items():  # These need no definition.
        if constant in used:
            builder.nodes.setdefault(constant, {"prior": prior})
    return netlist.circuit(builder, outputs, "OUTPUT")


def _gate(
    builder: GraphBuilder, name: str, word: str, table: str | None, arguments: str | None
) -> Cell:
    kind = word.lower()
    if "dff" in kind or "latch" in kind:
        raise NetworkError(
            f"{name!r:.60} is a flip-flop ({word:.20}), and a network has no state; "
            "make its output an INPUT and its input an OUTPUT"
        )
    if kind not in _FUNCTIONS:
        known = sorted(each.upper() for each in _FUNCTIONS if each not in CONSTANTS)
        hint = suggestion(word[:20], known) or f"; use {', '.join(known)}"
        raise NetworkError(f"unknown gate {word!r:.60}{hint}")
    if arguments and not _SIGNALS.fullmatch(arguments):
        raise NetworkError(f"inputs must be names with commas between, got {arguments!r:.60}")
    if table and kind != "lut":
        raise NetworkError(f"expected '(' after {word}, got {table!r:.60}")
    function, inputs = _FUNCTIONS[kind], (arguments or "").replace(",", " ").split()
    if len(inputs) != _FAN_INS.get(function, len(inputs) or 1):
        raise NetworkError(f"{word} cannot have {len(inputs)} inputs, as {name!r:.60} has")
    if kind == "lut":
        function = _truth_table(builder, table or "", inputs)
    return Cell(function, inputs, name)


def _truth_table(builder: GraphBuilder, digits: str, inputs: Sequence[str]) -> str:
    if not _TABLE.fullmatch(digits):
        raise NetworkError(f"LUT needs a truth table such as 0x8, got {digits!r:.60}")
    if len(inputs) > MAX_TABLE_INPUTS:
        raise NetworkError(f"a LUT may have {MAX_TABLE_INPUTS} inputs, got {len(inputs):,}")
    size, bits = 2 ** len(inputs), int(digits, 16)
    if bits.bit_length() > size:
        raise NetworkError(f"{digits:.60} has more than the {size} bits of this LUT's table")
    builder.reserve(size)
    return netlist.table_text(bits, len(inputs))


def render(graph: Graph) -> str:
    """Return the gates of the network, a line for each."""
    inputs, outputs, gates = netlist.netlist_of(graph, _UNSAFE)
    lines = [*(f"INPUT({name})" for name in inputs), *(f"OUTPUT({name})" for name in outputs)]
    for function, senders, name in gates:
        if function in ("00", "11"):  # ABC reads no constant table of one input.
            function, senders = function * 2, senders * 2
        if netlist.is_table(function):
            word = f"LUT 0x{int(function[::-1], 2):0{len(function) // 4}x} "
        else:
            word = "BUFF" if function == "buf" else function.upper()
        lines.append(
            f"{name} = {word}({', '.join(senders)})" if senders else f"{name} = {function}"
        )
    return "\n".join([*lines, ""])
