"""What each row is taught as: its label where that is sure, and else the posterior's answer."""

from dataclasses import dataclass, field, replace

import numpy as np

from avatar.labels import DONT_KNOW, Levels
from avatar.learning import tuning
from avatar.learning.evidence.posterior import Posterior, posteriors
from avatar.learning.sample import Sample, Way, thin


@dataclass(frozen=True)
class Targets:
    """Question `q` asks "at least level `asked[q]`?", or for classes "class `asked[q]`?"."""

    asked: list[int]
    lowest: int  # the lowest level that occurs
    questions: np.ndarray  # (questions, levels): a mask of the levels whose answer is yes
    chances: np.ndarray  # (questions, rows): of yes
    weights: np.ndarray  # how much each row counts in the fit
    #: The rows of complete steps, whose labels can be taken at their word.
    sure: np.ndarray
    #: The rows that were inferred; and the posteriors on those, by the level asked about.
    inferred: np.ndarray = field(default_factory=lambda: np.empty(0, int))
    posteriors: dict[int, Posterior] = field(default_factory=dict)

    @classmethod
    def literal(cls, sample: Sample, levels: Levels) -> Targets:
        """Take the labels at their word: what is unpainted is low."""
        known = sample.levels != DONT_KNOW
        labelled = np.maximum(sample.levels, 0)
        present = np.flatnonzero(np.bincount(labelled[known])).tolist()
        asked = present[1:] if levels.ordered or len(present) == 2 else present
        compare = np.less_equal if levels.ordered else np.equal
        questions = compare.outer(asked, np.arange(len(levels)))
        chances = questions[:, labelled].astype(np.float32)
        return cls(asked, present[0], questions, chances, sample.weights * known, known)

    @property
    def is_complete(self) -> bool:
        """Whether most of what is known to be salient comes from complete steps."""
        salient = self.weights * self.chances[-1]
        return bool(salient @ self.sure >= salient.sum() / 2)


def infer_targets(
    literal: Targets,
    sample: Sample,
    codes: np.ndarray,
    fragility: np.ndarray,
    prior: tuning.Prior,
    workers: int | None,
) -> Targets:
    rows, few = _subsample(sample)
    is_salient = np.array(literal.asked) != literal.lowest
    few_codes = codes.take(rows, axis=1)
    found = posteriors(few, few_codes, literal.questions[is_salient], fragility, prior, workers)
    is_complete = sample.reviewed | np.isin(sample.steps, found[0].complete_steps)
    sure = literal.sure & is_complete

    beliefs = np.array([_belief(posterior.marks, few.weights) for posterior in found])
    if is_salient.all():  # a level implies those below it
        beliefs = np.minimum.accumulate(beliefs)
    else:  # classes exclude each other, and the background has what they leave
        beliefs /= np.maximum(beliefs.sum(axis=0), 1)
        beliefs = np.vstack([1 - beliefs.sum(axis=0), beliefs])
    correction_weight = tuning.CORRECTION_WEIGHT * (few.weights @ beliefs[is_salient][0])
    trust = sure[rows].astype(float)
    boost = np.ones(len(rows))
    for stroke in few.strokes:
        is_correction = stroke.way is Way.JUDGED or stroke.level == literal.lowest
        stroke_trust = tuning.CORRECTION_TRUST if is_correction else tuning.STROKE_TRUST
        trust[stroke.rows] = np.maximum(trust[stroke.rows], stroke_trust)
        if is_correction and stroke.way is not Way.IMPORTED:
            # Only as far as it goes against the posterior, and a speck says little.
            against = np.abs(literal.chances[:, rows[stroke.rows]] - beliefs[:, stroke.rows]).mean()
            size = few.weights[stroke.rows].sum()
            boost[stroke.rows] = 1 + against * min(correction_weight / size, size)

    chances = literal.chances.copy()
    chances[:, rows] = beliefs + trust * (chances[:, rows] - beliefs)
    weights = np.zeros(len(sample), np.float32)
    weights[rows] = boost * few.weights
    # A few labelled sites among many that are don't know are no complete step.
    sites = np.bincount(sample.steps, sample.weights).clip(1)
    known = np.bincount(sample.steps, sample.weights * sure) / sites
    weights[sure] = (sample.weights * tuning.COMPLETE_WEIGHT ** known[sample.steps])[sure]
    by_level = dict(zip(np.compress(is_salient, literal.asked).tolist(), found, strict=True))
    return replace(
        literal, chances=chances, weights=weights, sure=sure, inferred=rows, posteriors=by_level
    )


def _belief(marks: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """The posterior mean, with its odds scaled so that it passes a half where F1 is best.

    After a stroke or two no site is likely salient, yet marking the likeliest beats marking none.
    """
    mean = marks.mean(axis=0, dtype=np.float32)
    cuts = np.linspace(0.05, 0.9, 16)
    found = weights[:, None] * (mean[:, None] > cuts)
    totals = marks @ np.column_stack([found, weights])
    f1 = 2 * totals[:, :-1] / np.maximum(totals[:, -1:] + found.sum(axis=0), 1e-9)
    expected = f1.mean(axis=0) + 1e-9
    cut = np.average(cuts, weights=(expected / expected.max()) ** tuning.PEAK_SHARPNESS)
    return mean * (1 - cut) / (mean * (1 - cut) + (1 - mean) * cut)


def _subsample(sample: Sample) -> tuple[np.ndarray, Sample]:
    """A bounded number of rows, with enough of each level and of each small stroke."""
    strata = sample.levels - sample.levels.min()
    region_sizes = np.bincount(sample.regions, sample.weights)[sample.regions]
    interest = 1 / np.sqrt(sample.weights * np.where(sample.levels >= 0, region_sizes, 1))
    interest /= np.bincount(strata, sample.weights * interest)[strata]
    rows, weights = thin(sample.weights, interest, tuning.EVIDENCE_ROWS, np.random.default_rng(0))
    return rows, replace(sample.take(rows), weights=weights.astype(np.float32))
