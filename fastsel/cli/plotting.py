"""--plot: a result's picture, saved to a file."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastsel.cli.methods import Method
from fastsel.cli.options import ONE_MODEL
from fastsel.errors import InputError, listing, one_of
from fastsel.extras import require
from fastsel.results.model import Model
from fastsel.results.validation import CrossValidation

_FORMATS = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")
_DOTS_AN_INCH = 150


def check_plot(given: dict[str, Any], method: Method) -> None:
    """Before a search, which may be long."""
    if "plot" not in given:
        if "plot_kind" in given:
            raise InputError("--plot-kind needs --plot FILE")
        return
    kinds: Sequence[str] = method.result.plot_kinds
    if given.keys() & {"cv", "validation"}:
        kinds = CrossValidation.plot_kinds
    elif given.keys() & ONE_MODEL:
        kinds = Model.plot_kinds
    one_of("--plot-kind", given.get("plot_kind", kinds[0]), kinds)
    path = Path(given["plot"])
    if path.suffix.lower() not in _FORMATS:
        raise InputError(f"--plot: {given['plot']!r} must end in one of {listing(_FORMATS, 9)}")
    if not path.parent.is_dir():
        raise InputError(f"--plot: there is no folder {str(path.parent)!r}")
    require("matplotlib", "--plot").use("agg")  # no window is wanted, and there may be no display


def save_plot(result: Any, file: str, kind: str | None) -> None:
    figure = (result.plot() if kind is None else result.plot(kind)).figure
    try:
        figure.savefig(file, dpi=_DOTS_AN_INCH)
    except OSError as error:
        raise InputError(f"--plot: cannot write {file!r}: {error.strerror or error}") from error
    finally:
        require("matplotlib.pyplot", "--plot").close(figure)
