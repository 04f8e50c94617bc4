"""DOT text. Ids are generated and labels are escaped here, so that a name is never syntax."""

import textwrap
from collections.abc import Iterable
from html import escape

_LINE, _LINES = 32, 4
# Graphviz expands escapes such as \N even in an HTML label, and a lone ] upsets its XML parser.
_SPECIAL = str.maketrans({"\\": "\\\\", "]": "&#93;"})


class Html(str):
    """Text that is already the content of an HTML-like label."""


def text(value: object, *, bold: bool = False, size: int | None = None, wrap: int = _LINE) -> Html:
    """Return a label that shows `value` as it prints, with long text wrapped and then cut."""
    written = "".join(
        letter if letter.isprintable() else ascii(letter)[1:-1]
        for letter in str(value)[: 2 * wrap * _LINES]
    )
    lines = textwrap.wrap(written, wrap, max_lines=_LINES, placeholder="…") or [" "]
    shown = "<BR/>".join(escape(line, quote=False).translate(_SPECIAL) for line in lines)
    shown = f"<B>{shown}</B>" if bold else shown
    return Html(f'<FONT POINT-SIZE="{size}">{shown}</FONT>' if size else shown)


def table(rows: Iterable[str], padding: int = 0, align: str | None = None) -> Html:
    """Return a label with one of the escaped `rows` under another."""
    return grid(([row] for row in rows), padding, align)


def grid(rows: Iterable[Iterable[str]], padding: int, align: str | None) -> Html:
    """Return a label with rows of escaped cells."""
    cell = f'<TD ALIGN="{align}" BALIGN="{align}">' if align else "<TD>"
    gutter = f'</TD><TD WIDTH="10"></TD>{cell}'
    cells = "".join(f"<TR>{cell}{gutter.join(row)}</TD></TR>" for row in rows)
    return Html(f'<TABLE BORDER="0" CELLSPACING="0" CELLPADDING="{padding}">{cells}</TABLE>')


def statement(subject: str, **attributes: object) -> str:
    """Return a statement about a generated id. Users' text may appear only as `Html`."""
    pairs = (
        f"{name}=<{value}>" if isinstance(value, Html) else f'{name}="{value}"'
        for name, value in attributes.items()
        if value is not None
    )
    return f"{subject} [{', '.join(pairs)}];"


def block(head: str, lines: Iterable[str]) -> str:
    """Return a graph or subgraph."""
    body = textwrap.indent("\n".join(lines), "  ")
    return f"{head} {{\n{body}\n}}"
