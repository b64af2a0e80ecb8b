"""--plot: a result's picture, saved to a file."""

from pathlib import Path
from typing import Any

from fastsel.errors import InputError, listing
from fastsel.extras import require

_FORMATS = (".png", ".pdf", ".svg", ".eps", ".jpg", ".jpeg", ".tif", ".tiff", ".webp")
_DOTS_AN_INCH = 150


def check_plot(given: dict[str, Any]) -> None:
    """Before a search, which may be long."""
    if "plot" not in given:
        if "plot_kind" in given:
            raise InputError("--plot-kind needs --plot FILE")
        return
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
