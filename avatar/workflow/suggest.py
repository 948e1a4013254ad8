"""Where to label next."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from avatar.data import Dataset, Steps, select_steps
from avatar.features import Evaluator, describe
from avatar.features.survey import propose
from avatar.findings.regions import Region, find_regions
from avatar.labels import UNPAINTED, Labels
from avatar.rules import Model
from avatar.workflow import inputs
from avatar.workflow.avatar import load
from avatar.workflow.search import Searcher

_MAX_STEPS, _MAX_SITE_STEPS, _SAMPLE_ROWS = 48, 8_000_000, 20_000


def suggest(
    data: inputs.Data,
    avatar: Model | str | Path | None = None,
    steps: Steps = None,
    top: int = 10,
    labels: inputs.LabelSource = None,
    rename: dict[str, str] | None = None,
) -> list[dict[str, Any]]:
    """Unpainted regions, best first: where an avatar is in doubt, or without one, what stands out.

    Unless `steps` are given, a long or large run is looked at on evenly spaced steps.
    """
    dataset = inputs.open(data)
    chosen = select_steps(steps, dataset.step_count, dataset.path)
    if steps is None:
        most = int(np.clip(_MAX_SITE_STEPS // max(dataset.geometry().size, 1), 3, _MAX_STEPS))
        chosen = chosen[:: -((len(chosen) - 1) // most + 1)][::-1]
    painted = Labels.own(dataset) if labels is None else inputs.open_labels(dataset, labels)
    if avatar is None:
        found = _standouts(dataset, chosen, painted, top)
    else:
        model = avatar if isinstance(avatar, Model) else load(avatar)
        found = _doubts(Searcher(model, dataset, rename), chosen, painted, top)
    keys = ("step", "node", "size", "position", "score")
    return [
        {"rank": rank, **{key: region.summary(dataset)[key] for key in keys}, "reason": reason}
        for rank, (region, reason) in enumerate(found[:top], 1)
    ]


def _doubts(
    searcher: Searcher, steps: list[int], labels: Labels, top: int
) -> list[tuple[Region, str]]:
    doubts = {r.step: r.doubt for r in searcher.search(steps, doubt=True) if r.doubt is not None}
    level = min(110, max(1, 0.7 * max(int(doubt.max(initial=0)) for doubt in doubts.values())))
    reason = "the partition models disagree" if level > 77 else "the score is nearest the cut"
    regions = _spread_out(labels, steps, lambda step: (doubts[step] >= level, doubts[step]), top)
    return [(region, reason) for region in regions]


def _standouts(
    dataset: Dataset, steps: list[int], labels: Labels, top: int
) -> list[tuple[Region, str]]:
    """Outliers in turn with small clusters, by the fields and their simplest derived features."""
    from avatar.learning.exploring import Explorer

    proposed = propose([dataset], exclude=["neighbourhood", "history", "contact"])
    components = {name for group in dataset.groups.values() for name in group.fields}
    plain = [t for t in proposed if t.name not in components or len(proposed) == len(components)]
    terms = (plain if dataset.geometry().kind != "image" else [t for t in plain if not t.args])[:64]
    evaluator, rng = Evaluator(dataset, terms), np.random.default_rng(0)
    sites = {
        step: np.unique(
            rng.integers(max(dataset.geometry(step).size, 1), size=_SAMPLE_ROWS // len(steps) + 1)
        )
        for step in steps
    }
    explorer = Explorer(np.hstack([values for _, values in evaluator.at(sites)]))
    seen = {step: np.empty((2, dataset.geometry(step).size), np.uint8) for step in steps}
    for step, window, parts in evaluator.map(
        lambda f: explorer.survey(np.array(evaluator.values(f))), steps
    ):
        for whole, part in zip(seen[step], parts, strict=True):
            window.place(whole, window.crop(part))
    peak = max(int(oddness.max(initial=0)) for oddness, _ in seen.values())
    level = max(1, min(explorer.outlier_level, peak))

    found = []
    for region in _spread_out(
        labels, steps, lambda step: (seen[step][0] >= level, seen[step][0]), top
    ):
        ((_, values),) = evaluator.at({region.best.step: np.array([region.best.peak])})
        feature, high = explorer.standout(values[:, 0])
        found.append(
            (region, f"outlier: unusually {'high' if high else 'low'} {describe(terms[feature])}")
        )
    clusters = []
    for cluster, (share, feature, high) in enumerate(explorer.clusters[: top // 2]):
        reason = f"cluster of {share:.1%} of the data: {'high' if high else 'low'} {describe(terms[feature])}"
        members = _spread_out(labels, steps, lambda s, c=cluster: (seen[s][1] == c, seen[s][0]), 1)  # type: ignore[misc]
        clusters += [(region, reason) for region in members]
    for place, cluster_found in enumerate(clusters):
        found.insert(2 * place + 1, cluster_found)
    return found


def _spread_out(
    labels: Labels,
    steps: list[int],
    interest: Callable[[int], tuple[np.ndarray, np.ndarray]],
    top: int,
) -> list[Region]:
    """The weightiest unpainted regions, sparing steps at or beside those already taken."""

    def fetch(step: int) -> tuple[np.ndarray, np.ndarray]:
        inside, grades = interest(step)
        return (inside & (labels.painted(step) == UNPAINTED)).astype(np.int8), grades

    regions, _ = find_regions(labels.dataset, steps, fetch, track=False)
    weights = np.array([region.best.weight for region in regions]) + 1e-9
    at, chosen = np.array([region.best.step for region in regions]), []
    reach = max(1.0, labels.dataset.step_count / 12) if labels.dataset.temporal else 1e-3
    for _ in range(min(top, len(regions))):
        best = int(np.argmax(weights))
        chosen.append(regions[best])
        weights *= 1 - 0.7 * np.exp(-(((at - at[best]) / reach) ** 2))
        weights[best] = -1
    return chosen
