"""Tying labels to the content of the step that they are on, and finding that step again."""

import hashlib
import os
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from avatar.data import Dataset
from avatar.data.fingerprint import Fingerprint
from avatar.errors import AvatarError

_SAMPLE_BYTES = 4096
#: Times that were once stored in 32 bits, or printed with six digits, still agree this well.
_TIME_TOLERANCE = 5e-6


@dataclass(frozen=True)
class Anchor:
    """A step as it was when it was labelled. Its digest decides; the rest says where to look."""

    #: Its number or, in a folder, its file name.
    key: str
    #: Empty for a step of a version 1 file, which kept none.
    digest: str = ""
    sites: int = 0
    time: float | None = None
    #: A hash of a little of an image's file, to find it under another name without decoding all.
    sample: str = ""

    def __post_init__(self) -> None:
        are_texts = all(isinstance(text, str) for text in (self.key, self.digest, self.sample))
        if not (are_texts and isinstance(self.time, float | int | None)):
            raise TypeError("an anchor is damaged")

    @property
    def identity(self) -> str:
        return self.digest or self.key


class Locator:
    """Makes anchors for one dataset's steps, and finds its steps for anchors."""

    def __init__(self, dataset: Dataset) -> None:
        self.dataset = dataset
        self.fingerprint = Fingerprint(dataset)

    def anchors(self, steps: Iterable[int]) -> list[Anchor]:
        steps = list(steps)
        return [
            Anchor(
                key=self.fingerprint.keys[step],
                digest=digest,
                sites=int(self.dataset.geometry(step).size),
                time=float(self.dataset.times[step]) if self._has_times else None,
                sample=self._sample(step),
            )
            for step, digest in zip(steps, self.fingerprint.digests(steps), strict=True)
        ]

    def probes(self) -> list[Anchor]:
        """Steps that tell a run from others whose labelled steps are the same, as at rest."""
        last = self.dataset.step_count - 1
        return self.anchors(sorted({0, last // 2, last})) if self.dataset.temporal else []

    def find(self, anchor: Anchor) -> int | None:
        """The step that has the anchor's content."""
        for step in self._candidates(anchor):
            with suppress(AvatarError):  # an image that cannot be read is not the one
                is_as_large = self.dataset.geometry(step).size == anchor.sites
                if is_as_large and self.fingerprint.digest(step) == anchor.digest:
                    return step
        return None

    def prepare(self, anchors: Iterable[Anchor]) -> None:
        """Compute on threads the digests that `find` will probably need."""
        steps = {self.counterpart(anchor) for anchor in anchors if anchor.digest}
        with suppress(AvatarError):
            self.fingerprint.digests(step for step in steps if step is not None)

    def counterpart(self, anchor: Anchor) -> int | None:
        """The step in the anchor's place, whatever it holds: by time, or else by key."""
        step = self.at_time(anchor)
        return self.fingerprint.steps.get(anchor.key) if step is None else step

    def contradicts(self, anchor: Anchor) -> bool:
        """Whether a run has other content in the anchor's place, and so is another run."""
        has_place = self.dataset.temporal and self.counterpart(anchor) is not None
        return has_place and self.find(anchor) is None

    def at_time(self, anchor: Anchor) -> int | None:
        if anchor.time is None or not self._has_times:
            return None
        gaps = np.abs(self.dataset.times - anchor.time)
        step = self.fingerprint.steps.get(anchor.key)
        if step is None or gaps[step] > gaps.min():
            step = int(gaps.argmin())
        return step if gaps[step] <= _TIME_TOLERANCE * abs(anchor.time) else None

    def _candidates(self, anchor: Anchor) -> Iterable[int]:
        for step in (self.at_time(anchor), self.fingerprint.steps.get(anchor.key)):
            if step is not None:
                yield step
        if anchor.sample:
            yield from self._steps_by_sample.get(anchor.sample, ())

    @cached_property
    def _has_times(self) -> bool:
        """Data without times counts its steps in their place."""
        times = self.dataset.times
        are_counts = np.array_equal(times, np.arange(len(times)))
        return self.dataset.temporal and not are_counts and bool(np.isfinite(times).all())

    @cached_property
    def _steps_by_sample(self) -> dict[str, list[int]]:
        steps = defaultdict(list)
        for step in range(self.dataset.step_count):
            steps[self._sample(step)].append(step)
        return steps

    def _sample(self, step: int) -> str:
        dataset = self.dataset
        if dataset.temporal or not dataset.files:
            return ""
        path = dataset.path
        if dataset.step_names:
            path /= dataset.step_names[step]
            if not path.exists():  # a page, as in scan.tif#2
                path = path.with_name(path.name.rpartition("#")[0] or path.name)
        try:
            with path.open("rb") as file:
                size = file.seek(0, os.SEEK_END)
                file.seek(size // 2)
                return hashlib.sha256(b"%d " % size + file.read(_SAMPLE_BYTES)).hexdigest()[:12]
        except OSError:
            return ""
