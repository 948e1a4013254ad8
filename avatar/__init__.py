"""Paint what interests you; a short rule set finds the rest.

>>> import avatar
>>> run = avatar.open("crush.ex2")
>>> mine = avatar.train(run, labels="labels.csv")
>>> mine.apply("other.ex2").save("results")
"""

from importlib import import_module
from typing import Any

# Loaded on first use, so that the command starts quickly.
_HOMES = {
    "Avatar": "avatar.workflow.avatar",
    "AvatarError": "avatar.errors",
    "Labels": "avatar.labels",
    "Result": "avatar.workflow.applying.result",
    "export": "avatar.workflow.export",
    "label": "avatar.workflow.labelling",
    "load": "avatar.workflow.library",
    "open": "avatar.workflow.inputs",
    "results": "avatar.workflow.applying.result",
    "suggest": "avatar.workflow.suggest",
    "train": "avatar.workflow.training.train",
    "view": "avatar.viewer",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'avatar' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
