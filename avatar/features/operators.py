"""The functions of the feature language: arithmetic here, and the rest from feature families."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from avatar.errors import AvatarError, listing
from avatar.features.changes import NO_CHANGE, Change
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
    #: The changes between runs that alter its arguments, but not its result.
    survives: Change = NO_CHANGE
    #: The changes that alter its result, even where they leave its arguments alone.
    depends_on: Change = NO_CHANGE

    @property
    def is_arithmetic(self) -> bool:
        return self.name in _ARITHMETIC


def operator(words: str, **traits: Any) -> Callable[[Callable[..., np.ndarray]], Operator]:
    """Decorate a function to make it an `Operator` of the same name."""
    return lambda compute: Operator(compute.__name__, compute, words, **traits)


def _elementwise(name: str, function: np.ufunc) -> Operator:
    def compute(frame: "Frame", *args: Term | float | str) -> np.ndarray:
        if any(isinstance(arg, str) for arg in args):
            return _compare_category(frame, function, *args)
        values = [frame[arg] if isinstance(arg, Term) else arg for arg in args]
        if name in ("and", "or", "not"):
            values = [np.nan_to_num(value) for value in values]
        return np.broadcast_to(function(*values), frame.geometry.size)

    words = str(Term(name, (Term("_0"), Term("_1"))[: function.nin]))
    words = words.replace("_0", "{0}").replace("_1", "{1}")
    return Operator(name, compute, words, ("any",) * function.nin, cost=0.5)


def _compare_category(frame: "Frame", test: np.ufunc, *args: Term | float | str) -> np.ndarray:
    term, category = args[0], args[-1]
    field = frame.dataset.fields.get(frame.field_name(term)) if isinstance(term, Term) else None
    if not (isinstance(term, Term) and field and test in (np.equal, np.not_equal)):
        raise AvatarError(
            "quoted text can only follow FIELD == or FIELD !=; names take `backticks`"
        )
    codes = frame[term]
    if not field.categories:  # a column that reads as numbers in this file alone
        wanted = [value for value in np.unique(codes) if f"{value:g}" == category]
    else:
        spelt = [
            i for i, name in enumerate(field.categories) if name.lower() == str(category).lower()
        ]
        wanted = [i for i in spelt if field.categories[i] == category] or spelt
    return np.where(np.isnan(codes), np.nan, test(np.isin(codes, wanted), True))


_ARITHMETIC: dict[str, np.ufunc] = {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "**": np.power, "%": np.mod,
    ">": np.greater, ">=": np.greater_equal, "<": np.less, "<=": np.less_equal,
    "==": np.equal, "!=": np.not_equal,
    "and": np.logical_and, "or": np.logical_or, "not": np.logical_not,
    "abs": np.absolute, "sqrt": np.sqrt, "exp": np.exp, "log": np.log, "log10": np.log10,
    "sin": np.sin, "cos": np.cos, "min": np.minimum, "max": np.maximum, "missing": np.isnan,
}  # fmt: skip


@cache
def operators() -> dict[str, Operator]:
    provided = {op.name: op for family in plugins("features").values() for op in family.operators}
    return provided | {name: _elementwise(name, function) for name, function in _ARITHMETIC.items()}


def operator_of(term: Term) -> Operator:
    if term.name not in operators():
        known = listing(sorted(set(operators()) - INFIX), 200)
        raise AvatarError(f"no installed plugin has the function {term.name}(); there are {known}")
    return operators()[term.name]


def calls(terms: Iterable[Term]) -> list[Term]:
    """Every distinct call within the terms, innermost first."""
    return list(dict.fromkeys(part for term in terms for part in term.walk() if part.args))


def halo(term: Term) -> int:
    if not term.args or operator_of(term).whole:
        return 0
    own = operator_of(term).halo
    return int(own(*term.args) if callable(own) else own) + max(map(halo, term.inputs), default=0)


def lookback(term: Term) -> float:
    if not term.args:
        return 0
    return operator_of(term).lookback + max(map(lookback, term.inputs), default=0)


def cost(term: Term) -> float:
    """Of the term's outermost call alone."""
    own = operator_of(term).cost if term.args else 0
    return own(*term.args) if callable(own) else own


def describe(term: Term) -> str:
    """The term in plain words."""
    if not term.args:
        return term.name
    if term.name in _ARITHMETIC or term.name not in operators():
        return str(term)
    words = (describe(arg) if isinstance(arg, Term) else argument_text(arg) for arg in term.args)
    return operators()[term.name].words.format(*words)
