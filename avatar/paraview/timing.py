"""Which step ParaView shows. Its readers may sort the times, drop repeats, or merely count."""

from pathlib import Path

import numpy as np

from avatar.data import Dataset
from avatar.errors import AvatarError

#: A reader may hold a time in single precision, or have read it from six digits of text.
_TOLERANCE = 1e-5


def steps_shown(dataset: Dataset, file: Path, times: list[float], time: float | None) -> list[int]:
    """The step of a reader that lists `times` and has read `time`; several if times repeat."""
    if dataset.step_count == 1 and len(times) <= 1:
        return [0]
    are_alike = len({path.suffix for path in dataset.files}) == 1
    if are_alike and len(dataset.files) == dataset.step_count > 1:  # a file for each step
        files = [path.resolve() for path in dataset.files]
        if file.resolve() in files:
            return [files.index(file.resolve())]
    if not times:
        raise AvatarError(
            f"{dataset.path} has {dataset.step_count} steps, but ParaView's reader tells no time"
        )
    index = 0 if time is None else int(np.abs(np.subtract(times, time)).argmin())
    if times == list(range(dataset.step_count)):
        return [index]
    gaps = np.abs(dataset.times - times[index])
    if gaps.min() > _TOLERANCE * abs(times[index]):
        raise AvatarError(
            f"{dataset.path} has no step at the time that ParaView shows. It may be unfinished or "
            "abandoned by a restart; `avatar info` lists the steps"
        )
    return np.flatnonzero(gaps == gaps.min()).tolist()
