from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


@pytest.fixture(scope="session")
def shared():
    """The folder of reference data and hard cases, which is not distributed with the project."""
    if not (SHARED / "reference").is_dir():
        pytest.skip("the reference data in ../shared is absent")
    return SHARED
