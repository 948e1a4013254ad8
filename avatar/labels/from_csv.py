"""Labels from a table with the columns step, node and saliency."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from avatar.data import Dataset, Grid
from avatar.data.text.columns import TextColumns
from avatar.data.text.delimited import read_csv
from avatar.errors import AvatarError, listing
from avatar.labels.levels import Levels
from avatar.labels.strokes import Mark

# What each column may be called, best first, without case, spaces or punctuation.
_HEADINGS = {
    "step": ("step", "timestep", "stepnumber", "steps", "frame", "image"),
    "node": (
        *("node", "nodeid", "globalnodeid", "nodenumber", "nodenum", "nodes", "nid"),
        *("site", "pixel", "voxel", "row", "id"),
    ),
    "saliency": ("saliency", "salience", "saliencylevel", "level", "label", "class"),
    "x": ("x", "column", "col"),
    "y": ("y", "row"),
    "z": ("z", "slice"),
}


def from_csv(
    dataset: Dataset,
    path: Path,
    levels: Levels,
    mapping: Mapping[str, str] | None = None,
    steps: Sequence[int] | None = None,
) -> list[Mark]:
    """`steps` picks among the file's steps or, if it names none, says where its labels go."""
    sheet = read_csv(path, lambda names: _has_needed(dataset, _columns(names)))
    columns = _columns(sheet.names)
    if not _has_needed(dataset, columns):
        place = "x, y" if isinstance(dataset.geometry(), Grid) else dataset.geometry().site_name
        found = listing(name[:40] for name in sheet.names if name)
        raise AvatarError(f"{path} needs a header with step, {place} and saliency; it has {found}")
    for name in (sheet.names[column] for column in columns.values()):
        if sheet.names.count(name) > 1:
            raise AvatarError(f"{path}: several columns are called {name}")
    row_levels = _levels(sheet, columns["saliency"], levels, mapping)
    axes = _axes(dataset, columns)
    places = [sheet.integers(columns[name]) for name in axes or ["node"]]
    marks = []
    for step, rows in _rows_by_step(dataset, sheet, columns.get("step"), steps).items():
        here, geometry = row_levels[rows], dataset.geometry(step)
        place_of = [values[rows] for values in places]
        if axes and isinstance(geometry, Grid):
            sites = _cells(geometry, place_of)
        else:
            sites = geometry.sites_of(place_of[0])
        painted = np.empty(geometry.size + 1, np.int8)  # the last takes the unknown sites
        painted[sites] = here
        if (wrong := (sites < 0) | (painted[sites] != here)).any():
            first = int(wrong.argmax())
            site = f"{geometry.site_name} {','.join(str(values[first]) for values in place_of)}"
            if sites[first] < 0:
                raise sheet.error(rows[first], f"{dataset.path} has no {site}")
            other = int(np.argmax((sites == sites[first]) & (here != here[first])))
            raise sheet.error(
                rows[other],
                f"{site} at step {step + 1} is {levels[here[other]]} here, "
                f"but {levels[here[first]]} on line {sheet.line(rows[first])}",
            )
        marks += Mark.per_level(step, here, geometry.ids_of(sites))
    return marks


def _columns(names: list[str]) -> dict[str, int]:
    plain = [re.sub(r"\(.*\)|[\W_]", "", name[:80]).lower() for name in names]
    columns = {}
    for role, headings in _HEADINGS.items():
        if heading := next((heading for heading in headings if heading in plain), None):
            columns[role] = plain.index(heading)
    return columns


def _axes(dataset: Dataset, columns: dict[str, int]) -> str:
    """The columns that place a pixel or voxel, if the file goes by those and not by ids."""
    geometry = dataset.geometry()
    axes = "xyz"[: geometry.dimension]
    return axes if isinstance(geometry, Grid) and all(axis in columns for axis in axes) else ""


def _has_needed(dataset: Dataset, columns: dict[str, int]) -> bool:
    return "saliency" in columns and ("node" in columns or bool(_axes(dataset, columns)))


def _levels(
    sheet: TextColumns, column: int, levels: Levels, mapping: Mapping[str, str] | None
) -> np.ndarray:
    words, codes = sheet.words(column)
    parsed = np.empty(len(words), np.int8)
    for code, word in enumerate(words):
        try:
            parsed[code] = levels.parse(word, mapping)
        except AvatarError as error:
            raise sheet.error(int(np.argmax(codes == code)), str(error)) from None
    return parsed[codes]


def _rows_by_step(
    dataset: Dataset, sheet: TextColumns, column: int | None, wanted: Sequence[int] | None
) -> dict[int, np.ndarray]:
    if column is None:
        if wanted is None and dataset.step_count > 1:
            raise AvatarError(
                f"{sheet.path} has no step column, but {dataset.path} has {dataset.step_count} "
                "steps; add one, or import it with avatar label --steps"
            )
        return dict.fromkeys(wanted or [0], np.arange(len(sheet)))
    steps = _steps(dataset, sheet, column)
    if (wrong := (steps < 0) | (steps >= dataset.step_count)).any():
        row = int(wrong.argmax())
        raise sheet.error(
            row,
            f"{dataset.path} has no step {sheet.cell(row, column)}; "
            f"its steps are 1 to {dataset.step_count}",
        )
    order = np.argsort(steps.astype(np.min_scalar_type(dataset.step_count)), kind="stable")
    groups = np.split(order, np.cumsum(np.bincount(steps))[:-1])
    kept = set(range(len(groups)) if wanted is None else wanted)
    return {step: rows for step, rows in enumerate(groups) if len(rows) and step in kept}


def _steps(dataset: Dataset, sheet: TextColumns, column: int) -> np.ndarray:
    """Each row's step index, from its number or, in a folder of images, its file name."""
    if dataset.step_names and not sheet.holds_numbers(column):
        words, codes = sheet.words(column)
        known = {name: step for step, name in enumerate(dataset.step_names)}
        return np.array([known.get(word, -1) for word in words])[codes]
    return sheet.integers(column) - 1


def _cells(grid: Grid, axes: list[np.ndarray]) -> np.ndarray:
    """The site at each x, y and z, which count from 0; -1 outside the grid."""
    cells = np.array(axes[::-1])
    inside = ((cells >= 0) & (grid.shape > cells.T).T).all(axis=0)
    return np.where(inside, np.ravel_multi_index(tuple(cells), grid.shape, mode="clip"), -1)
