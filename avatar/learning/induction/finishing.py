"""From a scorecard on bins to the rule set that users read and the kernel runs."""

from dataclasses import replace

import numpy as np

from avatar.labels import Levels
from avatar.learning.binning import MISSING, TOP, Bins
from avatar.learning.evidence.targets import Targets
from avatar.learning.induction.merging import Merger, TrainingSet
from avatar.learning.induction.refining import benefits
from avatar.learning.induction.scorecard import Scorecard
from avatar.learning.induction.thresholds import conditions_of, polish
from avatar.learning.sample import Sample
from avatar.rules import Rule, RuleSet
from avatar.rules.ruleset import MAX_POINTS, POINTS_PER_LOGIT, UNREACHABLE


def draft(card: Scorecard, bins: Bins, targets: Targets, levels: Levels) -> RuleSet:
    """The card as it stands, with its thresholds at the edges of bins."""
    points, cuts = _in_points(card)
    rules = (
        Rule(conditions_of(box, bins), worth, targets.asked[head])
        for box, worth, head in zip(card.boxes, points, card.heads, strict=True)
    )
    return RuleSet(tuple(rules), _cuts_by_level(cuts, targets, levels), levels.ordered)


def constant(sample: Sample, targets: Targets, levels: Levels) -> RuleSet:
    """No rules, so that every site gets the level that most are known to have."""
    counts = np.bincount(np.maximum(sample.levels, 0), sample.weights * targets.sure)
    usual = int(counts.argmax()) if counts.any() else targets.lowest
    cuts = [-1 if question[usual] else 1 for question in targets.questions]
    return RuleSet((), _cuts_by_level(cuts, targets, levels), levels.ordered)


def finish(
    merger: Merger, rows: TrainingSet, bins: Bins, sample: Sample, targets: Targets, levels: Levels
) -> RuleSet:
    card = merger.card
    _turn_positive(card, bins)
    exact, rounded = _place_thresholds(card, rows, bins, sample.values)
    kept = merger.settle([rule.holds(sample.values) for rule in exact], rows)
    points, cuts = _in_points(card)
    labelled = sample.weights * (targets.sure | (sample.levels >= 0))
    answers = targets.questions[:, np.maximum(sample.levels, 0)]
    totals = np.zeros(len(sample), np.int32)
    rules = []
    for index, worth, head in zip(kept, points, card.heads, strict=True):
        if worth:
            totals += np.int32(worth) * exact[index].holds(sample.values)
            rule = replace(rounded[index], points=worth, level=targets.asked[head])
            rules.append(_appraise(rule, labelled * rule.holds(sample.values), answers[head]))
    rules.sort(key=lambda rule: (rule.level, -rule.points))
    # With complete labels on sites, cuts go where F1 is best rather than where errors are fewest.
    if rules and card.ordered and targets.posteriors and targets.is_complete:
        cuts = [
            _best_cut(totals, chances, rows.weights, cut)
            for chances, cut in zip(rows.targets, cuts, strict=True)
        ]
    return RuleSet(tuple(rules), _cuts_by_level(cuts, targets, levels), levels.ordered)


def _in_points(card: Scorecard) -> tuple[list[int], list[int]]:
    """Each rule's points, and each question's cut."""
    points = np.clip(np.round(card.logits * POINTS_PER_LOGIT), -MAX_POINTS, MAX_POINTS)
    cuts = np.ceil(-card.biases * POINTS_PER_LOGIT)
    return points.astype(int).tolist(), cuts.astype(int).tolist()


def _turn_positive(card: Scorecard, bins: Bins) -> None:
    """Say "x > 1 adds points" rather than "x <= 1 takes them away", which comes to the same."""
    for rule, box in enumerate(card.boxes):
        feature, low, high = box[0]
        is_one_sided = len(box) == 1 and (low <= MISSING + 1) != (high == TOP)
        if is_one_sided and card.logits[rule] < 0 and not bins.has_missing[feature]:
            opposite = (feature, MISSING, low - 1) if high == TOP else (feature, high + 1, TOP)
            card.boxes[rule] = (opposite,)
            card.biases[card.questions(card.heads[rule])] += card.logits[rule]
            card.logits[rule] *= -1


def _place_thresholds(
    card: Scorecard, rows: TrainingSet, bins: Bins, values: np.ndarray
) -> tuple[list[Rule], list[Rule]]:
    """Each rule twice: with its thresholds at their best, and with them rounded."""
    exact = [Rule(conditions_of(box, bins), 0) for box in card.boxes]
    margins = card.margins([rule.holds(values) for rule in exact], values.shape[1])
    rounded = []
    for number, box in enumerate(card.boxes):
        questions = card.questions(card.heads[number])
        logit = np.float32(card.logits[number])
        margins[questions] -= logit * exact[number].holds(values)
        tests = list(exact[number].conditions)
        neat_tests = tests.copy()
        for index, (feature, low, high) in enumerate(box):
            beside = np.zeros(TOP + 1, bool)  # two bins on either side of each bound
            beside[max(low - 2, 0) : low + 2] |= low > MISSING + 1
            beside[max(high - 1, 0) : high + 3] |= high < TOP
            near = np.flatnonzero(beside[bins.codes[feature]] & (rows.weights > 0))
            for other in tests[:index] + tests[index + 1 :]:
                near = near[other.holds(values[other.feature, near])]
            chances = rows.targets[questions][:, near]
            benefit = benefits(margins[questions][:, near], logit, chances, rows.weights[near])
            tests[index], neat_tests[index] = polish(
                tests[index], bins.edges[feature], values[feature, near], benefit
            )
        exact[number] = Rule(tuple(tests), 0)
        rounded.append(Rule(tuple(neat_tests), 0))
        margins[questions] += logit * exact[number].holds(values)
    return exact, rounded


def _appraise(rule: Rule, covered: np.ndarray, answers: np.ndarray) -> Rule:
    """Count the labelled sites that a rule covers, and the share of them that lie on its side."""
    support = float(covered.sum())
    agreeing = float(covered @ (answers == (rule.points > 0)))
    precision = min(1.0, agreeing / max(support, 1e-9))
    return replace(rule, support=round(support), precision=round(precision, 3))


def _best_cut(totals: np.ndarray, chances: np.ndarray, weights: np.ndarray, fitted: int) -> int:
    """Of the cuts with nearly the best F1, that nearest the fitted one. It may not stray far,
    or weak rules would call everything salient."""
    least = int(totals.min())
    right = np.bincount(totals - least, weights * chances)[::-1].cumsum()[::-1]
    said = np.bincount(totals - least, weights)[::-1].cumsum()[::-1]
    f1 = 2 * right / np.maximum(right[0] + said, 1e-9)
    good = np.flatnonzero(f1.round(3) == f1.max().round(3)) + least
    best = good[np.argmin(np.abs(good - fitted))]
    return int(np.clip(best, fitted - POINTS_PER_LOGIT, fitted + POINTS_PER_LOGIT))


def _cuts_by_level(cuts: list[int], targets: Targets, levels: Levels) -> tuple[int, ...]:
    """A level that nobody painted is never predicted."""
    by_level = np.full(len(levels), UNREACHABLE)
    by_level[: targets.lowest + 1] = -UNREACHABLE if levels.ordered else UNREACHABLE
    if not levels.ordered:
        by_level[targets.lowest] = 0
    by_level[targets.asked] = cuts
    if levels.ordered:  # no level starts later than a higher one
        by_level = np.minimum.accumulate(by_level[:0:-1])[::-1]
    return tuple(by_level.tolist())
