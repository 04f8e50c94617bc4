"""Run the benchmarks: `python -m tests.benchmarks [GROUP ...] [--write]`.

A group's `rows()` yields a `Row` for each comparison, or a string of Markdown for a result that is
not a ratio. `--write` replaces those groups' sections of `docs/performance.md`.
"""

import argparse
import os
import pkgutil
import re
from importlib import import_module
from pathlib import Path

HERE = Path(__file__).parent
PAGE = HERE.parents[1] / "docs" / "performance.md"
HEADER = "| Job | Ours | Peer | Theirs | Ratio | Target | Note |\n" + "| --- " * 7 + "|"


def amount(value, unit):
    scales = {"s": [(1, "s"), (1e-3, "ms"), (1e-6, "µs")], "B": [(1e9, "GB"), (1e6, "MB")]}[unit]
    scale, name = next((pair for pair in scales if value >= pair[0]), scales[-1])
    return f"{float(f'{value / scale:.3g}'):g} {name}"


def line(row):
    ratio = row.theirs / row.ours
    missed = ratio < (row.target or 1)
    shown = f"{ratio:,.0f}×" if ratio >= 20 else f"{ratio:.1f}×" if ratio >= 2 else f"{ratio:.2g}×"
    cells = (
        row.job,
        amount(row.ours, row.unit),
        row.peer,
        amount(row.theirs, row.unit),
        f"**{shown}**" if missed else shown,
        f"{row.target:.4g}×" if row.target else "",
        row.note,
    )
    return "| " + " | ".join(cells) + " |"


def section(group):
    module = import_module(f"tests.benchmarks.{group}")
    yield f"## {group.capitalize()}\n\n{module.__doc__.strip()}"
    in_table = False
    for row in module.rows():
        if isinstance(row, str):
            yield "\n" + row
        else:
            yield line(row) if in_table else f"\n{HEADER}\n{line(row)}"
        in_table = not isinstance(row, str)


def main():
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    modules = pkgutil.iter_modules([str(HERE)])
    known = [m.name for m in modules if m.name != "harness" and not m.name.startswith("_")]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("groups", nargs="*", help=", ".join(known))
    parser.add_argument("--write", action="store_true")
    arguments = parser.parse_args()
    for group in arguments.groups or known:
        text = ""
        for part in section(group):
            print(part, flush=True)
            text += part + "\n"
        if arguments.write:
            head, *sections = re.split(r"^(?=## )", PAGE.read_text("utf-8"), flags=re.M)
            kept = {old.split("\n")[0]: old for old in [*sections, text]}
            PAGE.write_text(head + "\n".join(s.strip() + "\n" for s in kept.values()), "utf-8")


if __name__ == "__main__":
    main()
