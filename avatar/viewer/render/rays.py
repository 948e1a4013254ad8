"""Finding a surface in a volume by casting a ray through each pixel.

A field is interpolated between the voxels' centres, and its surface encloses where it is positive.
Places are x, y, z in units of the grid's spacing. A spot is the same as indices of voxels, which
differ from places only on a stretched grid. Arrays are indexed z, y, x.
"""

from typing import NamedTuple

import numpy as np

from avatar.compiled import kernel
from avatar.data import Grid
from avatar.viewer.model.camera import Camera
from avatar.viewer.model.display import Plane
from avatar.viewer.render.raster import AMBIENT, DIFFUSE, LAMP, Point

#: Rays leap over empty space, which is mapped in bricks of this many voxels a side.
_BRICK = 4
#: A ray's stride in voxels: short enough to meet a single one.
_STRIDE = 0.6
_BISECTIONS = 5
#: In units of the mean spacing, so that a ray gets past a coordinate that is listed twice.
_THINNEST = 1e-9


class Hits(NamedTuple):
    """By row and column."""

    sites: np.ndarray  # a voxel just inside the surface, or -1
    spots: np.ndarray  # z, y and x
    distances: np.ndarray
    light: np.ndarray


def cast(field: np.ndarray, grid: Grid, camera: Camera, plane: Plane | None) -> Hits:
    from scipy.ndimage import distance_transform_cdt

    shape = camera.size[::-1]
    hits = Hits(
        np.full(shape, -1, np.int32),
        np.zeros((*shape, 3), np.float32),
        np.full(shape, np.inf, np.float32),
        np.zeros(shape, np.float32),
    )
    spacing = np.abs(np.array(grid.spacing, float))
    right, up, towards = camera.axes
    across = camera.pixel * right
    down = -camera.pixel * up
    first = camera.focus + (0.5 - camera.size[0] / 2) * across + (0.5 - camera.size[1] / 2) * down
    heading = -towards / spacing
    rays = np.array([first / spacing, across / spacing, down / spacing, heading])
    rays[3] /= np.linalg.norm(heading)
    lamp = (np.array(LAMP) * (1, -1, 1)) @ camera.axes
    walls = _walls(grid, spacing, plane)
    occupied = _occupied(field)
    if occupied.any():
        clearance = distance_transform_cdt(~occupied)
        lines = None if grid.is_even else _padded_lines(grid) / spacing[:, None]
        _march(field, lines, clearance, rays, walls, spacing, lamp, hits)
    return hits


def _padded_lines(grid: Grid) -> np.ndarray:
    """A row for each axis, which goes on evenly beyond the grid."""
    rows = []
    for line, borders in zip(grid.lines, grid.borders, strict=True):
        beyond = np.arange(1, max(grid.shape) + 2 - len(line))
        rows.append(np.r_[line, line[-1] + 2 * (borders[-1] - line[-1]) * beyond])
    return np.array(rows)


def _walls(grid: Grid, spacing: np.ndarray, plane: Plane | None) -> np.ndarray:
    """The box and the clip: a row of an outward normal and an offset for each."""
    normals = np.vstack([np.eye(3), -np.eye(3)])
    low, high = grid.drawn_bounds / spacing
    walls = np.column_stack([normals, [*high, *-low]])
    return np.vstack([walls, [*(plane.normal * spacing), plane.offset]]) if plane else walls


def _occupied(field: np.ndarray) -> np.ndarray:
    """Per brick, whether it has a positive voxel, the far faces included."""
    bricks = field > 0
    for axis in range(3):
        layers = np.moveaxis(bricks, axis, 0)
        reduced = np.array(
            [
                layers[start : start + _BRICK + 1].any(axis=0)
                for start in range(0, len(layers), _BRICK)
            ]
        )
        bricks = np.moveaxis(reduced, 0, axis)
    return np.ascontiguousarray(bricks)


@kernel
def _march(
    field: np.ndarray,
    lines: np.ndarray | None,
    clearance: np.ndarray,
    rays: np.ndarray,
    walls: np.ndarray,
    spacing: np.ndarray,
    lamp: np.ndarray,
    hits: Hits,
) -> None:
    """`rays` holds the first pixel's origin, its change by column and by row, and the heading."""
    sites, spots, distances, light = hits
    heading = (rays[3, 0], rays[3, 1], rays[3, 2])
    for row in range(sites.shape[0]):
        for column in range(sites.shape[1]):
            origin = (
                rays[0, 0] + column * rays[1, 0] + row * rays[2, 0],
                rays[0, 1] + column * rays[1, 1] + row * rays[2, 1],
                rays[0, 2] + column * rays[1, 2] + row * rays[2, 2],
            )
            entry, leaving, wall = _span(origin, heading, walls)
            distance = _first_inside(field, lines, clearance, origin, heading, entry, leaving)
            if distance == np.inf:
                continue
            spot = _along(lines, origin, heading, distance)
            x, y, z = spot
            if distance == entry:  # the solid is cut open here
                normal = (walls[wall, 0], walls[wall, 1], walls[wall, 2])
            else:
                normal = (
                    _value(field, (x - 0.8, y, z)) - _value(field, (x + 0.8, y, z)),
                    _value(field, (x, y - 0.8, z)) - _value(field, (x, y + 0.8, z)),
                    _value(field, (x, y, z - 0.8)) - _value(field, (x, y, z + 0.8)),
                )
                normal = _per_voxel(lines, spot, normal)
            lit = 0.0
            length = 0.0
            for axis in range(3):
                lit += lamp[axis] * normal[axis] / spacing[axis]
                length += (normal[axis] / spacing[axis]) ** 2
            light[row, column] = AMBIENT + (DIFFUSE * lit / np.sqrt(length) if lit > 0 else 0.0)
            distances[row, column] = distance
            sites[row, column] = _nearest_inside(field, spot)
            spots[row, column, 0] = z
            spots[row, column, 1] = y
            spots[row, column, 2] = x


@kernel
def _span(origin: Point, heading: Point, walls: np.ndarray) -> tuple[float, float, int]:
    """The distances at which a ray enters and leaves the walls, and the wall that it enters by."""
    entry = -np.inf
    leaving = np.inf
    entered = 0
    for wall in range(len(walls)):
        room = walls[wall, 3]
        rate = 0.0
        for axis in range(3):
            room -= walls[wall, axis] * origin[axis]
            rate += walls[wall, axis] * heading[axis]
        if rate > 0:
            leaving = min(leaving, room / rate)
        elif rate < 0 and room / rate > entry:
            entry = room / rate
            entered = wall
        elif rate == 0 and room < 0:
            leaving = -np.inf
    return entry, leaving, entered


@kernel
def _first_inside(
    field: np.ndarray,
    lines: np.ndarray | None,
    clearance: np.ndarray,
    origin: Point,
    heading: Point,
    entry: float,
    leaving: float,
) -> float:
    """The distance at which a ray meets the surface, or infinity.

    `clearance` tells, per brick, how many bricks away the nearest occupied one is.
    """
    distance = entry
    stride = _STRIDE
    while distance <= leaving:
        spot = _along(lines, origin, heading, distance)
        brick = (int(spot[0]) // _BRICK, int(spot[1]) // _BRICK, int(spot[2]) // _BRICK)
        reach = clearance[brick[2], brick[1], brick[0]]
        if reach:
            gap = np.inf
            for axis in range(3):
                if heading[axis] != 0:
                    face = (brick[axis] + (reach if heading[axis] > 0 else 1 - reach)) * _BRICK
                    ahead = _place(lines, axis, face) - origin[axis]
                    gap = min(gap, ahead / heading[axis] - distance)
            stride = _stride(lines, _along(lines, origin, heading, distance + gap), heading)
            distance += stride * max(1.0, np.ceil(gap / stride))
        elif _value(field, spot) > 0:
            outside = max(entry, distance - stride)
            for _ in range(_BISECTIONS):
                middle = (outside + distance) / 2
                if _value(field, _along(lines, origin, heading, middle)) > 0:
                    distance = middle
                else:
                    outside = middle
            return distance
        else:
            stride = _stride(lines, spot, heading)
            distance += stride
    return np.inf


@kernel
def _along(lines: np.ndarray | None, origin: Point, heading: Point, distance: float) -> Point:
    """The spot that a ray reaches."""
    return (
        _index(lines, 0, origin[0] + distance * heading[0]),
        _index(lines, 1, origin[1] + distance * heading[1]),
        _index(lines, 2, origin[2] + distance * heading[2]),
    )


@kernel
def _index(lines: np.ndarray | None, axis: int, place: float) -> float:
    if lines is None:
        return place
    before = max(int(np.searchsorted(lines[axis, :-1], place)) - 1, 0)
    return float(before + (place - lines[axis, before]) / _width(lines, axis, before))


@kernel
def _place(lines: np.ndarray | None, axis: int, index: int) -> float:
    """The inverse of `_index`."""
    if lines is None:
        return index
    nearest = min(max(index, 0), lines.shape[1] - 1)
    return float(lines[axis, nearest] + (index - nearest) * _width(lines, axis, index))


@kernel
def _width(lines: np.ndarray, axis: int, index: float) -> float:
    before = min(max(int(index), 0), lines.shape[1] - 2)
    return float(max(lines[axis, before + 1] - lines[axis, before], _THINNEST))


@kernel
def _per_voxel(lines: np.ndarray | None, spot: Point, vector: Point) -> Point:
    """A vector's components over the widths of the voxel at a spot."""
    if lines is None:
        return vector
    return (
        vector[0] / _width(lines, 0, spot[0]),
        vector[1] / _width(lines, 1, spot[1]),
        vector[2] / _width(lines, 2, spot[2]),
    )


@kernel
def _stride(lines: np.ndarray | None, spot: Point, heading: Point) -> float:
    if lines is None:
        return _STRIDE
    x, y, z = _per_voxel(lines, spot, heading)
    return float(_STRIDE / np.sqrt(x * x + y * y + z * z))


@kernel
def _cell(place: float, count: int) -> tuple[int, int, float]:
    """Along one axis: the voxels on either side of a place, and the weight of the second."""
    place = min(max(place, 0.0), count - 1.0)
    return int(place), min(int(place) + 1, count - 1), place - int(place)


@kernel
def _value(field: np.ndarray, spot: Point) -> float:
    x0, x1, wx = _cell(spot[0], field.shape[2])
    y0, y1, wy = _cell(spot[1], field.shape[1])
    z0, z1, wz = _cell(spot[2], field.shape[0])
    near_low = (1 - wx) * field[z0, y0, x0] + wx * field[z0, y0, x1]
    near_high = (1 - wx) * field[z0, y1, x0] + wx * field[z0, y1, x1]
    far_low = (1 - wx) * field[z1, y0, x0] + wx * field[z1, y0, x1]
    far_high = (1 - wx) * field[z1, y1, x0] + wx * field[z1, y1, x1]
    near = (1 - wy) * near_low + wy * near_high
    far = (1 - wy) * far_low + wy * far_high
    return (1 - wz) * near + wz * far


@kernel
def _nearest_inside(field: np.ndarray, spot: Point) -> int:
    """The site of the nearest positive voxel among the eight round a spot."""
    depth, height, width = field.shape
    x0, x1, _ = _cell(spot[0], width)
    y0, y1, _ = _cell(spot[1], height)
    z0, z1, _ = _cell(spot[2], depth)
    least = np.inf
    site = -1
    for z in range(z0, z1 + 1):
        for y in range(y0, y1 + 1):
            for x in range(x0, x1 + 1):
                distance = (x - spot[0]) ** 2 + (y - spot[1]) ** 2 + (z - spot[2]) ** 2
                if field[z, y, x] > 0 and distance < least:
                    least = distance
                    site = (z * height + y) * width + x
    return site
