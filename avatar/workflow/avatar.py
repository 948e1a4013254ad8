"""An avatar, and the user's library of them."""

import json
import logging
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from avatar.data import Steps
from avatar.errors import AvatarError, listing
from avatar.files import home, write_text
from avatar.rules import Model
from avatar.workflow import inputs
from avatar.workflow.apply import ApplyOptions, Progress, Search
from avatar.workflow.result import Result
from avatar.workflow.store import Store

log = logging.getLogger("avatar")
SUFFIX = ".avatar.json"


class Avatar(Model):
    """One user's rules for one category of data. Print it to read them."""

    def apply(
        self,
        data: inputs.Data,
        steps: Steps = None,
        *,
        rename: Mapping[str, str] | None = None,
        labels: inputs.LabelSource = None,
        progress: Progress | None = None,
        workers: int | None = None,
        client: Any = None,
        scratch: str | os.PathLike[str] | None = None,
    ) -> Result:
        """Search a dataset. `rename` maps the avatar's field names to those of the data.

        With a Dask `client`, `scratch` must be a folder that the workers can see too.
        """
        dataset = inputs.open(data)
        options = ApplyOptions(steps, dict(rename or {}), workers, client)
        store = Store.temporary(scratch or (Path.cwd() if client else None))
        compared = inputs.labels_to_compare(dataset, labels, self.levels)
        return Search(self, dataset, store, options, compared).run(progress)

    def evaluate(self, data: inputs.Data, labels: Any = None, **options: Any) -> dict[str, Any]:
        """Compare with labels; see `avatar.workflow.evaluate.evaluate`."""
        from avatar.workflow.evaluate import evaluate

        return evaluate(self, data, labels, **options)

    def save(self, path: str | os.PathLike[str] | None = None) -> Path:
        """Write to `path`, or else to the library, where the avatar it replaces is kept too."""
        text = json.dumps(self.to_json(), indent=1) + "\n"
        target = Path(path).expanduser() if path else self.library_path
        if target.is_dir():
            target /= self.library_path.name
        if target.is_file() and target.stat().st_size:
            try:
                Model.read(target)
            except AvatarError:
                raise AvatarError(
                    f"{target} exists and is not an avatar, so it is not replaced"
                ) from None
            if not path and (previous := target.read_text()) != text:
                write_text(target.with_suffix(".previous"), previous)
        write_text(target, text)
        return target

    @property
    def library_path(self) -> Path:
        user, category = (
            quote(name, safe=" ").replace(".", "%2E") for name in (self.user, self.category)
        )
        return home() / "avatars" / user / f"{category}{SUFFIX}"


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
