"""A bounded sample of some datasets, in which the same sites are followed through the steps."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.spatial import KDTree

from avatar.data import Dataset, Steps, Window
from avatar.data.steps import select_steps
from avatar.errors import AvatarError, blaming
from avatar.features import Evaluator, Term
from avatar.threads import in_order

#: Of unrelated steps, such as the images of a folder, so many stand for all.
_MOST_UNRELATED = 64
#: Fewer would not show where anything is, however long the run.
_LEAST_SITES = 1024


@dataclass(frozen=True)
class Series:
    """The sampled sites of one run, or of one step that is unrelated to the others."""

    dataset: Dataset
    #: For each step, in order, the site in each column. After remeshing it is the nearest one.
    sites: dict[int, np.ndarray]
    positions: np.ndarray
    #: The sites of a whole step.
    size: int

    def values(self, terms: Sequence[Term]) -> list[np.ndarray]:
        """Each term as (steps, columns). A field keeps the precision of its file."""
        computed = [term for term in terms if self.dataset.find(term.name) is None or term.args]
        found = {}
        if computed:
            matrices = [matrix for _, matrix in Evaluator(self.dataset, computed).at(self.sites)]
            found = dict(zip(computed, np.stack(matrices, axis=1), strict=True))
        return [found[term] if term in found else self._field(term.name) for term in terms]

    def sampled(self, whole: Callable[[int], np.ndarray]) -> np.ndarray:
        """As (steps, columns), what a function gives for every site of a step."""
        return np.array(list(in_order(lambda step: whole(step)[self.sites[step]], self.sites)))

    def valid(self) -> np.ndarray:
        def of_step(step: int) -> np.ndarray:
            geometry = self.dataset.geometry(step)
            tiles = geometry.windows(0) if geometry.shape else [Window(geometry)]
            valid = np.ones(geometry.size, bool)
            for tile in tiles:
                if (mask := self.dataset.valid(step, tile)) is not None:
                    tile.place(valid, tile.crop(mask))
            return valid

        return self.sampled(of_step)

    def _field(self, name: str) -> np.ndarray:
        field = self.dataset.field(name).name
        with blaming(self.dataset.path):
            values = self.sampled(lambda step: self.dataset.read(step, field))
        return values.astype(np.result_type(values, np.float32), copy=False)


class Panel:
    """Series side by side. Arrays are (steps, columns), and a shorter series is padded."""

    def __init__(self, series: list[Series]) -> None:
        self.series = series
        self.positions = np.concatenate([one.positions for one in series])
        widths = [len(one.positions) for one in series]
        #: The index of each column's series.
        self.owners = np.repeat(np.arange(len(series)), widths)
        self.shape = (max(len(one.sites) for one in series), sum(widths))
        self.geometry = series[0].dataset.geometry(min(series[0].sites))

    @classmethod
    def draw(
        cls, datasets: Sequence[Dataset], steps: Steps, cells: int, most_steps: int | None = None
    ) -> Panel:
        """About so many sites × steps, with the same share of each dataset's sites."""
        runs = []
        for dataset in datasets:
            chosen = select_steps(steps, dataset.step_count, dataset.path)
            if dataset.temporal:
                runs.append((dataset, _thinned(chosen, most_steps or len(chosen))))
            else:
                runs += [(dataset, [step]) for step in _thinned(chosen, _MOST_UNRELATED)]
        sizes = [dataset.geometry(chosen[0]).size for dataset, chosen in runs]
        if not all(sizes):
            raise AvatarError(f"{runs[sizes.index(0)][0].path} holds no data")
        longest = max(len(chosen) for _, chosen in runs)
        share = min(max(cells / longest, _LEAST_SITES) / sum(sizes), 1)
        return cls([_series(dataset, chosen, share) for dataset, chosen in runs])

    @cached_property
    def valid(self) -> np.ndarray:
        """Where there is data."""
        return self.joined((one.valid() for one in self.series), False)

    def values(self, terms: Sequence[Term]) -> list[np.ndarray]:
        """Each term, with NaN where it has no finite value."""
        by_term = zip(*(one.values(terms) for one in self.series), strict=True)
        joined = [self.joined(parts, np.nan) for parts in by_term]
        for values in joined:
            values[~(self.valid & np.isfinite(values))] = np.nan
        return joined

    def joined(self, parts: Iterable[np.ndarray], fill: float) -> np.ndarray:
        """From an array for each series."""
        padded = (
            np.pad(part, ((0, self.shape[0] - len(part)), (0, 0)), constant_values=fill)
            for part in parts
        )
        return np.concatenate(list(padded), axis=1)

    @cached_property
    def steps(self) -> np.ndarray:
        """The step of each cell, as an index into its dataset."""
        return self._per_step(lambda one: np.array(list(one.sites)), -1)

    @cached_property
    def times(self) -> np.ndarray:
        return self._per_step(lambda one: one.dataset.times[list(one.sites)], np.nan)

    def _per_step(self, values_of: Callable[[Series], np.ndarray], fill: float) -> np.ndarray:
        return self.joined((values_of(one)[:, None] for one in self.series), fill)[:, self.owners]


def _thinned(steps: list[int], most: int) -> list[int]:
    """No more than `most`, evenly spaced."""
    return steps[:: -(-len(steps) // most)]


def _series(dataset: Dataset, steps: list[int], share: float) -> Series:
    first = dataset.geometry(steps[0])
    count = max(round(share * first.size), 1)
    chosen = np.sort(np.random.default_rng(steps[0]).choice(first.size, count, replace=False))
    positions = first.positions(chosen).astype(float)
    sites = {}
    geometry = first
    for step in steps:
        if dataset.geometry(step) is not geometry:
            geometry = dataset.geometry(step)
            _, chosen = KDTree(geometry.positions(np.arange(geometry.size))).query(positions)
        sites[step] = chosen
    return Series(dataset, sites, positions, first.size)
