"""What every mesh format comes down to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np


@dataclass
class Source:
    """`steps` holds, per step, the function that loads it as `Snapshot` takes it."""

    format: str
    times: list[float]
    steps: list[Callable[[], Any]]
    #: Every file that is read. The first is the one that stands for them all.
    files: list[Path]
    #: Whether its parts are zones of one domain, to be joined where their points coincide.
    joined: bool = False
    notes: list[str] = field(default_factory=list)
    #: The stem of output names, where it is not that of the first file.
    name: str = ""
    #: Where steps may differ in their arrays, this gives the names of each one's.
    contents: Callable[[], Iterable[Iterable[str]]] = list
    #: Where version 0.1 saw just one step, which one that was.
    former_step: int = 0
    #: Where points have been put in their places, their coordinates as version 0.1 saw them.
    former_points: np.ndarray | None = None
