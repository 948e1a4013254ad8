"""Where the user's own files live, and how outputs appear whole or not at all."""

import errno
import os
import secrets
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path, PurePath
from typing import Self

from avatar.errors import AvatarError, blaming

#: What a file system without locks answers, such as Lustre, or NFS without lockd.
_NO_LOCKS = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


def home() -> Path:
    """The folder of the user's own labels and avatars."""
    from platformdirs import user_data_path

    return Path(os.environ.get("AVATAR_HOME") or user_data_path("saliency-avatar"))


class Outputs:
    """Files that are written under hidden names, and take their own only if all succeed.

    They wait beside their final places, or else in the folder `staging`.
    """

    def __init__(
        self, folder: Path, inputs: Iterable[Path] = (), staging: Path | None = None
    ) -> None:
        self.folder = folder
        #: Where each file waits, by its final path.
        self.staged: dict[Path, Path] = {}
        self.inputs = {path.resolve() for path in inputs}
        self._staging = staging

    @property
    def paths(self) -> list[Path]:
        return list(self.staged)

    def stage(self, name: str) -> Path:
        """Return where to write the file `name`, which may include a subfolder."""
        final = self.folder / name
        if not stays_inside(name):
            raise AvatarError(f"{final} lies outside {self.folder}, so it is not written")
        if self.is_input(final):
            raise AvatarError(f"{final} is an input and would be overwritten; write elsewhere")
        if final in self.staged:
            raise AvatarError(f"{final} would be written twice; ask for one of its formats")
        if final.is_dir():
            raise AvatarError(f"{final} is a folder, so no file can take its name")
        final.parent.mkdir(parents=True, exist_ok=True)
        self.staged[final] = (self._staging or final.parent) / f".{secrets.token_hex(6)}.partial"
        return self.staged[final]

    def is_input(self, path: Path) -> bool:
        return path.resolve() in self.inputs

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _kind: object, error: BaseException | None, _trace: object) -> None:
        try:
            if error is None:
                for final, partial in self.staged.items():
                    partial.replace(final)
        finally:
            for partial in self.staged.values():
                with suppress(OSError):
                    partial.unlink()
        if isinstance(error, OSError):
            cause = error.strerror or error
            raise AvatarError(f"{self.folder}: cannot write there: {cause}") from error


def stays_inside(name: str) -> bool:
    """Whether a relative path names something within the folder that it is joined to."""
    path = PurePath(name)
    return bool(path.parts) and not path.anchor and ".." not in path.parts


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


@contextmanager
def locked(path: Path, timeout: float = -1) -> Iterator[None]:
    """Keep out other processes, threads and users that lock `path`, a file made for the purpose.

    Waits for `timeout` seconds or, by default, as long as it takes.
    """
    from filelock import FileLock, SoftFileLock

    with ExitStack() as held:
        with blaming(path.parent, "cannot write there"):
            path.parent.mkdir(parents=True, exist_ok=True)
            try:
                held.enter_context(FileLock(path, timeout, mode=0o666))
            except OSError as error:
                if error.errno not in _NO_LOCKS:
                    raise
                held.enter_context(SoftFileLock(f"{path}.held", timeout, mode=0o666))
        yield
