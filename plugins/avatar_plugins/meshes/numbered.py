"""Files whose names differ by a number, as the steps of one run."""

import re
from collections import defaultdict
from pathlib import Path

#: Formats in which solvers write a file for each step.
_MEMBER = re.compile(r"(?i)(.*?)(\d+)(\.(p?vt[uprsi]|vtk|vtm|vtkhdf|cgns))")
#: These number the runs of a study, or the pieces of one step.
_NOT_STEPS = re.compile(r"(?i)(.*[\W_])?(run|case|design|sample|model|part|piece|proc|rank)[\W_]*")
#: A counter with so many digits is a solver's, however few the files.
_PADDED = 3


def natural_order(path: Path) -> tuple[list[int | str], str]:
    """A key that sorts 2 before 10."""
    parts = re.split(r"(\d+)", path.stem.lower())
    return [int(part) if n % 2 else part for n, part in enumerate(parts)], path.name


def unnumbered(name: str) -> str:
    """What the names of one part's pieces have in common."""
    return re.sub(r"[\W_]*\d+", "", name)


def number_of(path: Path) -> int:
    return int(_parts(path)[2])


def stem_of(path: Path) -> str:
    """The name less its number."""
    return _parts(path)[1].rstrip("_-. ") or path.resolve().parent.name


def series_in(folder: Path) -> list[list[Path]]:
    """Each family of numbered files, in order. The pieces of a parallel file are not one."""
    names = sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))
    wholes = {Path(name).stem for name in names if re.search(r"(?i)\.(pvt.|vtm)$", name)}
    families = defaultdict(list)
    for match in filter(None, map(_MEMBER.fullmatch, names)):
        if re.sub(r"[_\-.]+p?$", "", match[1]) not in wholes:
            families[match[1], match[3]].append(folder / match[0])
    return [sorted(family, key=number_of) for family in families.values() if len(family) > 1]


def family_of(path: Path) -> list[Path]:
    """The files that are numbered like this one, if their names suggest a count of steps."""
    if not (match := _MEMBER.fullmatch(path.name)) or _NOT_STEPS.fullmatch(match[1]):
        return []
    family = next((family for family in series_in(path.parent) if path in family), [])
    if not family:
        return []
    first = _parts(family[0])[2]
    is_padded = len(first) >= _PADDED and first.startswith("0")
    return family if is_padded or (int(first) <= 1 and len(family) > 2) else []


def _parts(path: Path) -> re.Match[str]:
    match = _MEMBER.fullmatch(path.name)
    assert match
    return match
