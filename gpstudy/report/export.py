"""Tables as CSV and as LaTeX. A user's text stays text in both."""

from __future__ import annotations

import re
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from pylatexenc.latexencode import unicode_to_latex

# Beyond Latin and Greek letters and common signs, pdflatex needs fonts that a plain article does not load.
_TYPESET = re.compile(r"[\x00-\x7f°±×·¼½¾À-ÏÑ-ÖØ-Ýß-ïñ-öø-ýα-ξπ-ωΓΔΘΛΞΠΣΦΨΩ−≤≥∞‖]")
_OWN_LATEX = {chr(ord("₀") + k): rf"\textsubscript{{{k}}}" for k in range(10)}
_OWN_LATEX |= {digit: rf"\textsuperscript{{{k}}}" for k, digit in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
_OWN_LATEX |= {"_": r"\_\allowbreak{}", "−": "$-$", "‖": r"$\|$", "√": r"$\surd$", "[": "{[}", "]": "{]}"}
_LINE = 76  # characters, in a plain article
_LONGEST_WORD = 12  # characters, after which a word may break
_WIDEST_COLUMN = 34  # characters that count towards a column's share of the line


def write_csv(path: Path, table: pd.DataFrame) -> None:
    """A spreadsheet would run text that starts like a formula, so an apostrophe goes before that."""

    def as_text(cell: Any) -> Any:
        return "'" + cell if isinstance(cell, str) and re.match(r"[=+@\t\r]|-(?!inf$)", cell) else cell

    table.apply(lambda column: column if column.dtype.kind in "fiub" else column.map(as_text)).to_csv(
        path, index=False
    )


def _character(character: str) -> str:
    if character in _OWN_LATEX:
        return _OWN_LATEX[character]
    return (
        unicode_to_latex(character)
        if _TYPESET.match(character)
        else rf"{{\tiny U+{ord(character):04X}}}\allowbreak{{}}"
    )


def _latex(cell: Any) -> str:
    pieces = re.split(rf"([^\s_]{{{_LONGEST_WORD}}})(?=[^\s_])", str(cell))
    return "".join(
        "".join(map(_character, piece)) + r"\allowbreak{}" * (k % 2) for k, piece in enumerate(pieces)
    )


def _column_widths(table: pd.DataFrame) -> np.ndarray:
    """In characters. Each column gets room for its longest word, and the rest goes to those with long cells."""
    cells = [[str(cell) for cell in (name, *table[name])] for name in table.columns]
    words = (
        np.array([min(max(map(len, re.split(r"[\s_]", " ".join(own)))), _LONGEST_WORD) for own in cells]) + 2
    )
    wanted = np.array([min(max(map(len, own)), _WIDEST_COLUMN) for own in cells]) + 3 - words
    return words + wanted * max(_LINE - words.sum(), 0) / wanted.sum()


def write_latex(path: Path, table: pd.DataFrame) -> None:
    """As wide as the line, whatever the document. It needs the packages booktabs and longtable."""

    widths = _column_widths(table)
    columns = "".join(rf"p{{\dimexpr{share:.4f}\linewidth-4.1pt}}" for share in widths / widths.sum())

    def line(cells: Any) -> str:
        return " & ".join(r"\raggedright\hspace{0pt}" + _latex(cell) for cell in cells) + r" \tabularnewline"

    lines = [
        rf"\begingroup\{'scriptsize' if widths.sum() > _LINE + 0.5 else 'footnotesize'}\setlength{{\tabcolsep}}{{2pt}}",
        rf"\begin{{longtable}}{{{columns}}}",
        *[r"\toprule", line(table.columns), r"\midrule", r"\endhead", r"\bottomrule", r"\endfoot"],
        *map(line, table.values),
        r"\end{longtable}\endgroup",
    ]
    path.write_text("\n".join(lines) + "\n", encoding="ascii")
