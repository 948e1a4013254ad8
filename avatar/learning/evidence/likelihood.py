"""What labels mean: how likely the user was to paint them, if a hypothesis is what they want."""

from typing import NamedTuple

import numpy as np

from avatar.labels import DONT_KNOW, UNPAINTED
from avatar.learning import tuning
from avatar.learning.evidence.hypotheses import RowGroups
from avatar.learning.logistic import logistic, softplus
from avatar.learning.sample import Sample, SampledStroke, Way

#: On a regular mesh, many distances are equal but for round-off.
_TIE = 1.001


class Painting(NamedTuple):
    """Steps that were labelled in one way, and so are all complete or all not."""

    steps: np.ndarray
    #: How many strokes' worth of evidence its outline is.
    strokes: float
    #: The F1 with which a hypothesis must draw it for it to be complete.
    bar: float


class _Groups(NamedTuple):
    """Something of each group of rows. A painting has two groups: its paint, and the rest."""

    strokes: np.ndarray
    steps: np.ndarray
    rims: np.ndarray
    paintings: np.ndarray


class StrokeModel:
    """The evidence on one question, to which the mask `wanted` gives the painted rows' answers.

    A hypothesis is judged only by the share that it marks of each stroke, step and painting.
    """

    def __init__(self, sample: Sample, wanted: np.ndarray, prior: tuning.Prior) -> None:
        self._prior = prior
        self._strokes = _some(sample.strokes)
        self._sizes = [float(sample.weights[stroke.rows].sum()) for stroke in self._strokes]
        self._is_wanted = [bool(wanted[stroke.rows[0]]) for stroke in self._strokes]
        steps = np.unique(sample.steps, return_inverse=True)[1]
        self._step_of = [steps[stroke.rows[0]] for stroke in self._strokes]
        self._unseen = np.bincount(steps, sample.levels != DONT_KNOW) == 0
        # The sites that a usual row stands for. The sample cannot tell sizes below that apart.
        grain = np.bincount(steps, sample.weights**2) / np.bincount(steps, sample.weights)
        self._grain = grain.astype(np.float32)
        self._paintings = _paintings(sample, wanted)
        groups = [_stressing_the_middle(stroke, sample.positions) for stroke in self._strokes]
        on_steps = [steps == step for step in range(len(self._unseen))]
        groups += [np.flatnonzero(on_step) for on_step in on_steps]
        groups += [np.flatnonzero(on_step & sample.rim & ~wanted) for on_step in on_steps]
        for painting in self._paintings:
            seen = np.isin(sample.steps, painting.steps) & (sample.levels != DONT_KNOW)
            groups += [np.flatnonzero(seen & wanted), np.flatnonzero(seen & ~wanted)]
        self.groups = RowGroups(groups, sample.weights)

    def log_likelihood(self, shares: np.ndarray) -> np.ndarray:
        """Per hypothesis, given the `shares` that it marks as (groups, hypotheses)."""
        marked = self._by_kind(shares)
        sizes = self._by_kind(self.groups.sizes.astype(np.float32))
        if_sloppy = np.zeros(shares.shape[1], np.float32)
        if_neat = if_sloppy + tuning.NEAT_HAND
        for index, stroke in enumerate(self._strokes):
            step = self._step_of[index]
            size = self._sizes[index]
            is_wanted = self._is_wanted[index]
            right = marked.strokes[index] if is_wanted else 1 - marked.strokes[index]
            sloppy = neat = _mostly_right(right, size, stroke.way, is_wanted)
            if is_wanted and stroke.way is not Way.JUDGED:
                neat = _up_to_the_border(right, marked.rims[step] if sizes.rims[step] else 1)
                # The size principle: the less is salient, the likelier a stroke at just this place.
                margin = tuning.ROOM * max(size, self._grain[step]) / sizes.steps[step]
                extent = ((marked.steps[step] + margin) / (1 + margin)) ** tuning.TIGHTNESS
                touching = tuning.TOUCH / max(size, tuning.SMALLEST_BRUSH) * right
                sloppy = (sloppy + touching) / extent
                neat = neat / extent
            slip = self._prior.first_slip ** (1 - stroke.recency)
            slip *= self._prior.last_slip**stroke.recency
            if_sloppy += np.log((1 - slip) * sloppy + slip)
            if_neat += np.log((1 - slip) * neat + slip)
        total = if_sloppy + softplus(if_neat - if_sloppy)
        flooded = np.maximum(2 * marked.steps[self._unseen] - 1, 0)
        total -= tuning.FLOOD * np.square(flooded).sum(axis=0)
        return total + softplus(self._log_odds_complete(shares)).sum(axis=0)

    def complete_steps(self, marks: np.ndarray) -> list[int]:
        """The steps whose painting is more likely complete than not, given posterior draws."""
        chances = logistic(self._log_odds_complete(self.groups.marked(marks))).mean(axis=1)
        complete = [p for p, chance in zip(self._paintings, chances, strict=True) if chance > 0.5]
        return [step for painting in complete for step in painting.steps.tolist()]

    def _log_odds_complete(self, shares: np.ndarray) -> np.ndarray:
        """(paintings, hypotheses)."""
        sizes = self._by_kind(self.groups.sizes.astype(np.float32)).paintings[:, None]
        marked = self._by_kind(shares).paintings * sizes
        f1 = (2 * marked[::2] + 1) / (sizes[::2] + marked[::2] + marked[1::2] + 1)
        for row, painting in zip(f1, self._paintings, strict=True):
            row[:] = tuning.OUTLINE * painting.strokes**0.5 * (row - painting.bar)
        return f1

    def _by_kind(self, per_group: np.ndarray) -> _Groups:
        counts = [len(self._strokes), len(self._unseen), len(self._unseen)]
        return _Groups(*np.split(per_group, np.cumsum(counts)))


def _mostly_right(right: np.ndarray, size: float, way: Way, is_wanted: bool) -> np.ndarray:
    """A stroke spills, so it need only be mostly right, and gains little from being wholly so."""
    if way is Way.JUDGED:
        return logistic((right - tuning.VERDICT_RIGHT) / tuning.SOFTNESS)
    spared = 1 - tuning.SPILL_SITES / max(size, tuning.SMALLEST_BRUSH)
    if is_wanted:
        return logistic((right - spared * tuning.SALIENT_RIGHT) / tuning.SOFTNESS)
    return logistic((right - spared * tuning.LOW_RIGHT) / tuning.LOW_SOFTNESS)


def _stressing_the_middle(stroke: SampledStroke, positions: np.ndarray) -> np.ndarray:
    """Its rows, with those that the hand aimed at repeated: it is the rim that spills."""
    if stroke.way is not Way.DRAWN:
        return stroke.rows
    points = positions[:, stroke.rows].astype(float)
    distances = np.linalg.norm(points - points.mean(axis=1, keepdims=True), axis=0)
    middle = stroke.rows[distances <= _TIE * np.quantile(distances, tuning.MIDDLE_SHARE)]
    return np.concatenate([stroke.rows, np.tile(middle, tuning.MIDDLE_WEIGHT - 1)])


def _up_to_the_border(right: np.ndarray, beside: np.ndarray | float) -> np.ndarray:
    """A neat stroke is wholly right, and often stops where what it means stops."""
    odds = np.minimum(tuning.NEAT_INSIDE + tuning.NEAT_SLOPE * (1 - beside), tuning.NEAT_AT_BORDER)
    return logistic((right - tuning.NEAT_RIGHT) / tuning.NEAT_SOFTNESS) * odds.astype(np.float32)


def _some(strokes: tuple[SampledStroke, ...]) -> list[SampledStroke]:
    """A bounded number, in which those made by hand come before the parts of imports."""
    shuffled = np.random.default_rng(0).permutation(len(strokes))
    order = sorted(shuffled, key=lambda index: strokes[index].way is Way.IMPORTED)
    return [strokes[index] for index in order[: tuning.MOST_STROKES]]


def _paintings(sample: Sample, wanted: np.ndarray) -> list[Painting]:
    """The reviewed steps, those of each import, and those drawn on. A step with an accepted region
    is in none, as that outline is the avatar's own; nor is one with nothing left unpainted."""
    reviewed = np.unique(sample.steps[sample.reviewed])
    paintings = []
    if len(reviewed):  # an outline among sites that are mostly don't know is no outline
        known = np.average(sample.levels != DONT_KNOW, weights=sample.weights * sample.reviewed)
        paintings.append(Painting(reviewed, float(len(reviewed) * known**2), bar=-1))
    is_open = np.bincount(sample.steps, sample.levels == UNPAINTED) > 0
    is_open[reviewed] = False
    imports: dict[str, list[int]] = {}
    drawn = []
    for stroke in sample.strokes:
        step = sample.steps[stroke.rows[0]]
        if stroke.way is Way.IMPORTED:
            imports.setdefault(stroke.id, []).append(step)
        elif stroke.way is Way.DRAWN and wanted[stroke.rows[0]]:
            drawn.append(step)
        elif wanted[stroke.rows[0]]:
            is_open[step] = False
    ways = [(steps, tuning.COMPLETE_IMPORTED) for steps in imports.values()]
    for steps, bar in [*ways, (drawn, tuning.COMPLETE_DRAWN)]:
        if kept := [step for step in steps if is_open[step]]:
            paintings.append(Painting(np.unique(kept), min(len(kept), tuning.MOST_STROKES), bar))
            is_open[kept] = False
    return paintings
