"""Regenerate the thesis's tables and a gallery of its main figures.

Run `python docs/examples/thesis.py FOLDER`, and open `FOLDER/thesis.md`. It needs the extras
`plot`, `learn` and `render`, and uses only the public API.
"""

import argparse
from pathlib import Path

from reproduction import figures, tables

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path, help="where to write; made if it is missing")
folder = parser.parse_args().folder
folder.mkdir(parents=True, exist_ok=True)

computed = [table() for table in tables.PRINTED + tables.SIMULATED]
gallery = [f"### {caption}\n\n![{caption}]({name})" for caption, name in figures.save_all(folder)]
parts = [
    "# Stochastic Computation, recomputed",
    "## Tables",
    *computed,
    "## Figures",
    *gallery,
]
(folder / "thesis.md").write_text("\n\n".join(parts) + "\n", "utf-8")
print(f"{folder / 'thesis.md'}: {len(computed)} tables, {len(gallery)} figures")
