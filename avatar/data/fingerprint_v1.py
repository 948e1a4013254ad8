"""The fingerprint in label files and avatars of version 1: parts of up to three steps.

The digest may never change, since those files depend on it.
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


class FingerprintV1:
    """Of a dataset as version 0.1 read it, which may have had other steps and ids than now."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._former = dataset.former()
        self._old = self._former.dataset if self._former else dataset
        keys = self._old.step_names or map(str, range(1, self._old.step_count + 1))
        self._old_steps = {key: step for step, key in enumerate(keys)}
        self._digests: dict[int, str] = {}
        self._covered: dict[str, dict[int, bool]] = {}

    def verdicts(self, probes: Mapping[str, str]) -> dict[str, bool]:
        """For each probed step that the data has, whether it is unchanged."""
        steps = {key: self._old_steps[key] for key in probes if key in self._old_steps}
        for step in set(steps.values()) - set(self._digests):
            self._digests[step] = _digest(self._old, step)
        return {key: self._digests[step] == probes[key] for key, step in steps.items()}

    def matches(self, probes: Mapping[str, str]) -> bool:
        """Whether this is the probed data, perhaps grown.

        Runs often start alike, so a shorter one counts only if its own last step is probed.
        """
        is_shorter = not self._old.step_names and not probes.keys() <= self._old_steps.keys()
        if is_shorter and str(self._old.step_count) not in probes:
            return False
        return set(self.verdicts(probes).values()) == {True}

    def steps_now(self, key: str) -> dict[int, bool]:
        """The steps that an old step has become, each with whether it is all of that step."""
        if (old_step := self._old_steps.get(key)) is None:
            return {}
        if self._former is None:
            return {old_step: True}
        if key not in self._covered:
            located = self._former.locate(old_step, np.arange(self._old.geometry(old_step).size))
            self._covered[key] = {
                step: len(sites) >= self._dataset.geometry(step).size for step, sites in located
            }
        return self._covered[key]

    def has_moved(self, key: str, step: int) -> bool:
        """Whether labels on an old step, which is now at `step`, must go through `ids_now`."""
        return self._former is not None and step in self.steps_now(key)

    def ids_now(self, key: str, ids: np.ndarray) -> list[tuple[int, np.ndarray]]:
        """Where ids of an old step that has moved lie: pairs of a step and its ids."""
        assert self._former
        old_step = self._old_steps[key]
        old_sites = self._old.geometry(old_step).sites_of(ids)
        located = self._former.locate(old_step, old_sites[old_sites >= 0])
        return [(step, self._dataset.geometry(step).ids_of(sites)) for step, sites in located]


def _digest(dataset: Dataset, step: int) -> str:
    geometry = dataset.geometry(step)
    windows = geometry.windows(0)
    window = windows[len(windows) // 2]
    sites = window.sites(np.arange(window.geometry.size))
    weights = geometry.ids_of(sites).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    weights ^= weights >> np.uint64(29)
    columns = [
        window.take(geometry.to_sites(dataset.read_elements(step, name)))
        if name in dataset.element_fields
        else dataset.read_window(step, name, window)
        for name in _hashed_fields(dataset)
    ]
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
