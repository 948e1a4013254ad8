"""The functions of the feature language: arithmetic, and those that feature families add."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from avatar.errors import AvatarError, listing
from avatar.features.arithmetic import ARITHMETIC
from avatar.features.changes import NO_CHANGE, Change
from avatar.features.overall import Summary
from avatar.features.terms import INFIX, Term, argument_text
from avatar.registry import plugins

if TYPE_CHECKING:
    from avatar.features.frame import Frame


@dataclass(frozen=True)
class Operator:
    """`compute(frame, *args)` gives a value per site of the frame; it reads terms as `frame[t]`."""

    name: str
    compute: Callable[..., np.ndarray]
    #: Plain words for a rule, with {0}, {1}… for the arguments.
    words: str
    #: What each argument is: "scalar", "vector" or "tensor" for a term; "number" or "text".
    takes: tuple[str, ...] = ("scalar",)
    #: How many rings or pixels it looks beyond a site; a function is given the arguments.
    halo: int | Callable[..., int] = 0
    #: How many earlier steps it needs through `frame.before`; `math.inf` for all.
    lookback: float = 0
    #: Roughly the nanoseconds per site, not counting its inputs. Training prefers the cheap.
    cost: float | Callable[..., float] = 1
    #: Raise it when the values change, so that older avatars do not silently misfire.
    version: int = 1
    #: Whether it needs every site of the step. It is then given a frame of the whole step.
    whole: bool = False
    #: If these are all that it needs of the whole step: gives, from the arguments, the summaries
    #: that it asks of `Frame.summary`. A split mesh then takes earlier passes, and is not joined.
    summaries: Callable[..., list[Summary]] | None = None
    #: Whether a site's value needs only the arguments there, so that it works on elements too.
    pointwise: bool = False
    #: The changes between runs that alter its arguments, but not its result.
    survives: Change = NO_CHANGE
    #: The changes that alter its result, even where they leave its arguments alone.
    depends_on: Change = NO_CHANGE

    @property
    def is_arithmetic(self) -> bool:
        return self.name in ARITHMETIC

    @property
    def joins_pieces(self) -> bool:
        return self.whole and not self.summaries


def operator(words: str, **traits: Any) -> Callable[[Callable[..., np.ndarray]], Operator]:
    """Decorate a function to make it an `Operator` of the same name."""
    return lambda compute: Operator(compute.__name__, compute, words, **traits)


def _arithmetic(name: str) -> Operator:
    def compute(frame: Frame, *args: Term | float | str) -> np.ndarray:
        return frame[Term(name, args)]

    takes = ("any",) * ARITHMETIC[name].nin
    return Operator(name, compute, name, takes, cost=0.5, pointwise=name != "nodal")


@cache
def operators() -> dict[str, Operator]:
    provided = {op.name: op for family in plugins("features").values() for op in family.operators}
    return provided | {name: _arithmetic(name) for name in ARITHMETIC}


def operator_of(term: Term) -> Operator:
    if term.name not in operators():
        known = listing(sorted(set(operators()) - INFIX), 200)
        raise AvatarError(f"no installed plugin has the function {term.name}(); there are {known}")
    return operators()[term.name]


def check_arguments(term: Term, kind_of: Callable[[Term], str]) -> str:
    """Refuse a call with the wrong arguments, given what each name is; and say what the term is."""
    if not term.args:
        return kind_of(term)
    takes = operator_of(term).takes
    if len(takes) != len(term.args):
        raise AvatarError(f"in {term}, {term.name} takes {len(takes)}: {listing(takes)}")
    kinds = [
        check_arguments(arg, kind_of) if isinstance(arg, Term) else _literal_kind(arg)
        for arg in term.args
    ]
    if term.name == "*" and kinds[0] == "number" and kinds[1] in ("vector", "tensor"):
        return kinds[1]
    if term.name in ("*", "/") and kinds[0] in ("vector", "tensor") and kinds[1] == "number":
        return kinds[0]
    for arg, kind, wanted in zip(term.args, kinds, takes, strict=True):
        if kind != wanted and (wanted != "any" or kind in ("vector", "tensor")):
            wanted = wanted.replace("any", "scalar")
            raise AvatarError(f"in {term}, {argument_text(arg)} is a {kind}, not a {wanted}")
    return "scalar"


def _literal_kind(arg: float | str) -> str:
    return "text" if isinstance(arg, str) else "number"


def calls(terms: Iterable[Term]) -> list[Term]:
    """Every distinct call within the terms, innermost first."""
    return list(dict.fromkeys(part for term in terms for part in term.walk() if part.args))


def halo(term: Term) -> int:
    if not term.args or operator_of(term).whole:
        return 0
    return own_halo(term) + max(map(halo, term.inputs), default=0)


def own_halo(call: Term) -> int:
    """Of the outermost call alone."""
    rings = operator_of(call).halo
    return int(rings(*call.args) if callable(rings) else rings)


def lookback(term: Term) -> float:
    if not term.args:
        return 0
    return operator_of(term).lookback + max(map(lookback, term.inputs), default=0)


def cost(term: Term) -> float:
    """Of the term's outermost call alone."""
    nanoseconds = operator_of(term).cost if term.args else 0
    return nanoseconds(*term.args) if callable(nanoseconds) else nanoseconds


def describe(term: Term) -> str:
    """The term in plain words."""
    if not term.args:
        return term.name
    if term.name in ARITHMETIC or term.name not in operators():
        return str(term)
    words = (describe(arg) if isinstance(arg, Term) else argument_text(arg) for arg in term.args)
    return operators()[term.name].words.format(*words)
