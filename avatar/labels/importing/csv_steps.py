"""The step of each row in a CSV of labels: by number, by time, or by the name of an image."""

from collections.abc import Sequence

import numpy as np

from avatar.data import Dataset
from avatar.data.text.columns import TextColumns
from avatar.errors import AvatarError, advice
from avatar.labels.importing.csv_columns import Roles

#: A time means a step if it is right to three digits, and lies far nearer to it than to the next.
_TIME_TOLERANCE = 5e-3
_NEARER = 10


def rows_by_step(
    dataset: Dataset, table: TextColumns, roles: Roles, wanted: Sequence[int] | None
) -> dict[int, np.ndarray]:
    """`wanted` picks among the file's steps or, if it names none, says where its labels go."""
    steps = _steps(dataset, table, roles)
    if steps is None:
        if wanted is None and dataset.step_count > 1:
            remedy = advice(python="avatar.label with steps=", command="avatar label --steps")
            raise AvatarError(
                f"{table.path} has no step column and no time column, but {dataset.path} has "
                f"{dataset.step_count} steps; add one, or import it by {remedy}"
            )
        return dict.fromkeys(wanted or [0], np.arange(len(table)))
    order = np.argsort(steps.astype(np.min_scalar_type(dataset.step_count)), kind="stable")
    groups = np.split(order, np.cumsum(np.bincount(steps))[:-1])
    kept = set(range(len(groups)) if wanted is None else wanted)
    return {step: rows for step, rows in enumerate(groups) if len(rows) and step in kept}


def _steps(dataset: Dataset, table: TextColumns, roles: Roles) -> np.ndarray | None:
    has_time = "time" in roles and dataset.temporal and dataset.step_count > 1
    if "step" not in roles:
        return _by_time(dataset, table, roles["time"]) if has_time else None
    column = roles["step"]
    if dataset.step_names and not table.holds_numbers(column):
        words, codes = table.words(column)
        known = {name: step for step, name in enumerate(dataset.step_names)}
        steps = np.array([known.get(word, -1) for word in words])[codes]
    elif table.names[column] == "TimeStep":
        steps = _by_paraviews_heading(dataset, table, roles, has_time)
    else:
        steps = table.integers(column) - 1
    if (wrong := (steps < 0) | (steps >= dataset.step_count)).any():
        row = int(wrong.argmax())
        raise table.error(
            row,
            f"{dataset.path} has no step {table.cell(row, column)}; "
            f"its steps are 1 to {dataset.step_count}",
        )
    return steps


def _by_paraviews_heading(
    dataset: Dataset, table: TextColumns, roles: Roles, has_time: bool
) -> np.ndarray:
    """ParaView counts `TimeStep` from 0, and others from 1. The time tells best."""
    numbers = table.integers(roles["step"])
    if has_time and table.holds_numbers(roles["time"], strictly=True):
        steps = _nearest_steps(dataset.times, table.numbers(roles["time"]))
        if (steps >= 0).all():
            return steps
    if roles.is_from_paraview:
        return numbers
    if {"GlobalNodeId", "GlobalElementId", "ids"}.intersection(table.names):
        raise AvatarError(
            f"{table.path}: ParaView counts TimeStep from 0, and Avatar counts steps from 1. "
            "Add the Time column, or call this one step and count it from 1"
        )
    return numbers - 1


def _by_time(dataset: Dataset, table: TextColumns, column: int) -> np.ndarray:
    steps = _nearest_steps(dataset.times, table.numbers(column))
    if (steps < 0).any():
        row = int(steps.argmin())
        raise table.error(
            row,
            f"no single step of {dataset.path} has the time {table.cell(row, column)!r}; its times "
            f"run from {dataset.times.min():g} to {dataset.times.max():g}. "
            "Give more digits, or a step column",
        )
    return steps


def _nearest_steps(step_times: np.ndarray, times: np.ndarray) -> np.ndarray:
    """The step that each time means, or -1."""

    def step_at(time: float) -> int:
        gaps = np.abs(step_times - time)
        nearest, second = np.argpartition(gaps, 1)[:2]
        is_near = gaps[nearest] <= _TIME_TOLERANCE * abs(time)
        return int(nearest) if is_near and gaps[nearest] * _NEARER < gaps[second] else -1

    distinct, codes = np.unique(times, return_inverse=True)
    return np.array([step_at(time) for time in distinct])[codes]
