"""3 × 3 algebra for kernels. A matrix is a tuple of three rows, so it lives in registers."""

import math

import numpy as np

from avatar.plugin.kernels import inlined

Vector = tuple[float, float, float]
Matrix = tuple[Vector, Vector, Vector]
IDENTITY: Matrix = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
ZERO_VECTOR: Vector = (0.0, 0.0, 0.0)
ZERO: Matrix = (ZERO_VECTOR, ZERO_VECTOR, ZERO_VECTOR)


@inlined
def vector_at(rows: np.ndarray, column: int | np.integer, first: int = 0) -> Vector:
    """From three rows, starting at `first`. A slice of the rows would stop a loop vectorising."""
    x, y, z = rows[first, column], rows[first + 1, column], rows[first + 2, column]
    return np.float64(x), np.float64(y), np.float64(z)


@inlined
def matrix_at(rows: np.ndarray, column: int) -> Matrix:
    """From a (9, n) array."""
    return vector_at(rows, column), vector_at(rows, column, 3), vector_at(rows, column, 6)


@inlined
def dot(a: Vector, b: Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def cross(a: Vector, b: Vector) -> Vector:
    return a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]


@inlined
def times(a: Vector, factor: float) -> Vector:
    return a[0] * factor, a[1] * factor, a[2] * factor


@inlined
def plus(a: Vector, b: Vector, factor: float) -> Vector:
    """a + factor b"""
    return a[0] + factor * b[0], a[1] + factor * b[1], a[2] + factor * b[2]


@inlined
def unit(a: Vector) -> Vector:
    return times(a, 1 / max(math.sqrt(dot(a, a)), 1e-300))


@inlined
def add(a: Matrix, b: Matrix, factor: float) -> Matrix:
    """a + factor b"""
    return plus(a[0], b[0], factor), plus(a[1], b[1], factor), plus(a[2], b[2], factor)


@inlined
def outer(a: Vector, b: Vector) -> Matrix:
    return times(b, a[0]), times(b, a[1]), times(b, a[2])


@inlined
def transpose(a: Matrix) -> Matrix:
    return (a[0][0], a[1][0], a[2][0]), (a[0][1], a[1][1], a[2][1]), (a[0][2], a[1][2], a[2][2])


@inlined
def apply(a: Matrix, v: Vector) -> Vector:
    return dot(a[0], v), dot(a[1], v), dot(a[2], v)


@inlined
def product(a: Matrix, b: Matrix) -> Matrix:
    columns = transpose(b)
    return apply(columns, a[0]), apply(columns, a[1]), apply(columns, a[2])


@inlined
def cofactors(a: Matrix) -> Matrix:
    return cross(a[1], a[2]), cross(a[2], a[0]), cross(a[0], a[1])


@inlined
def determinant(a: Matrix) -> float:
    return dot(a[0], cross(a[1], a[2]))


@inlined
def scaled(a: Matrix, factor: float) -> Matrix:
    return times(a[0], factor), times(a[1], factor), times(a[2], factor)


@inlined
def inverse(a: Matrix) -> Matrix:
    return scaled(transpose(cofactors(a)), 1 / determinant(a))


@inlined
def trace(a: Matrix) -> float:
    return a[0][0] + a[1][1] + a[2][2]


@inlined
def symmetric(a: Matrix) -> Matrix:
    return scaled(add(a, transpose(a), 1.0), 0.5)


@inlined
def curl(a: Matrix) -> Vector:
    """Of the field whose gradient is `a`."""
    return a[2][1] - a[1][2], a[0][2] - a[2][0], a[1][0] - a[0][1]


@inlined
def deviator(a: Matrix) -> Matrix:
    return add(a, IDENTITY, -trace(a) / 3)


@inlined
def norm(a: Matrix) -> float:
    return math.sqrt(dot(a[0], a[0]) + dot(a[1], a[1]) + dot(a[2], a[2]))


@inlined
def largest_eigenvalue(a: Matrix) -> float:
    """Of a symmetric matrix, by the trigonometric solution of its cubic."""
    shape = deviator(a)
    size = norm(shape) / math.sqrt(6)
    if size == 0:
        return trace(a) / 3
    cosine = min(1.0, max(-1.0, determinant(scaled(shape, 1 / size)) / 2))
    return trace(a) / 3 + 2 * size * math.cos(math.acos(cosine) / 3)


@inlined
def leading_axis(a: Matrix) -> Vector:
    """The dominant eigenvector of a matrix that is close to rank one."""
    row = a[1] if a[1][1] >= a[2][2] else a[2]
    if a[0][0] >= max(a[1][1], a[2][2]):
        row = a[0]
    for _ in range(4):
        row = apply(a, unit(row))
    return unit(row)
