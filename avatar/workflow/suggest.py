"""Where to label next."""

import math
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TypedDict

import numpy as np

from avatar.data import Dataset, Steps, select_steps
from avatar.errors import AvatarError
from avatar.features import Evaluator, Frame, Term, describe, propose
from avatar.findings.regions import Region, find_regions
from avatar.labels import UNPAINTED, Labels
from avatar.labels.opening import LabelSource, open_labels
from avatar.rules import Model
from avatar.rules.search import Searcher
from avatar.workflow import inputs
from avatar.workflow.library import load

if TYPE_CHECKING:
    from avatar.learning.exploring import Explorer

#: A hint must come quickly, so it looks at few steps, and at fewer of a large run.
_MOST_STEPS = 48
_FEWEST_STEPS = 3
_MOST_SITES = 8_000_000
#: Enough rows and features to tell what is usual in the data.
_SAMPLE_ROWS = 20_000
_MOST_FEATURES = 64
#: Doubt, in 255ths, that is always worth a look. If the avatar is surer than that everywhere,
#: the sites with this share of its greatest doubt are taken.
_CLEAR_DOUBT = 110
_SHARE_OF_GREATEST_DOUBT = 0.7
#: The most that nearness to the cut adds to doubt. Any more comes from the committee's dissent.
_DOUBT_FROM_NEARNESS = 77
#: Neighbouring steps are near copies. So a suggestion takes this share of the weight from the
#: regions at its step, and less from those within about this share of the run.
_CROWDING_PENALTY = 0.7
_CROWDING_REACH = 1 / 12

#: A byte per site, for each step's index.
_Grades = dict[int, np.ndarray]


class Suggestion(TypedDict):
    """A place worth labelling."""

    rank: int
    step: int
    node: int
    size: int
    position: list[float]
    score: float
    reason: str


class _Candidate(NamedTuple):
    region: Region
    reason: str


def suggest(
    data: inputs.Data,
    avatar: Model | str | Path | None = None,
    steps: Steps = None,
    top: int = 10,
    labels: LabelSource = None,
    rename: dict[str, str] | None = None,
) -> list[Suggestion]:
    """Name the unpainted regions that are most worth labelling next.

    With an avatar, they are where it is in doubt: where a committee of small extra trees
    disagrees with its rules, or its score is near the cut between low and salient. Without one,
    they are outliers, in turn with the smaller clusters of the data.

    Parameters
    ----------
    data : path, Dataset or PyVista mesh
        Where to look.
    avatar : Avatar, path or name, optional
        The avatar whose doubts to follow.
    steps : str, int or sequence of int, optional
        Counted from 1, such as ``"10-20"``. By default, up to 48 evenly spaced steps.
    top : int
        The most suggestions to return.
    labels : path or Labels, optional
        Sites that are painted there are passed over. By default, your own labels for the data.
    rename : dict, optional
        What the avatar's fields are in this data, as for `Avatar.apply`.

    Returns
    -------
    list of Suggestion
        Dictionaries, best first. Each has its ``rank`` and ``step``, both from 1; the region's
        ``size`` in sites; the id, ``position`` and ``score`` of a ``node`` amid it; and the
        ``reason`` in words. The score, from 0 to 1, is how doubtful or how unusual that node is.

    Examples
    --------
    >>> places = avatar.suggest("crush.ex2", steps="20,30", top=3)
    >>> [place["rank"] for place in places]
    [1, 2, 3]
    >>> places[0]["reason"]  # doctest: +ELLIPSIS
    'outlier: unusually high ...'
    """
    if top < 1:
        raise AvatarError(f"top must be 1 or more, not {top}")
    dataset = inputs.open(data)
    indices = select_steps(steps, dataset.step_count, dataset.path)
    if steps is None:
        indices = _evenly_spaced(indices, dataset.geometry().size)
    painted = Labels.own(dataset) if labels is None else open_labels(dataset, labels)
    if avatar is None:
        candidates = _standouts(dataset, indices, painted, top)
    else:
        model = avatar if isinstance(avatar, Model) else load(avatar)
        candidates = _doubts(Searcher(model, dataset, rename), indices, painted, top)
    return [_suggestion(rank, found, dataset) for rank, found in enumerate(candidates[:top], 1)]


def _suggestion(rank: int, candidate: _Candidate, dataset: Dataset) -> Suggestion:
    summary = candidate.region.summary(dataset)
    return Suggestion(
        rank=rank,
        step=summary["step"],
        node=summary["node"],
        size=summary["size"],
        position=summary["position"],
        score=summary["score"],
        reason=candidate.reason,
    )


def _evenly_spaced(steps: list[int], sites_per_step: int) -> list[int]:
    """As many steps as can be afforded, ending with the last."""
    affordable = _MOST_SITES // max(sites_per_step, 1)
    count = min(max(affordable, _FEWEST_STEPS), _MOST_STEPS)
    stride = math.ceil(len(steps) / count)
    return sorted(steps[::-stride])


def _doubts(searcher: Searcher, steps: list[int], labels: Labels, top: int) -> list[_Candidate]:
    results = searcher.search(steps, doubt=True)
    doubts = {result.step: result.doubt for result in results if result.doubt is not None}
    threshold = min(max(_SHARE_OF_GREATEST_DOUBT * _greatest(doubts), 1), _CLEAR_DOUBT)
    if threshold > _DOUBT_FROM_NEARNESS:
        reason = "other rules that fit your labels disagree here"
    else:
        reason = "the score is nearest the cut"
    regions = _spread_out(labels, doubts, lambda step: doubts[step] >= threshold, top)
    return [_Candidate(region, reason) for region in regions]


def _standouts(dataset: Dataset, steps: list[int], labels: Labels, top: int) -> list[_Candidate]:
    """Outliers in turn with small clusters."""
    from avatar.learning.exploring import Explorer  # it loads scikit-learn

    evaluator = Evaluator(dataset, _plain_terms(dataset)[:_MOST_FEATURES])
    sizes = {step: dataset.geometry(step).size for step in steps}
    explorer = Explorer(_sample(evaluator, sizes))
    oddness, cluster_of = _survey(explorer, evaluator, sizes)

    def words(feature: int, is_high: bool) -> str:
        return f"{'high' if is_high else 'low'} {describe(evaluator.terms[feature])}"

    threshold = max(1, min(explorer.outlier_level, _greatest(oddness)))
    outliers = _spread_out(labels, oddness, lambda step: oddness[step] >= threshold, top)
    candidates = [
        _Candidate(region, f"outlier: unusually {words(*explorer.standout(values))}")
        for region, values in zip(outliers, _values_at_peaks(evaluator, outliers), strict=True)
    ]
    for cluster, (share, feature, is_high) in enumerate(explorer.clusters[: top // 2]):
        members = {step: clusters == cluster for step, clusters in cluster_of.items()}
        reason = f"cluster of {share:.0%} of the data: {words(feature, is_high)}"
        for region in _spread_out(labels, oddness, members.__getitem__, top=1):
            candidates.insert(2 * cluster + 1, _Candidate(region, reason))
    return candidates


def _plain_terms(dataset: Dataset) -> list[Term]:
    """The fields, with invariants and strain in place of components. An image's bands suffice."""
    if dataset.geometry().kind != "mesh":
        return list(propose([dataset], derived=False, include=["invariants", "gradients"]))
    terms = propose([dataset], derived=False, include=["invariants", "deformation"])
    components = {Term(name) for group in dataset.groups.values() for name in group.fields}
    return [term for term in terms if term not in components] or list(terms)


def _sample(evaluator: Evaluator, sizes: dict[int, int]) -> np.ndarray:
    """Values at random sites of each step, as (features, rows)."""
    random = np.random.default_rng(0)
    per_step = _SAMPLE_ROWS // len(sizes) + 1
    sites = {step: np.unique(random.integers(size, size=per_step)) for step, size in sizes.items()}
    return np.hstack([values for _, values in evaluator.at(sites)])


def _survey(
    explorer: Explorer, evaluator: Evaluator, sizes: dict[int, int]
) -> tuple[_Grades, _Grades]:
    """How odd each site is, and its cluster."""

    def survey(frame: Frame) -> tuple[np.ndarray, np.ndarray]:
        return explorer.survey(np.array(evaluator.values(frame)))

    oddness = {step: np.empty(size, np.uint8) for step, size in sizes.items()}
    cluster_of = {step: np.empty(size, np.uint8) for step, size in sizes.items()}
    for step, window, (window_oddness, window_clusters) in evaluator.map(survey, list(sizes)):
        window.place(oddness[step], window.crop(window_oddness))
        window.place(cluster_of[step], window.crop(window_clusters))
    return oddness, cluster_of


def _values_at_peaks(evaluator: Evaluator, regions: list[Region]) -> list[np.ndarray]:
    """The features' values at the peak of each region."""
    peaks: dict[int, list[int]] = {}
    for region in regions:
        peaks.setdefault(region.best.step, []).append(region.best.peak)
    sites = {step: np.array(peaks[step]) for step in sorted(peaks)}
    rows = {step: iter(values.T) for step, values in evaluator.at(sites)}
    return [next(rows[region.best.step]) for region in regions]


def _greatest(grades: _Grades) -> int:
    return max(int(values.max(initial=0)) for values in grades.values())


def _spread_out(
    labels: Labels, grades: _Grades, inside: Callable[[int], np.ndarray], top: int
) -> list[Region]:
    """The weightiest unpainted regions, sparing steps at or beside those already taken."""

    def fetch(step: int) -> tuple[np.ndarray, np.ndarray]:
        is_open = inside(step) & (labels.painted(step) == UNPAINTED)
        return is_open.astype(np.int8), grades[step]

    dataset = labels.dataset
    regions, _ = find_regions(dataset, list(grades), fetch, track=False)
    weights = np.array([region.best.weight for region in regions])
    steps = np.array([region.best.step for region in regions])
    reach = max(1.0, _CROWDING_REACH * dataset.step_count)
    chosen: list[int] = []
    for _ in range(min(top, len(regions))):
        best = int(np.argmax(weights))
        chosen.append(best)
        apart = steps - steps[best]
        closeness = np.exp(-((apart / reach) ** 2)) if dataset.temporal else apart == 0
        weights *= 1 - _CROWDING_PENALTY * closeness
        weights[chosen] = -1
    return [regions[index] for index in chosen]
