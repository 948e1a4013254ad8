"""Which differences between runs alter a term's values, from what its operators declare."""

import re
from weakref import WeakKeyDictionary

import numpy as np

from avatar.data import Dataset
from avatar.features.bindings import COORDINATES
from avatar.features.changes import NO_CHANGE, Change
from avatar.features.conditioning import sample_of
from avatar.features.operators import operator_of
from avatar.features.terms import Term

_TEMPERATURE = re.compile(r"(?i)t|.*temp.*|.*theta")
_PRESSURE = re.compile(r"(?i)p|p_rgh|.*pres.*")
#: A positive field that varies by this share of its level is taken to vary in proportion to it.
_PROPORTIONAL_FROM = 0.1

_ambient_changes: WeakKeyDictionary[Dataset, dict[str, Change]] = WeakKeyDictionary()


def altered_by(term: Term, dataset: Dataset) -> Change:
    """The changes that alter the term's values. None are known for images and tables."""
    if dataset.geometry().kind in ("image", "table"):
        return NO_CHANGE
    if not term.args:
        return _field_altered_by(dataset.find(term.name) or term.name, dataset)
    operator = operator_of(term)
    inherited = NO_CHANGE
    for argument in term.inputs:
        inherited |= altered_by(argument, dataset)
    if term.name == "log" and Change.SCALE in inherited:
        return inherited & ~Change.SCALE | Change.OFFSET
    if not any(map(_distorts, term.walk())):
        inherited &= ~operator.survives
    return inherited | operator.depends_on


def ambient_change(field: str, dataset: Dataset) -> Change:
    """How another ambient level would show in a scalar field: `OFFSET`, `SCALE` or not at all."""
    known = _ambient_changes.setdefault(dataset, {})
    if field not in known:
        known[field] = _probe_ambient(field, dataset)
    return known[field]


def _distorts(term: Term) -> bool:
    """Whether it is arithmetic after which an offset or a factor no longer cancels."""
    if not term.args or not operator_of(term).is_arithmetic or term.name == "log":
        return False
    return term.name not in ("+", "-", "*", "/") or len(term.inputs) > 1


def _field_altered_by(name: str, dataset: Dataset) -> Change:
    for group_name, group in dataset.groups.items():
        if name == group_name or name in group.fields:
            is_only_vector = sum(other.kind == "vector" for other in dataset.groups.values()) == 1
            moves = group_name in (dataset.displacement, dataset.velocity) or group_name == "U"
            if group.kind == "vector" and (moves or is_only_vector):
                return Change.FRAME
            return Change.ROTATION
    if name in dataset.fields:
        return ambient_change(name, dataset)
    return Change.FRAME if name in COORDINATES else NO_CHANGE


def _probe_ambient(field: str, dataset: Dataset) -> Change:
    """The ambient level is the first step's median. The last step shows how the field varies."""
    if dataset.fields[field].categories:
        return NO_CHANGE
    if _TEMPERATURE.fullmatch(field):
        return Change.OFFSET
    first = sample_of(dataset, 0, field)
    if not len(first):
        return NO_CHANGE
    level = float(np.median(first))
    values = np.concatenate([first, sample_of(dataset, dataset.step_count - 1, field)])
    least = float(values.min())
    greatest = float(values.max())
    is_fraction = level == 1 and least >= 0 and greatest == 1
    if (level == 0 or is_fraction) and not _PRESSURE.fullmatch(field):
        return NO_CHANGE
    if least > 0 and greatest - least > _PROPORTIONAL_FROM * level:
        return Change.SCALE
    return Change.OFFSET
