"""A stroke is one action of the user, and the unit of undo."""

import secrets
from collections.abc import Container, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

#: The tool of a stroke that a condition made.
CONDITION = "condition"
#: The tools of imports: of sites with their levels, and of a mere list of sites.
IMPORT = "import"
SELECTION = "selection"
#: The tool of a stroke that a program made.
SCRIPT = "script"
#: The tool of a stroke that only sets or removes review marks.
REVIEW = "review"


@dataclass(frozen=True, eq=False)
class Mark:
    """One level on some ids at some steps. `runs` has a row (first id, count) per run of ids."""

    steps: tuple[int, ...]
    level: int
    runs: np.ndarray

    @classmethod
    def of(cls, steps: Iterable[int], level: int, ids: np.ndarray) -> Mark:
        ids = np.asarray(ids, np.int64)
        if (ids[1:] <= ids[:-1]).any():
            ids = np.sort(ids)
            ids = ids[np.append(True, ids[1:] != ids[:-1])]
        starts = np.flatnonzero(np.diff(ids, prepend=ids[:1] - 2) != 1)
        runs = np.stack([ids[starts], np.diff(starts, append=len(ids))], axis=1)
        return cls(tuple(map(int, steps)), int(level), runs)

    @classmethod
    def per_level(cls, step: int, levels: np.ndarray, ids: np.ndarray) -> list[Mark]:
        """A mark for each level that occurs in `levels`, which has an entry per id."""
        span = range(int(levels.min(initial=0)), int(levels.max(initial=0)) + 1)
        marks = (cls.of([step], level, ids[levels == level]) for level in span)
        return [mark for mark in marks if mark.count]

    @property
    def count(self) -> int:
        return int(self.runs[:, 1].sum())

    @property
    def ids(self) -> np.ndarray:
        firsts, counts = self.runs.T
        return np.repeat(firsts - (np.cumsum(counts) - counts), counts) + np.arange(self.count)


@dataclass(frozen=True, eq=False)
class Stroke:
    """Paint, and the steps that were marked as reviewed with it or had that mark removed.

    `variable` names the field that the marks were copied from, which must not be a feature.
    """

    marks: tuple[Mark, ...]
    tool: str
    variable: str | None = None
    id: str = field(default_factory=lambda: secrets.token_hex(6))
    reviewed: tuple[int, ...] = ()
    unreviewed: tuple[int, ...] = ()

    @cached_property
    def steps(self) -> list[int]:
        """All that it touches."""
        painted = (step for mark in self.marks for step in mark.steps)
        return sorted({*painted, *self.reviewed, *self.unreviewed})

    def on(self, steps: Container[int]) -> Self:
        """The part of it that is on some steps."""

        def kept(touched: tuple[int, ...]) -> tuple[int, ...]:
            return tuple(step for step in touched if step in steps)

        marks = (replace(mark, steps=kept(mark.steps)) for mark in self.marks)
        return replace(
            self,
            marks=tuple(mark for mark in marks if mark.steps),
            reviewed=kept(self.reviewed),
            unreviewed=kept(self.unreviewed),
        )

    def renumbered(self, table: np.ndarray) -> Self:
        """With its levels looked up in a table from `Levels.match`."""
        marks = (replace(mark, level=int(table[mark.level])) for mark in self.marks)
        return replace(self, marks=tuple(marks))
