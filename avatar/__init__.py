"""Paint what interests you; a short rule set finds the rest.

>>> mine = avatar.train("crush.ex2", "crush.labels.jsonl", steps="10,20,30,40")
>>> result = mine.apply("crush.ex2", steps="even")
>>> int(result.levels(26).max())
2
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Each name is loaded on first use, so that the command starts quickly.
_HOMES = {
    "Avatar": "avatar.workflow.avatar",
    "AvatarError": "avatar.errors",
    "Dataset": "avatar.data",
    "Labels": "avatar.labels",
    "Patterns": "avatar.workflow.explaining",
    "Relations": "avatar.workflow.explaining",
    "Result": "avatar.workflow.applying.result",
    "Step": "avatar.workflow.values",
    "Viewer": "avatar.viewer",
    "export": "avatar.workflow.export",
    "label": "avatar.workflow.labelling",
    "load": "avatar.workflow.library",
    "open": "avatar.workflow.inputs",
    "patterns": "avatar.workflow.explaining",
    "relations": "avatar.workflow.explaining",
    "results": "avatar.workflow.applying.result",
    "save_rules": "avatar.workflow.library",
    "step": "avatar.workflow.values",
    "suggest": "avatar.workflow.suggest",
    "table": "avatar.workflow.applying.table",
    "train": "avatar.workflow.train",
    "view": "avatar.viewer",
}
__all__ = list(_HOMES)

if TYPE_CHECKING:  # for editors and type checkers
    from avatar.data import Dataset as Dataset
    from avatar.errors import AvatarError as AvatarError
    from avatar.labels import Labels as Labels
    from avatar.viewer import Viewer as Viewer
    from avatar.viewer import view as view
    from avatar.workflow.applying.result import Result as Result
    from avatar.workflow.applying.result import results as results
    from avatar.workflow.applying.table import table as table
    from avatar.workflow.avatar import Avatar as Avatar
    from avatar.workflow.explaining import Patterns as Patterns
    from avatar.workflow.explaining import Relations as Relations
    from avatar.workflow.explaining import patterns as patterns
    from avatar.workflow.explaining import relations as relations
    from avatar.workflow.export import export as export
    from avatar.workflow.inputs import open as open
    from avatar.workflow.labelling import label as label
    from avatar.workflow.library import load as load
    from avatar.workflow.library import save_rules as save_rules
    from avatar.workflow.suggest import suggest as suggest
    from avatar.workflow.train import train as train
    from avatar.workflow.values import Step as Step
    from avatar.workflow.values import step as step
else:

    def __getattr__(name: str) -> Any:
        if name not in _HOMES:
            raise AttributeError(f"module 'avatar' has no attribute {name!r}")
        return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
