"""Changing a document's labels: strokes, copies, review marks, and taking them back."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from avatar.data import Geometry, select_steps
from avatar.errors import AvatarError, counted
from avatar.labels import UNPAINTED, Mark, Stroke
from avatar.registry import SelectionTool, plugins
from avatar.viewer.model.document import Document
from avatar.viewer.model.selection import Gesture, View

_NOT_COPIED = UNPAINTED - 1


def stroke(
    document: Document,
    view: View,
    tool_name: str,
    path: Any,
    radius: float,
    options: Mapping[str, Any],
    level: int,
) -> str:
    """Paint what a tool selects. Return, once it is on disk, what to tell the user."""
    tool: SelectionTool = plugins("tools")[tool_name]
    gesture = Gesture(np.array(path, float).reshape(-1, 2), radius, {**defaults(tool), **options})
    selected = np.asarray(tool.select(gesture, view))
    sites = np.flatnonzero(selected) if selected.dtype == bool else selected.astype(np.int64)
    noun = document.geometry.site_name
    if len(sites) and not 0 <= sites.min() <= sites.max() < document.geometry.size:
        raise AvatarError(f"the tool {tool_name} chose a {noun} that does not exist")
    is_erasing = level == UNPAINTED
    if is_erasing:
        sites = sites[document.painted()[sites] != UNPAINTED]
    if not len(sites):
        return f"No painted {noun} there." if is_erasing else f"No {noun} there."
    document.labels.paint(document.step, sites, level, tool_name)
    if tool.gesture in ("stroke", "box", "loop"):
        return ""  # the hand knows what it drew
    return f"{'Erased' if is_erasing else 'Painted'} {counted(len(sites), noun)}."


def defaults(tool: SelectionTool) -> dict[str, Any]:
    """The first value of each of a tool's options."""
    return {
        name: kind[0] if isinstance(kind, tuple) else kind for name, kind in tool.options.items()
    }


def copy(document: Document, steps: str, everything: bool = False) -> str:
    """Repeat this step's last stroke, or all its paint, on other steps, as one stroke."""
    dataset = document.dataset
    targets: dict[Geometry, list[int]] = {}
    for step in select_steps(steps, dataset.step_count, dataset.path):
        if step != document.step:
            targets.setdefault(dataset.geometry(step), []).append(step)
    if not targets:
        raise AvatarError("name steps other than this one")
    here = _levels_to_copy(document, everything)
    marks = []
    for geometry, its_steps in targets.items():
        there = here[nearest_sites(document.geometry, geometry, np.arange(geometry.size))]
        for level in np.unique(there[there != _NOT_COPIED]):
            marks.append(Mark.of(its_steps, level, geometry.ids_of(np.flatnonzero(there == level))))
    document.labels.add(Stroke(tuple(marks), "copy"))
    return f"Copied to {counted(sum(map(len, targets.values())), 'more step')}."


def toggle_reviewed(document: Document) -> None:
    document.labels.review(document.step, document.step not in document.labels.reviewed)


def carry_over(document: Document) -> str:
    """Bring back, by step and id, the paint that was set aside when the data changed."""
    return f"Carried over {counted(document.labels.carry_over(), 'stroke')}."


def undo(document: Document) -> str:
    undone = document.labels.undo()
    return f"Undid {_present(document, undone)}." if undone else "There is nothing to undo."


def redo(document: Document) -> str:
    redone = document.labels.redo()
    return f"Redid {_present(document, redone)}." if redone else "There is nothing to redo."


def sites_of(document: Document, painted: Stroke, step: int) -> np.ndarray:
    """The sites that a stroke covers at one step."""
    ids = [mark.ids for mark in painted.marks if step in mark.steps]
    return document.dataset.geometry(step).sites_of(np.concatenate([np.empty(0, np.int64), *ids]))


def nearest_sites(among: Geometry, of: Geometry, sites: np.ndarray) -> np.ndarray:
    """For sites of one geometry, those that lie nearest in another, as after remeshing."""
    if among is of:
        return sites
    from scipy.spatial import KDTree

    return KDTree(among.positions(np.arange(among.size))).query(of.positions(sites))[1]


def _levels_to_copy(document: Document, everything: bool) -> np.ndarray:
    geometry = document.geometry
    levels = np.full(geometry.size, _NOT_COPIED, np.int8)
    if everything:
        np.copyto(levels, document.painted(), where=document.painted() != UNPAINTED)
    else:
        marks: list[Mark] = []
        for earlier in document.labels.strokes:
            marks = [mark for mark in earlier.marks if document.step in mark.steps] or marks
        for mark in marks:
            levels[geometry.sites_of(mark.ids)] = mark.level
    if (levels == _NOT_COPIED).all():
        raise AvatarError("nothing is painted on this step, so there is nothing to copy")
    return levels


def _present(document: Document, changed: Stroke) -> str:
    """Go to the step, and in a volume the slice, on which a change shows; and put it in words."""
    if changed.steps and document.step not in changed.steps:
        document.enter(changed.steps[0])
    if document.is_sliced and len(sites := sites_of(document, changed, document.step)):
        document.adjust(document.uncover(sites))
    return document.labels.describe(changed)
