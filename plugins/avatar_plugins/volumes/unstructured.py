"""Telling the arrays of an unstructured mesh from those of a grid."""

import re
from collections.abc import Sequence

from avatar_plugins.volumes.containers import Array
from avatar_plugins.volumes.layout import Layout, role_by_name

#: The axes along which MPAS, ICON, FVCOM, ADCIRC, CAM and station files list their sites.
_SITE_AXIS = re.compile(
    r"(?i)(n|num)?_?(mesh\w*_)?(nodes?|cells?|ele|elem(ent)?s?|vert(ex|ices)|faces?|edges?"
    r"|points?|particles?|stations?|atoms?)|ncol"
)
_MESH_TABLE = re.compile(
    r"(?i).*(coord|point|node|vert|geometry|xyz|pos|conn|cell|topo|elem|tri|tet|hex|quad|face).*"
)
_POSITIONS = re.compile(r"(?i)pos(itions?)?|coord(s|inates)?|points|xyz")
#: A row of coordinates, of tensor components or of an element's nodes is no longer than this.
_WIDEST_ROW = 27
_WIDEST_POINT = 3
#: An array of so many more rows than columns is a list, and no picture.
_LIST_ASPECT = 8


def sign_of_mesh(main: Layout, arrays: Sequence[Array]) -> str | None:
    """What shows that the array which looks like the main grid lists a mesh's nodes or cells."""
    spatial = [axis for axis, role in enumerate(main.roles) if role in "xyz"]
    names = [main.array.axes[axis] for axis in spatial]
    lengths = [main.array.shape[axis] for axis in spatial]
    if any(array.text("cf_role") == "mesh_topology" for array in arrays):
        return "it follows the UGRID conventions"
    if {"x", "y"} <= {role_by_name(name) for name in names}:
        return None
    if named := next(filter(_SITE_AXIS.fullmatch, names), None):
        return f"its values lie along {named}"
    if len(lengths) == 2 and _is_list(main.array, _WIDEST_POINT + 1) and not all(names):
        return f"{main.array.path} is a list of rows"
    for array in arrays:
        is_table = _MESH_TABLE.fullmatch(str(array.path)) and _is_list(array, _WIDEST_ROW, 1)
        if is_table and max(array.shape) in lengths and _lists_points(arrays):
            return f"{array.path} lists its nodes or cells"
        is_moving = len(array.shape) == 3 and array.shape[-1] <= _WIDEST_POINT
        if is_moving and _POSITIONS.fullmatch(array.path.name) and array.shape == main.array.shape:
            return f"{array.path} lists its points at each step"
    scattered = [
        array
        for array in arrays
        if re.fullmatch(r"(?i)x|y|lon(gitude)?|lat(itude)?", array.path.name)
        and len(array.shape) == 1
    ]
    is_one_list = len(scattered) == 2 and scattered[0].shape == scattered[1].shape
    # A staggered grid has one point more or less along an axis.
    if is_one_list and sum(abs(length - scattered[0].shape[0]) <= 1 for length in lengths) == 1:
        return f"{scattered[0].path} and {scattered[1].path} list its points"
    return None


def _is_list(array: Array, widest: int, aspect: int = _LIST_ASPECT) -> bool:
    short = min(array.shape, default=0)
    return len(array.shape) == 2 and 1 < short <= widest and max(array.shape) > aspect * short


def _lists_points(arrays: Sequence[Array]) -> bool:
    """Whether there is a table of coordinates, other than the bounds of a grid's cells."""
    bounds = {array.text("bounds") for array in arrays}
    return any(
        _is_list(array, _WIDEST_POINT, 1)
        and array.path.name not in bounds
        and not re.search(r"(?i)b(ou)?nds", array.path.name)
        for array in arrays
    )
