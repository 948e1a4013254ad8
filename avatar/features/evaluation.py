"""Walking a dataset frame by frame, on threads, in bounded memory."""

import copy
import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import Self

import numpy as np

from avatar.data import Dataset, Geometry, Window
from avatar.data.split import Section, SplitMesh
from avatar.data.split.index import distinct
from avatar.features import operators
from avatar.features.by_section import need_whole_steps, rings_for
from avatar.features.frame import Frame, Gathered
from avatar.features.passes import Passes
from avatar.features.recipe import Recipe
from avatar.features.terms import Term
from avatar.threads import cores, in_order

_FRAME_BYTES = 2**30  # limits how many frames are in flight, where cores are many
_SECTION_WEIGHT = 8  # a section's own mesh takes several times as much as its frames' values


class Evaluator:
    """A recipe bound to a dataset. A step's values do not depend on which others are asked for."""

    def __init__(
        self,
        dataset: Dataset,
        recipe: Recipe | Iterable[Term],
        rename: Mapping[str, str] | None = None,
        workers: int | None = None,
        dtype: type | None = np.float32,
    ) -> None:
        recipe = recipe if isinstance(recipe, Recipe) else Recipe.of(recipe, dataset)
        self.dataset = dataset
        self.bindings = recipe.bind(dataset, rename)
        self._extremes = recipe.extremes
        self.dtype = dtype
        self._workers = workers
        self._prepare(recipe.terms)

    def only(self, terms: Sequence[Term]) -> Self:
        """For some parts of the terms, whose names keep their meaning."""
        narrower = copy.copy(self)
        narrower._prepare(terms)
        return narrower

    def _prepare(self, terms: Sequence[Term]) -> None:
        self.terms = list(terms)
        self.halo = max(map(operators.halo, self.terms), default=0)
        lookbacks = map(operators.lookback, self.terms if self.dataset.temporal else ())
        self._lookback = max(lookbacks, default=0)
        calls = operators.calls(self.terms)
        #: Calls with history are computed at every step on the way, wanted or not.
        self.historic = [call for call in calls if operators.operator_of(call).lookback]
        of_whole_steps = [call for call in calls if operators.operator_of(call).whole]
        self._historic_whole = [c for c in operators.calls(of_whole_steps) if c in self.historic]
        self._carried = {part for call in self.historic for part in (call, *call.inputs)}
        self._reused = self._carried | {part for call in calls for part in call.inputs}
        self._by_quantity: dict[tuple[Term, ...], list[int]] = {}
        for row, term in enumerate(self.terms):
            self._by_quantity.setdefault(tuple(term.inputs[:1]), []).append(row)
        self._tiles: tuple[Geometry | None, list[Window]] = None, []
        # The last frames of the last walk, from which a later step can carry on.
        self._resume: list[Frame] = []

    def map[Answer](
        self,
        work: Callable[[Frame], Answer],
        steps: Sequence[int],
        windows: Callable[[int], list[Window]] | None = None,
    ) -> Iterator[tuple[int, Window, Answer]]:
        """Run `work` on each window of each of the ascending `steps`, and yield in that order.

        Where features have history, `windows` must be the same for steps that share a geometry.
        By default a split mesh goes as in `map_sections`, and so in another order.
        """
        if not steps:
            return
        if windows is None and self.split_mesh():
            yield from self.map_sections(work, steps)
            return
        windows = windows or self._tiles_of
        largest = max((window.geometry.size for window in windows(steps[0])), default=0)
        yield from self._walk(work, steps, self._frames(steps, windows), largest)

    def split_mesh(self) -> SplitMesh | None:
        """The dataset's mesh, if the terms are to be computed on it section by section."""
        mesh = self.dataset.split_mesh
        return mesh if mesh and mesh.is_piecewise and not self._needs_whole_steps else None

    def map_sections[Answer](
        self,
        work: Callable[[Frame], Answer],
        steps: Sequence[int],
        numbers: Iterable[int] | None = None,
        halo: int = 0,
    ) -> Iterator[tuple[int, Window, Answer]]:
        """As `map`, on all sections of a split mesh or on these, but each through all the steps.

        So a section's mesh is made once, and memory holds the history of only that section.
        The terms are right for `halo` rings around each core too.
        """
        mesh = self.dataset.split_mesh
        assert mesh
        sections = mesh.sections(rings_for(self.terms, self.bindings) + halo, numbers)
        return self._walk_sections(work, steps, mesh, sections)

    def _walk_sections[Answer](
        self,
        work: Callable[[Frame], Answer],
        steps: Sequence[int],
        mesh: SplitMesh,
        sections: Iterable[Section],
    ) -> Iterator[tuple[int, Window, Answer]]:
        passes = Passes(self)
        passes.cover_steps(steps)

        def frames_of(section: Section) -> Iterator[Frame]:
            passes.cover_section(section, steps)
            yield from self._frames(steps, lambda _: [section], passes.summary)
            self._resume = []

        frames = chain.from_iterable(map(frames_of, sections))
        return self._walk(work, steps, frames, _SECTION_WEIGHT * mesh.size // mesh.section_count)

    def with_history(self, steps: Sequence[int]) -> list[int]:
        """These steps, and the earlier ones that are computed on the way to them."""
        firsts = [int(max(step - self._lookback, 0)) for step in steps]
        return sorted(set().union(*map(range, firsts, (step + 1 for step in steps), strict=True)))

    def _walk[Answer](
        self,
        work: Callable[[Frame], Answer],
        steps: Sequence[int],
        frames: Iterator[Frame],
        frame_size: int,
    ) -> Iterator[tuple[int, Window, Answer]]:
        wanted = set(steps)

        def run(frame: Frame) -> tuple[int, Window, Answer] | None:
            for term in self.historic:
                frame[term]
            for term in () if isinstance(frame.window, Section) else self._historic_whole:
                frame.whole()[term]
            answer = (frame.step, frame.window, work(frame)) if frame.step in wanted else None
            frame.retire(self._carried)
            return answer

        room = _FRAME_BYTES // (8 * (len(self.terms) + 8) * max(frame_size, 1))
        workers = self._workers or min(cores(), max(2, room))
        yield from filter(None, in_order(run, frames, workers))

    def columns(self, step: int) -> list[np.ndarray]:
        """Each term at every site of one step."""
        size = self.dataset.geometry(step).size
        whole: list[np.ndarray] = list(np.empty((len(self.terms), size), self.dtype or float))
        # Callers ask step after step, and only whole steps carry a long history on between calls.
        windows = self._tiles_of if math.isinf(self._lookback) else None
        for _, window, values in self.map(self.values, [step], windows):
            if window.geometry.size == size and not isinstance(window, Section):
                whole = values
                continue
            for target, part in zip(whole, values, strict=True):
                window.place(target, window.crop(part))
        return whole

    def at(self, sites: Mapping[int, np.ndarray]) -> Iterator[tuple[int, np.ndarray]]:
        """For each step, a (terms, sites) matrix at just those sites, computed only near them."""
        steps = sorted(step for step in sites if len(sites[step]))
        if steps and (mesh := self.split_mesh()):
            yield from self._at_by_section(mesh, {step: sites[step] for step in steps}).items()
            return
        plans = self._plan(sites, steps)
        dtype = self.dtype or float

        def gather(frame: Frame) -> tuple[np.ndarray, np.ndarray]:
            members = plans[frame.step][frame.window]
            local = frame.window.local(sites[frame.step][members])
            return members, self._sampled(frame, local)

        def windows(step: int) -> list[Window]:
            return list(plans[step if step in plans else steps[0]])

        matrix = np.empty(0)
        left = 0
        for step, _, (members, values) in self.map(gather, steps, windows):
            if not left:
                left = len(plans[step])
                matrix = np.empty((len(self.terms), len(sites[step])), dtype)
            matrix[:, members] = values.reshape(len(self.terms), len(members))
            left -= 1
            if not left:
                yield step, matrix

    def values(self, frame: Frame) -> list[np.ndarray]:
        """Each term on one frame."""
        return [self._value(frame, term) for term in self.terms]

    def _value(self, frame: Frame, term: Term) -> np.ndarray:
        if term in self._extremes:
            return frame.adjoining(term, self._extremes[term], with_dead=True)
        return frame[term]

    def _sampled(self, frame: Frame, sites: np.ndarray) -> np.ndarray:
        """(terms, sites). A feature is freed at once; what several share, after each quantity."""
        matrix: np.ndarray = np.empty((len(self.terms), len(sites)), self.dtype or float)
        for rows in self._by_quantity.values():
            for row in rows:
                term = self.terms[row]
                matrix[row] = self._value(frame, term)[sites]
                if term not in self._reused:
                    frame.drop(term)
            frame.forget(self._reused)
        return matrix

    def field_name(self, term: Term) -> str:
        """What the dataset calls the field that a bare term names."""
        return self.bindings.field_name(term)

    def _at_by_section(
        self, mesh: SplitMesh, sites: Mapping[int, np.ndarray]
    ) -> dict[int, np.ndarray]:
        sections = {step: mesh.sections_of(wanted) for step, wanted in sites.items()}
        dtype = self.dtype or float
        matrices: dict[int, np.ndarray] = {
            step: np.empty((len(self.terms), len(sites[step])), dtype) for step in sites
        }

        def gather(frame: Frame) -> None:
            assert isinstance(frame.window, Section)
            members = np.flatnonzero(sections[frame.step] == frame.window.number)
            if len(members):
                local = frame.window.local(sites[frame.step][members])
                matrices[frame.step][:, members] = self._sampled(frame, local)

        rings = rings_for(self.terms, self.bindings)
        around = mesh.sections_around(distinct(sites.values()), rings)
        for _ in self._walk_sections(gather, list(sites), mesh, around):
            pass
        return matrices

    @cached_property
    def _needs_whole_steps(self) -> bool:
        return need_whole_steps(self.terms, self.bindings)

    def _plan(
        self, sites: Mapping[int, np.ndarray], steps: list[int]
    ) -> dict[int, dict[Window, np.ndarray]]:
        """Per step, the windows to compute, each with the indices of the sites that it serves."""
        geometry = self.dataset.geometry
        if not steps or not self.dataset.temporal:
            return {s: dict(geometry(s).windows_around(sites[s], self.halo)) for s in steps}
        every = range(steps[-1] + 1)
        if any(geometry(step) is not geometry(0) for step in every):
            return {s: {Window(geometry(s)): np.arange(len(sites.get(s, ())))} for s in every}
        # History needs the same windows at every step, so they cover the sites of all the steps.
        is_needed = np.zeros(geometry(0).size, bool)
        for step in steps:
            is_needed[sites[step]] = True
        needed = np.flatnonzero(is_needed)
        plans: dict[int, dict[Window, np.ndarray]] = {step: {} for step in steps}
        window_of = np.full(len(is_needed), -1, np.int32)
        for index, (window, members) in enumerate(geometry(0).windows_around(needed, self.halo)):
            window_of[needed[members]] = index
            for step in steps:
                plans[step][window] = np.flatnonzero(window_of[sites[step]] == index)
        return plans

    def _tiles_of(self, step: int) -> list[Window]:
        geometry = self.dataset.geometry(step)
        known, tiles = self._tiles
        if geometry is not known:
            tiles = geometry.windows(self.halo)
            self._tiles = geometry, tiles
        return tiles

    def _frames(
        self,
        steps: Sequence[int],
        windows: Callable[[int], list[Window]],
        gathered: Gathered | None = None,
    ) -> Iterator[Frame]:
        """The frames of `steps`, and of the earlier steps that their history needs."""
        last = self._resume
        self._resume = []
        if last and (last[0].step >= steps[0] or [f.window for f in last] != windows(steps[0])):
            last = []
        for wanted in steps:
            first = int(max(wanted - self._lookback, last[0].step + 1 if last else 0))
            for step in range(first, wanted + 1):
                current = windows(step)
                follows = self._lookback and len(last) == len(current) and last[0].step == step - 1
                predecessors = last if follows else [None] * len(current)
                last = [
                    Frame(self.bindings, step, window, previous, self.dtype, gathered)
                    for window, previous in zip(current, predecessors, strict=True)
                ]
                yield from last
        self._resume = last if self._lookback else []
