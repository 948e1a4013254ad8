"""The site or element of each row in a CSV of labels."""

from functools import cache

import numpy as np

from avatar.data import Dataset, Geometry
from avatar.data.text.columns import TextColumns
from avatar.errors import AvatarError
from avatar.labels.importing.csv_columns import Roles

#: ParaView saves five digits of a number unless it is told otherwise.
_TOLERANCE = 1e-4


class Places:
    """Finds what rows name. That is elements only in a file that names no sites."""

    def __init__(self, dataset: Dataset, table: TextColumns, roles: Roles) -> None:
        self._dataset = dataset
        self._table = table
        self._roles = roles
        self._integers = cache(table.integers)
        geometry = dataset.geometry()
        self.are_elements = not roles.names_sites(geometry)
        self._noun = "element" if self.are_elements else geometry.site_name
        by_id, by_index = (
            ("element", "cell index") if self.are_elements else ("node", "point index")
        )
        self._id_column = roles.columns.get(by_id)
        self._index_column = roles.columns.get(by_index)
        self._axes = [] if roles.is_from_paraview else roles.axes(geometry)

    def find(self, step: int, rows: np.ndarray) -> np.ndarray:
        """Each row's site or element, or -1 where the data has none."""
        geometry = self._dataset.geometry(step)
        if self._axes:
            return geometry.sites_at(np.column_stack([self._integers(a)[rows] for a in self._axes]))
        by_id = self._by_id(geometry, rows)
        by_index = self._by_index(geometry, rows)
        if self._roles.points:
            return self._by_position(step, rows, by_id, by_index)
        if by_id is not None:
            return by_id
        # ParaView numbers an Exodus file's nodes anew in each block, even if there is only one.
        is_renumbered = self._dataset.format.lower().startswith("exodus") and not self.are_elements
        if by_index is None or len(geometry.block_sizes) > 1 or is_renumbered:
            raise AvatarError(
                f"{self._table.path} has only ParaView's indices, which start again in each "
                "block; save the selection with its ids or global ids"
            )
        self._check_values(step, rows, by_index)
        return by_index

    def describe(self, row: int) -> str:
        """Such as "node 4711"."""
        columns = self._axes or self._roles.points or [self._index_column or 0]
        if self._id_column is not None and not self._axes:
            columns = [self._id_column]
        return f"{self._noun} {','.join(self._table.cell(row, column) for column in columns)}"

    def _by_id(self, geometry: Geometry, rows: np.ndarray) -> np.ndarray | None:
        if self._id_column is None:
            return None
        ids = self._integers(self._id_column)[rows]
        return geometry.elements_of(ids) if self.are_elements else geometry.sites_of(ids)

    def _by_index(self, geometry: Geometry, rows: np.ndarray) -> np.ndarray | None:
        if self._index_column is None:
            return None
        indices = self._integers(self._index_column)[rows]
        count = geometry.element_count if self.are_elements else geometry.size
        return np.where((indices >= 0) & (indices < count), indices, -1)

    def _check_values(self, step: int, rows: np.ndarray, found: np.ndarray) -> None:
        """Indices that were saved after a filter such as Clip are not the data's own."""
        dataset = self._dataset
        read = dataset.read_elements if self.are_elements else dataset.read
        for column, name in enumerate(self._table.names):
            if name in dataset.fields and (name in dataset.element_fields) == self.are_elements:
                saved = self._table.numbers(column)[rows]
                agree = np.isclose(saved, read(step, name)[found], _TOLERANCE, 0, equal_nan=True)
                if not agree.all():
                    raise self._table.error(
                        rows[agree.argmin()],
                        f"{name} differs from that of {dataset.path} at step {step + 1}; "
                        "select on the reader's own output, or save the global ids too",
                    )

    def _by_position(
        self, step: int, rows: np.ndarray, by_id: np.ndarray | None, by_index: np.ndarray | None
    ) -> np.ndarray:
        """The positions tell whether ids or indices are the data's own, or stand in for them."""
        geometry = self._dataset.geometry(step)
        points = np.column_stack([self._table.numbers(axis)[rows] for axis in self._roles.points])
        tolerance = _TOLERANCE * np.abs(points).max(axis=1) + 1e-9 * geometry.element_size

        def shapes(sites: np.ndarray) -> list[np.ndarray]:
            at_rest = geometry.positions(sites)
            moved = self._dataset.displacements(step, sites)
            return [at_rest] if moved is None else [at_rest + moved, at_rest]

        for sites in (by_id, by_index):
            if sites is not None and sites.min() >= 0:
                gaps = (np.abs(shape - points).max(axis=1) for shape in shapes(sites))
                if any((gap <= tolerance).all() for gap in gaps):
                    return sites
        if by_id is not None:
            return by_id  # a filter may have moved the points
        everywhere = shapes(np.arange(geometry.size))
        matches = (_only_site_near(shape, points, tolerance) for shape in everywhere)
        return max(matches, key=lambda sites: np.count_nonzero(sites >= 0))


def _only_site_near(positions: np.ndarray, points: np.ndarray, tolerance: np.ndarray) -> np.ndarray:
    from scipy.spatial import KDTree

    gaps, sites = KDTree(positions).query(np.nan_to_num(points), k=2, p=np.inf)
    return np.where((gaps[:, 0] <= tolerance) & (gaps[:, 1] > tolerance), sites[:, 0], -1)
