"""What the user probably means, given their strokes."""

from typing import NamedTuple

import numpy as np

from avatar.learning import tuning
from avatar.learning.binning import TOP
from avatar.learning.evidence.forest import forest_votes
from avatar.learning.evidence.hypotheses import CUTS, draw_hypotheses, threshold_prior
from avatar.learning.evidence.likelihood import StrokeModel
from avatar.learning.folds import stratified
from avatar.learning.sample import Sample
from avatar.threads import in_order


class Posterior(NamedTuple):
    """Draws of the answer to one question, as masks of (draws, rows)."""

    marks: np.ndarray
    #: The same, but with each row judged by a look that was learned without its stroke.
    held_out_marks: np.ndarray
    complete_steps: list[int]


def posteriors(
    sample: Sample,
    codes: np.ndarray,
    questions: np.ndarray,
    fragility: np.ndarray,
    prior: tuning.Prior,
    workers: int | None,
) -> list[Posterior]:
    """One per row of `questions`, which is a mask of the levels whose answer is yes."""
    # Hypotheses cut at every few bins, so spread out those of a feature that has few.
    codes = codes * (TOP // codes.max(axis=1, initial=1, keepdims=True))
    threshold_chances = threshold_prior(codes, sample.weights, fragility)
    if not threshold_chances.any():  # every feature is constant
        nothing = np.zeros((1, len(sample)), bool)
        return [Posterior(nothing, nothing, []) for _ in questions]
    if prior.look:
        folds = stratified(sample.regions, sample.levels, "strokes").folds(tuning.FOREST_FOLDS)
        painted = np.unique(sample.levels[sample.levels >= 0])
        strokes = min(len(np.unique(sample.regions[sample.levels == level])) for level in painted)
        held_out_votes, votes = forest_votes(sample, folds, strokes, workers)

    def posterior(question: np.ndarray) -> Posterior:
        wanted = question[sample.levels] & (sample.levels >= 0)
        held_out_codes = all_codes = codes
        chances = threshold_chances
        if prior.look:  # as one more feature, whose evidence comes from held-out votes only
            held_out_codes = np.vstack([codes, _look(held_out_votes, question)])
            all_codes = np.vstack([codes, _look(votes, question)])
            starts = _look_prior(held_out_codes[-1, wanted] / TOP, sample.regions[wanted])
            chances = np.hstack([(1 - prior.look) * chances, prior.look * starts])
        model = StrokeModel(sample, wanted, prior)
        drawn = draw_hypotheses(
            held_out_codes, chances, prior.pair, model.groups, model.log_likelihood
        )
        held_out_marks = np.array([hypothesis.marks(held_out_codes) for hypothesis in drawn])
        marks = np.array([h.marks(all_codes) for h in drawn]) if prior.look else held_out_marks
        return Posterior(marks, held_out_marks, model.complete_steps(held_out_marks))

    return list(in_order(posterior, questions, workers))


def _look(votes: np.ndarray, question: np.ndarray) -> np.ndarray:
    """As bins, how the leading level of a question's yes does against that of its no."""
    yes = votes[question[: len(votes)]].max(axis=0, initial=0)
    no = votes[~question[: len(votes)]].max(axis=0, initial=0)
    return (1 + (TOP - 1) * yes / np.maximum(yes + no, 1e-9)).astype(np.uint8)


def _look_prior(votes: np.ndarray, regions: np.ndarray) -> np.ndarray:
    """Per condition on the look, given the held-out votes of the salient rows."""
    strokes = len(np.unique(regions))
    known = strokes / (strokes + tuning.EVEN_STROKES)
    usual_vote = known * votes.sum() / max(len(votes), 1) + (1 - known) / 2
    start = min(tuning.LOOK_START * usual_vote, tuning.LATEST_LOOK_START)
    distances = np.arange(CUTS) / CUTS - start
    bell = np.exp(-((distances / tuning.LOOK_START_SPREAD) ** 2) / 2)
    return np.stack([bell / bell.sum(), np.zeros(CUTS)])[:, None]
