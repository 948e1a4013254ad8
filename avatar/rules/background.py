"""What a run is like apart from its events. An avatar keeps this of each run that it learned on."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import lru_cache, partial
from typing import Any, Self
from weakref import WeakKeyDictionary

import numpy as np

from avatar.data import Dataset, Window
from avatar.data.split import Section
from avatar.errors import AvatarError
from avatar.features import Evaluator, Frame, Recipe, Term

#: The columns of `quantiles`. Four fifths of the sites, the *bulk*, lie from `LOW` to `HIGH`.
LEAST, LOW, MEDIAN, HIGH, GREATEST = range(5)
# The outermost thousandth is left out, so that one wild site is no alarm.
_SHARES = np.array([0.001, 0.1, 0.5, 0.9, 0.999])
#: Enough sites to place the bulk to within a percent or so.
_SAMPLED_SITES = 4096
#: Steps, and tiles of a large grid, that are read. More would slow the viewer's first prediction.
_SAMPLED_STEPS = 6
_SAMPLED_TILES = 9
#: Fields that the rules do not use still show whether a run is quiet as a whole.
_MOST_WITNESSES = 12
#: Solvers differ in whether they write the initial state, so a step or two late is on time.
_LATE_STEPS = 2.5


@dataclass(frozen=True)
class FieldProfile:
    """One field at some steps, from first to last. Steps at which it has no values are left out."""

    times: list[float]
    low: list[float]
    median: list[float]
    high: list[float]
    #: From its least to its greatest value.
    spans: list[float]
    #: Whether every sampled site had a value.
    complete: bool = True

    @classmethod
    def of(cls, times: np.ndarray, table: np.ndarray, complete: bool = True) -> Self | None:
        """From a row of `quantiles` per step. `None` if the field has no values at all."""
        is_known = np.isfinite(table).all(axis=1)
        known = table[is_known]
        if not len(known):
            return None
        low, median, high = (known[:, column].tolist() for column in (LOW, MEDIAN, HIGH))
        spans = np.ptp(known, axis=1).tolist()
        return cls(times[is_known].tolist(), low, median, high, spans, complete)

    @property
    def spreads(self) -> np.ndarray:
        """The width of the bulk at each step."""
        return np.subtract(self.high, self.low)

    @property
    def spread(self) -> float:
        return float(self.spreads.max())

    @property
    def span(self) -> float:
        return max(self.spans)

    def __post_init__(self) -> None:
        table = np.array([self.low, self.median, self.high, self.spans], float)
        is_whole = table.ndim == 2 and table.shape[1] == len(self.times) > 0
        if not (is_whole and np.isfinite(table).all() and min(self.spans) >= 0):
            raise ValueError("its background is damaged")


@dataclass(frozen=True)
class Background:
    """One run's sizes, times and fields."""

    #: The diagonal of the model's bounding box.
    size: float
    element_size: float
    start_time: float
    #: The usual time between steps; 0 where there is none.
    interval: float
    fields: dict[str, FieldProfile]

    @classmethod
    def of(
        cls,
        dataset: Dataset,
        fields: Mapping[str, FieldProfile | None],
        step: int = 0,
        length_factor: float = 1,
        time_factor: float = 1,
    ) -> Self:
        """With the geometry of `step`. The factors convert the data's lengths and times."""
        geometry = dataset.geometry(step)
        size = np.linalg.norm(np.ptp(geometry.bounds, axis=0)) if geometry.dimension else 0
        intervals = np.diff(dataset.times if dataset.temporal else [0])
        interval = max(float(np.median(intervals)), 0.0) if len(intervals) else 0.0
        return cls(
            size=float(size) * length_factor,
            element_size=float(geometry.element_size) * length_factor,
            start_time=float(dataset.times[0]) * time_factor,
            interval=interval * time_factor,
            fields={name: profile for name, profile in fields.items() if profile},
        )

    def starts_after(self, time: float, interval: float) -> bool:
        """Whether several steps of this `interval` would fit between `time` and its first."""
        return self.start_time > time + _LATE_STEPS * interval

    def to_json(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        return cls(
            size=float(stored["size"]),
            element_size=float(stored["element_size"]),
            start_time=float(stored["start_time"]),
            interval=float(stored["interval"]),
            fields={name: FieldProfile(**profile) for name, profile in stored["fields"].items()},
        )


# The viewer trains after every stroke, and need not read the same fields each time.
_profiles: WeakKeyDictionary[Dataset, dict[str, FieldProfile | None]] = WeakKeyDictionary()


def background_of(dataset: Dataset, recipe: Recipe) -> Background:
    """What an avatar with this recipe keeps of a dataset that it is trained on."""
    used = [name for name in recipe.fields if dataset.find(name) in dataset.fields]
    others = [name for name, field in dataset.fields.items() if field.is_feature]
    names = list(used)
    for group in dataset.groups.values():
        if set(used).intersection(group.fields):
            names += group.fields
    if dataset.temporal and dataset.step_count > 1:
        names += others[:_MOST_WITNESSES]
    names = [name for name in dict.fromkeys(names) if not dataset.field(name).categories]
    known = _profiles.setdefault(dataset, {})
    known |= profile_fields(dataset, [name for name in names if name not in known])
    return Background.of(dataset, {name: known[name] for name in names})


def profile_fields(dataset: Dataset, names: Sequence[str]) -> dict[str, FieldProfile | None]:
    """Read some fields at a few steps that are spread over the run."""
    if not names:
        return {}
    evaluator = Evaluator(dataset, [Term(name) for name in names], dtype=None)

    def sample(frame: Frame) -> np.ndarray:
        valid = dataset.valid(frame.step, frame.window)
        return sample_sites(frame, evaluator.values(frame), valid)

    samples = sample_steps(evaluator, sample, profiled_steps(dataset))
    if not samples:
        return dict.fromkeys(names)
    tables = np.stack([quantiles(values) for values in samples.values()], axis=1)
    complete = np.isfinite(np.concatenate(list(samples.values()), axis=1)).all(axis=1).tolist()
    times = dataset.times[list(samples)]
    return {
        name: FieldProfile.of(times, table, is_complete)
        for name, table, is_complete in zip(names, tables, complete, strict=True)
    }


def profiled_steps(dataset: Dataset) -> list[int]:
    return spread_over(range(dataset.step_count), _SAMPLED_STEPS)


def sample_steps(
    evaluator: Evaluator, sample: Callable[[Frame], np.ndarray], steps: list[int]
) -> dict[int, np.ndarray]:
    """For each step, the columns that `sample` takes from all its frames."""
    dataset = evaluator.dataset
    parts: dict[int, list[np.ndarray]] = {}
    if evaluator.split_mesh():
        for step, _, part in evaluator.map_sections(sample, steps):
            parts.setdefault(step, []).append(part)
    else:
        for step in steps:
            try:
                frames = evaluator.map(sample, [step], partial(sampled_tiles, dataset))
                parts[step] = [part for _, _, part in frames]
            except AvatarError:
                if dataset.temporal:
                    raise  # one bad image of a folder, though, stops nothing
    return {step: np.concatenate(columns, axis=1) for step, columns in parts.items()}


def sampled_tiles(dataset: Dataset, step: int) -> list[Window]:
    """A whole step or, of a large grid, some tiles."""
    return spread_over(dataset.geometry(step).windows(0), _SAMPLED_TILES)


def sample_sites(
    frame: Frame, columns: Sequence[np.ndarray], kept: np.ndarray | None
) -> np.ndarray:
    """A row per column: its values at the frame's share of an even sample of the step's sites.

    `kept` is a mask of the frame's sites that may be chosen.
    """
    window = frame.window
    size = window.geometry.size
    whole = frame.dataset.geometry(frame.step).size
    if isinstance(window, Section) and (mesh := frame.dataset.split_mesh):
        sites = _even_sample(min(whole, _SAMPLED_SITES), whole)  # the same as if it were joined
        sites = window.local(sites[mesh.sections_of(sites) == window.number])
    else:
        sites = _even_sample(min(size, -(-_SAMPLED_SITES * size // max(whole, 1))), size)
    if kept is not None:
        sites = sites[kept[sites]]
    return np.array([column[sites] for column in columns], float).reshape(len(columns), len(sites))


@lru_cache(maxsize=8)
def _even_sample(count: int, size: int) -> np.ndarray:
    """By multiples of the golden ratio, which never fall in step with the rows of a mesh."""
    if count == size:
        return np.arange(size)
    return np.sort(np.arange(count) * (5**0.5 - 1) / 2 % 1 * size).astype(np.int64)


def quantiles(samples: np.ndarray) -> np.ndarray:
    """Per row of samples, from `LEAST` to `GREATEST` of its finite values; NaN if it has none."""
    finite = np.isfinite(samples)
    ordered = np.sort(np.where(finite, samples, np.nan), axis=1)
    if not ordered.shape[1]:
        return np.full((len(samples), len(_SHARES)), np.nan)
    places = np.rint(np.outer(np.maximum(finite.sum(axis=1) - 1, 0), _SHARES)).astype(np.int64)
    return np.take_along_axis(ordered, places, axis=1)


def spread_over(items: Sequence[Any], most: int) -> list[Any]:
    """At most `most` of the items, evenly spaced, with the first and the last."""
    places = np.linspace(0, len(items) - 1, min(most, len(items)))
    return [items[round(place)] for place in places]
