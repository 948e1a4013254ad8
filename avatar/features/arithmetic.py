"""The arithmetic, comparisons and logic of the feature language, on arrays."""

from collections.abc import Sequence

import numpy as np

from avatar.data.text.words import folded

COMPARISONS: dict[str, np.ufunc] = {
    ">": np.greater, ">=": np.greater_equal, "<": np.less, "<=": np.less_equal,
    "==": np.equal, "!=": np.not_equal,
}  # fmt: skip
LOGIC: dict[str, np.ufunc] = {"and": np.logical_and, "or": np.logical_or, "not": np.logical_not}
#: The functions that give 0 or 1.
TESTS = COMPARISONS | LOGIC | {"missing": np.isnan}
ARITHMETIC: dict[str, np.ufunc] = TESTS | {
    "+": np.add, "-": np.subtract, "*": np.multiply, "/": np.divide, "**": np.power, "%": np.mod,
    "abs": np.absolute, "sqrt": np.sqrt, "exp": np.exp, "log": np.log, "log10": np.log10,
    "sin": np.sin, "cos": np.cos, "min": np.minimum, "max": np.maximum,
    "nodal": np.positive,  # changes no value, but has a test of it judged at the nodes
}  # fmt: skip


def calculate(name: str, operands: Sequence[np.ndarray | float]) -> np.ndarray:
    """In the precision of the operands. To logic, a missing value is false."""
    if name in LOGIC:
        operands = [np.nan_to_num(operand) for operand in operands]
    values = ARITHMETIC[name](*operands)
    return values.astype(np.float32) if name in TESTS else values


def is_category(codes: np.ndarray, categories: Sequence[str], wanted: str) -> np.ndarray:
    """1 where a nominal field has this category, 0 where it has another, NaN where it has none."""
    if categories:
        plain = folded(wanted).lower()
        alike = [code for code, name in enumerate(categories) if folded(name).lower() == plain]
        matching = [code for code in alike if categories[code] == wanted] or alike
    else:  # a column that reads as numbers in this file alone
        matching = [value for value in np.unique(codes) if f"{value:g}" == wanted]
    return np.where(np.isnan(codes), np.float32(np.nan), np.isin(codes, matching))
