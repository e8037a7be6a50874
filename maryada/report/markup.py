"""Formatting tables as Markdown and LaTeX, with every cell escaped."""

import unicodedata
from collections.abc import Sequence

import regex

from maryada.report.tables import Table
from maryada.terminal import to_single_line
from maryada.text.markdown import escape_markdown

_LATEX_ESCAPES = {
    **{char: f"\\{char}" for char in "&%$#_{}"},
    **{char: f"{{{char}}}" for char in "[]*"},  # the previous row's \\ would parse these as arguments
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    "±": r"$\pm$",
    "−": "$-$",
    "–": "--",
    "†": r"$^\dagger$",
}
# The characters that pdfLaTeX cannot typeset in its default fonts.
_UNSUPPORTED = rf"[^\x00-\x7fÀ-ÏÑ-ÖØ-Ýß-ïñ-öø-ý{''.join(char for char in _LATEX_ESCAPES if not char.isascii())}]"
_LATEX_TOKEN = regex.compile(rf"(?P<unsupported>{_UNSUPPORTED}+)|(?P<ligature>-(?=-))|.")
_ROWS_PER_PAGE = 40

# pdfLaTeX has no Indic glyphs, so this macro prints the script's name instead of failing.
_FALLBACK = r"\providecommand{\unicodetext}[2]{\ifdefined\Umathcode #2\else\textit{(#1)}\fi}"
_PREAMBLE = r"""\documentclass{article}
\usepackage[a4paper,margin=15mm]{geometry}
\usepackage{booktabs,graphicx}
\ifdefined\Umathcode % XeLaTeX or LuaLaTeX
  \usepackage{fontspec}
  \newcommand{\unicodetext}[2]{{\IfFontExistsTF{Noto Sans #1}{\fontspec{Noto Sans #1}[Script=#1]}{}#2}}
\fi
"""


def format_markdown(table: Table) -> str:
    def format_row(cells: Sequence[str]) -> str:
        return f"| {' | '.join(map(escape_markdown, cells))} |"

    separator = f"|{'|'.join(':--' if is_left else '--:' for is_left in table.left_aligned)}|"
    lines = [
        format_row(table.header),
        separator,
        *map(format_row, table.rows),
        *([format_row(table.footer)] if table.footer else []),
    ]
    return "\n\n".join([escape_markdown(table.caption), "\n".join(lines), *map(escape_markdown, table.notes)]) + "\n"


def escape_latex(text: str) -> str:
    def escape_token(match: regex.Match[str]) -> str:
        if match["unsupported"]:
            script = regex.match(r"[A-Z]+", unicodedata.name(match[0][0], "UNICODE"))
            return rf"\unicodetext{{{script[0].title() if script else ''}}}{{{match[0]}}}"
        return "-{}" if match["ligature"] else _LATEX_ESCAPES.get(match[0], match[0])

    return _LATEX_TOKEN.sub(escape_token, to_single_line(text))


def format_latex(table: Table, label: str) -> str:
    """Return `table` as floats that need booktabs and graphicx. Long tables are split and wide ones are scaled."""
    floats = [_format_float(table, label, start) for start in range(0, len(table.rows), _ROWS_PER_PAGE)]
    text = "\\clearpage\n".join(floats)
    return f"{_FALLBACK}\n" * ("\\unicodetext" in text) + text


def _format_float(table: Table, label: str, start: int) -> str:
    def format_row(cells: Sequence[str]) -> str:
        return f"{' & '.join(map(escape_latex, cells))} \\\\"

    is_last = start + _ROWS_PER_PAGE >= len(table.rows)
    caption = r"\caption{Continued.}" if start else rf"\caption[]{{{escape_latex(table.caption)}}}\label{{tab:{label}}}"
    lines = [
        r"\begin{table}[htbp]",
        r"\centering\small",
        caption,
        r"\smallskip",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join('l' if is_left else 'r' for is_left in table.left_aligned)}}}",
        r"\toprule",
        format_row(table.header),
        r"\midrule",
        *map(format_row, table.rows[start : start + _ROWS_PER_PAGE]),
        *([r"\midrule", format_row(table.footer)] if is_last and table.footer else []),
        r"\bottomrule",
        r"\end{tabular}}",
        *(rf"\par\smallskip{{\footnotesize\raggedright {escape_latex(note)}\par}}" for note in table.notes if is_last),
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def format_latex_document(tables: Sequence[str]) -> str:
    """Wrap outputs of `format_latex` in a standalone document."""
    return f"{_PREAMBLE}\\begin{{document}}\n" + "\\clearpage\n".join(tables) + "\\end{document}\n"
