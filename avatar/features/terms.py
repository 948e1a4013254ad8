"""Terms, and their text. A feature's name is its recipe; text is parsed, never run."""

import ast
import keyword
import math
import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce

from avatar.errors import AvatarError
from avatar.features.arithmetic import TESTS

MAX_LENGTH = 4000
MAX_DEPTH = 60
_SYMBOLS: dict[type, str] = {
    ast.Add: "+", ast.Sub: "-", ast.Mult: "*", ast.Div: "/", ast.Pow: "**", ast.Mod: "%",
    ast.Gt: ">", ast.GtE: ">=", ast.Lt: "<", ast.LtE: "<=", ast.Eq: "==", ast.NotEq: "!=",
    ast.And: "and", ast.Or: "or",
}  # fmt: skip
INFIX = frozenset(_SYMBOLS.values())
#: Text in quotes, or a name in backticks.
QUOTED = r"""("(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')|`((?:[^`]|``)*)`"""
#: What word processors and other languages write, and what it means here.
_SPELLINGS = {
    "AND": "and", "OR": "or", "NOT": "not", "&&": " and ", "||": " or ",
    "≤": "<=", "≥": ">=", "≠": "!=", "−": "-", "–": "-", "×": "*", "\xa0": " ", "\u202f": " ",
}  # fmt: skip
_TOKEN = re.compile(QUOTED + r"|(\b(?:AND|OR|NOT)\b|&&|\|\||[≤≥≠−–×\xa0\u202f])|[“‘](.*?)[”’]")


@dataclass(frozen=True)
class Term:
    """A field or group if it has no `args`; otherwise the operator `name` applied to them."""

    name: str
    args: tuple[Term | float | str, ...] = ()

    def walk(self) -> Iterator[Term]:
        """Every term within this one, innermost first, and then itself."""
        for arg in self.inputs:
            yield from arg.walk()
        yield self

    @property
    def inputs(self) -> list[Term]:
        return [arg for arg in self.args if isinstance(arg, Term)]

    @property
    def is_test(self) -> bool:
        """Whether it is a comparison or logic, whose value is 0 or 1."""
        return bool(self.args) and self.name in TESTS

    @property
    def is_category_test(self) -> bool:
        """Whether it has the form `colour == 'red'`."""
        return self.name == "==" and len(self.args) == 2 and isinstance(self.args[1], str)

    def leaves(self) -> list[Term]:
        """The names within it."""
        return [part for part in self.walk() if not part.args]

    def with_leaves(self, replacement: Callable[[Term], Term]) -> Term:
        """The same calls on other names."""
        if not self.args:
            return replacement(self)
        args = (a.with_leaves(replacement) if isinstance(a, Term) else a for a in self.args)
        return Term(self.name, tuple(args))

    def operands(self, word: str) -> list[Term]:
        """The parts of a chain such as `a and b and c`; itself, if it is not one."""
        if self.name != word or len(self.inputs) != 2:
            return [self]
        return [part for side in self.inputs for part in side.operands(word)]

    def __str__(self) -> str:
        if not self.args:
            plain = self.name.isascii() and self.name.isidentifier()
            reserved = keyword.iskeyword(self.name) or self.name in ("AND", "OR", "NOT")
            return self.name if plain and not reserved else f"`{self.name.replace('`', '``')}`"
        if self.name in INFIX:
            return f" {self.name} ".join(map(operand_text, self.args))
        if self.name == "not":
            return f"not {operand_text(self.args[0])}"
        return f"{self.name}({', '.join(map(argument_text, self.args))})"


def argument_text(arg: Term | float | str) -> str:
    """A term, a number or a text, as the feature language spells it."""
    if isinstance(arg, Term):
        return str(arg)
    return repr(arg) if isinstance(arg, str) else repr(float(arg)).removesuffix(".0")


def operand_text(arg: Term | float | str) -> str:
    """In brackets, if it needs them beside an operator."""
    compound = isinstance(arg, Term) and bool(arg.args) and arg.name in INFIX | {"not"}
    text = argument_text(arg)
    return f"({text})" if compound or text.startswith("-") else text


def parse(text: str) -> Term:
    """Read arithmetic, comparisons, `and`, `or`, `not` and calls. Odd names go in `backticks`."""
    if len(text) > MAX_LENGTH:
        raise AvatarError(f"an expression may have at most {MAX_LENGTH} characters")
    quoted: dict[str, str] = {}

    def as_python(token: re.Match[str]) -> str:
        if token[4] is not None:
            return repr(token[4])
        if token[2] is None:
            return token[1] or _SPELLINGS[token[3]]
        placeholder = f"_quoted_{len(quoted)}_"
        quoted[placeholder] = token[2].replace("``", "`")
        return f" {placeholder} "

    try:
        tree = ast.parse(_TOKEN.sub(as_python, text).strip(), mode="eval")
        term = _convert(tree.body, quoted, MAX_DEPTH)
    except (SyntaxError, ValueError, OverflowError, RecursionError, MemoryError) as error:
        cause = getattr(error, "msg", None) or error
        raise AvatarError(
            f"cannot read the expression {text!r}: {cause}. Write it like "
            "EQPS > 0.3 and VELZ < 0, with names that hold spaces in `backticks`"
        ) from None
    if not isinstance(term, Term) or not term.leaves():
        raise AvatarError(f"the expression {text!r} names no field")
    return term


def _convert(node: ast.expr, quoted: dict[str, str], depth: int) -> Term | float | str:
    if not depth:
        raise ValueError(f"it is nested more than {MAX_DEPTH} deep")

    def call(name: str, *args: ast.expr) -> Term:
        return Term(name, tuple(_convert(arg, quoted, depth - 1) for arg in args))

    def chain(name: str, terms: list) -> Term:
        if len(terms) > depth:
            raise ValueError(f"it joins more than {depth} conditions")
        return reduce(lambda left, right: Term(name, (left, right)), terms)

    match node:
        case ast.Name(id=name):
            return Term(quoted.get(name, name))
        case ast.Constant(value=str(word)):
            return word
        case ast.Constant(value=int(number) | float(number)):
            return _finite(number)
        case ast.UnaryOp(op=ast.USub(), operand=ast.Constant(value=int(number) | float(number))):
            return -_finite(number)
        case ast.UnaryOp(op=ast.USub(), operand=operand):
            return call("*", ast.Constant(-1), operand)
        case ast.UnaryOp(op=ast.UAdd(), operand=operand):
            return _convert(operand, quoted, depth - 1)
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return call("not", operand)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _SYMBOLS:
            return call(_SYMBOLS[type(op)], left, right)
        case ast.BoolOp(op=op, values=values):
            return chain(_SYMBOLS[type(op)], [_convert(v, quoted, depth - 1) for v in values])
        case ast.Compare(ops=ops) if all(type(op) in _SYMBOLS for op in ops):
            sides = [node.left, *node.comparators]
            return chain(
                "and", [call(_SYMBOLS[type(op)], *sides[i : i + 2]) for i, op in enumerate(ops)]
            )
        case ast.Call(func=ast.Name(id=name), args=args, keywords=[]) if args:
            return call(name.lower(), *args)
        case ast.Tuple():
            raise ValueError("it has a comma outside a function; numbers take a point, as in 0.5")
    raise ValueError(f"{ast.unparse(node)!r} is not allowed")


def _finite(number: float) -> float:
    if math.isinf(number):
        raise ValueError("a number is too large")
    return float(number)
