"""Sampling the labelled steps on a Dask cluster."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from avatar.features import Evaluator, Term
from avatar.labels import Labels
from avatar.workflow.cluster import RemoteData, gather, step_runs
from avatar.workflow.scheduler import connected
from avatar.workflow.training.candidates import candidate_terms
from avatar.workflow.training.options import TrainOptions
from avatar.workflow.training.rows import LabelledRows, assemble, plan
from avatar.workflow.training.sampling import Picks, pick


def sample_on_cluster(client: Any, labels: Sequence[Labels], options: TrainOptions) -> LabelledRows:
    steps, budget = plan(labels, options)
    remotes = [RemoteData.of(each.dataset, each) for each in labels]
    with connected(client) as cluster:
        tasks = [(remote, chosen, budget) for remote, chosen in zip(remotes, steps, strict=True)]
        picks = gather(cluster, _pick, tasks)
        (families,) = gather(cluster, _propose, [(remotes, picks, options)])
        runs = [
            (index, {step: picks[index][step].sites for step in run})
            for index in range(len(labels))
            for run in step_runs(cluster, steps[index])
        ]
        bare = [RemoteData.of(each.dataset) for each in labels]
        found = gather(cluster, _values, [(bare[i], list(families), sites) for i, sites in runs])
    values = (
        (index, step, matrix)
        for (index, _), by_step in zip(runs, found, strict=True)
        for step, matrix in by_step.items()
    )
    return assemble(labels, picks, values, families, options)


def _pick(remote: RemoteData, steps: list[int], budget: int) -> dict[int, Picks]:
    return pick(remote.labels(), steps, budget, 1)


def _propose(
    remotes: list[RemoteData], picks: list[dict[int, Picks]], options: TrainOptions
) -> dict[Term, str]:
    return candidate_terms([remote.labels() for remote in remotes], picks, options)


def _values(
    remote: RemoteData, terms: list[Term], sites: dict[int, np.ndarray]
) -> dict[int, np.ndarray]:
    return dict(Evaluator(remote.dataset(), terms, workers=1).at(sites))
