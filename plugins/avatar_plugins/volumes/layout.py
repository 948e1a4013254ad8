"""Working out which axes of an array are time, space and components."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from avatar_plugins.volumes.containers import Array
from avatar_plugins.volumes.volume import MAX_COMPONENTS

TIME = re.compile(r"(?i)t|nt|(.*[_ ])?(times?|steps?|timesteps?|frames?|records?)([_ ].*|\d*)")
_ROLES = {
    "t": TIME,
    "c": re.compile(r"(?i)c|n?comp(onents?)?|channels?|vec(tor)?"),
    "x": re.compile(r"(?i)n?x|x_.*|.*_x|lon(gitude)?|west_east"),
    "y": re.compile(r"(?i)n?y|y_.*|.*_y|lat(itude)?|south_north"),
    "z": re.compile(r"(?i)n?z|z_.*|.*_z|p?lev(el)?s?|depth|height|alt(itude)?|bottom_top"),
}
#: What the CF conventions call each axis in `standard_name`, and its `units`.
_STANDARD = {
    "t": re.compile(r"time|.* since .*"),
    "x": re.compile(r"(grid_)?longitude|projection_x_coordinate|degrees?_?(east|E)"),
    "y": re.compile(r"(grid_)?latitude|projection_y_coordinate|degrees?_?(north|N)"),
    "z": re.compile(r"depth|height|altitude|air_pressure|model_level_number|h?Pa|m(illi)?bars?"),
}
_NUMBERED = re.compile(r"(.*/)(\d+)|(.*?)(\d+(?:\.\d+)?)(/\D*[^/]*)")
_VECTOR_NAME = re.compile(r"(?i)[uvbe]|.*(vel|vort|disp|momentum|vector).*")


@dataclass(frozen=True)
class Layout:
    """`roles` has a letter per axis of the array: t, c, z, y or x."""

    array: Array
    roles: str

    def length(self, role: str) -> int:
        return self.array.shape[self.roles.index(role)] if role in self.roles else 1

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(map(self.length, "zyx"))

    def moved_to(self, other: Layout, step: int, sites: np.ndarray) -> list[tuple[int, np.ndarray]]:
        """The steps and sites that hold the same values under another layout of the array."""
        if other.roles == self.roles:
            return [(step, sites)]
        mask = np.zeros([self.length(role) for role in "tczyx"], bool)
        mask[step if "t" in self.roles else 0].reshape(self.length("c"), -1)[:, sites] = True
        stored = _rearranged(mask, "tczyx", self.roles)
        steps = np.asarray(_rearranged(stored, other.roles, "tczyx").any(axis=1))
        if "t" not in other.roles + self.roles:  # each step is an array of its own
            return [(step, np.flatnonzero(steps))]
        return [(n, np.flatnonzero(found)) for n, found in enumerate(steps) if found.any()]

    def read(self, step: int, component: int, extent: tuple[slice, ...]) -> np.ndarray:
        """A flat window with x running fastest. A flat grid's extent leaves z out."""
        index = {"t": step, "c": component, "z": slice(None)}
        index |= zip("xyz", extent[::-1], strict=False)
        values = self.array.read(tuple(index[role] for role in self.roles))
        spatial = [role for role in self.roles if role in "xyz"]
        return values.transpose([spatial.index(role) for role in "zyx" if role in spatial]).ravel()


def _rearranged(values: np.ndarray, roles: str, wanted: str) -> np.ndarray:
    """With its axes in another order. Those that only one order has are of length one."""
    lengths = dict(zip(roles, values.shape, strict=True))
    order = sorted(range(len(roles)), key=lambda axis: wanted.find(roles[axis]))
    return values.transpose(order).reshape([lengths.get(role, 1) for role in wanted])


def find_layout(array: Array, vectors: Mapping[str, Array], in_series: bool) -> Layout | None:
    """Axes go by their attributes, then by their names, and else as (time, z, y, x, component).

    `vectors` are the file's one-dimensional arrays. `None` if the array is not a grid.
    """
    roles = _tagged_roles(array) or [_named_role(axis, vectors.get(axis)) for axis in array.axes]
    free = [n for n, role in enumerate(roles) if not role]
    if len(roles) < 2:
        return None
    clocks = {vector.shape[0] for name, vector in vectors.items() if TIME.fullmatch(name)}
    may_have_time = "t" not in roles and not in_series

    def take(position: int, role: str) -> None:
        roles[free.pop(position)] = role

    def spatial() -> int:
        return sum(role not in ("t", "c") for role in roles)

    if free and may_have_time and spatial() > 2 and not array.axes[0] and array.shape[0] in clocks:
        cubic = spatial() == 3 and any(_ROLES["z"].fullmatch(name) for name in vectors)
        if not cubic:
            take(0, "t")
    if free and "c" not in roles and spatial() > 3:
        first = array.shape[free[0]]
        last = array.shape[free[-1]]
        if last in (1, 2, 3, 6, 9) and (last <= 3 or last < first or spatial() > 4 or in_series):
            take(-1, "c")
        elif "t" in roles or in_series or (first == 3 and _VECTOR_NAME.fullmatch(array.path.name)):
            take(0, "c")
    if free and "t" not in roles and not in_series and spatial() > 3:
        take(0, "t")
    if free and "c" not in roles and spatial() > 3:
        take(0, "c")
    unused = [role for role in "zyx"[-spatial() :] if role not in roles]
    for axis, role in zip(free, unused, strict=False):
        roles[axis] = role
    layout = Layout(array, "".join(roles))
    is_grid = len(set(layout.roles)) == len(roles) and spatial() >= 2
    return layout if is_grid and layout.length("c") <= MAX_COMPONENTS else None


def _tagged_roles(array: Array) -> list[str]:
    """Those in ilastik's `axistags`, if it has them."""
    tags = json.loads(array.text("axistags") or '{"axes": []}')["axes"]
    roles = [tag["key"] if tag["key"] in _ROLES else "" for tag in tags]
    return roles if len(roles) == len(array.shape) else []


def _named_role(axis: str, coordinates: Array | None) -> str:
    if coordinates:
        if (stated := coordinates.text("axis").lower()) in _STANDARD:
            return stated
        for role, words in _STANDARD.items():
            if any(words.fullmatch(coordinates.text(key)) for key in ("standard_name", "units")):
                return role
        if coordinates.text("positive"):
            return "z"
    return role_by_name(axis)


def role_by_name(axis: str) -> str:
    return next((role for role, names in _ROLES.items() if names.fullmatch(axis)), "")


def find_series(arrays: list[Array]) -> list[list[Array]]:
    """Arrays whose paths differ only by a step number, in order; any other array by itself.

    The number is in a group's name (/step_10/u), or is the array's whole name (/u/10).
    """
    series = defaultdict(list)
    for array in arrays:
        number = step_number(array)
        series[number.rest if number else array.path].append(array)
    return [
        sorted(members, key=lambda array: step_number(array) or ()) for members in series.values()
    ]


class StepNumber(NamedTuple):
    value: float
    #: What the paths of all arrays on these steps start with. Empty for arrays named by a number.
    prefix: str
    #: The path without the number.
    rest: str


def step_number(array: Array) -> StepNumber | None:
    if not (found := _NUMBERED.fullmatch(str(array.path))):
        return None
    if found[2]:
        return StepNumber(float(found[2]), "", found[1])
    return StepNumber(float(found[4]), found[3], f"{found[3]}#{found[5]}")
