"""From labelled datasets to the rows that training sees."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from avatar.data import Dataset, describe_steps, select_steps
from avatar.errors import AvatarError, listing
from avatar.features import Evaluator, Term, operators, propose
from avatar.features.candidates import EXPRESSIONS, FIELDS, expand
from avatar.features.survey import Example
from avatar.labels import Labels, Levels
from avatar.learning.learner import Candidate
from avatar.learning.sample import Sample
from avatar.registry import plugins
from avatar.rules.provenance import Source
from avatar.workflow.training.options import TrainOptions
from avatar.workflow.training.sampling import Picks, pick, step_budget


@dataclass
class Rows:
    """A sample of some labelled datasets, with what each of its features is."""

    sample: Sample
    terms: list[Term]
    candidates: list[Candidate]
    levels: Levels
    sources: list[Source]
    #: Per row, the index of its dataset.
    origins: np.ndarray


class Sampler:
    """Samples labels again and again, computing features only at sites that it has not seen."""

    def __init__(self, labels: Sequence[Labels], options: TrainOptions) -> None:
        self.labels, self.options = list(labels), options
        self._families: dict[Term, str] = {}
        self._known: dict[tuple[int, int], tuple[np.ndarray, np.ndarray]] = {}

    def rows(self) -> Rows:
        steps, budget = plan(self.labels, self.options)
        picks = [
            pick(labels, own, budget, self.options.workers)
            for labels, own in zip(self.labels, steps, strict=True)
        ]
        if not self._families:
            self._families = candidate_terms(self.labels, picks, self.options)
        parts = [self._sample(index, own) for index, own in enumerate(picks)]
        return assemble(self.labels, picks, parts, self._families, self.options)

    def _sample(self, index: int, picks: dict[int, Picks]) -> list[Sample]:
        dataset, known = self.labels[index].dataset, self._known
        lacking = {
            step: own.sites[~np.isin(own.sites, known[index, step][0])]
            if (index, step) in known
            else own.sites
            for step, own in picks.items()
        }
        fresh = dict(Evaluator(dataset, self._families, workers=self.options.workers).at(lacking))
        parts = []
        for step, own in picks.items():
            if len(own.sites):
                pieces = [known[index, step]] if (index, step) in known else []
                pieces += [(lacking[step], fresh[step])] if step in fresh else []
                known[index, step] = own.sites, _gather(pieces, own.sites)
                parts.append(as_sample(dataset, step, own, known[index, step][1]))
        return parts


def _gather(pieces: list[tuple[np.ndarray, np.ndarray]], wanted: np.ndarray) -> np.ndarray:
    if np.array_equal(pieces[0][0], wanted):
        return pieces[0][1]
    sites, values = (np.concatenate(column, axis=-1) for column in zip(*pieces, strict=True))
    order = np.argsort(sites)
    return values.take(order[np.searchsorted(sites[order], wanted)], axis=1)


def as_sample(dataset: Dataset, step: int, picks: Picks, values: np.ndarray) -> Sample:
    positions = dataset.geometry(step).positions(picks.sites).T.astype(np.float32)
    steps = np.zeros(len(picks.sites), np.int64)
    return Sample(values, picks.levels, picks.weights, steps, picks.strokes, positions)


def plan(labels: Sequence[Labels], options: TrainOptions) -> tuple[list[list[int]], int]:
    """The labelled steps to use of each dataset, and how many rows each step may give."""
    steps = []
    for own in labels:
        asked = set(select_steps(options.steps, own.dataset.step_count, own.dataset.path))
        steps.append([step for step in own.steps if step in asked])
    if not any(steps):
        where = f" on the steps {options.steps}" if options.steps not in (None, "all") else ""
        is_table = labels[0].dataset.geometry().kind == "table"
        advice = "Name the class column with --class" if is_table else "Paint with `avatar view`"
        raise AvatarError(
            f"{listing(own.dataset.path for own in labels)}: there are no labels{where}. "
            f"{advice}, import some with `avatar label`, or give --labels"
        )
    return steps, step_budget(sum(map(len, steps)))


def candidate_terms(
    labels: Sequence[Labels], picks: Sequence[dict[int, Picks]], options: TrainOptions
) -> dict[Term, str]:
    def examples() -> list[Example]:
        return [
            Example(
                own.dataset,
                step,
                picked.sites[picked.levels >= 0],
                picked.levels[picked.levels >= 0],
            )
            for own, steps in zip(labels, picks, strict=True)
            for step, picked in steps.items()
        ]

    # A field that the labels were copied from would give the answer away.
    copied = {stroke.variable for own in labels for stroke in own.strokes if stroke.variable}
    datasets = [own.dataset for own in labels]
    return propose(
        datasets,
        derived=options.derived,
        include=options.include,
        exclude=[*options.exclude, *sorted(copied & set(datasets[0].fields))],
        expressions=options.expressions,
        settings=options.settings,
        examples=examples,
    )


def assemble(
    labels: Sequence[Labels],
    picks: Sequence[dict[int, Picks]],
    parts: Sequence[list[Sample]],
    families: dict[Term, str],
    options: TrainOptions,
) -> Rows:
    """Join the datasets' rows, in one numbering of levels."""
    levels = _common_levels(labels)
    samples, sources = [], []
    for own, steps, own_parts in zip(labels, picks, parts, strict=True):
        renumber = np.arange(len(own.levels))
        if not levels.ordered:
            renumber = np.array([levels.names.index(name) for name in own.levels.names])
        table = np.concatenate([renumber, [-2, -1]]).astype(np.int8)  # negative levels stay
        samples += [part.with_levels(table[part.levels]) for part in own_parts]
        if steps:
            counts = np.bincount(
                renumber, sum(picked.counts for picked in steps.values()), len(levels)
            )
            rows = sum(picked.rows for picked in steps.values())
            name, probes = own.dataset.path.name, own.fingerprint.probes(max(steps))
            sources.append(
                Source(name, describe_steps(steps), rows, counts.astype(int).tolist(), probes)
            )
    if not samples:
        raise AvatarError(f"{labels[0].dataset.path}: every labelled site lacks data")
    sample, terms = Sample.join(samples), list(families)
    origins = np.repeat(np.arange(len(parts)), [sum(map(len, own)) for own in parts])
    return Rows(
        sample,
        terms,
        _candidates(families, sample, labels[0].dataset, options),
        levels,
        sources,
        origins,
    )


def _common_levels(labels: Sequence[Labels]) -> Levels:
    every = [own.levels for own in labels]
    if not any(levels.ordered for levels in every):
        return Levels(
            tuple(dict.fromkeys(name for levels in every for name in levels.names)), False
        )
    named = [levels for levels in every if levels != Levels()] or every
    longest = max(named, key=len)
    for own in labels:
        alike = own.levels.ordered and own.levels.names == longest.names[: len(own.levels)]
        if not alike and not (own.levels == Levels() and longest.ordered and len(longest) >= 3):
            raise AvatarError(
                f"the labels of {own.dataset.path} have the levels {listing(own.levels.names)}, "
                f"but others have {listing(longest.names)}"
            )
    return longest


def _candidates(
    families: dict[Term, str], sample: Sample, dataset: Dataset, options: TrainOptions
) -> list[Candidate]:
    """What each feature costs, and below what size its values are only round-off."""
    probe = np.abs(sample.values[:, :: len(sample) // 4096 | 1])
    largest = np.max(probe, axis=1, where=np.isfinite(probe), initial=0).tolist()
    sizes = dict(zip(families, largest, strict=True))
    group_of = {Term(name): group for group in dataset.groups.values() for name in group.fields}
    has_invariants = any(
        term.args and term.inputs[0].name in dataset.groups for term in families if term.inputs
    )
    optional = {name for name, family in plugins("features").items() if family.optional}
    optional -= expand(options.include, dataset)
    candidates = []
    for term, family in families.items():
        group = group_of.get(term)
        siblings = max(sizes.get(Term(name), 0) for name in group.fields) if group else 0
        computed = family not in (FIELDS, EXPRESSIONS)
        candidates.append(
            Candidate(
                cost=sum(map(operators.cost, operators.calls([term]))),
                floor=1e-6 * sizes[term] if computed else 1e-9 * siblings,
                oriented=bool(group) and has_invariants,
                optional=family if family in optional else "",
            )
        )
    return candidates
