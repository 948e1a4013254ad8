"""From a scorecard on bins to the rule set that users read and the kernel runs."""

import math
from dataclasses import replace

import numpy as np

from avatar.labels import DONT_KNOW, Levels
from avatar.learning import trees
from avatar.learning.binning import MISSING, Bins
from avatar.learning.merging import Merger, Rows
from avatar.learning.refining import benefits
from avatar.learning.sample import Sample, draw
from avatar.learning.scorecard import Scorecard
from avatar.learning.teaching import Lesson
from avatar.learning.thresholds import conditions_of, polish
from avatar.rules import Condition, Rule, RuleSet
from avatar.rules.model import MAX_POINTS, HeldOut
from avatar.rules.ruleset import POINTS_PER_LOGIT
from avatar.rules.text import UNREACHABLE
from avatar.threads import in_order

_COMMITTEE, _COMMITTEE_ROWS = 8, 600


def score(margins: np.ndarray, rows: Rows, hidden: np.ndarray, method: str) -> HeldOut:
    """Averaged over the questions that the hidden rows can answer."""
    margins, truth, weights = (
        margins[:, hidden],
        rows.targets[:, hidden] > 0.5,
        rows.weights[hidden],
    )
    said = margins > 0
    right, asked = (said & truth) @ weights, truth.any(axis=1)
    precision = float(np.mean((right / np.maximum(said @ weights, 1e-9))[asked]))
    recall = float(np.mean((right / np.maximum(truth @ weights, 1e-9))[asked]))
    f1 = 2 * precision * recall / max(precision + recall, 1e-9)
    return HeldOut(method, round(precision, 4), round(recall, 4), round(f1, 4))


def finish(
    merger: Merger,
    rows: Rows,
    bins: Bins,
    sample: Sample,
    lesson: Lesson,
    levels: Levels,
    independent: bool,
) -> RuleSet:
    card, values = merger.card, sample.values
    exact, rounded = _place_thresholds(card, rows, bins, values)
    kept = merger.settle([rule.holds(values) for rule in exact], rows)
    points = np.clip(np.round(card.logits * POINTS_PER_LOGIT), -MAX_POINTS, MAX_POINTS).astype(int)
    rules, totals = [], np.zeros(len(sample), np.int32)
    for rule, worth, head in zip(
        (rounded[r] for r in kept), points.tolist(), card.heads, strict=True
    ):
        if worth:
            inside = rule.holds(values)
            totals += np.int32(worth) * inside
            level = lesson.asked[0 if card.ordered else head]
            rules.append(
                _appraise(
                    replace(rule, points=worth, level=level),
                    inside,
                    lesson,
                    card.questions(head).start or 0,
                )
            )
    rules.sort(key=lambda rule: (0 if levels.ordered else rule.level, -rule.points))
    cuts = [math.ceil(-bias * POINTS_PER_LOGIT) for bias in card.biases]
    if levels.ordered and not independent and rules:
        cuts = [
            _best_cut(totals, target, rows.weights, cut)
            for target, cut in zip(rows.targets, cuts, strict=True)
        ]
    return RuleSet(tuple(rules), _cuts_by_level(cuts, lesson, levels), levels.ordered)


def _place_thresholds(
    card: Scorecard, rows: Rows, bins: Bins, values: np.ndarray
) -> tuple[list[Rule], list[Rule]]:
    """Each rule twice: with its thresholds at their best, and with them rounded."""
    has_missing = bins.codes.min(axis=1) == MISSING
    tests = [list(conditions_of(box, bins, has_missing)) for box in card.boxes]
    masks = [[c.holds(values[c.feature]) for c in conditions] for conditions in tests]
    margins = card.margins([np.logical_and.reduce(own) for own in masks], values.shape[1])
    rounded = []
    for conditions, own, box, head, logit in zip(
        tests, masks, card.boxes, card.heads, card.logits, strict=True
    ):
        questions, step, tidy = card.questions(head), np.float32(logit), []
        margins[questions] -= step * np.logical_and.reduce(own)
        for index, (condition, (feature, low, high)) in enumerate(
            zip(conditions, box, strict=True)
        ):
            codes = bins.codes[feature]
            beside = (codes - np.uint8(max(low - 2, 0)) <= 3) | (
                codes - np.uint8(max(high - 1, 0)) <= 3
            )
            near = np.flatnonzero(
                np.logical_and.reduce(
                    [beside & (rows.weights > 0), *own[:index], *own[index + 1 :]]
                )
            )
            benefit = benefits(
                margins[questions][:, near],
                step,
                rows.targets[questions][:, near],
                rows.weights[near],
            )
            conditions[index], neat = polish(
                condition, bins.edges[feature], values[feature, near], benefit
            )
            own[index] = conditions[index].holds(values[feature])
            tidy.append(neat)
        margins[questions] += step * np.logical_and.reduce(own)
        rounded.append(Rule(tuple(tidy), 0))
    return [Rule(tuple(conditions), 0) for conditions in tests], rounded


def _appraise(rule: Rule, inside: np.ndarray, lesson: Lesson, question: int) -> Rule:
    """Count the sites that a rule covers, and the share of them that lie on its side."""
    weights = lesson.sites * inside
    support = float(weights.sum())
    share = float(weights @ lesson.targets[question]) / max(support, 1e-9)
    return replace(
        rule, support=round(support), precision=round(share if rule.points > 0 else 1 - share, 3)
    )


def _best_cut(totals: np.ndarray, target: np.ndarray, weights: np.ndarray, fitted: int) -> int:
    """Of the cuts with nearly the best F1, that nearest the fitted one."""
    least = int(totals.min())
    right, said = (
        np.bincount(totals - least, w)[::-1].cumsum()[::-1] for w in (weights * target, weights)
    )
    f1 = 2 * right / (right[0] + said)
    good = np.flatnonzero(f1 >= f1.max() - 1e-3) + least
    return int(good[np.argmin(np.abs(good - fitted))])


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


def committee(
    ruleset: RuleSet, rows: Rows, bins: Bins, sample: Sample, lesson: Lesson, workers: int | None
) -> list[RuleSet]:
    """One small tree per partition, on the rules' own features, as a rule set of its own."""
    used = sorted({c.feature for rule in ruleset.rules for c in rule.conditions})
    if not used:
        return []
    codes = bins.codes[used]
    has_missing, own_bins = codes.min(axis=1) == MISSING, Bins(codes, bins.edges[used])
    owners = np.unique(rows.partitions)
    single = ruleset.ordered or len(rows.targets) == 1
    target = rows.targets[0] if single else None
    if target is None:
        return []
    yes = float(rows.weights @ target)
    balance = np.sqrt((float(rows.weights.sum()) - yes) / yes)
    masses = rows.weights * (1 + (balance - 1) * target)
    cuts = tuple(
        cut if abs(cut) == UNREACHABLE else int(k > 0 or ruleset.ordered)
        for k, cut in enumerate(ruleset.cuts)
    )

    def member(index: int) -> RuleSet | None:
        own = np.flatnonzero((rows.partitions == owners[index % len(owners)]) & (masses > 0))
        if not len(own) or target[own].min() == target[own].max():
            return None  # a partition that saw only one side has no opinion
        drawn = own[draw(masses[own], _COMMITTEE_ROWS, np.random.default_rng(index))]
        rules = [
            Rule(
                tuple(
                    replace(c, feature=used[c.feature])
                    for c in conditions_of(node.box, own_bins, has_missing)
                ),
                POINTS_PER_LOGIT,
                lesson.asked[0],
            )
            for node in trees.grow(codes, drawn, target[drawn], 8, index, share=0.5)
            if node.is_leaf and node.box and node.value > balance / (1 + balance)
        ]
        return RuleSet(tuple(rules), cuts, ruleset.ordered)

    return list(filter(None, in_order(member, range(_COMMITTEE), workers)))
