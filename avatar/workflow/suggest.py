"""Where to label next."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from avatar.data import Dataset, Steps, select_steps
from avatar.features import Evaluator, Term, describe, propose
from avatar.findings.regions import Region, find_regions
from avatar.labels import UNPAINTED, Labels
from avatar.labels.opening import LabelSource, open_labels
from avatar.rules import Model
from avatar.rules.search import Searcher
from avatar.workflow import inputs
from avatar.workflow.library import load

_MAX_STEPS, _MAX_SITE_STEPS, _SAMPLE_ROWS = 48, 8_000_000, 20_000


def suggest(
    data: inputs.Data,
    avatar: Model | str | Path | None = None,
    steps: Steps = None,
    top: int = 10,
    labels: LabelSource = None,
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
    painted = Labels.own(dataset) if labels is None else open_labels(dataset, labels)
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
    regions = _spread_out(labels, doubts, lambda step: doubts[step] >= level, top)
    return [(region, reason) for region in regions]


def _standouts(
    dataset: Dataset, steps: list[int], labels: Labels, top: int
) -> list[tuple[Region, str]]:
    """Outliers in turn with small clusters."""
    from avatar.learning.exploring import Explorer

    evaluator, rng = Evaluator(dataset, _plain_terms(dataset)), np.random.default_rng(0)
    sizes = {step: dataset.geometry(step).size for step in steps}
    sites = {
        s: np.unique(rng.integers(n, size=_SAMPLE_ROWS // len(steps) + 1)) for s, n in sizes.items()
    }
    explorer = Explorer(np.hstack([values for _, values in evaluator.at(sites)]))
    oddness, membership = ({s: np.empty(n, np.uint8) for s, n in sizes.items()} for _ in range(2))
    for step, window, parts in evaluator.map(
        lambda f: explorer.survey(np.array(evaluator.values(f))), steps
    ):
        window.place(oddness[step], window.crop(parts[0]))
        window.place(membership[step], window.crop(parts[1]))

    def words(feature: int, high: bool) -> str:
        return f"{'high' if high else 'low'} {describe(evaluator.terms[feature])}"

    level = max(1, min(explorer.outlier_level, max(int(own.max()) for own in oddness.values())))
    outliers = _spread_out(labels, oddness, lambda step: oddness[step] >= level, top)
    peaks = {s: np.array([r.best.peak for r in outliers if r.best.step == s], int) for s in steps}
    rows = {step: iter(values.T) for step, values in evaluator.at(peaks)}
    found = [
        (r, f"outlier: unusually {words(*explorer.standout(next(rows[r.best.step])))}")
        for r in outliers
    ]
    for cluster, (share, feature, high) in enumerate(explorer.clusters[: top // 2]):
        members = {step: own == cluster for step, own in membership.items()}
        for region in _spread_out(labels, oddness, members.__getitem__, 1):
            found.insert(
                2 * cluster + 1,
                (region, f"cluster of {share:.0%} of the data: {words(feature, high)}"),
            )
    return found


def _plain_terms(dataset: Dataset) -> list[Term]:
    """The fields, with invariants and strain in place of components. An image's bands suffice."""
    if dataset.geometry().kind != "mesh":
        return list(propose([dataset], derived=False, include=["invariants", "gradients"]))[:64]
    terms = propose([dataset], derived=False, include=["invariants", "deformation"])
    components = {Term(name) for group in dataset.groups.values() for name in group.fields}
    return ([term for term in terms if term not in components] or list(terms))[:64]


def _spread_out(
    labels: Labels, grades: dict[int, np.ndarray], inside: Callable[[int], np.ndarray], top: int
) -> list[Region]:
    """The weightiest unpainted regions, sparing steps at or beside those already taken."""

    def fetch(step: int) -> tuple[np.ndarray, np.ndarray]:
        return (inside(step) & (labels.painted(step) == UNPAINTED)).astype(np.int8), grades[step]

    regions, _ = find_regions(labels.dataset, list(grades), fetch, track=False)
    weights = np.array([region.best.weight for region in regions]) + 1e-9
    at, chosen = np.array([region.best.step for region in regions]), []
    reach = max(1.0, labels.dataset.step_count / 12) if labels.dataset.temporal else 1e-3
    for _ in range(min(top, len(regions))):
        best = int(np.argmax(weights))
        chosen.append(regions[best])
        weights *= 1 - 0.7 * np.exp(-(((at - at[best]) / reach) ** 2))
        weights[best] = -1
    return chosen
