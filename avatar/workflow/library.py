"""Finding stored avatars: by path, or in the user's library."""

import logging
import os
from pathlib import Path

from avatar.errors import AvatarError, listing
from avatar.files import home
from avatar.workflow import inputs
from avatar.workflow.avatar import SUFFIX, Avatar

log = logging.getLogger("avatar")


def library() -> list[tuple[Path, Avatar]]:
    found = []
    for path in sorted(home().glob(f"avatars/*/*{SUFFIX}")):
        try:
            found.append((path, Avatar.read(path)))
        except AvatarError as error:
            log.warning("%s", error)
    return found


def load(name: str | os.PathLike[str], user: str | None = None) -> Avatar:
    """An avatar by its path, or from the library by `category` or `user/category`."""
    if (path := Path(name).expanduser()).is_file():
        return Avatar.read(path)
    held = [own for _, own in library() if user in (None, own.user)]
    named = [own for own in held if str(name) in (own.category, f"{own.user}/{own.category}")]
    named = [own for own in named if own.user == inputs.current_user()] or named
    if len(named) > 1:
        raise AvatarError(
            f"several users have one: say {listing(f'{a.user}/{a.category}' for a in named)}"
        )
    if not named:
        categories = listing(own.category for own in held)
        raise AvatarError(
            f"{name}: no such avatar file, nor a category in your library ({categories})"
        )
    return named[0]
