"""NAME.results.txt: ids grouped by step and level or, for a table, each row's class."""

from pathlib import Path
from typing import BinaryIO

import numpy as np

from avatar.plugin import Annotation
from avatar.plugin.kernels import called_with, kernel
from avatar_plugins.flat.spelling import in_c45

_IDS_PER_LINE = 10
_BLOCK = _IDS_PER_LINE * 2**14
_LONGEST_ID = 21  # with its sign and the space after it
_MINUS, _ZERO, _NEWLINE, _SPACE = b"-0\n "


def write_results(result: Annotation, path: Path) -> None:
    dataset = result.dataset
    with path.open("wb") as file:
        if dataset.geometry().kind == "table":
            from avatar_plugins.flat.rows import SiteRows

            file.write(b"row,class\n")
            SiteRows(result, in_c45, with_fields=False).write(file)
            return
        what = f"{dataset.geometry().site_name} ids by step and level"
        _write_line(file, f"# {in_c45(dataset.path.name)}: {what}")
        for step in result.steps:
            _write_step(file, result, step)


def _write_step(file: BinaryIO, result: Annotation, step: int) -> None:
    dataset = result.dataset
    geometry = dataset.geometry(step)
    levels = result.levels_at(step)
    text = np.empty(_BLOCK * _LONGEST_ID, np.uint8)
    if dataset.step_names:
        _write_line(file, f"\nstep {step + 1} file {in_c45(dataset.step_names[step])}")
    else:
        _write_line(file, f"\nstep {step + 1} time {dataset.times[step]:.9g}")
    for level, name in enumerate(result.level_names.names):
        here = levels == level
        _write_line(file, f"level {level} {in_c45(name)}: {np.count_nonzero(here)}")
        if level:  # the background is counted, but not listed
            sites = np.flatnonzero(here)
            for start in range(0, len(sites), _BLOCK):
                ids = geometry.ids_of(sites[start : start + _BLOCK]).astype(np.int64, copy=False)
                file.write(text[: _print_ids(ids, text)].data)


def _write_line(file: BinaryIO, line: str) -> None:
    file.write(f"{line}\n".encode(errors="replace"))


@called_with("i8[::1], u1[::1]")
@kernel
def _print_ids(ids: np.ndarray, text: np.ndarray) -> int:
    """Fill `text` with whole lines of ids, and return its length."""
    end = 0
    ten = np.uint64(10)  # unsigned division is the quicker
    for i in range(len(ids)):
        if ids[i] < 0:
            text[end] = _MINUS
            end += 1
        number = np.uint64(abs(ids[i]))
        digits = 1
        limit = ten
        while number >= limit:
            digits += 1
            limit *= ten
        for place in range(digits):
            text[np.uint64(end + digits - 1 - place)] = np.uint64(_ZERO) + number % ten
            number //= ten
        is_last = (i + 1) % _IDS_PER_LINE == 0 or i + 1 == len(ids)
        text[end + digits] = _NEWLINE if is_last else _SPACE
        end += digits + 1
    return end
