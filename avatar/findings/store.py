"""The hidden folder beside the outputs, from which they are written and queries are answered."""

import json
import os
import shutil
import tempfile
import weakref
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np

from avatar.errors import blaming
from avatar.files import Outputs, write_text
from avatar.rules import Model

STORE = ".avatar"


class Store:
    """Two bytes per site and step, and a record that is written last."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder.absolute()

    @classmethod
    def beside(cls, outputs: Path, name: str) -> "Store":
        return cls(outputs / STORE / name)

    @classmethod
    def temporary(cls, parent: str | os.PathLike[str] | None = None) -> "Store":
        """One that is deleted with the last reference to it."""
        store = cls(Path(tempfile.mkdtemp(prefix=".avatar-", dir=parent)))
        weakref.finalize(store, shutil.rmtree, store.folder, ignore_errors=True)
        return store

    def clear(self) -> None:
        (self.folder / "result.json").unlink(missing_ok=True)
        shutil.rmtree(self.folder, ignore_errors=True)

    def save(self, step: int, **arrays: np.ndarray) -> None:
        with Outputs(self.folder) as outputs:
            for name, values in arrays.items():
                with outputs.stage(f"{step + 1}.{name}.npy").open("wb") as file:
                    np.save(file, values)

    def load(self, step: int, name: str) -> np.ndarray:
        with blaming(path := self.folder / f"{step + 1}.{name}.npy"):
            return np.asarray(np.load(path, mmap_mode="r"))

    @property
    def avatar_path(self) -> Path:
        return self.folder / "avatar.json"

    def write(self, record: dict[str, Any], model: Model | None = None) -> None:
        if model:
            write_text(self.avatar_path, json.dumps(model.to_json()))
        write_text(self.folder / "result.json", json.dumps(record))

    def read(self) -> dict[str, Any]:
        with blaming(path := self.folder / "result.json"):
            return dict(json.loads(path.read_bytes()))


def stamps(paths: Iterable[Path]) -> dict[str, list[int] | None]:
    """The size and time of each file, which change when it does."""
    found = {str(path.resolve()): path.stat() if path.exists() else None for path in paths}
    return {path: stat and [stat.st_size, stat.st_mtime_ns] for path, stat in found.items()}
