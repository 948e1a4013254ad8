"""The fingerprint in label files and avatars of version 1: parts of up to three steps.

Nothing here may change, since those files depend on it.
"""

import hashlib
import re
from collections.abc import Mapping

import numpy as np

from avatar.data.dataset import Dataset

DIGEST_LENGTH = 20
_FIELDS_HASHED = 12
_BOOKKEEPING = re.compile(
    r"""(?ix) (element_)?saliency.* | time(_?step|_whole)? | step | node | [xyz] | vtk.* | gmsh:.*
    | (.*[_\ ])? (ids?|pid|gid) | .*(global|node|elem|element|object|pedigree|master|block)_?p?ids?
    | (?-i:.*[a-z]I[Dd]s?) | proc(essor)?(_?num)? | mpi_?rank
    | (.*_)? (mat|mid|cur|new|old|ref)? coor(d|ds|dinates?)? (_?[xyz])?"""
)


def steps_by_key(dataset: Dataset) -> dict[str, int | None]:
    """The step that each key of version 1 means now; `None` if it is no longer read as a step."""
    if dataset.step_names:
        return {name: step for step, name in enumerate(dataset.step_names)}
    steps = getattr(dataset, "former_steps", None) or range(dataset.step_count)
    return {str(number): step for number, step in enumerate(steps, 1)}


def former_ids(dataset: Dataset, step: int) -> np.ndarray | None:
    return dataset.former_ids(step) if hasattr(dataset, "former_ids") else None


def verdicts(dataset: Dataset, probes: Mapping[str, str]) -> dict[str, bool]:
    """For each probed step that the data has, whether it is unchanged."""
    steps = steps_by_key(dataset)
    return {
        key: _digest(dataset, step) == digest
        for key, digest in probes.items()
        if (step := steps.get(key)) is not None
    }


def matches(dataset: Dataset, probes: Mapping[str, str]) -> bool:
    """Whether this is the probed data, perhaps grown.

    Runs often start alike, so a shorter one counts only if its own last step is probed.
    """
    keys = list(steps_by_key(dataset))
    is_shorter = not dataset.step_names and not set(probes) <= set(keys)
    if is_shorter and keys[-1] not in probes:
        return False
    return set(verdicts(dataset, probes).values()) == {True}


def _digest(dataset: Dataset, step: int) -> str:
    geometry = dataset.geometry(step)
    windows = geometry.windows(0)
    window = windows[len(windows) // 2]
    sites = window.sites(np.arange(window.geometry.size))
    former = former_ids(dataset, step)
    ids = geometry.ids_of(sites) if former is None else former[sites]
    weights = ids.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    weights ^= weights >> np.uint64(29)
    columns = [dataset.read_window(step, name, window) for name in _hashed_fields(dataset)]
    if geometry.kind == "mesh":
        columns.extend(geometry.positions(sites).T)
    with np.errstate(over="ignore"):
        words = [(column.astype(np.float32) + 0).view(np.uint32) for column in columns]
        sums = [int(weights @ column) for column in words]
    return hashlib.sha256(repr((geometry.size, sums)).encode()).hexdigest()[:DIGEST_LENGTH]


def _hashed_fields(dataset: Dataset) -> list[str]:
    plain_names = {re.sub(r"[\W_]|id$", "", name.lower()) for name in dataset.fields}
    is_plain_table = dataset.geometry().kind == "table" and not plain_names & {"step", "node"}
    measured = ("x", "y", "z") if is_plain_table else ()
    fields = [
        field
        for name, field in dataset.fields.items()
        if not field.ignored and (name.lower() in measured or not _BOOKKEEPING.fullmatch(name))
    ]
    at_sites = [field for field in fields if field.location == "site"]
    return [field.name for field in at_sites or fields][:_FIELDS_HASHED]
