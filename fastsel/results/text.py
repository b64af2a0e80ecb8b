"""Plain-text tables."""

import math
from collections.abc import Iterable, Sequence

from fastsel.results.html import TableLine, page

HEADINGS = {
    "r2": "R2",
    "adjr2": "Adj R2",
    "aic": "AIC",
    "aicc": "AICC",
    "aicc_glmselect": "AICC (GLMSELECT)",
    "sawa_bic": "Sawa BIC",
    "cp": "Cp",
    "sbc": "SBC",
    "ebic": "EBIC",
}


class Text(str):
    """Lines that a prompt shows as they are, without quotes, and a notebook with real tables."""

    lines: Sequence[str]

    def __repr__(self) -> str:
        return str(self)

    def _repr_html_(self) -> str:
        return page(self.lines)


def joined(lines: Sequence[str]) -> Text:
    text = Text("\n".join(lines))
    text.lines = lines
    return text


def table(headings: Sequence[str], rows: Iterable[Sequence[str]], left: Sequence[str]) -> list[str]:
    """Lines with the columns aligned: those headed by one of `left` to the left."""
    cells, is_left = [headings, *rows], [heading in left for heading in headings]
    widths = [max(len(row[i]) for row in cells) for i in range(len(headings))]
    lines: list[str] = []
    for row in cells:
        line = TableLine(
            "  ".join(
                cell.ljust(width) if to_left else cell.rjust(width)
                for to_left, cell, width in zip(is_left, row, widths, strict=True)
            ).rstrip()
        )
        line.cells, line.is_left = row, is_left
        lines.append(line)
    return lines


def rest(count: int) -> list[str]:
    """A line for the rows left out of a table, if any were."""
    return [f"({count:,} not shown; to_frame() has them all)"] * (count > 0)


def numbers(values: Iterable[float], digits: int = 7) -> list[str]:
    """One column, with its decimal points in line unless its values differ vastly in size."""
    values = list(values)
    sizes = [abs(value) for value in values if value and math.isfinite(value)] or [1.0]
    layout = f".{digits - 1}g"
    if min(sizes) >= 1e-3 and max(sizes) < min(1e12, min(sizes) * 1e7):
        layout = f".{max(digits - 3 - math.floor(math.log10(min(sizes))), 0)}f"
    return [number(value, layout) for value in values]


def number(value: float, layout: str) -> str:
    return "." if math.isnan(value) else format(value, "z" + layout)


def criterion_value(name: str | float, value: float) -> str:
    decimals = 4 if name in ("r2", "adjr2", "aicc") else 2
    return number(value, f".{decimals}f" if abs(value) < 1e10 else ".4g")


def criterion_heading(criterion: str | float) -> str:
    if criterion == "press":
        return "PRESS"
    return HEADINGS[criterion] if isinstance(criterion, str) else f"IC({criterion:g})"


def p_value(value: float) -> str:
    return "<.0001" if value < 1e-4 else number(value, ".4f")


def term_list(terms: Sequence[str], intercept: bool) -> str:
    if not terms:
        return "(intercept only)" if intercept else "(none)"
    return ", ".join(map(one_line, terms))


def one_line(name: str) -> str:
    """A user's name, with line breaks and control characters spelled out."""
    return name if name.isprintable() else repr(name)[1:-1]
