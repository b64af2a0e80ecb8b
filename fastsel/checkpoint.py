"""A job's state in a file: a zip of plain arrays, replaced whole, and tied to its job."""

import hashlib
import json
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import numpy as np

from fastsel.errors import InputError, listing
from fastsel.kernels.jit import Ints
from fastsel.portable import Findings, Portable

FORMAT, VERSION = "fastsel checkpoint", 1
INTERVAL = 3.0  # seconds
_ROUNDING = 1e-11  # the same data, reduced on another machine, differs by less


class Checkpoint:
    def __init__(self, path: Any) -> None:
        if not isinstance(path, str | os.PathLike):
            raise InputError(f"checkpoint must be the path of a file, not {path!r}")
        self._name = os.fspath(path)
        self._path = Path(path).expanduser().resolve()
        self._saved = time.monotonic()

    @property
    def is_due(self) -> bool:
        return time.monotonic() >= self._saved + INTERVAL

    def resume(self, job: Portable, tasks: Ints) -> Ints:
        """Give the job what the file holds, and return the tasks left. With no file, start one."""
        self._identity = job.identity()
        if self._path.exists():
            findings = self._read()
            tasks = findings.pop("left")
            job.absorb(findings)
        self.save(job, tasks)  # a folder that cannot be written is better found now
        return tasks

    def save(self, job: Portable, left: Ints) -> None:
        options, data = self._identity
        header = json.dumps({"format": FORMAT, "version": VERSION, "options": options})
        arrays: dict[str, Any] = {"header": np.array(header.encode()), "data": data, "left": left}
        arrays |= job.findings()
        arrays["digest"] = _digest(arrays)
        try:
            with tempfile.TemporaryDirectory(".tmp", self._path.name, self._path.parent) as folder:
                with (draft := Path(folder, "draft")).open("wb") as file:
                    np.savez(file, **arrays)
                    file.flush()
                    os.fsync(file.fileno())
                draft.replace(self._path)
        except OSError as error:
            raise InputError(
                f"the checkpoint {self._name!r} cannot be written: {error.strerror}"
            ) from error
        self._saved = time.monotonic()

    def _read(self) -> Findings:
        try:
            with self._path.open("rb") as file:
                found = dict(np.load(file, allow_pickle=False))
            is_whole = found.pop("digest") == _digest(found)
            header = json.loads(found.pop("header").item())
            kind, version, options = header["format"], header["version"], header["options"]
        except Exception as error:  # a damaged zip can raise nearly anything
            raise self._refusal("is damaged, or is not a checkpoint") from error
        if kind != FORMAT or version != VERSION:
            raise self._refusal(f"has version {version}, and this fastsel reads version {VERSION}")
        if not is_whole:
            raise self._refusal("is damaged")
        own = json.loads(json.dumps(self._identity.options))
        if changed := [name for name in own | options if own.get(name) != options.get(name)]:
            raise self._refusal(f"belongs to a run that differs in {listing(changed)}")
        data, own_data = found.pop("data"), self._identity.data
        if data.shape != own_data.shape or not np.allclose(data, own_data, _ROUNDING, _ROUNDING):
            raise self._refusal("belongs to a run on other data, or with other priors or penalties")
        return found

    def _refusal(self, reason: str) -> InputError:
        return InputError(
            f"the checkpoint {self._name!r} {reason}; it was left as it is, so give another path"
            " or remove it"
        )


def _digest(arrays: Findings) -> Any:
    """A zip checks each array that it lists, but not the list."""
    digest = hashlib.sha256()
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {list(array.shape)}".encode() + array.tobytes())
    return np.array(digest.hexdigest().encode())
