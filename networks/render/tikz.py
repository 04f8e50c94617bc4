"""A scene as TikZ, with its symbols and numbers as mathematics and everything else as text."""

import re
import unicodedata
from itertools import groupby
from string import Template

from networks.render.formats import BASELINE, Page
from networks.render.scene import EM, Box, Line, Mark, Text
from networks.style import BLUE, FAINT, INK, ORANGE, PAPER

_NAMES = {INK: "ink", FAINT: "faint", PAPER: "paper", BLUE: "main", ORANGE: "accent"}
_GREEK = {
    letter: "\\" + unicodedata.name(letter).split()[-1].lower().replace("lamda", "lambda")
    for letter in "αβγδζηθικλμνξπρστυφχψω"
}
_SYMBOLS = (
    _GREEK
    | {letter: "\\" + _GREEK[letter.lower()][1:].title() for letter in "ΓΔΘΛΞΠΣΦΨΩ"}
    | {"ε": r"\varepsilon", "×": r"\times", "≈": r"\approx", "≤": r"\le", "≥": r"\ge"}
    | {"→": r"\to", "±": r"\pm", "∞": r"\infty", "−": "-", "′": "'", ",": "{,}"}
)
_RAISED, _LOWERED = "⁰¹²³⁴⁵⁶⁷⁸⁹⁻", "₀₁₂₃₄₅₆₇₈₉₋"
_LEVEL = str.maketrans(_RAISED + _LOWERED, "0123456789-" * 2)
_SIGNS = "".join(sign for sign in _SYMBOLS if sign not in ",′")
_SCRIPTS = f"(?:[{_LOWERED}]+)?(?:′|[{_RAISED}]+)?"
_TERM = (
    rf"(?:[{_SIGNS}]|(?<![A-Za-z0-9_.-])[0-9]+(?:[.,][0-9]+)*(?![A-Za-z0-9_])|(?<= )[=+<>](?= )"
    rf"|(?<!\w)[A-Za-z](?=[{_LOWERED}{_RAISED}′]| [=≈] )){_SCRIPTS}"
)
_FORMULA = re.compile(f"({_TERM}(?: ?{_TERM})*)")
_ESCAPES = (
    {sign: "\\" + sign for sign in "#$%&_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", '"': r"\texttt{\char34}"}
    | {"`": r"\textasciigrave{}", "…": r"\dots{}"}
)
_ACCENTED = re.compile("[ -~ßæÆøØœŒłŁ–—]|[A-Za-z][\u0300-\u0304\u0306-\u0308\u030a-\u030c\u0327]")
_FILE = Template(r"""% Compile this file alone, or \input it in a document that loads tikz.
\expandafter\ifx\csname @nodocument\endcsname\relax
  \def\diagramend{}
\else
  \documentclass{article}
  \usepackage{tikz}
  \usepackage[papersize={${width}bp,${height}bp}, margin=0pt]{geometry}
  \pagestyle{empty}\topskip=0pt
  \def\diagramend{\end{document}}
  \begin{document}
\fi
\noindent\begin{tikzpicture}[x=${scale}bp, y=-${scale}bp, >=stealth,
    every node/.style={inner sep=0pt, anchor=base, text=ink,
      font=\fontsize{$size}{$size}\selectfont},
    backed/.style={fill=paper, inner sep=1pt}]
$body
\end{tikzpicture}%
\diagramend
""")


def _formula(text: str) -> str:
    text = re.sub(r"(?<=\w) (?=\w)", "~", text)  # TeX drops a space between two terms.
    text = re.sub(f"[{_RAISED}]+", r"^{\g<0>}", re.sub(f"[{_LOWERED}]+", r"_{\g<0>}", text))
    text = "".join(_SYMBOLS.get(c, c) + " " * _SYMBOLS.get(c, "").startswith("\\") for c in text)
    return "$" + re.sub(" +(?=[ _^']|$)", "", text.translate(_LEVEL)) + "$"


def _letter(letter: str) -> str:
    if letter in _ESCAPES or _ACCENTED.fullmatch(unicodedata.normalize("NFD", letter)):
        return _ESCAPES.get(letter, letter)
    # pdfTeX would stop at it, so there it shows as its code.
    return rf"\ifdefined\Umathcode {letter}\else[U+{ord(letter):04X}]\fi{{}}"


def tex(text: str) -> str:
    r"""Return TeX that shows a line of text.

    Examples
    --------
    >>> print(tex("a_b & ε₁ = 3×10⁻⁸"))
    a\_b \& $\varepsilon_{1} = 3\times 10^{-8}$
    """
    pieces = []
    for index, piece in enumerate(_FORMULA.split(text)):
        if index % 2 and not re.fullmatch("[0-9., ]+", piece):
            pieces.append(_formula(piece))
            continue
        for script, letters in groupby(piece, lambda letter: letter in _RAISED + _LOWERED):
            run = "".join(letters)
            pieces += [f"${{}}{_formula(run)[1:]}"] if script else map(_letter, run)
    return "".join(pieces).replace("--", "-{}-")


def _point(x: float, y: float) -> str:
    return f"({round(x, 1):g},{round(y, 1):g})"


def _command(mark: Mark, scale: float, colours: dict[str, str]) -> str:
    def named(colour: str) -> str:
        return colours.setdefault(colour, _NAMES.get(colour, f"shade{len(colours)}"))

    if isinstance(mark, Text):
        options = [["", "anchor=base east", "anchor=base west"][mark.side], "backed" * mark.backed]
        words = rf"\textbf{{\boldmath {tex(mark.text)}}}" if mark.bold else tex(mark.text)
        place = _point(mark.x, mark.y + BASELINE)
        style = f"[{', '.join(filter(None, options))}]" * any(options)
        heading = f"\n% {tex(mark.text)}\n" * mark.bold  # A title or a layer's name.
        return rf"{heading}\node{style} at {place} {{{words}}};"
    options = [f"fill={named(mark.fill)}"] if mark.fill else []
    if mark.stroke:
        options += [f"draw={named(mark.stroke)}", f"line width={mark.weight * scale:.2g}bp"]
    options += ["dashed"] * mark.dashed
    if isinstance(mark, Line):
        options += ["->"] * mark.arrow
        first, *rest = (_point(*point) for point in mark.points)
        joints = (" .. controls ", " and ", " .. ") if mark.curved else (" -- ",) * 3
        path = first + "".join(joints[i % 3] + point for i, point in enumerate(rest))
    elif mark.width == mark.height == 2 * mark.corner:
        path = f"{_point(mark.x, mark.y)} circle[radius={mark.corner:.3g}]"
    else:
        options += [f"rounded corners={mark.corner * scale:.3g}bp"] * bool(mark.corner)
        corner = _point(mark.x - mark.width / 2, mark.y - mark.height / 2)
        path = f"{corner} rectangle +{_point(mark.width, mark.height)}"
    return rf"\path[{', '.join(options)}] {path};"


def tikz(page: Page) -> str:
    """Return the page as a file that LaTeX can input, or compile alone."""
    colours = {INK: "ink", PAPER: "paper"}
    sheet = Box(page.width / 2, page.height / 2, page.width, page.height, 0, None, None)
    body = [_command(sheet, 1, colours).replace("[]", "[use as bounding box]")]
    body += [_command(mark, page.scale, colours) for mark in page.scene]
    body[:0] = (rf"\definecolor{{{name}}}{{HTML}}{{{code[1:]}}}" for code, name in colours.items())
    return _FILE.substitute(
        width=f"{page.width * page.scale + 0.2:.1f}",
        height=f"{page.height * page.scale + 0.2:.1f}",
        scale=f"{page.scale:.5g}",
        size=f"{EM * page.scale:.3g}",
        body="\n".join(body),
    )
