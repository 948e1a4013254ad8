"""The points of a rule file's lines, and the totals at which its levels start."""

from avatar.errors import AvatarError
from avatar.labels import Levels
from avatar.rules.editable.syntax import RuleFile, RuleLine, naming
from avatar.rules.ruleset import POINTS_PER_LOGIT, UNREACHABLE

#: How far a rule without points carries a site past the start of its level.
_MARGIN = POINTS_PER_LOGIT


def targets_of(parsed: RuleFile) -> list[int]:
    """The level that each rule speaks for."""
    targets = []
    for rule in parsed.rules:
        with naming(rule.place):
            targets.append(_target(rule, parsed.levels))
    return targets


def scores_of(parsed: RuleFile, targets: list[int]) -> tuple[list[int], tuple[int, ...]]:
    """Each rule's points, and the cuts of a `RuleSet`."""
    has_starts = any(start is not None for start in parsed.starts)
    points = [rule.points for rule in parsed.rules if rule.points is not None]
    if not points and not has_starts:
        return _highest_wins(parsed.levels, targets)
    for rule in parsed.rules:
        if rule.points is None:
            raise AvatarError(
                f"{rule.place}: this file adds up points, so give this rule some too, as in "
                f"+{2 * _MARGIN}: {rule.condition}"
            )
    starts = parsed.starts
    if not parsed.levels.ordered:
        starts = starts if has_starts else [0] * len(parsed.levels)
        return points, tuple(UNREACHABLE if start is None else -start for start in starts)
    starts = starts[1:] if has_starts else [1, *[None] * (len(parsed.levels) - 2)]
    cuts = [UNREACHABLE]
    for start in reversed(starts):  # a level with no start is passed over
        cuts.append(cuts[-1] if start is None else start)
    return points, tuple(reversed(cuts[1:]))


def _target(rule: RuleLine, levels: Levels) -> int:
    if rule.target is None:
        if not levels.ordered and len(levels) > 2:
            raise AvatarError(f"say which class the rule is for, as in -> {levels[1]}")
        return 0 if levels.ordered and (rule.points or 0) < 0 else 1
    if levels.ordered and rule.points is not None:
        raise AvatarError("the total of the points sets the level, so leave out the ->")
    level = levels.parse(rule.target)
    if level < 0 or (level == 0 and rule.points is None):
        raise AvatarError(
            f"a rule cannot make a site {levels[level]}; add `and not (...)` to the other rules"
        )
    return level


def _highest_wins(levels: Levels, targets: list[int]) -> tuple[list[int], tuple[int, ...]]:
    """Points such that one rule of a level outweighs all the rules of the levels before it."""
    worth = {}
    cuts = []
    earlier = 0
    for level in range(1, len(levels)):
        worth[level] = earlier + 2 * _MARGIN
        cuts.append(earlier + _MARGIN if level <= max(targets, default=0) else UNREACHABLE)
        total = worth[level] * targets.count(level)
        earlier = earlier + total if levels.ordered else max(earlier, total)
    if not levels.ordered:
        cuts = [0, *[_MARGIN] * len(cuts)]
    return [worth[level] for level in targets], tuple(cuts)
