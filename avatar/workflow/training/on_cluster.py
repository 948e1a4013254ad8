"""Sampling the labelled steps on a Dask cluster."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from avatar.data import Dataset
from avatar.features import Evaluator, Term
from avatar.features.passes import Overalls, known_overalls
from avatar.labels import Labels
from avatar.workflow.cluster import RemoteData, gather, make_passes, step_runs
from avatar.workflow.scheduler import connected
from avatar.workflow.training.candidates import candidate_terms
from avatar.workflow.training.options import TrainOptions
from avatar.workflow.training.rows import LabelledRows, assemble, plan
from avatar.workflow.training.sampling import Picks, pick


@dataclass(frozen=True)
class _Features:
    """Enough for a worker to compute the candidate features of one dataset."""

    remote: RemoteData
    terms: list[Term]
    overalls: Overalls

    def evaluator(self) -> Evaluator:
        evaluator = Evaluator(self.remote.dataset(), self.terms, workers=1)
        known_overalls(evaluator).update(self.overalls)
        return evaluator

    def at(self, sites: dict[int, np.ndarray]) -> dict[int, np.ndarray]:
        return dict(self.evaluator().at(sites))


def sample_on_cluster(client: Any, labels: Sequence[Labels], options: TrainOptions) -> LabelledRows:
    steps, budget = plan(labels, options)
    remotes = [RemoteData.of(each.dataset, each) for each in labels]
    with connected(client) as cluster:
        tasks = [(remote, chosen, budget) for remote, chosen in zip(remotes, steps, strict=True)]
        picks = gather(cluster, _pick, tasks)
        (families,) = gather(cluster, _propose, [(remotes, picks, options)])
        values = (
            (index, step, matrix)
            for index, each in enumerate(labels)
            for step, matrix in _values(cluster, each.dataset, list(families), picks[index])
        )
        return assemble(labels, picks, values, families, options)


def _values(
    cluster: Any, dataset: Dataset, terms: list[Term], picks: dict[int, Picks]
) -> Iterator[tuple[int, np.ndarray]]:
    """A task is some sections of a split mesh through all the steps, or else some steps."""
    evaluator = Evaluator(dataset, terms)
    features = _Features(RemoteData.of(dataset), terms, known_overalls(evaluator))
    if picks and (mesh := evaluator.split_mesh()):
        sections = {step: mesh.sections_of(picked.sites) for step, picked in picks.items()}
        lots = make_passes(cluster, evaluator, features.evaluator, list(picks))
        shares = [{step: np.isin(sections[step], lot) for step in picks} for lot in lots]
    else:
        runs = step_runs(cluster, list(picks))
        shares = [{step: np.ones(len(picks[step].sites), bool) for step in run} for run in runs]
    tasks = [({step: picks[step].sites[mask] for step, mask in share.items()},) for share in shares]
    found = gather(cluster, features.at, tasks)
    for step, picked in picks.items():
        matrix = np.empty((len(terms), len(picked.sites)), np.float32)
        for share, by_step in zip(shares, found, strict=True):
            if step in by_step:
                matrix[:, share[step]] = by_step.pop(step)
        yield step, matrix


def _pick(remote: RemoteData, steps: list[int], budget: int) -> dict[int, Picks]:
    return pick(remote.labels(), steps, budget, 1)


def _propose(
    remotes: list[RemoteData], picks: list[dict[int, Picks]], options: TrainOptions
) -> dict[Term, str]:
    return candidate_terms([remote.labels() for remote in remotes], picks, options)
