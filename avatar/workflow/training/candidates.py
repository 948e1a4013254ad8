"""The features that training tries, and what the learner should know of each."""

from collections.abc import Sequence

import numpy as np

from avatar.data import Dataset
from avatar.features import Change, Term, altered_by, operators, propose
from avatar.features.candidates import EXPRESSIONS, FIELDS, expand
from avatar.features.survey import Example
from avatar.labels import Labels
from avatar.learning.candidate import Candidate
from avatar.learning.sample import Sample
from avatar.registry import plugins
from avatar.workflow.training.options import TrainOptions
from avatar.workflow.training.sampling import Picks

#: Round-off, as a share of a derived feature's size, and of the largest component of a vector.
_DERIVED_ROUND_OFF = 1e-6
_COMPONENT_ROUND_OFF = 1e-9
_PROBED_ROWS = 4096


def candidate_terms(
    labels: Sequence[Labels], picks: Sequence[dict[int, Picks]], options: TrainOptions
) -> dict[Term, str]:
    """Each feature with the name of its family."""

    def examples() -> list[Example]:
        found = []
        for each, picked_steps in zip(labels, picks, strict=True):
            for step, picked in picked_steps.items():
                levels = picked.sample.levels
                if (is_painted := levels >= 0).any():
                    sites = picked.sites[is_painted]
                    found.append(Example(each.dataset, step, sites, levels[is_painted]))
        return found

    # A field that the labels were copied from would give the answer away.
    copied = {stroke.variable for each in labels for stroke in each.strokes if stroke.variable}
    datasets = [each.dataset for each in labels]
    return propose(
        datasets,
        derived=options.derived,
        include=options.include,
        exclude=[*options.exclude, *sorted(copied.intersection(datasets[0].fields))],
        expressions=options.expressions,
        settings=options.settings,
        examples=examples,
    )


def describe_candidates(
    families: dict[Term, str], sample: Sample, dataset: Dataset, options: TrainOptions
) -> list[Candidate]:
    probe = np.abs(sample.values[:, :: len(sample) // _PROBED_ROWS | 1])
    largest = np.max(probe, axis=1, where=np.isfinite(probe), initial=0).tolist()
    sizes = dict(zip(families, largest, strict=True))
    floors = {
        term: _DERIVED_ROUND_OFF * sizes[term]
        for term, family in families.items()
        if family not in (FIELDS, EXPRESSIONS)
    }
    for group in dataset.groups.values():
        components = [Term(name) for name in group.fields]
        size = max(sizes.get(component, 0) for component in components)
        floors |= dict.fromkeys(components, _COMPONENT_ROUND_OFF * size)
    optional = {name for name, family in plugins("features").items() if family.optional}
    optional -= expand(options.include, dataset)
    candidates = []
    for term, family in families.items():
        # What the user asked for by name, or has no choice but to use, is not held against it.
        is_chosen = family == EXPRESSIONS or not options.derived
        candidates.append(
            Candidate(
                cost=sum(map(operators.cost, operators.calls([term]))),
                floor=floors.get(term, 0),
                altered_by=Change(0) if is_chosen else altered_by(term, dataset),
                optional=family if family in optional else "",
            )
        )
    return candidates
