"""A table of text, in a notebook, Markdown, LaTeX and a terminal. Names from files stay text."""

import html
import math
import re
from collections.abc import Collection, Iterable
from dataclasses import dataclass

import pandas as pd

_RESOLUTION = 1e-4  # of results.csv: a bound nearer to 0 is 0
_MARKDOWN_SPECIAL = re.compile(r"[\\`*<>|$&~!]|\](?=[(\[])|(?<![^\W_])_|_(?![^\W_])")
_LATEX_ESCAPES = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "[": "{[}",
        "]": "{]}",
        "*": "{*}",
    }
)


@dataclass(frozen=True)
class Table:
    name: str  # of its files
    title: str
    cells: pd.DataFrame
    note: str = ""
    published: bool = False

    def __str__(self) -> str:
        cells = "No rows." if self.cells.empty else self.cells.to_string(index=False)
        return f"{self.title}\n{cells}\n{self.note}"

    __repr__ = __str__

    def _repr_html_(self) -> str:
        # The two classes keep JupyterLab from reading dollar signs as mathematics.
        edge = "dashed #999" if self.published else "solid #0072b2"
        return (
            f'<div class="tex2jax_ignore mathjax_ignore" style="border-left: 3px {edge}; '
            f'padding-left: 1em; margin: 1em 0; overflow-x: auto"><b>{html.escape(self.title)}</b>'
            f"{self.cells.to_html(index=False, border=0)}"
            f"<small>{html.escape(self.note)}</small></div>"
        )

    def markdown(self) -> str:
        header, *body = ([escape_markdown(cell) for cell in line] for line in self._lines())
        lines = [f"| {' | '.join(line)} |" for line in (header, ["---"] * len(header), *body)]
        title, note = escape_markdown(self.title), escape_markdown(self.note)
        return "\n".join([f"**{title}**", "", *lines, "", note, ""])

    def latex(self) -> str:
        """Needs the booktabs package."""
        header, *body = (
            " & ".join(cell.translate(_LATEX_ESCAPES) for cell in line) + r" \\"
            for line in self._lines()
        )
        caption = f"{self.title}. {self.note}".translate(_LATEX_ESCAPES)
        columns = "l" + "r" * (self.cells.shape[1] - 1)
        return "\n".join(
            [
                rf"\begin{{table*}}\centering\small\caption{{{caption}}}",
                rf"\begin{{tabular}}{{{columns}}}\toprule",
                rf"{header} \midrule",
                *body,
                r"\bottomrule\end{tabular}\end{table*}",
                "",
            ]
        )

    def _lines(self) -> list[list[str]]:
        return [
            [str(cell) for cell in line]
            for line in (self.cells.columns, *self.cells.to_numpy(object))
        ]


def escape_markdown(text: str) -> str:
    return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", " ".join(text.split()))


def with_interval(figure: tuple[float, float, float], signed: bool = False, digits: int = 1) -> str:
    """`21.3 [19.0, 24.1]`, or a dash where there is nothing to score.

    A signed interval that clears 0 gets the digits to show it, so that it agrees with `verdict`.
    """
    clearance = max(figure[1], -figure[2])
    while signed and clearance >= _RESOLUTION and round(float(clearance), digits) == 0:
        digits += 1
    value, low, high = (f"{number:{'+' * signed}z.{digits}f}" for number in figure)
    return "-" if math.isnan(figure[0]) else f"{value} [{low}, {high}]"


def listed(values: Iterable[float], signed: bool = False) -> str:
    return ", ".join(f"{value:{'+' * signed}z.1f}" for value in values)


def about_seeds(values: Collection[float], signed: bool = False) -> str:
    """The luck of training, which no interval covers. One seed has none to show."""
    return f" By seed: {listed(values, signed)}." * (len(values) > 1)


def verdict(difference: tuple[float, float, float], above: str, below: str, unclear: str) -> str:
    """By where the interval lies."""
    _, low, high = difference
    return above if low >= _RESOLUTION else below if high <= -_RESOLUTION else unclear


def csv_text(frame: pd.DataFrame) -> str:
    """A name that a spreadsheet would run as a formula gets the apostrophe that marks text."""
    safe = frame.map(
        lambda v: f"'{v}" if isinstance(v, str) and v.startswith((*"=+-@\t\r",)) else v
    )
    rounded = safe.round(dict.fromkeys(("value", "low", "high"), 4))
    return str(rounded.to_csv(index=False, lineterminator="\n"))
