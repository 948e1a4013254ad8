"""Which triangle is in front at each pixel, and what each pixel then shows.

A depth buffer in plain loops. It needs no OpenGL, which a cluster's nodes often lack, and on a
fine mesh, where most triangles miss every pixel's centre, it outruns OpenGL in software.
Vertices are rows of a column, a row and a nearness to the viewer, all in pixels.
"""

from typing import NamedTuple

import numpy as np

from avatar.compiled import kernel

Point = tuple[float, float, float]
#: A face is seen edge-on if the cosine of its angle to the viewer is less than this: 3 degrees.
_EDGE_ON = 0.05
#: A vertex this many pixels behind what its pixel shows still lies on that surface.
_DEPTH_SLACK = 2.0
#: Towards a lamp above the viewer's left shoulder.
LAMP = (-0.28, -0.3, 0.91)
#: The light on a face that is turned from the lamp, and what the lamp adds at most.
AMBIENT = 0.45
DIFFUSE = 0.6
#: How much an edge darkens its pixels. Edges fade as they crowd together.
_MOST_INK = 0.3
_INK_PER_PIXEL = 0.025


class Pixels(NamedTuple):
    """By row and column."""

    triangles: np.ndarray  # the one in front, or -1
    depths: np.ndarray
    weights: np.ndarray  # of the triangle's second and third corner


def rasterise(vertices: np.ndarray, triangles: np.ndarray, size: tuple[int, int]) -> Pixels:
    shape = size[::-1]
    pixels = Pixels(
        np.full(shape, -1, np.int32),
        np.full(shape, -np.inf, np.float32),
        np.zeros((*shape, 2), np.float32),
    )
    _fill(vertices, triangles, *pixels)
    return pixels


@kernel
def _fill(
    vertices: np.ndarray,
    triangles: np.ndarray,
    front: np.ndarray,
    depths: np.ndarray,
    weights: np.ndarray,
) -> None:
    """Two triangles compute their shared side from the same products, so no pixel falls between."""
    height, width = front.shape
    for triangle in range(len(triangles)):
        a, b, c = _corners(vertices, triangles, triangle)
        left = max(0.0, np.ceil(min(a[0], b[0], c[0]) - 0.5))
        right = min(width - 1.0, np.floor(max(a[0], b[0], c[0]) - 0.5))
        top = max(0.0, np.ceil(min(a[1], b[1], c[1]) - 0.5))
        bottom = min(height - 1.0, np.floor(max(a[1], b[1], c[1]) - 0.5))
        if not (left <= right and top <= bottom):
            continue
        area = _twice_area(a[0], a[1], b, c)
        if area == 0:
            continue
        for row in range(int(top), int(bottom) + 1):
            has_entered = False
            for column in range(int(left), int(right) + 1):
                share_a = _twice_area(column + 0.5, row + 0.5, b, c)
                share_b = _twice_area(column + 0.5, row + 0.5, c, a)
                share_c = _twice_area(column + 0.5, row + 0.5, a, b)
                if min(share_a * area, share_b * area, share_c * area) >= 0:
                    has_entered = True
                    depth = (share_a * a[2] + share_b * b[2] + share_c * c[2]) / area
                    if depth > depths[row, column]:
                        depths[row, column] = depth
                        front[row, column] = triangle
                        weights[row, column, 0] = share_b / area
                        weights[row, column, 1] = share_c / area
                elif has_entered:
                    break


@kernel
def shade(
    pixels: Pixels,
    vertices: np.ndarray,
    triangles: np.ndarray,
    edges: np.ndarray,
    nearest: np.ndarray,
    light: np.ndarray,
) -> None:
    """Find each pixel's `nearest` vertex and its `light`. See `Surface` for `edges`."""
    front, depths, weights = pixels
    for row in range(front.shape[0]):
        column = 0
        while column < front.shape[1]:
            triangle = front[row, column]
            if triangle < 0:
                column += 1
                continue
            a, b, c = _corners(vertices, triangles, triangle)
            normal = _normal(a, b, c)
            lamp = LAMP[0] * normal[0] + LAMP[1] * normal[1] + LAMP[2] * normal[2]
            lit = AMBIENT + DIFFUSE * max(0.0, lamp if normal[2] > 0 else -lamp)
            # How far each corner is from the opposite side.
            area = abs(_twice_area(a[0], a[1], b, c))
            reaches = (area / _apart(b, c), area / _apart(c, a), area / _apart(a, b))
            ink = min(_MOST_INK, _INK_PER_PIXEL * min(reaches))
            while column < front.shape[1] and front[row, column] == triangle:
                spot = (column + 0.5, row + 0.5, np.float64(depths[row, column]))
                to_a = _squared_distance(spot, a)
                to_b = _squared_distance(spot, b)
                to_c = _squared_distance(spot, c)
                corner = 0 if to_a <= min(to_b, to_c) else (1 if to_b <= to_c else 2)
                nearest[row, column] = triangles[triangle, corner]
                to_edge = 1.0
                if len(edges):
                    second = np.float64(weights[row, column, 0])
                    third = np.float64(weights[row, column, 1])
                    shares = (1 - second - third, second, third)
                    for side in range(3):
                        if edges[triangle, side]:
                            to_edge = min(to_edge, shares[side] * reaches[side])
                light[row, column] = lit * (1 - ink * (1 - to_edge))
                column += 1


@kernel
def interpolate(
    pixels: Pixels, triangles: np.ndarray, values: np.ndarray, picture: np.ndarray
) -> None:
    """From a value per vertex to one per pixel."""
    front, _, weights = pixels
    for row in range(front.shape[0]):
        for column in range(front.shape[1]):
            triangle = front[row, column]
            if triangle >= 0:
                first = values[triangles[triangle, 0]]
                picture[row, column] = (
                    first
                    + weights[row, column, 0] * (values[triangles[triangle, 1]] - first)
                    + weights[row, column, 1] * (values[triangles[triangle, 2]] - first)
                )


@kernel
def mark_visible(
    pixels: Pixels,
    vertices: np.ndarray,
    triangles: np.ndarray,
    has_pixel: np.ndarray,
    visible: np.ndarray,
) -> None:
    """Mark the corners of faces that are not seen edge-on, if they own a pixel or are exposed."""
    for triangle in range(len(triangles)):
        facing = _normal(*_corners(vertices, triangles, triangle))[2]
        if abs(facing) >= _EDGE_ON:
            for corner in range(3):
                vertex = triangles[triangle, corner]
                if not visible[vertex]:
                    visible[vertex] = has_pixel[vertex] or _is_exposed(
                        pixels, vertices, triangles, vertex, facing
                    )


@kernel
def _is_exposed(
    pixels: Pixels, vertices: np.ndarray, triangles: np.ndarray, vertex: int, facing: float
) -> bool:
    """Whether a vertex too fine to own a pixel is as near as what its pixel shows.

    It must face the same way too, since depth alone would let the far side of a thin wall through.
    On the outline, where its own pixel shows nothing, the pixels beside it decide.
    """
    front, depths, _ = pixels
    height, width = front.shape
    x, y, depth = _point(vertices, vertex)
    if not (0 <= x < width and 0 <= y < height):
        return False
    reach = 1 if front[int(y), int(x)] < 0 else 0
    is_alone = True
    for row in range(max(int(y) - reach, 0), min(int(y) + reach + 1, height)):
        for column in range(max(int(x) - reach, 0), min(int(x) + reach + 1, width)):
            if front[row, column] >= 0:
                is_alone = False
                if depth >= depths[row, column] - _DEPTH_SLACK:
                    a, b, c = _corners(vertices, triangles, front[row, column])
                    if _twice_area(a[0], a[1], b, c) * facing > 0:
                        return True
    return is_alone


@kernel
def _point(vertices: np.ndarray, vertex: int) -> Point:
    x = np.float64(vertices[vertex, 0])
    y = np.float64(vertices[vertex, 1])
    return x, y, np.float64(vertices[vertex, 2])


@kernel
def _corners(vertices: np.ndarray, triangles: np.ndarray, index: int) -> tuple[Point, Point, Point]:
    return (
        _point(vertices, triangles[index, 0]),
        _point(vertices, triangles[index, 1]),
        _point(vertices, triangles[index, 2]),
    )


@kernel
def _twice_area(x: float, y: float, b: Point, c: Point) -> float:
    """Of the triangle (x, y), b, c on the screen, with a sign for its sense."""
    return (b[0] - x) * (c[1] - y) - (b[1] - y) * (c[0] - x)


@kernel
def _normal(a: Point, b: Point, c: Point) -> Point:
    x = (b[1] - a[1]) * (c[2] - a[2]) - (b[2] - a[2]) * (c[1] - a[1])
    y = (b[2] - a[2]) * (c[0] - a[0]) - (b[0] - a[0]) * (c[2] - a[2])
    z = _twice_area(a[0], a[1], b, c)
    length = np.sqrt(x * x + y * y + z * z)
    return x / length, y / length, z / length


@kernel
def _apart(a: Point, b: Point) -> float:
    """On the screen."""
    return np.sqrt((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2)


@kernel
def _squared_distance(a: Point, b: Point) -> float:
    return (a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2
