"""Recognising data after it has moved, gained steps, or been copied with results added."""

import hashlib
from functools import cached_property

import numpy as np

from avatar.data.dataset import Dataset

_FIELDS_HASHED = 12


class Fingerprint:
    """Digests of single steps. Two runs on one mesh differ in these, however alike they start."""

    def __init__(self, dataset: Dataset) -> None:
        self._dataset = dataset
        self._digests: dict[int, str] = {}
        #: The name under which each step is stored.
        self.keys = dataset.step_names or [str(n + 1) for n in range(dataset.step_count)]

    @cached_property
    def steps(self) -> dict[str, int]:
        return {key: step for step, key in enumerate(self.keys)}

    def probes(self, *steps: int) -> dict[str, str]:
        """Digests of the given steps; by default of the first, the middle and the last."""
        last = len(self.keys) - 1
        return {self.keys[step]: self._digest(step) for step in steps or (0, last // 2, last)}

    def reach(self, probes: dict[str, str]) -> int:
        """The last of this data's steps that is probed, or -1."""
        return max((self.steps.get(key, -1) for key in probes), default=-1)

    def matches(self, probes: dict[str, str]) -> bool:
        """Whether this is the probed data, perhaps grown.

        Runs often start alike, so a shorter one counts only if its own last step is probed.
        """
        shared = [(self.steps[key], digest) for key, digest in probes.items() if key in self.steps]
        is_shorter = len(shared) < len(probes) and not self._dataset.step_names
        if not shared or (is_shorter and self.reach(probes) < len(self.keys) - 1):
            return False
        return all(self._digest(step) == digest for step, digest in shared)

    def _digest(self, step: int) -> str:
        if step not in self._digests:
            self._digests[step] = self._hash(step)
        return self._digests[step]

    def _hash(self, step: int) -> str:
        """Sums weighted by id, so a run has one digest whether it is joined or in pieces."""
        dataset, geometry = self._dataset, self._dataset.geometry(step)
        windows = geometry.windows(0)
        window = windows[len(windows) // 2]
        sites = window.sites(np.arange(window.geometry.size))
        weights = geometry.ids_of(sites).astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
        weights ^= weights >> np.uint64(29)
        fields = [field for field in dataset.fields.values() if field.is_feature]
        stored = [field for field in fields if field.location == "site"] or fields
        columns = [dataset.read_window(step, f.name, window) for f in stored[:_FIELDS_HASHED]]
        if geometry.kind == "mesh":
            columns.extend(geometry.positions(sites).T)
        with np.errstate(over="ignore"):
            sums = [int(weights @ (c.astype(np.float32) + 0).view(np.uint32)) for c in columns]
        return hashlib.sha256(repr((geometry.size, sums)).encode()).hexdigest()[:20]
