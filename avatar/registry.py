"""What plugins implement, and how they are found. Built-ins arrive the same way as anyone's."""

from __future__ import annotations  # public signatures name types that are imported late

import logging
from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, Protocol, get_args

from avatar.errors import AvatarError, blaming, listing
from avatar.files import stamps

if TYPE_CHECKING:
    import numpy as np

    from avatar.data import Dataset
    from avatar.features import Operator, Survey, Term
    from avatar.files import Outputs
    from avatar.labels import Levels
    from avatar.viewer.model.selection import Gesture, View

log = logging.getLogger("avatar")
Basis = Literal["fields", "quantities", "derivatives", "rates"]
#: Such a file only marks its folder as a case.
_EMPTY_BY_DESIGN = (".foam", ".openfoam")


class Plugin(ABC):
    """Made without arguments. The first line of the docstring is shown by `avatar plugins`."""

    name: str  # set from the entry point


class Reader(Plugin):
    """Opens a format. Of the readers that accept a path, that with the top priority opens it."""

    priority = 0

    @abstractmethod
    def accepts(self, path: Path) -> bool:
        """A quick look at the name or the first bytes. `path` exists, and may be a folder."""

    @abstractmethod
    def open(self, path: Path) -> Dataset: ...


class FeatureFamily(Plugin):
    """Adds functions to the feature language, and proposes features made with them."""

    operators: ClassVar[tuple[Operator, ...]] = ()
    #: What it finds in `survey.quantities`. With "fields", the scalar fields. With each later
    #: `Basis`, also what the families that build on the earlier ones provide.
    builds_on: ClassVar[Basis] = "fields"
    #: Training keeps an optional family only if it improves the held-out score.
    optional = False

    @abstractmethod
    def propose(self, survey: Survey) -> list[Term]:
        """The features worth trying on this data: none, if the family does not suit it."""

    def provides(self, survey: Survey, proposed: list[Term]) -> list[Term]:
        """Those of its features that other families may build on."""
        return proposed


class Annotation(Protocol):
    """Levels on some steps of a dataset: the painted ones, or a result."""

    @property
    def kind(self) -> str:
        """Either "labeled" or "saliency", as in NAME.labeled.EXT."""

    @property
    def steps(self) -> list[int]: ...

    @property
    def level_names(self) -> Levels: ...

    @property
    def dataset(self) -> Dataset: ...

    def levels_at(self, step: int) -> np.ndarray:
        """An int8 per site; -1 where there is no level, and throughout steps not in `steps`."""

    def scores_at(self, step: int) -> np.ndarray | None:
        """A float32 from 0 to 1 per site; `None` for painted levels."""


class Writer(Plugin):
    """Writes an annotation. Its name is the word that `--write` takes."""

    #: Whether it can start while a search still runs. It then gets no more than `Annotation` has,
    #: and asking for a step's values waits for them.
    streams = False

    @abstractmethod
    def accepts(self, annotation: Annotation) -> bool: ...

    def is_default(self, annotation: Annotation) -> bool:
        """Whether to run, on an annotation that it accepts, when `--write` is left out."""
        return False

    @abstractmethod
    def write(self, annotation: Annotation, outputs: Outputs) -> None:
        """Write each file to `outputs.stage(name)`."""

    def write_index(
        self, annotations: list[Annotation], outputs: Outputs, errors: list[str]
    ) -> None:
        """Called after a batch, for a file that spans it. `errors` are those of failed inputs."""


class SelectionTool(Plugin):
    """Turns a gesture in the viewer into sites. The page builds its controls from this class."""

    #: What the user makes: a "stroke" with a radius, a "box", a "loop", a "click" or a "form".
    gesture = "stroke"
    #: Per name, a bool for a tick box, (default, least, most) for a slider, or `None` for a number.
    options: ClassVar[dict[str, Any]] = {}
    #: A letter that chooses the tool, an SVG path on a 24 × 24 grid, and its place in the toolbar.
    key = ""
    icon = ""
    order = 100

    @abstractmethod
    def select(self, gesture: Gesture, view: View) -> np.ndarray: ...


KINDS: dict[str, type[Plugin]] = {
    "readers": Reader,
    "features": FeatureFamily,
    "writers": Writer,
    "tools": SelectionTool,
}


@dataclass(frozen=True)
class Entry:
    """An installed plugin, or why it could not be loaded."""

    name: str
    package: str
    plugin: Plugin | None
    error: str = ""

    @property
    def about(self) -> str:
        if self.error:
            return f"BROKEN: {self.error}"
        return (self.plugin.__doc__ or "").partition("\n")[0]


@cache
def discover(kind: str) -> list[Entry]:
    entries: list[Entry] = []
    for point in entry_points(group=f"avatar.{kind}"):
        package = point.dist.name if point.dist else ""
        try:
            plugin = point.load()()
            if not isinstance(plugin, KINDS[kind]):
                raise TypeError(f"{point.value} is not a {KINDS[kind].__name__}")
            if getattr(plugin, "builds_on", "fields") not in get_args(Basis):
                raise TypeError(f"builds_on must be one of {listing(get_args(Basis))}")
            plugin.name = point.name
            entries.append(Entry(point.name, package, plugin))
        except (Exception, SystemExit) as error:
            entries.append(Entry(point.name, package, None, f"{type(error).__name__}: {error}"))
            log.warning("the plugin %s is broken and left out: %s", point.name, entries[-1].error)
    return entries


def plugins(kind: str) -> dict[str, Any]:
    """The working plugins of one of the `KINDS`, by name."""
    return {entry.name: entry.plugin for entry in discover(kind) if entry.plugin}


def open_dataset(path: str | Path) -> Dataset:
    """Open a file or a folder with the first reader that accepts it."""
    path = Path(path).expanduser()
    if not path.exists():
        raise AvatarError(f"{path}: no such file or folder")
    with blaming(path):
        if path.is_file() and path.suffix.lower() not in _EMPTY_BY_DESIGN:
            with path.open("rb") as file:
                if not file.read(1):
                    raise AvatarError(f"{path} is empty")
        for reader in sorted(plugins("readers").values(), key=lambda reader: -reader.priority):
            if _accepts(reader, path):
                dataset = reader.open(path)
                dataset.stamps = stamps(dataset.files)
                return dataset
    raise AvatarError(f"{path}: not a format that a reader knows ({listing(plugins('readers'))})")


def _accepts(reader: Reader, path: Path) -> bool:
    try:
        return reader.accepts(path)
    except AvatarError:
        raise
    except Exception as error:
        log.warning("the reader %s failed on %s and is passed over: %s", reader.name, path, error)
        return False
