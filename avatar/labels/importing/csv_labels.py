"""Labels from a table with the columns step, node and saliency, or a selection from ParaView."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from avatar.data import Dataset, Geometry
from avatar.data.text.columns import TextColumns
from avatar.data.text.delimited import read_csv
from avatar.errors import AvatarError, advice, listing
from avatar.labels.importing.csv_columns import Roles
from avatar.labels.importing.csv_places import Places
from avatar.labels.importing.csv_steps import rows_by_step
from avatar.labels.levels import Levels
from avatar.labels.strokes import IMPORT, SELECTION, Mark, Stroke


def from_csv(
    dataset: Dataset,
    path: Path,
    levels: Levels,
    mapping: Mapping[str, str] | None = None,
    steps: Sequence[int] | None = None,
    level: int | None = None,
) -> Stroke:
    """`level` is for all rows, whatever a column says."""
    table, roles = _read(path, dataset.geometry(), needs_level=level is None)
    if level is None:
        row_levels = _parse_levels(table, roles["level"], levels, mapping)
    else:
        row_levels = np.full(len(table), level, np.int8)
    places = Places(dataset, table, roles)
    marks = []
    for step, rows in rows_by_step(dataset, table, roles, steps).items():
        found = places.find(step, rows)
        if found.min() < 0:
            row = rows[found.argmin()]
            raise table.error(row, f"{dataset.path} has no {places.describe(row)}")
        if clash := _clash(found, row_levels[rows]):
            first, second = rows[clash]
            raise table.error(
                second,
                f"{places.describe(second)} at step {step + 1} is {levels[row_levels[second]]} "
                f"here, but {levels[row_levels[first]]} on line {table.line(first)}",
            )
        geometry = dataset.geometry(step)
        painted = row_levels[rows]
        if places.are_elements:
            found, painted = _on_nodes(geometry, found, painted)
        marks += Mark.per_level(step, painted, geometry.ids_of(found))
    is_selection = level is not None or roles.is_from_paraview
    return Stroke(tuple(marks), SELECTION if is_selection else IMPORT)


def _read(path: Path, geometry: Geometry, needs_level: bool) -> tuple[TextColumns, Roles]:
    def has_places(names: list[str]) -> bool:
        roles = Roles.of(names, geometry)
        return roles.names_sites(geometry) or roles.names_elements

    table = read_csv(path, has_places)
    roles = Roles.of(table.names, geometry)
    found = listing(name[:40] for name in table.names if name)
    if not has_places(table.names):
        place = "x, y" if geometry.shape else geometry.site_name
        raise AvatarError(f"{path} needs a header with step, {place} and saliency; it has {found}")
    if needs_level and "level" not in roles:
        remedy = advice(python="avatar.label with level=", command="avatar label --level")
        raise AvatarError(
            f"{path} has no saliency column, only {found}; add one, or import it by {remedy}"
        )
    for name in (table.names[column] for column in roles.columns.values()):
        if table.names.count(name) > 1:
            raise AvatarError(f"{path}: several columns are called {name}")
    return table, roles


def _parse_levels(
    table: TextColumns, column: int, levels: Levels, mapping: Mapping[str, str] | None
) -> np.ndarray:
    words, codes = table.words(column)
    parsed = np.empty(len(words), np.int8)
    for code, word in enumerate(words):
        try:
            parsed[code] = levels.parse(word, mapping)
        except AvatarError as error:
            remedy = advice(
                python="For other words, pass mapping= or classes=",
                command="For other words, give --map WORD=LEVEL or --classes",
            )
            raise table.error(int(np.argmax(codes == code)), f"{error}. {remedy}") from None
    return parsed[codes]


def _clash(places: np.ndarray, levels: np.ndarray) -> list[int] | None:
    """Two entries that give one place different levels."""
    last = np.empty(places.max() + 1, np.int8)
    last[places] = levels
    if not (overruled := last[places] != levels).any():
        return None
    first = int(overruled.argmax())
    return [first, int(np.argmax((places == places[first]) & (levels != levels[first])))]


def _on_nodes(
    geometry: Geometry, elements: np.ndarray, levels: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The nodes of some elements, each with the highest level that meets there."""
    by_element = np.full(geometry.element_count, np.nan, np.float32)
    by_element[elements] = levels
    by_node = geometry.to_sites(by_element, "max")
    sites = np.flatnonzero(~np.isnan(by_node))
    return sites, by_node[sites].astype(np.int8)
