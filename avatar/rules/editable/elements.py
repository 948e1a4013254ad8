"""A typed rule's tests of element variables must all pass in one element, as in any expression.

Only the data can say which variables belong to elements, so a rule is read with its tests apart.
"""

from collections.abc import Mapping
from dataclasses import replace

from avatar.data import Dataset
from avatar.features import parse
from avatar.rules.editable.conditions import HOLDS, expression_of
from avatar.rules.model import Model
from avatar.rules.ruleset import Condition, Rule


def joined_on_elements(model: Model, dataset: Dataset, rename: Mapping[str, str] | None) -> Model:
    """The model for this data. Each set of joined tests is a new feature, after the others."""
    if not model.edited:
        return model
    recipe = model.recipe
    bindings = recipe.bind(dataset, rename)
    terms = list(recipe.terms)

    def is_on_elements(condition: Condition) -> bool:
        term = terms[condition.feature]
        must_hold = term.is_test and replace(condition, feature=0) == HOLDS
        return (must_hold or term in recipe.extremes) and bool(bindings.element_fields(term))

    def joined(rule: Rule) -> Rule:
        together = list(filter(is_on_elements, rule.conditions))
        if len(together) < 2:
            return rule
        test = parse(" and ".join(expression_of(each, terms[each.feature]) for each in together))
        if test not in terms:
            terms.append(test)
        apart = [condition for condition in rule.conditions if condition not in together]
        return replace(rule, conditions=(replace(HOLDS, feature=terms.index(test)), *apart))

    ruleset = replace(model.ruleset, rules=tuple(map(joined, model.rules)))
    versions = recipe.with_terms(terms).versions
    return replace(
        model,
        recipe=replace(recipe, terms=tuple(terms), versions=versions),
        ruleset=ruleset,
        ranges=model.ranges + [(0, 0)] * (len(terms) - len(recipe.terms)),
    )
