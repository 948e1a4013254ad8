"""Between a rule's conditions, which are bounds on features, and the feature language."""

import math
from collections.abc import Iterable
from dataclasses import replace
from functools import reduce
from itertools import permutations
from typing import NamedTuple

import numpy as np

from avatar.data.geometry import Reduction
from avatar.errors import AvatarError
from avatar.features import Term
from avatar.features.operators import operator_of
from avatar.features.terms import operand_text
from avatar.rules.ruleset import LARGEST_BOUND, Condition
from avatar.rules.text import bounds_text, number_text

_MIRRORED = {">": "<", ">=": "<=", "<": ">", "<=": ">="}
#: The bounds within which a test, whose value is 0 or 1, holds or fails.
HOLDS = Condition(0, above=0.5)
_FAILS = Condition(0, at_most=0.5)


class _Threshold(NamedTuple):
    term: Term
    sign: str
    number: float


def expression_of(condition: Condition, term: Term) -> str:
    """The condition in the feature language."""
    absent = f"missing({Term('nodal', (term,)) if _may_be_on_elements(term) else term})"
    if condition.above >= condition.at_most:
        return absent
    if math.isinf(condition.above) and math.isinf(condition.at_most):
        return f"not {absent}"
    holds = math.isinf(condition.at_most)
    if term.is_category_test and condition.splits_a_test:
        text = str(Term("==" if holds else "!=", term.args))
    elif holds and condition.splits_a_test and term.is_test and _reads_back(term):
        text = f"({term})" if term.name == "or" else str(term)
    else:
        text = bounds_text(condition, operand_text(term))
    return f"({text} or {absent})" if condition.missing else text


class Features:
    """Collects the features of some rules, while it turns each rule into conditions on them.

    A comparison with a number becomes a bound on what is compared, so that a result can show that
    value and how near it came. Any other test is a feature of its own.
    """

    def __init__(self, rules: Iterable[Term], averaged: bool) -> None:
        self.terms: list[Term] = []
        #: For an element variable, some element passes if the greatest or the least value does.
        self.extremes: dict[Term, Reduction] = {}
        self._averaged = averaged
        self._two_sided: set[Term] = set()
        tests = [] if averaged else [part for rule in rules for part in rule.operands("and")]
        for term, sign, _ in filter(None, map(_threshold, tests)):
            extreme: Reduction = "max" if sign.startswith(">") else "min"
            if _may_be_on_elements(term) and self.extremes.setdefault(term, extreme) != extreme:
                self._two_sided.add(term)
        for term in self._two_sided:
            del self.extremes[term]

    def conditions_of(self, rule: Term) -> tuple[Condition, ...]:
        _check_that_it_can_hold(rule)
        bounds: dict[Term, Condition] = {}
        bands: dict[Term, list[Term]] = {}
        for test in rule.operands("and"):
            if (threshold := _threshold(test)) and threshold.term in self._two_sided:
                bands.setdefault(threshold.term, []).append(test)
            else:
                term, condition = self._bounded(test)
                bounds[term] = _both(bounds[term], condition) if term in bounds else condition
        for tests in bands.values():  # these must hold in one and the same element
            bounds[reduce(lambda left, right: Term("and", (left, right)), tests)] = HOLDS
        self.terms += [term for term in bounds if term not in self.terms]
        return tuple(replace(bounds[term], feature=self.terms.index(term)) for term in bounds)

    def _bounded(self, test: Term) -> tuple[Term, Condition]:
        if threshold := _threshold(test):
            # Whoever types five digits, as in p > 101325, may mean a signal beyond the seventh.
            is_fine = not self._averaged and float(f"{threshold.number:.4g}") != threshold.number
            if not is_fine and (condition := _single_precision(threshold)):
                return threshold.term, condition
            if self._averaged:
                nodal = Term("nodal", (threshold.term,))
                return Term(threshold.sign, (nodal, threshold.number)), HOLDS
        if self._averaged and test.name == "!=" and Term("==", test.args).is_category_test:
            return Term("==", test.args), _FAILS
        return (self._averaged and self._or_missing(test)) or (test, HOLDS)

    def _or_missing(self, test: Term) -> tuple[Term, Condition] | None:
        """Of a test such as `a > 1 or missing(a)`."""
        match test:
            case Term("or", (Term() as present, Term("missing", (Term() as absent,)))):
                terms, conditions = zip(*map(self._bounded, present.operands("and")), strict=True)
                if len(set(terms)) == 1 and absent in (terms[0], Term("nodal", terms[:1])):
                    return terms[0], replace(reduce(_both, conditions), missing=True)
        return None


def _threshold(test: Term) -> _Threshold | None:
    match test:
        case Term(sign, (Term() as term, float(number))) if sign in _MIRRORED:
            return _Threshold(term, sign, number)
        case Term(sign, (float(number), Term() as term)) if sign in _MIRRORED:
            return _Threshold(term, _MIRRORED[sign], number)
    return None


def _check_that_it_can_hold(rule: Term) -> None:
    thresholds = filter(None, map(_threshold, rule.operands("and")))
    for low, high in permutations(thresholds, 2):
        is_band = low.term == high.term and low.sign[0] + high.sign[0] == "><"
        if is_band and low.number > high.number:
            raise AvatarError(
                f"{low.term} cannot be above {low.number:g} and below {high.number:g} at once; "
                "write `or` if either will do"
            )


def _single_precision(threshold: _Threshold) -> Condition | None:
    """`None` if the number has more digits than a bound can keep."""
    bound = threshold.number
    if abs(bound) >= LARGEST_BOUND or float(number_text(bound)) != bound:
        return None
    if threshold.sign in (">=", "<"):
        bound = float(np.nextafter(np.float32(bound), np.float32(-np.inf)))
    is_lower = threshold.sign.startswith(">")
    return Condition(0, above=bound) if is_lower else Condition(0, at_most=bound)


def _both(first: Condition, second: Condition) -> Condition:
    above = max(first.above, second.above)
    return Condition(0, above, min(first.at_most, second.at_most), first.missing and second.missing)


def _reads_back(test: Term) -> bool:
    """Whether a test, written as it is, would again be a feature of its own."""
    return test.name not in ("and", "!=") and not _threshold(test)


def _may_be_on_elements(term: Term) -> bool:
    if not term.args:
        return True
    is_pointwise = operator_of(term).pointwise and not term.is_test
    return is_pointwise and any(map(_may_be_on_elements, term.inputs))
