"""What terms need in order to be computed on one section of a split mesh at a time."""

from collections.abc import Sequence

from avatar.features import operators
from avatar.features.arithmetic import TESTS
from avatar.features.bindings import Bindings
from avatar.features.frame import Frame, WholeStepNeededError
from avatar.features.terms import Term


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


def need_whole_steps(terms: Sequence[Term], bindings: Bindings) -> bool:
    """An operator says so; or, as `gap` does, it calls `Frame.whole`, which a trial shows."""
    if any(operators.operator_of(call).joins_pieces for call in operators.calls(terms)):
        return True
    if _are_pointwise(terms):
        return False
    mesh = bindings.dataset.split_mesh
    assert mesh
    frame = Frame(bindings, 0, mesh.section(0, 1, mesh.core(0)[:1]))
    try:
        for term in terms:
            frame[term]
    except WholeStepNeededError:
        return True
    finally:
        frame.retire(())
    return False


def _are_pointwise(terms: Sequence[Term]) -> bool:
    return all(operators.operator_of(call).pointwise for call in operators.calls(terms))
