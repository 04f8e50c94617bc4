"""Combinational netlists in the Berkeley Logic Interchange Format.

A gate is a *cover*: rows such as `1-0 1`, each a pattern of the inputs and the output for it. All
rows of a gate give the same output, and any input that matches none gives the other.
"""

import re
from collections.abc import Iterator
from functools import cache, lru_cache

from networks.errors import NetworkError
from networks.files import netlist
from networks.files.builder import GraphBuilder, ParseError, at
from networks.files.netlist import MAX_TABLE_INPUTS, Cell
from networks.model.building import Graph

_UNSAFE = re.compile(r"[\s#]|\\$")
_ROW = re.compile(r"(?:[-01]+ )?[01]")
# Timing, and Yosys's notes on a cell. None of them changes the function.
_IGNORED = re.compile(
    r"\.(attr|param|cname|area|delay|wire|wire_load_slope|and_gate_delay|(default_)?"
    r"(input_arrival|output_required|input_drive|max_input_load|output_load))"
)
_STATE = "and a network has no state; make its output an input and its input an output"
_FLATTEN = "which is not read; flatten the design into .names, with Yosys or ABC"
_REFUSED = dict.fromkeys((".latch", ".mlatch"), f"is a flip-flop, {_STATE}")
_REFUSED |= dict.fromkeys((".subckt", ".gate"), f"uses another model or a library, {_FLATTEN}")
# The gates that one row defines: the bit that it asks of every input, and the output then.
_ONE_ROW = {"and": ("1", "1"), "nand": ("1", "0"), "or": ("0", "0"), "nor": ("0", "1")}


def parse(text: str) -> Graph:
    """Return the first model in `text`, with perfect gates."""
    builder = GraphBuilder()
    outputs: dict[str, int] = {}
    function_of = lru_cache(1024)(_function)
    for line, (command, *names), rows in _commands(text):
        with at(line):
            if command == ".names":
                if not names:
                    raise NetworkError(".names needs the name of its output")
                fan_in = len(names) - 1
                if len(rows) > 1 and fan_in <= MAX_TABLE_INPUTS:  # Each row is a pass over a table.
                    builder.reserve(len(rows) << fan_in >> 10)
                function = function_of(fan_in, tuple(rows))
                builder.reserve(len(function))
                netlist.add_gate(builder, Cell(function, names[:-1], names[-1]), line)
            elif command == ".inputs":
                for name in names:
                    builder.add_node(name, {})
            elif command == ".outputs":
                outputs |= dict.fromkeys(names, line)
            elif command in _REFUSED:
                raise NetworkError(f"{command} {' '.join(names):.60} {_REFUSED[command]}")
            elif command == ".model":
                if builder.nodes:
                    break
                builder.attributes.update(("name", name) for name in names[:1])
            elif command in (".end", ".exdc"):  # What follows says which outputs do not matter.
                break
            elif not _IGNORED.fullmatch(command):
                raise NetworkError(f"expected .inputs, .outputs or .names, got {command!r:.60}")
    return netlist.circuit(builder, outputs, ".outputs")


def _commands(text: str) -> Iterator[tuple[int, list[str], list[str]]]:
    """Yield each command's line and words, and the rows under it."""
    start, command, words = 0, [""], []
    rows: list[str] = []
    for number, whole in enumerate([*text.split("\n"), "", ".end"], 1):
        line = whole.partition("#")[0].rstrip()
        words += line.removesuffix("\\").split()
        if not words or line.endswith("\\"):
            continue
        if words[0].startswith("."):
            if start:
                yield start, command, rows
            start, command, rows = number, words, []
        elif command[0] != ".names":
            raise ParseError(number, f"expected a command such as .names, got {line!r:.60}")
        else:
            rows.append(row := " ".join(words))
            if not _ROW.fullmatch(row) or len(row[:-2]) != len(command) - 2:
                wanted = f"0, 1 or - for each of {len(command) - 2} inputs, then the output"
                raise ParseError(number, f"a row needs {wanted}, got {row!r:.60}")
            if row[-1] != rows[0][-1]:
                raise ParseError(number, "the rows of one gate must all end in 1, or all in 0")
        words = []


def _function(fan_in: int, rows: tuple[str, ...]) -> str:
    """Return the name of the gate that these rows define, or else its truth table."""
    if not fan_in:
        return "vdd" if "1" in rows else "gnd"
    for name, (bit, output) in _ONE_ROW.items() if fan_in > 1 else ():
        other, opposite = "10"[int(bit)], "10"[int(output)]
        if rows == (f"{bit * fan_in} {output}",):
            return name
        if len(rows) == fan_in and {*rows} == {  # De Morgan's form, with a row for each input.
            f"{'-' * place + other:-<{fan_in}} {opposite}" for place in range(fan_in)
        }:
            return name
    if fan_in > MAX_TABLE_INPUTS:
        raise NetworkError(
            f"a gate other than AND, OR, NAND or NOR may have {MAX_TABLE_INPUTS} inputs, got "
            f"{fan_in:,}; ABC's `strash` splits it"
        )
    bits, everything = 0, (1 << 2**fan_in) - 1
    for row in rows:
        matched = everything
        for wanted, ones in zip(row, _columns(fan_in), strict=False):
            if wanted != "-":
                matched &= ones if wanted == "1" else everything ^ ones
        bits |= matched
    table = netlist.table_text(bits ^ everything if rows and rows[0][-1] == "0" else bits, fan_in)
    return netlist.named_tables(fan_in).get(table, table)


@cache
def _columns(fan_in: int) -> list[int]:
    """Return the truth table of each input, as the bits of a number."""
    runs = (2**place for place in range(fan_in))
    return [int(("1" * run + "0" * run) * (2**fan_in // run // 2), 2) for run in runs]


def render(graph: Graph) -> str:
    """Return the gates of the network as one model."""
    inputs, outputs, gates = netlist.netlist_of(graph, _UNSAFE)
    title = _UNSAFE.sub("_", str(graph.name)) or "network"
    lines = [f".model {title}", " ".join([".inputs", *inputs]), " ".join([".outputs", *outputs])]
    rows_of = lru_cache(1024)(_rows)
    for function, senders, name in gates:
        lines += [" ".join([".names", *senders, name]), *rows_of(function, len(senders))]
    return "\n".join([*lines, ".end", ""])


def _rows(function: str, fan_in: int) -> list[str]:
    if not fan_in:
        return ["1"] * (function == "vdd")
    if function in _ONE_ROW:
        bit, output = _ONE_ROW[function]
        return [f"{bit * fan_in} {output}"]
    if not netlist.is_table(function):
        function = next(t for t, name in netlist.named_tables(fan_in).items() if name == function)
    bits = int(function[::-1], 2)
    return [f"{row} 1" for row in _cover(bits, bits, fan_in)[0]] or ["-" * fan_in + " 0"]


def _cover(least: int, most: int, fan_in: int) -> tuple[list[str], int]:
    """Return patterns that match all of `least` and only `most`, and the table of their matches.

    This is Minato and Morreale's irredundant sum of products, split on the last input.
    """
    if not least:
        return [], 0
    if most.bit_count() == 2**fan_in:
        return ["-" * fan_in], most
    half = 2 ** (fan_in - 1)
    (least1, least0), (most1, most0) = divmod(least, 1 << half), divmod(most, 1 << half)
    rows0, got0 = _cover(least0 & ~most1, most0, fan_in - 1)
    rows1, got1 = _cover(least1 & ~most0, most1, fan_in - 1)
    both, got = _cover(least0 & ~got0 | least1 & ~got1, most0 & most1, fan_in - 1)
    groups = zip((rows0, rows1, both), "01-", strict=True)
    return [row + bit for rows, bit in groups for row in rows], (got1 | got) << half | got0 | got
