"""What terms need in order to be computed on one section of a split mesh at a time."""

from collections.abc import Iterable, Sequence
from weakref import WeakKeyDictionary

from avatar.data import Dataset
from avatar.features import operators
from avatar.features.arithmetic import TESTS
from avatar.features.bindings import Bindings
from avatar.features.frame import Frame, Overalls, WholeStepNeededError
from avatar.features.terms import Term

# A first pass costs as much as a search, and a result's report asks for the same numbers again.
_known: WeakKeyDictionary[Dataset, dict[object, Overalls]] = WeakKeyDictionary()


def known_overalls(bindings: Bindings, dtype: type | None) -> Overalls:
    """Those found so far on this dataset, with the same meaning of names. Add to it."""
    meaning = frozenset(bindings.sources.items()), bindings.length_factor, bindings.time_factor
    return _known.setdefault(bindings.dataset, {}).setdefault((meaning, dtype), {})


def rings_for(terms: Sequence[Term], bindings: Bindings) -> int:
    """The rings of elements that a section needs. The last gives nodes their element values."""

    def reach(term: Term) -> int:
        if not term.args:
            return 0
        # Such a call may carry values from nodes to elements and back.
        may_adjoin = term.name in TESTS or not operators.operator_of(term).pointwise
        adjoins = may_adjoin and any(map(bindings.element_fields, term.inputs))
        return operators.own_halo(term) + int(adjoins) + max(map(reach, term.inputs), default=0)

    uses_elements = any(map(bindings.element_fields, terms)) or bindings.dataset.status_field
    if _are_pointwise(terms) and not uses_elements:
        return 0
    return 1 + max(map(reach, terms), default=0)


def first_passes(terms: Iterable[Term]) -> list[list[Term]]:
    """The terms whose `Overall` is needed, pass by pass, since one may be made from another's."""
    needed = list(dict.fromkeys(_summed_up(terms)))
    return [*first_passes(needed), needed] if needed else []


def need_whole_steps(terms: Sequence[Term], bindings: Bindings) -> bool:
    """An operator says so; or, as `gap` does, it calls `Frame.whole`, which a trial shows."""
    called = [operators.operator_of(call) for call in operators.calls(terms)]
    if any(operator.whole and not operator.overall_of for operator in called):
        return True
    if _are_pointwise(terms):
        return False
    assert bindings.dataset.split_mesh
    frame = Frame(bindings, 0, bindings.dataset.split_mesh.section(0, 1))
    try:
        for term in terms:
            frame[term]
    except WholeStepNeededError:
        return True
    finally:
        frame.retire(())
    return False


def _summed_up(terms: Iterable[Term]) -> Iterable[Term]:
    for call in operators.calls(terms):
        if overall_of := operators.operator_of(call).overall_of:
            yield overall_of(*call.args)


def _are_pointwise(terms: Sequence[Term]) -> bool:
    return all(operators.operator_of(call).pointwise for call in operators.calls(terms))
