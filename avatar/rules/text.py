"""Rules as an engineer reads them."""

import math
from typing import TYPE_CHECKING

from avatar.errors import counted
from avatar.features import Term, describe
from avatar.rules.provenance import trust_text
from avatar.rules.ruleset import UNREACHABLE, Condition

if TYPE_CHECKING:
    from avatar.rules.model import Model


def condition_text(condition: Condition, term: Term, words: bool = False) -> str:
    name = describe(term) if words else str(term)
    above, at_most = condition.above, condition.at_most
    if above >= at_most:
        return f"{name} is missing"
    if math.isinf(above) and math.isinf(at_most):
        return f"{name} is known"
    if term.name == "==" and term.args and isinstance(term.args[1], str):
        text = f"{term.args[0]} is {'not ' * math.isinf(above)}{term.args[1]}"
    elif math.isinf(at_most):
        text = f"{name} > {above:.9g}"
    elif math.isinf(above):
        text = f"{name} <= {at_most:.9g}"
    else:
        text = f"{above:.9g} < {name} <= {at_most:.9g}"
    return f"({text} or missing)" if condition.missing else text


def decision_text(model: "Model") -> str:
    """How points become a level."""
    cuts, levels = model.ruleset.cuts, model.levels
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


def model_text(model: "Model") -> str:
    lines = [f"{model.user}'s avatar for {model.category}: {counted(len(model.rules), 'rule')}"]
    lines += [f"Trained on {s.name}, steps {s.steps} ({s.rows:,} rows)." for s in model.trained_on]
    lines += [trust_text(model), decision_text(model), ""]
    lines.append("rule  points    support  precision  if")
    terms = model.recipe.terms
    in_words = [len(describe(term)) < len(str(term)) for term in terms]  # whichever is shorter
    for number, rule in enumerate(model.rules, 1):
        tests = (condition_text(c, terms[c.feature], in_words[c.feature]) for c in rule.conditions)
        target = "" if model.levels.ordered else f"  -> {model.levels[rule.level]}"
        lines.append(
            f"{number:4}  {rule.points:+6}  {rule.support:9,}  {rule.precision:9.0%}  "
            f"{' and '.join(tests)}{target}"
        )
    if explained := [t for t in terms if t.args and len(describe(t)) > len(str(t))]:
        lines += ["", "where", *(f"  {term}: {describe(term)}" for term in explained)]
    return "\n".join(lines)
