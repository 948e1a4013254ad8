"""Finding stored avatars: by path, or in the user's library."""

import logging
import os
from contextlib import suppress
from pathlib import Path

from avatar.errors import AvatarError, advice, blaming, listing
from avatar.files import home, write_text
from avatar.rules import Model
from avatar.rules.editable import read_rules, rules_text
from avatar.workflow import inputs
from avatar.workflow.avatar import SUFFIX, Avatar

log = logging.getLogger("avatar")


def library() -> list[tuple[Path, Avatar]]:
    """Every avatar in the library, with its file. A damaged one is reported and left out."""
    found = []
    for path in sorted(home().glob(f"avatars/*/*{SUFFIX}")):
        try:
            found.append((path, Avatar.read(path)))
        except AvatarError as error:
            log.warning("%s", error)
    return found


def load(name: str | os.PathLike[str], user: str | None = None) -> Avatar:
    """Open an avatar, or a text file of rules.

    Parameters
    ----------
    name
        A path, or a `category` or `user/category` in your library.
    user
        Whose avatar to take from the library. By default yours, or else the only one.

    Examples
    --------
    >>> from pathlib import Path
    >>> _ = Path("rules.txt").write_text("strain(DISPL) > 0.2 and VELZ < 0")
    >>> len(avatar.load("rules.txt").rules)
    1
    """
    if (path := Path(name).expanduser()).is_file():
        return _read(path)
    held = [stored for _, stored in library() if user in (None, stored.user)]
    named = [stored for stored in held if str(name) in (stored.category, _full_name(stored))]
    named = [stored for stored in named if stored.user == inputs.current_user()] or named
    if len(named) > 1:
        raise AvatarError(f"several users have one: say {listing(map(_full_name, named))}")
    if not named:
        categories = listing(stored.category for stored in held)
        raise AvatarError(
            f"{name}: no such avatar file, nor a category in your library ({categories})"
        )
    return named[0]


def save_rules(model: Model, path: str | os.PathLike[str], replace: bool = False) -> Path:
    """Write an avatar's rules as text that can be edited, and opened again with `load`.

    Parameters
    ----------
    model
        The avatar.
    path
        The file to write.
    replace
        Whether to write over a file that is anything but unedited rules.

    Examples
    --------
    >>> folds = avatar.train("crush.ex2", "crush.labels.jsonl")
    >>> avatar.load(avatar.save_rules(folds, "folds.txt")).rules == folds.rules
    True
    """
    target = Path(path).expanduser()
    if target.is_dir():
        raise AvatarError(f"{target} is a folder; name a file, such as {target / 'rules.txt'}")
    if target.exists() and not replace and not _holds_no_work(target):
        raise AvatarError(
            f"{target} exists and would be lost; choose another name, or "
            + advice(python="pass replace=True", command="give --force")
        )
    write_text(target, rules_text(model))
    return target


def _read(path: Path) -> Avatar:
    with blaming(path), path.open("rb") as file:
        start = file.read(256)
    if path.suffix.lower() == ".json" or start.lstrip().startswith(b"{"):
        return Avatar.read(path)
    if b"\0\0" in start:
        raise AvatarError(f"{path}: not an avatar, nor a text file of rules")
    return read_rules(path, inputs.current_user(), Avatar)


def _holds_no_work(path: Path) -> bool:
    """Whether a file is empty, or exactly as `save_rules` wrote it."""
    with suppress(AvatarError):
        return not path.stat().st_size or path.read_bytes() == rules_text(_read(path)).encode()
    return False


def _full_name(stored: Avatar) -> str:
    return f"{stored.user}/{stored.category}"
