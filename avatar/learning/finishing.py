"""From a scorecard on bins to the rule set that users read and the kernel runs."""

import math
from dataclasses import replace

import numpy as np

from avatar.labels import Levels
from avatar.learning.binning import MISSING, TOP, Bins
from avatar.learning.lesson import Lesson
from avatar.learning.merging import Merger, Rows
from avatar.learning.refining import benefits
from avatar.learning.scorecard import Scorecard
from avatar.learning.thresholds import conditions_of, polish
from avatar.rules import Rule, RuleSet
from avatar.rules.model import MAX_POINTS
from avatar.rules.ruleset import POINTS_PER_LOGIT, UNREACHABLE


def draft(card: Scorecard, bins: Bins, lesson: Lesson, levels: Levels) -> RuleSet:
    """The card as it stands, with its thresholds at the edges of bins."""
    points, cuts = _in_points(card)
    rules = (
        Rule(conditions_of(box, bins), worth, lesson.asked[head])
        for box, worth, head in zip(card.boxes, points, card.heads, strict=True)
    )
    return RuleSet(tuple(rules), _cuts_by_level(cuts, lesson, levels), levels.ordered)


def finish(
    merger: Merger,
    rows: Rows,
    bins: Bins,
    values: np.ndarray,
    lesson: Lesson,
    levels: Levels,
    for_f1: bool,
) -> RuleSet:
    """With `for_f1`, cuts go where F1 is best rather than where errors are fewest."""
    card = merger.card
    _turn_positive(card, bins)
    exact, rounded = _place_thresholds(card, rows, bins, values)
    kept = merger.settle([rule.holds(values) for rule in exact], rows)
    points, cuts = _in_points(card)
    rules, totals = [], np.zeros(values.shape[1], np.int32)
    for index, worth, head in zip(kept, points, card.heads, strict=True):
        if worth:
            totals += np.int32(worth) * exact[index].holds(values)
            rule = replace(rounded[index], points=worth, level=lesson.asked[head])
            rules.append(_appraise(rule, lesson.sites * rule.holds(values), lesson.targets[head]))
    rules.sort(key=lambda rule: (rule.level, -rule.points))
    if for_f1 and rules:
        cuts = [
            _best_cut(totals, target, rows.weights, cut)
            for target, cut in zip(rows.targets, cuts, strict=True)
        ]
    return RuleSet(tuple(rules), _cuts_by_level(cuts, lesson, levels), levels.ordered)


def _in_points(card: Scorecard) -> tuple[list[int], list[int]]:
    """Each rule's points, and each question's cut."""
    points = np.clip(np.round(card.logits * POINTS_PER_LOGIT), -MAX_POINTS, MAX_POINTS)
    return points.astype(int).tolist(), [
        math.ceil(-bias * POINTS_PER_LOGIT) for bias in card.biases
    ]


def _turn_positive(card: Scorecard, bins: Bins) -> None:
    """Say "x > 1 adds points" rather than "x <= 1 takes them away", which comes to the same."""
    for rule, box in enumerate(card.boxes):
        feature, low, high = box[0]
        if (
            len(box) == 1
            and card.logits[rule] < 0
            and not bins.has_missing[feature]
            and (low <= MISSING + 1) != (high == TOP)
        ):
            card.boxes[rule] = (
                (feature, MISSING, low - 1) if high == TOP else (feature, high + 1, TOP),
            )
            card.biases[card.questions(card.heads[rule])] += card.logits[rule]
            card.logits[rule] *= -1


def _place_thresholds(
    card: Scorecard, rows: Rows, bins: Bins, values: np.ndarray
) -> tuple[list[Rule], list[Rule]]:
    """Each rule twice: with its thresholds at their best, and with them rounded."""
    tests = [list(conditions_of(box, bins)) for box in card.boxes]
    masks = [[c.holds(values[c.feature]) for c in conditions] for conditions in tests]
    margins = card.margins([np.logical_and.reduce(own) for own in masks], values.shape[1])
    counted, rounded = rows.weights > 0, []
    for conditions, own, box, head, logit in zip(
        tests, masks, card.boxes, card.heads, card.logits, strict=True
    ):
        questions, step, tidy = card.questions(head), np.float32(logit), []
        margins[questions] -= step * np.logical_and.reduce(own)
        for index, (feature, low, high) in enumerate(box):
            ends = [low - 2] * (low > MISSING + 1) + [high - 1] * (high < TOP)
            beside = np.logical_or.reduce(
                [bins.codes[feature] - np.uint8(max(end, 0)) <= 3 for end in ends]
            )
            near = np.flatnonzero(
                np.logical_and.reduce([beside & counted, *own[:index], *own[index + 1 :]])
            )
            benefit = benefits(
                margins[questions][:, near],
                step,
                rows.targets[questions][:, near],
                rows.weights[near],
            )
            conditions[index], neat = polish(
                conditions[index], bins.edges[feature], values[feature, near], benefit
            )
            own[index] = conditions[index].holds(values[feature])
            tidy.append(neat)
        margins[questions] += step * np.logical_and.reduce(own)
        rounded.append(Rule(tuple(tidy), 0))
    return [Rule(tuple(conditions), 0) for conditions in tests], rounded


def _appraise(rule: Rule, covered: np.ndarray, target: np.ndarray) -> Rule:
    """Count the sites that a rule covers, and the share of them that lie on its side."""
    support = float(covered.sum())
    share = min(1.0, float(covered @ target) / max(support, 1e-9))
    return replace(
        rule, support=round(support), precision=round(share if rule.points > 0 else 1 - share, 3)
    )


def _best_cut(totals: np.ndarray, target: np.ndarray, weights: np.ndarray, fitted: int) -> int:
    """Of the cuts with nearly the best F1, that nearest the fitted one. It may not stray far,
    or weak rules would call everything salient."""
    least = int(totals.min())
    right, said = (
        np.bincount(totals - least, w)[::-1].cumsum()[::-1] for w in (weights * target, weights)
    )
    f1 = 2 * right / (right[0] + said)
    good = np.flatnonzero(f1 >= f1.max() - 1e-3) + least
    best = good[np.argmin(np.abs(good - fitted))]
    return int(np.clip(best, fitted - POINTS_PER_LOGIT, fitted + POINTS_PER_LOGIT))


def _cuts_by_level(cuts: list[int], lesson: Lesson, levels: Levels) -> tuple[int, ...]:
    """A level that nobody painted is never predicted."""
    known = dict(zip(lesson.asked, cuts, strict=True))
    if not levels.ordered:
        known.setdefault(lesson.lowest, 0)
        return tuple(known.get(level, UNREACHABLE) for level in range(len(levels)))
    found = [UNREACHABLE]
    for level in range(len(levels) - 1, 0, -1):
        found.append(
            -UNREACHABLE
            if level <= lesson.lowest
            else min(known.get(level, UNREACHABLE), found[-1])
        )
    return tuple(found[:0:-1])
