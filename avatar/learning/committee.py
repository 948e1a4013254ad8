"""One small tree per partition, kept as a rule set of its own, to show where they disagree."""

from dataclasses import replace

import numpy as np

from avatar.learning import trees
from avatar.learning.binning import Bins
from avatar.learning.lesson import Lesson
from avatar.learning.merging import Rows
from avatar.learning.sample import draw
from avatar.learning.thresholds import conditions_of
from avatar.rules import Rule, RuleSet
from avatar.rules.ruleset import POINTS_PER_LOGIT, UNREACHABLE
from avatar.threads import in_order

_MEMBERS, _ROWS = 8, 600


def committee(
    ruleset: RuleSet, rows: Rows, bins: Bins, lesson: Lesson, workers: int | None
) -> list[RuleSet]:
    """The members use only the features that the rules do, so they cost nothing more to run."""
    used = sorted({c.feature for rule in ruleset.rules for c in rule.conditions})
    own_bins, owners = bins.only(used), np.flatnonzero(np.bincount(rows.partitions))
    questions = list(zip(lesson.asked, rows.targets, strict=True))[: 1 if ruleset.ordered else None]
    cuts = tuple(
        cut if abs(cut) == UNREACHABLE else int(ruleset.ordered or level != lesson.lowest)
        for level, cut in enumerate(ruleset.cuts)
    )

    def member(index: int) -> RuleSet | None:
        own, rules = np.flatnonzero(rows.partitions == owners[index % len(owners)]), []
        for level, target in questions:
            yes, no = rows.weights[own] * target[own], rows.weights[own] * (1 - target[own])
            if not (yes.any() and no.any()):
                continue  # a partition that saw only one side has no opinion
            boost = np.sqrt(no.sum() / yes.sum())  # so that a rare side is drawn too
            drawn = own[draw(boost * yes + no, _ROWS, np.random.default_rng(index))]
            for node in trees.grow(
                own_bins.codes,
                drawn,
                target[drawn] > 0.5,
                8 if len(questions) == 1 else 3,
                index,
                share=0.5,
            ):
                if node.is_leaf and node.box and node.value > boost / (1 + boost):
                    tests = (
                        replace(c, feature=used[c.feature])
                        for c in conditions_of(node.box, own_bins)
                    )
                    rules.append(Rule(tuple(tests), POINTS_PER_LOGIT, level))
        return RuleSet(tuple(rules), cuts, ruleset.ordered) if rules else None

    return list(filter(None, in_order(member, range(_MEMBERS if used else 0), workers)))
