"""Query by committee: small extra trees, whose disagreement with the rules shows doubt."""

from dataclasses import replace

import numpy as np

from avatar.learning import tuning
from avatar.learning.binning import Bins
from avatar.learning.evidence.targets import Targets
from avatar.learning.induction import trees
from avatar.learning.induction.merging import TrainingSet
from avatar.learning.induction.thresholds import conditions_of
from avatar.learning.sample import draw
from avatar.rules import Rule, RuleSet
from avatar.rules.ruleset import POINTS_PER_LOGIT, UNREACHABLE


def committee(ruleset: RuleSet, rows: TrainingSet, bins: Bins, targets: Targets) -> list[RuleSet]:
    """Each member sees a few rows of one partition, and only the features that the rules use."""
    used = sorted({test.feature for rule in ruleset.rules for test in rule.conditions})
    bins = bins.only(used)
    partitions = np.resize(np.unique(rows.partitions), tuning.COMMITTEE_MEMBERS)
    asked = targets.asked[:1] if ruleset.ordered else targets.asked
    cuts = tuple(
        cut if abs(cut) == UNREACHABLE else int(ruleset.ordered or level != targets.lowest)
        for level, cut in enumerate(ruleset.cuts)
    )
    members = []
    for seed, partition in enumerate(partitions):
        weights = rows.weights * (rows.partitions == partition)
        rules = []
        for level, chances in zip(asked, rows.targets, strict=False):
            yes = weights * chances
            no = weights - yes
            if not (yes.any() and no.any()):
                continue  # a partition that saw only one side has no opinion
            boost = np.sqrt(no.sum() / yes.sum())  # so that a rare side is drawn too
            drawn = draw(boost * yes + no, tuning.COMMITTEE_ROWS, np.random.default_rng(seed))
            leaves = max(tuning.COMMITTEE_LEAVES // len(asked), 3)
            for node in trees.grow(bins.codes[:, drawn], chances[drawn] > 0.5, leaves, seed):
                if node.is_leaf and node.box and node.value > boost / (1 + boost):
                    rules.append(Rule(conditions_of(node.box, bins), POINTS_PER_LOGIT, level))
        if rules:
            member = replace(ruleset, rules=tuple(rules), cuts=cuts)
            members.append(member.renumbered(dict(enumerate(used))))
    return members
