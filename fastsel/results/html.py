"""A printed result as HTML, for notebooks."""

from collections.abc import Iterable, Sequence
from html import escape
from itertools import groupby


class TableLine(str):
    """A line of a table, which keeps its cells for a notebook to show."""

    cells: Sequence[str]
    is_left: Sequence[bool]


def page(lines: Iterable[str]) -> str:
    blocks = []
    for is_table, group in groupby(lines, lambda line: isinstance(line, TableLine)):
        run = list(group)
        if is_table:
            heading, *rows = (line for line in run if isinstance(line, TableLine))
            body = "".join(_row(row, "td") for row in rows)
            blocks.append(
                f"<table><thead>{_row(heading, 'th')}</thead><tbody>{body}</tbody></table>"
            )
        elif any(run):
            words = escape("\n".join(filter(None, run)))
            blocks.append(f'<p style="white-space:pre-wrap">{words}</p>')
    # Without these classes, a notebook would typeset what lies between two dollar signs.
    return '<div class="fastsel tex2jax_ignore mathjax_ignore">' + "\n".join(blocks) + "</div>"


def _row(line: TableLine, tag: str) -> str:
    cells = []
    for cell, is_left in zip(line.cells, line.is_left, strict=True):
        style = "text-align:left" if is_left else "text-align:right;white-space:nowrap"
        if not is_left and cell.endswith("*"):  # a criterion's winner
            style += ";font-weight:bold"
        cells.append(f'<{tag} style="{style}">{escape(cell.strip())}</{tag}>')
    return f"<tr>{''.join(cells)}</tr>\n"
