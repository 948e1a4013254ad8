"""Where the user's own files live, and how outputs appear whole or not at all."""

import os
import secrets
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Self

from avatar.errors import AvatarError


def home() -> Path:
    """The folder of the user's own labels and avatars."""
    from platformdirs import user_data_path

    return Path(os.environ.get("AVATAR_HOME") or user_data_path("saliency-avatar"))


class Outputs:
    """Files that are written under hidden names, and take their own only if all succeed."""

    def __init__(self, folder: Path, inputs: Iterable[Path] = ()) -> None:
        self.folder = folder
        self._inputs = {path.resolve() for path in inputs}
        self._staged: dict[Path, Path] = {}

    @property
    def paths(self) -> list[Path]:
        return list(self._staged)

    def stage(self, name: str) -> Path:
        """Return where to write the file `name`, which may include a subfolder."""
        final = self.folder / name
        if final.resolve() in self._inputs:
            raise AvatarError(f"{final} is an input and would be overwritten; write elsewhere")
        if final in self._staged:
            raise AvatarError(f"{final} would be written twice; ask for one of its formats")
        if final.is_dir():
            raise AvatarError(f"{final} is a folder, so no file can take its name")
        final.parent.mkdir(parents=True, exist_ok=True)
        self._staged[final] = final.with_name(f".{secrets.token_hex(6)}.partial")
        return self._staged[final]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        try:
            if error is None:
                for final, partial in self._staged.items():
                    partial.replace(final)
        finally:
            for partial in self._staged.values():
                with suppress(OSError):
                    partial.unlink()
        if isinstance(error, OSError):
            cause = error.strerror or error
            raise AvatarError(f"{self.folder}: cannot write there: {cause}") from error


def write_text(path: Path, text: str) -> None:
    """Replace a small file atomically and durably."""
    with Outputs(path.parent) as outputs, outputs.stage(path.name).open("wb") as file:
        file.write(text.encode())
        file.flush()
        os.fsync(file.fileno())


def stamps(paths: Iterable[Path]) -> dict[str, list[int]]:
    """The size and the times of each file that exists, which change whenever it does."""
    found = {}
    for path in paths:
        with suppress(OSError):
            stat = path.stat()
            found[str(path.resolve())] = [stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]
    return found
