"""An avatar: a model that can search data and be saved."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

from avatar.data import Steps
from avatar.errors import AvatarError
from avatar.files import home, write_text
from avatar.findings.store import Store
from avatar.labels.opening import LabelSource, labels_to_compare
from avatar.rules import Model
from avatar.workflow import inputs
from avatar.workflow.applying.result import Result
from avatar.workflow.applying.search import ApplyJob, ApplyOptions, Progress

SUFFIX = ".avatar.json"


class Avatar(Model):
    """One user's rules for one category of data. Print it to read them."""

    def apply(
        self,
        data: inputs.Data,
        steps: Steps = None,
        *,
        rename: Mapping[str, str] | None = None,
        labels: LabelSource = None,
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
        compared = labels_to_compare(dataset, labels, self.levels)
        return Result(ApplyJob(self, dataset, store, options, compared).run(progress))

    def evaluate(self, data: inputs.Data, labels: Any = None, **options: Any) -> dict[str, Any]:
        """Compare with labels; see `avatar.workflow.training.evaluate.evaluate`."""
        from avatar.workflow.training.evaluate import evaluate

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
