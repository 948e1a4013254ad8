"""From labelled datasets to the rows that training sees."""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from avatar.data import Dataset, select_steps
from avatar.errors import AvatarError, advice, listing
from avatar.features import Evaluator, Term
from avatar.labels import Labels, Levels
from avatar.learning.candidate import Candidate
from avatar.learning.sample import Sample
from avatar.workflow.training.candidates import candidate_terms, describe_candidates
from avatar.workflow.training.options import TrainOptions
from avatar.workflow.training.sampling import Picks, pick, step_budget

log = logging.getLogger("avatar")
#: Steps spread over the data that are sampled though nobody painted them, to show what it is like.
_SURVEYED_STEPS = 6
#: The index of a dataset, a step, and (features, sites) at the sites that were picked there.
StepValues = tuple[int, int, np.ndarray]


@dataclass
class LabelledRows:
    """A sample of some labelled datasets, with what each of its features is."""

    sample: Sample
    terms: list[Term]
    candidates: list[Candidate]
    levels: Levels
    #: Per dataset, what was sampled at each step.
    picks: Sequence[dict[int, Picks]]
    #: Per step of the sample, the index of its dataset and its index there.
    origins: np.ndarray

    def values_by_step(self) -> dict[tuple[int, int], np.ndarray]:
        """Views of the sample's values, by the index of the dataset and that of the step."""
        starts = np.flatnonzero(np.diff(self.sample.steps)) + 1
        views = np.split(self.sample.values, starts, axis=1)
        return dict(zip(map(tuple, self.origins.tolist()), views, strict=True))


class Sampler:
    """Samples labels again and again, computing features only at sites that it has not seen."""

    def __init__(self, labels: Sequence[Labels], options: TrainOptions) -> None:
        self.labels = list(labels)
        self.options = options
        self._families: dict[Term, str] = {}
        self._known: dict[tuple[int, int], tuple[np.ndarray, np.ndarray]] = {}

    def rows(self) -> LabelledRows:
        steps, budget = plan(self.labels, self.options)
        picks = [
            pick(labels, chosen, budget, self.options.workers)
            for labels, chosen in zip(self.labels, steps, strict=True)
        ]
        if not self._families:
            self._families = candidate_terms(self.labels, picks, self.options)
        rows = assemble(self.labels, picks, self._values(picks), self._families, self.options)
        self._known = {
            (index, step): (picks[index][step].sites, values)
            for (index, step), values in rows.values_by_step().items()
        }
        return rows

    def _values(self, picks: Sequence[dict[int, Picks]]) -> Iterator[StepValues]:
        nothing = np.empty(0, np.int64), np.empty((len(self._families), 0), np.float32)
        for index, picked_steps in enumerate(picks):
            known = {step: self._known.get((index, step), nothing) for step in picked_steps}
            lacking = {
                step: np.setdiff1d(picked.sites, known[step][0], assume_unique=True)
                for step, picked in picked_steps.items()
            }
            dataset = self.labels[index].dataset
            fresh = Evaluator(dataset, self._families, workers=self.options.workers).at(lacking)
            unchanged = ((step, nothing[1]) for step, sites in lacking.items() if not len(sites))
            for step, values in chain(fresh, unchanged):
                pieces = [known[step], (lacking[step], values)]
                yield index, step, _gather(pieces, picked_steps[step].sites)


def _gather(pieces: list[tuple[np.ndarray, np.ndarray]], wanted: np.ndarray) -> np.ndarray:
    """The values at the `wanted` sites, from pieces of (sites, values)."""
    for sites, values in pieces:
        if np.array_equal(sites, wanted):
            return values
    sites, values = (np.concatenate(column, axis=-1) for column in zip(*pieces, strict=True))
    order = np.argsort(sites)
    return values.take(order[np.searchsorted(sites[order], wanted)], axis=1)


def labelled_steps(labels: Sequence[Labels], options: TrainOptions) -> list[list[int]]:
    """Per dataset, the steps with labels among those that the user asked for."""
    steps = [sorted(set(_asked(each.dataset, options)).intersection(each.steps)) for each in labels]
    if any(steps):
        return steps
    where = "" if options.steps in (None, "all") else f" on the steps {options.steps}"
    remedy = advice(
        python="Paint with avatar.view, add some with avatar.label, or pass labels=",
        command="Paint with `avatar view`, import some with `avatar label`, or give --labels",
    )
    if labels[0].dataset.geometry().kind == "table":
        remedy = "Name the class column with " + advice(python="class_field=", command="--class")
    paths = listing(each.dataset.path for each in labels)
    raise AvatarError(f"{paths}: there are no labels{where}. {remedy}")


def plan(labels: Sequence[Labels], options: TrainOptions) -> tuple[list[list[int]], int]:
    """The steps to sample of each dataset, and how many rows each may give."""
    labelled = labelled_steps(labels, options)
    steps = []
    for each, painted in zip(labels, labelled, strict=True):
        surveyed: list[int] = []
        for stretch in np.array_split(_asked(each.dataset, options), _SURVEYED_STEPS):
            surveyed += np.setdiff1d(stretch, painted)[:1].tolist() if painted else []
        steps.append(sorted(painted + [step for step in surveyed if _opens(each.dataset, step)]))
    return steps, step_budget(sum(map(len, labelled)))


def _asked(dataset: Dataset, options: TrainOptions) -> list[int]:
    return select_steps(options.steps, dataset.step_count, dataset.path)


def _opens(dataset: Dataset, step: int) -> bool:
    """A damaged image or step that nobody painted must not stop training."""
    try:
        dataset.sample(step, next(iter(dataset.fields)))
    except AvatarError as error:
        log.warning("%s", error)
        return False
    return True


def assemble(
    labels: Sequence[Labels],
    picks: Sequence[dict[int, Picks]],
    values: Iterable[StepValues],
    families: dict[Term, str],
    options: TrainOptions,
) -> LabelledRows:
    """Join the datasets' rows, in one numbering of levels."""
    levels = _common_levels(labels)
    samples = []
    origins = []
    for index, picked_steps in enumerate(picks):
        table = levels.match(labels[index].levels)[1] if picked_steps else np.empty(0)
        for step, picked in picked_steps.items():
            if len(picked.sites):
                samples.append(picked.sample.renumbered(table))
                origins.append((index, step))
    if not samples:
        raise AvatarError(f"{labels[0].dataset.path}: every labelled site lacks data")
    sample = Sample.join(samples)
    sample = replace(sample, values=np.empty((len(families), len(sample)), np.float32))
    rows = LabelledRows(sample, list(families), [], levels, picks, np.array(origins))
    targets = rows.values_by_step()
    for index, step, matrix in values:  # as they come, so that no row is held twice
        if matrix.size:
            targets[index, step][:] = matrix
    rows.candidates = describe_candidates(families, sample, labels[0].dataset, options)
    return rows


def _common_levels(labels: Sequence[Labels]) -> Levels:
    """Classes are pooled by name. Rising levels must agree, though some may stop lower."""
    painted = [each for each in labels if each.steps]
    if not any(each.levels.ordered for each in painted):
        names = dict.fromkeys(name for each in painted for name in each.levels.names)
        return replace(painted[0].levels, names=tuple(names))
    named = [each.levels for each in painted if each.levels != Levels()]
    longest = max(named or [painted[0].levels], key=len)
    for each in painted:
        levels = each.levels
        is_start = levels.ordered and levels.names == longest.names[: len(levels)]
        is_unnamed = levels == Levels() and len(longest) >= len(levels)
        if not (longest.ordered and (is_start or is_unnamed)):
            raise AvatarError(
                f"the labels of {each.dataset.path} have the {levels.noun} {listing(levels.names)}"
                f", but others have the {longest.noun} {listing(longest.names)}"
            )
    return longest
