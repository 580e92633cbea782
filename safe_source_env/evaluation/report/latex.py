"""Tables in LaTeX, which pdfLaTeX compiles whatever the names are."""

import textwrap
import unicodedata

from .standings import BRACKETS
from .table import Cell, Table

_NAME_WIDTH, _HEADING_WIDTH = 36, 20  # characters on a line
_LINES_A_FLOAT = 48
_GREEK = "αβγδεζηθικμνξπρστυφχψωΓΔΘΞΠΣΥΦΨΩ"
_ACCENTS = dict(
    zip(
        "\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327",
        "`'^~=u.\"rHvc",
        strict=True,
    )
)
_MATHS = {
    "≤": "leq",
    "≥": "geq",
    "≈": "approx",
    "±": "pm",
    "×": "times",
    "∞": "infty",
    "→": "to",
    "·": "cdot",
}
_LETTERS = dict(zip("ßæÆøØœŒłŁı", ["ss", "ae", "AE", "o", "O", "oe", "OE", "l", "L", "i"], strict=True))


def _greek(letter: str) -> str:
    name = unicodedata.name(letter).split()[-1]
    return name.lower() if letter.islower() else name.title()


_ESCAPES = (
    {character: "\\" + character for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*'`"}
    | {letter: f"$\\{_greek(letter)}$" for letter in _GREEK}
    | {sign: f"$\\{name}$" for sign, name in _MATHS.items()}
    | {letter: f"\\{name}{{}}" for letter, name in _LETTERS.items()}
    | {
        "λ": r"$\lambda$",  # Unicode spells it "lamda"
        "Λ": r"$\Lambda$",
        "²": "$^2$",
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "-": "-{}",
        "–": "--",
        "—": "---",
        "‘": "{`}",
        "’": "{'}",
        "“": "``",
        "”": "''",
        "†": r"\dag{}",
        "‡": r"\ddag{}",
        "§": r"\S{}",
        "¶": r"\P{}",
    }
)


def latex_table(table: Table, label: str) -> str:
    """Floats to `\\input`: one, unless the table is longer than a page. It needs booktabs and graphicx."""
    height = sum(len(_lines(row.label, _NAME_WIDTH)) for row in table.rows) + 3
    together = max(1, _LINES_A_FLOAT // height)
    caption = f"{table.title}. {table.caption}. {BRACKETS if table.with_interval else ''}".rstrip()
    heading = rf"\caption{{{_escaped(caption)}}}\label{{tab:{label}}}"
    lines = [r"% Needs \usepackage{booktabs,graphicx}"]
    for first in range(0, len(table.parts), together):
        notes = table.notes if first + together >= len(table.parts) else []
        lines += [
            r"\begin{table}[htbp]",
            r"\centering\scriptsize\setlength{\tabcolsep}{4pt}",
            heading + r"\smallskip",
            *(line for columns in table.parts[first : first + together] for line in _tabular(table, columns)),
            r"\raggedright",
            *(rf"{_escaped(note)}\par" for note in notes),
            r"\end{table}",
        ]
        heading = rf"\caption{{{_escaped(table.title)}, continued.}}"
    return "\n".join(lines) + "\n"


def _tabular(table: Table, columns: list[str]) -> list[str]:
    def line(rank: str, *cells: str) -> str:
        return " & ".join([*[_escaped(rank)] * table.ranked, *cells]) + r" \\"

    headings = [_wrapped(table.headings[column], _HEADING_WIDTH, "b", "r") for column in columns]
    return [
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{'r' * table.ranked}l{'r' * len(columns)}}}",
        r"\toprule",
        line("#", "Policy", *headings),
        r"\midrule",
        *(
            line(
                row.rank,
                _wrapped(row.label, _NAME_WIDTH, "t", "l"),
                *(_cell(row.cells[name]) for name in columns),
            )
            for row in table.rows
        ),
        r"\bottomrule",
        r"\end{tabular}}\par\medskip",
    ]


def _cell(cell: Cell) -> str:
    text = _escaped(str(cell)).replace("-{}", "$-$")
    return rf"\textbf{{{text}}}" if cell.best else text


def _wrapped(text: str, width: int, vertical: str, horizontal: str) -> str:
    """A long name takes more lines, and so does not shrink the whole table."""
    lines = [_escaped(line) for line in _lines(text, width)]
    if len(lines) < 2:
        return "".join(lines)
    joined = (r"\\\quad " if horizontal == "l" else r"\\ ").join(lines)
    return rf"\begin{{tabular}}[{vertical}]{{@{{}}{horizontal}@{{}}}}{joined}\end{{tabular}}"


def _lines(text: str, width: int) -> list[str]:
    numbered = sum("U+" in _character(character) for character in text)  # each is as wide as six
    return textwrap.wrap(text, width * len(text) // (len(text) + 5 * numbered) if numbered else width)


def _escaped(text: str) -> str:
    return "".join(map(_character, unicodedata.normalize("NFC", text)))


def _character(character: str) -> str:
    if character in _ESCAPES or character.isascii():
        return _ESCAPES.get(character, character)
    letter, accent = (parts := unicodedata.normalize("NFD", character))[0], parts[1:]
    if letter.isascii() and letter.isalpha() and accent in _ACCENTS:
        return rf"\{_ACCENTS[accent]}{{{letter}}}"
    # XeLaTeX and LuaLaTeX set it in the document's font. It would stop pdfLaTeX, which gets its number.
    return rf"{{\ifdefined\Umathcode {character}\else\texttt{{U+{ord(character):04X}}}\fi}}"
