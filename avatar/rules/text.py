"""Rules as an engineer reads them."""

import math
from typing import TYPE_CHECKING

import numpy as np

from avatar.errors import counted
from avatar.features import Term, describe
from avatar.rules.provenance import precision_text, trust_text
from avatar.rules.ruleset import UNREACHABLE, Condition

if TYPE_CHECKING:
    from avatar.rules.model import Model

#: A threshold this much shorter one float32 step further on was meant to be included: `>=`.
_SHORTER_BY = 3


def condition_text(condition: Condition, term: Term, words: bool = False) -> str:
    """A condition on the feature `term`, which is given as it is or in plain `words`."""
    name = describe(term) if words else str(term)
    if condition.above >= condition.at_most:
        return f"{name} is missing"
    if math.isinf(condition.above) and math.isinf(condition.at_most):
        return f"{name} is known"
    holds = math.isinf(condition.at_most)
    if term.is_category_test:
        text = f"{term.args[0]} {'is' if holds else 'is not'} {term.args[1]}"
    elif term.is_test and condition.splits_a_test:
        text = f"({name})" if term.name == "or" else name
        text = text if holds else f"not ({name})"
    else:
        text = bounds_text(condition, name)
    return f"({text} or missing)" if condition.missing else text


def bounds_text(condition: Condition, name: str) -> str:
    """As the feature language has it, such as `0.2 < EQPS <= 0.5`."""
    low, low_is_next = _threshold(condition.above)
    high, high_is_next = _threshold(condition.at_most)
    if math.isinf(condition.at_most):
        return f"{name} {'>=' if low_is_next else '>'} {low}"
    upper = f"{name} {'<' if high_is_next else '<='} {high}"
    if math.isinf(condition.above):
        return upper
    return f"{low} {'<=' if low_is_next else '<'} {upper}"


def number_text(number: float) -> str:
    """The shortest text that gives the same float32."""
    return f"{float(str(np.float32(number))):.9g}"


def _threshold(bound: float) -> tuple[str, bool]:
    """The bound's text or, with True, the much shorter text of the next float32."""
    text = number_text(bound)
    following = number_text(float(np.nextafter(np.float32(bound), np.float32(np.inf))))
    following = "0" if following == "-0" else following
    return (following, True) if len(following) + _SHORTER_BY <= len(text) else (text, False)


def decision_text(model: Model) -> str:
    """How points become a level."""
    cuts = model.ruleset.cuts
    levels = model.levels
    if levels.ordered:
        # Of levels that start together, only the highest is ever given.
        given = {
            cut: levels[k] for k, cut in enumerate((-UNREACHABLE, *cuts)) if cut != UNREACHABLE
        }
        least = given.pop(-UNREACHABLE)
        starts = [f"{name} from {cut}" for cut, name in given.items()]
        return f"Add the points of the rules that hold: {', '.join(starts)}; below that, {least}."
    starts = [f"{levels[k]} {-cut:+}" for k, cut in enumerate(cuts) if cut != UNREACHABLE]
    return (
        f"Each rule adds to its class, and the most points win. They start at: {', '.join(starts)}."
    )


def model_text(model: Model) -> str:
    lines = [f"{model.user}'s avatar for {model.category}: {counted(len(model.rules), 'rule')}"]
    for source in model.trained_on:
        lines.append(f"Trained on {source.name}, steps {source.steps} ({source.rows:,} rows).")
    if model.edited:
        lines.append("Its rules were edited." if model.trained_on else "Its rules were typed.")
    lines += [trust_text(model), decision_text(model), ""]

    terms = model.recipe.terms
    in_words = [len(describe(term)) < len(str(term)) for term in terms]  # whichever is shorter
    precisions = [precision_text(rule) if rule.support else "-" for rule in model.rules]
    width = max(map(len, ["precision", *precisions]))
    lines.append(f"rule  points  {'precision':>{width}}  if")
    for number, (rule, precision) in enumerate(zip(model.rules, precisions, strict=True), 1):
        tests = (condition_text(c, terms[c.feature], in_words[c.feature]) for c in rule.conditions)
        target = "" if model.levels.ordered else f"  -> {model.levels[rule.level]}"
        lines.append(
            f"{number:4}  {rule.points:+6}  {precision:>{width}}  {' and '.join(tests)}{target}"
        )
    if explained := [t for t in terms if t.args and len(describe(t)) > len(str(t))]:
        lines += ["", "where", *(f"  {term}: {describe(term)}" for term in explained)]
    return "\n".join(lines)
