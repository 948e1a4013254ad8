"""Digests of just what a step's levels depend on, cheap enough to take during the search.

They tell whether stored levels still hold for data whose files have been written to.
"""

import hashlib
import json
import zlib
from collections.abc import Iterable, Sequence
from contextlib import suppress
from weakref import WeakKeyDictionary

import numpy as np

from avatar.compiled import called_with, kernel
from avatar.data import Geometry
from avatar.data.split import SplitMesh
from avatar.errors import AvatarError
from avatar.features import Frame, operators
from avatar.rules import Model
from avatar.rules.search import Searcher
from avatar.threads import in_order

_WORD = 2**64
_GOLDEN = 0x9E3779B97F4A7C15  # 2**64 over the golden ratio
_layouts: WeakKeyDictionary[Geometry, list[object]] = WeakKeyDictionary()


class Digester:
    """Covers the fields that an avatar reads, the sites, which of them are valid, and the time."""

    def __init__(self, searcher: Searcher) -> None:
        self._dataset = searcher.dataset
        self._fields = searcher.fields
        self._halo = searcher.evaluator.halo
        self._lookback = lookback(searcher.model) if self._dataset.temporal else 0

    def of_window(self, frame: Frame) -> list[int]:
        if self._dataset.split_mesh:
            return self._additive_sums(frame)
        sums = [_checksum(values) for values in self._fields.values(frame)]
        masks = [self._dataset.valid(frame.step, frame.window), self._dataset.alive(frame.step)]
        return sums + [zlib.crc32(np.packbits(mask).data) for mask in masks if mask is not None]

    def of_step(self, step: int, windows: Sequence[list[int]]) -> str:
        """From what `of_window` gave for each of the step's windows."""
        dataset = self._dataset
        if dataset.split_mesh:
            windows = [[sum(column) % _WORD for column in zip(*windows, strict=True)]]
        time = float(dataset.times[step]) if dataset.temporal else None
        categories = [field.categories for field in dataset.fields.values() if field.categories]
        return digest([_layout(dataset.geometry(step)), time, categories, windows])

    def read(self, steps: Iterable[int]) -> dict[int, str]:
        """The digests of those of the steps that the data has, and that can be read."""

        def read_step(step: int) -> str | None:
            with suppress(AvatarError):
                windows = self._dataset.geometry(step).windows(self._halo)
                frames = (Frame(self._fields.bindings, step, window) for window in windows)
                return self.of_step(step, [self.of_window(frame) for frame in frames])
            return None

        present = sorted(step for step in steps if step < self._dataset.step_count)
        if (mesh := self._dataset.split_mesh) and mesh.is_piecewise:
            return self._read_sections(mesh, present)
        found = zip(present, in_order(read_step, present), strict=True)
        return {step: text for step, text in found if text}

    def _read_sections(self, mesh: SplitMesh, steps: list[int]) -> dict[int, str]:
        sums: dict[int, list[list[int]]] = {step: [] for step in steps}
        rings = 1 if self._dataset.element_fields else 0
        with suppress(AvatarError):
            for section in mesh.sections(rings) if steps else ():
                for step in steps:
                    with suppress(AvatarError):
                        frame = Frame(self._fields.bindings, step, section)
                        sums[step].append(self.of_window(frame))
        return {
            step: self.of_step(step, windows)
            for step, windows in sums.items()
            if len(windows) == mesh.section_count
        }

    def _additive_sums(self, frame: Frame) -> list[int]:
        """Those of all sections add up to those of the whole mesh, should it have been joined."""
        window = frame.window
        sites = window.sites(window.crop(np.arange(window.geometry.size)))
        columns = self._fields.values(frame)
        sums = [_sum_by_site(sites, window.crop(values)) for values in columns]
        if (alive := frame.part.alive(frame.step)) is None:
            return [*sums, 0]
        dead_shares = np.nan_to_num(frame.part.geometry(frame.step).to_sites(~alive))
        return [*sums, _sum_by_site(sites, window.crop(dead_shares))]

    def needed_for(self, steps: Iterable[int]) -> set[int]:
        """These steps, and the earlier ones that their history comes from."""
        needed: set[int] = set()
        covered = -1
        for step in sorted(steps):
            needed.update(range(int(max(step - self._lookback, covered + 1)), step + 1))
            covered = step
        return needed

    def affected_by(self, changed: Iterable[int], steps: Iterable[int]) -> set[int]:
        """Those of `steps` whose levels depend on one of the `changed` steps."""
        ends = np.array([-np.inf, *sorted(changed)])
        latest = {step: ends[np.searchsorted(ends, step, "right") - 1] for step in steps}
        return {step for step, end in latest.items() if end >= max(step - self._lookback, 0)}


def lookback(model: Model) -> float:
    """How many earlier steps the avatar's features need; infinite for all."""
    return max(map(operators.lookback, model.recipe.terms), default=0)


def digest(content: object) -> str:
    """Of anything that JSON can hold."""
    return hashlib.sha256(json.dumps(content).encode()).hexdigest()[:24]


def _layout(geometry: Geometry) -> list[object]:
    if geometry not in _layouts:
        layout: list[object] = [int(geometry.size), list(map(int, geometry.shape))]
        if isinstance(geometry, SplitMesh):
            layout += [geometry.checksum, geometry.element_count]
        elif geometry.shape:
            layout.append(geometry.bounds.tolist())
        elif geometry.dimension:
            sites = np.arange(geometry.size)
            for array in (geometry.positions(sites).astype(np.float32), geometry.ids_of(sites)):
                layout.append(_checksum(array))
            layout.append(int(geometry.element_count))
        _layouts[geometry] = layout
    return _layouts[geometry]


def _checksum(values: np.ndarray) -> int:
    words = np.ravel(values).view(np.uint32)
    words.flags.writeable = False  # so that the kernel is compiled for one type of array
    return int(_weighted_sum(words))


def _sum_by_site(sites: np.ndarray, values: np.ndarray) -> int:
    """Free of the order of the sites, and of the values' type. A zero adds nothing."""
    words = np.where(np.isnan(values), np.nan, values.astype(float)).view(np.uint64)
    weights = (sites.astype(np.uint64) * np.uint64(2) + np.uint64(1)) * np.uint64(_GOLDEN)
    return int(np.einsum("i,i", words ^ (words >> np.uint64(32)), weights))


@called_with("Array(u4, 1, 'C', readonly=True)")
@kernel
def _weighted_sum(words: np.ndarray) -> np.uint64:
    """Each word times an odd, scrambled weight for its place. It runs at the speed of memory."""
    total = np.uint64(0)
    for place in range(len(words)):
        weight = np.uint32(np.uint32(place) * np.uint32(0x9E3779B1))
        weight = np.uint32(np.uint32(weight ^ (weight >> np.uint32(15))) | np.uint32(1))
        total += np.uint64(words[place]) * np.uint64(weight)
    return total
