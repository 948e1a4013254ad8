"""Sampling the labelled steps on a Dask cluster."""

from collections.abc import Sequence
from typing import Any

from avatar.features import Evaluator, Term
from avatar.labels import Labels
from avatar.learning.sample import Sample
from avatar.workflow.cluster import RemoteData, gather, step_runs
from avatar.workflow.scheduler import connected
from avatar.workflow.training import rows
from avatar.workflow.training.options import TrainOptions
from avatar.workflow.training.sampling import Picks, pick


def sample_on_cluster(client: Any, labels: Sequence[Labels], options: TrainOptions) -> rows.Rows:
    steps, budget = rows.plan(labels, options)
    remotes = [RemoteData.of(own.dataset, own) for own in labels]
    with connected(client) as cluster:
        picks = gather(
            cluster, _pick, [(r, own, budget) for r, own in zip(remotes, steps, strict=True)]
        )
        (families,) = gather(cluster, _propose, [(remotes, picks, options)])
        tasks = [
            (
                index,
                (
                    RemoteData.of(own.dataset),
                    list(families),
                    {step: picks[index][step] for step in run},
                ),
            )
            for index, own in enumerate(labels)
            for run in step_runs(cluster, steps[index])
        ]
        samples = gather(cluster, _sample, [arguments for _, arguments in tasks])
    parts: list[list[Sample]] = [[] for _ in labels]
    for (index, _), found in zip(tasks, samples, strict=True):
        parts[index] += found
    return rows.assemble(labels, picks, parts, families, options)


def _pick(remote: RemoteData, steps: list[int], budget: int) -> dict[int, Picks]:
    return pick(remote.labels(), steps, budget, 1)


def _propose(
    remotes: list[RemoteData], picks: list[dict[int, Picks]], options: TrainOptions
) -> dict[Term, str]:
    return rows.candidate_terms([remote.labels() for remote in remotes], picks, options)


def _sample(remote: RemoteData, terms: list[Term], picks: dict[int, Picks]) -> list[Sample]:
    dataset = remote.dataset()
    found = Evaluator(dataset, terms, workers=1).at(
        {step: own.sites for step, own in picks.items()}
    )
    return [rows.as_sample(dataset, step, picks[step], values) for step, values in found]
