"""The passes over a split mesh that gather summaries, before the terms that ask for them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import TYPE_CHECKING, Any, NamedTuple
from weakref import WeakKeyDictionary

from avatar.data import Dataset
from avatar.data.split import Section
from avatar.data.spool import Spool
from avatar.features import operators
from avatar.features.frame import Frame
from avatar.features.overall import NearbySummary, Summary
from avatar.features.terms import Term

if TYPE_CHECKING:
    from avatar.features.evaluation import Evaluator

#: The merged summaries of whole steps, by summary and step.
Overalls = dict[tuple[Summary, int], Any]


class PartKey(NamedTuple):
    summary: Summary
    #: `None` if the part is the same at every step.
    step: int | None
    section: int

    @classmethod
    def of(cls, summary: Summary, step: int, section: int) -> PartKey:
        return cls(summary, step if summary.terms else None, section)


#: Summaries, each with a step.
Wanted = list[tuple[Summary, int]]
Parts = Iterable[tuple[PartKey, Any]]


@dataclass(frozen=True)
class _Findings:
    overalls: Overalls = field(default_factory=dict)
    #: The parts of nearby summaries. Together they grow with the mesh, so they wait on disk.
    nearby: Spool = field(default_factory=Spool)


# A pass costs as much as a search, and a result's report asks for the same numbers again.
_known: WeakKeyDictionary[Dataset, dict[object, _Findings]] = WeakKeyDictionary()


class Passes:
    """Those that an evaluator's terms need. Evaluators on one dataset share what they find."""

    def __init__(self, evaluator: Evaluator) -> None:
        assert evaluator.dataset.split_mesh
        self._evaluator = evaluator
        self._mesh = evaluator.dataset.split_mesh
        self._summaries = _asked_by(evaluator.terms)
        in_history = _in_passes(_asked_by(evaluator.historic))
        self._historic = set(chain.from_iterable(in_history))
        self._found = _findings(evaluator)

    def summary(self, summary: Summary, frame: Frame) -> Any:
        if not isinstance(summary, NearbySummary):
            return self._found.overalls[summary, frame.step]
        numbers = self._sections_near(summary, frame.intact)
        keys = (PartKey.of(summary, frame.step, number) for number in numbers)
        return summary.merge([self._found.nearby[key] for key in keys])

    def cover_steps(
        self, steps: Sequence[int], gather: Callable[[Wanted], Parts] | None = None
    ) -> None:
        """Find the overall summaries that `steps` lack. `gather` may stand in for `parts`."""
        overalls = self._found.overalls
        for summaries in _in_passes(self._summaries):
            overall = [summary for summary in summaries if not isinstance(summary, NearbySummary)]
            lacking = [pair for pair in self._wanted(overall, steps) if pair not in overalls]
            if not lacking:
                continue
            parts = Spool()  # no step is whole until the last section is done
            for key, part in (gather or self.parts)(lacking):
                parts[key] = part
            for summary, step in lacking:
                keys = (PartKey.of(summary, step, n) for n in range(self._mesh.section_count))
                overalls[summary, step] = summary.merge([parts[key] for key in keys])

    def cover_section(self, section: Section, steps: Sequence[int]) -> None:
        """Gather the parts of nearby summaries that a section lacks at `steps`."""
        nearby = [summary for summary in self._summaries if isinstance(summary, NearbySummary)]
        if not nearby:
            return
        mesh = section.geometry.scaled(self._evaluator.bindings.length_factor)
        near: dict[Summary, list[int]] = {s: self._sections_near(s, mesh) for s in nearby}
        wanted = self._wanted(nearby, steps)
        keys = (PartKey.of(summary, step, n) for summary, step in wanted for n in near[summary])
        if lacking := {key.section for key in keys if key not in self._found.nearby}:
            for key, part in self.parts(wanted, sorted(lacking)):
                self._found.nearby[key] = part

    def parts(
        self, wanted: Wanted, numbers: Iterable[int] | None = None
    ) -> Iterator[tuple[PartKey, Any]]:
        """One pass, over all sections or over these, for the parts that are not at hand."""
        by_step: dict[int, list[Summary]] = {}
        for summary, step in wanted:
            by_step.setdefault(step, []).append(summary)

        def gather(frame: Frame) -> list[tuple[PartKey, Any]]:
            assert isinstance(frame.window, Section)
            keys = (PartKey.of(due, frame.step, frame.window.number) for due in by_step[frame.step])
            lacking = (key for key in keys if key not in self._found.nearby)
            return [(key, key.summary.gather(frame)) for key in lacking]

        terms = dict.fromkeys(term for summary, _ in wanted for term in summary.terms)
        halo = max(summary.halo for summary, _ in wanted)
        evaluator = self._evaluator.only(list(terms))
        for _, _, found in evaluator.map_sections(gather, sorted(by_step), numbers, halo):
            yield from found

    def _wanted(self, summaries: Sequence[Summary], steps: Sequence[int]) -> Wanted:
        """Those that a history is made from are needed at the earlier steps too."""
        wanted: Wanted = []
        for summary in summaries:
            due = self._evaluator.with_history(steps) if summary in self._historic else steps
            wanted += [(summary, step) for step in (due if summary.terms else steps[:1])]
        return wanted

    def _sections_near(self, summary: NearbySummary, mesh: Any) -> list[int]:
        """`mesh` is a section's, in the terms' unit of length."""
        factor = self._evaluator.bindings.length_factor
        return self._mesh.sections_near(mesh.bounds / factor, summary.reach(mesh) / factor)


def known_overalls(evaluator: Evaluator) -> Overalls:
    """Those found so far. Add any that another process has found."""
    return _findings(evaluator).overalls


def _findings(evaluator: Evaluator) -> _Findings:
    """Those on its dataset, with the same meaning of names."""
    bindings = evaluator.bindings
    units = bindings.length_factor, bindings.time_factor
    meaning = frozenset(bindings.sources.items()), units, evaluator.dtype
    known = _known.setdefault(evaluator.dataset, {})
    return known.get(meaning) or known.setdefault(meaning, _Findings())


def _asked_by(terms: Iterable[Term]) -> list[Summary]:
    asked: list[Summary] = []
    for call in operators.calls(terms):
        if summaries := operators.operator_of(call).summaries:
            asked += summaries(*call.args)
    return list(dict.fromkeys(asked))


def _in_passes(summaries: list[Summary]) -> list[list[Summary]]:
    """These come last, after those that they are made from."""
    if not summaries:
        return []
    earlier = [inner for s in summaries for inner in (*s.needs, *_asked_by(s.terms))]
    return [*_in_passes(list(dict.fromkeys(earlier))), summaries]
