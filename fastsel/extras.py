"""The optional dependencies, imported when a feature first needs them."""

from importlib import import_module
from typing import Any

# By top-level module: the package that holds it, and the extra of pyproject.toml that lists that.
PACKAGES = {
    "dask": ("dask", "dask"),
    "formulaic": ("formulaic", "formula"),
    "matplotlib": ("matplotlib", "plot"),
    "narwhals": ("narwhals", "tables"),
    "pyarrow": ("pyarrow", "files"),
    "pyreadstat": ("pyreadstat", "files"),
    "python_calamine": ("python-calamine", "files"),
    "sklearn": ("scikit-learn", "sklearn"),
    "statsmodels": ("statsmodels", "statsmodels"),
}


class MissingExtraError(ImportError):
    """A feature needs a package that is not installed. The message says what to install."""


def require(module: str, feature: str) -> Any:
    top = module.partition(".")[0]
    try:
        return import_module(module)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != top:
            raise  # it is installed, but broken
        package, extra = PACKAGES[top]
        raise MissingExtraError(
            f"{feature} needs fastsel's {extra!r} extra: pip install {package}", name=top
        ) from None
