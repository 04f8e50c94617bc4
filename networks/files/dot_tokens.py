"""The words of the DOT language."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from networks.files.builder import ParseError

_KEYWORDS = frozenset({"strict", "graph", "digraph", "subgraph", "node", "edge"})
_LETTER = r"A-Za-z_\x80-\U0010ffff"
_TOKEN = re.compile(
    rf"""(?:\s++|(?://|\#)[^\n]*+|/\*.*?\*/)*+
    (?:(?P<mark>->|--|[][{{}};,=:+])
      |(?P<word>[{_LETTER}][{_LETTER}0-9]*+)
      |(?P<number>-?(?:[0-9]++\.?[0-9]*+|\.[0-9]++)(?:[eE][-+]?[0-9]++)?+(?![{_LETTER}.]))
      |"(?P<quoted>(?:[^"\\]++|\\.)*+)"
      |(?P<other>.?))""",
    re.VERBOSE | re.DOTALL,
)
_ESCAPE = re.compile(r"\\.", re.DOTALL)
_UNESCAPED = {'\\"': '"', "\\\n": ""}  # Any other backslash stays.
_LINE = re.compile(r"(?:\\?.){1,2000}")  # Graphviz reads no run of more than 16,384 bytes.
_ANGLE = re.compile("[<>]")


class Token(NamedTuple):
    """A kind ("name", "end", a keyword or a mark), its text, and its line."""

    kind: str
    text: str
    line: int


def tokens(text: str) -> Iterator[Token]:
    """Yield the tokens of `text`, and then "end" for ever."""
    position, counted, line = 0, 0, 1
    while match := _TOKEN.match(text, position):
        group = str(match.lastgroup)
        word, start, position = match[group], match.start(group), match.end()
        line += text.count("\n", counted, start)
        counted = start
        kind = "name"
        if group == "mark":
            kind = word
        elif group == "word":
            if word.isascii() and word.lower() in _KEYWORDS:
                kind = word.lower()
            elif not word.isascii() and re.search(r"[“”„→–—\s]", word):
                raise ParseError(
                    line, f"{word[:40]!r} has a typographic quote, dash, arrow or space"
                )
        elif group == "quoted":
            if "\\" in word:
                word = _ESCAPE.sub(lambda found: _UNESCAPED.get(found[0], found[0]), word)
        elif word == "<":
            position = _end_of_html(text, start, line)
            word = text[start + 1 : position - 1]
        elif group == "other":
            if word:
                raise ParseError(line, _complaint(text[start : start + 30].partition("\n")[0]))
            kind = "end"
        yield Token(kind, word, line)


def _end_of_html(text: str, start: int, line: int) -> int:
    depth = 0
    for angle in _ANGLE.finditer(text, start):
        depth += 1 if angle[0] == "<" else -1
        if not depth:
            return angle.end()
    raise ParseError(line, "this '<' is never closed")


def _complaint(rest: str) -> str:
    if rest.startswith(('"', "/*")):
        return f"{rest!r} is never closed"
    return f"cannot read {rest!r}; put a name or value like this in double quotes"


def quoted(text: str) -> str:
    """Return `text`, in which no backslash comes last or before a quote, as one token."""
    text = text.replace('"', '\\"')
    return '"' + (text if len(text) <= 2000 else "\\\n".join(_LINE.findall(text))) + '"'
