"""A walk through EnSight's geometry and variable files, for what VTK's readers pass over.

They drop the elements' ids. On a file that is cut short they make up values, or never return.
"""

import mmap
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

#: A binary file has lines of so many bytes, and numbers of so many.
_LINE = 80
_NUMBER = 4
#: As text, EnSight 6 has so many values in a line, and ids of so many characters.
_PER_LINE = 6
_ID_WIDTH = 8
_ELEMENT = re.compile(
    r"(?:g_)?(?:point|nsided|nfaced|(?:bar|tria|quad|tetra|pyramid|penta|hexa)(\d+))"
)
_SAYS_BINARY = re.compile(rb"(?is).{0,4}(c|fortran) binary")
_STEP_START = b"BEGIN TIME STEP"


@dataclass
class Part:
    nodes: int = 0
    #: The number of elements of each type. Those of a structured part are of the type `block`.
    elements: dict[str, int] = field(default_factory=dict)
    element_ids: list[np.ndarray] = field(default_factory=list)


@dataclass
class Model:
    parts: dict[int, Part] = field(default_factory=dict)
    #: In EnSight 6, the unstructured parts share one list of nodes.
    shared_nodes: int = 0
    shared_ids: np.ndarray | None = None
    is_binary: bool = False


class MissingPartError(Exception):
    """A variable has values for a part, or for elements, that the geometry lacks."""


def walk_geometry(path: Path, is_gold: bool) -> Model:
    """Raises `EOFError` if it is cut short, and `ValueError` if it is not understood."""
    file = _File(path, None)
    model = Model(is_binary=file.is_binary)
    for _ in range(3 if file.is_binary else 2):
        file.line()
    node_ids = file.line().rpartition(" ")[2]
    element_ids = file.line().rpartition(" ")[2]
    part = None
    while not file.has_ended:
        line = file.line()
        if line == "extents":
            file.skip(6, 2)
        elif line.startswith("part"):
            part = model.parts[file.part_number(line)] = Part()
            file.line()
        elif line == "coordinates" and not is_gold:
            model.shared_nodes = file.integer()
            ids = file.numbered_rows(model.shared_nodes, 3, node_ids in ("given", "ignore"))
            model.shared_ids = ids if node_ids == "given" else None
        elif part and line == "coordinates":
            part.nodes = file.integer()
            file.skip(part.nodes * (4 if node_ids in ("given", "ignore") else 3))
        elif part and line.startswith("block"):
            _walk_block(file, line, part, is_gold)
        elif part and line == "element_ids":
            part.element_ids.append(file.integers(part.elements["block"]))
        elif part and line in ("ghost_flags", "node_ids"):
            file.skip(part.nodes if line == "node_ids" else part.elements["block"])
        elif part and _ELEMENT.fullmatch(line):
            part.elements[line] = part.elements.get(line, 0) + (count := file.integer())
            ids = _walk_elements(file, line, count, element_ids in ("given", "ignore"), is_gold)
            part.element_ids += [ids] if element_ids == "given" else []
        elif line:
            raise EOFError if file.has_ended else ValueError(line)
    if not part:
        raise EOFError
    return model


def _walk_elements(file: _File, kind: str, count: int, has_ids: bool, is_gold: bool) -> np.ndarray:
    width = int(re.sub(r"\D", "", kind) or 1)
    if not is_gold:
        return file.numbered_rows(count, width, has_ids)
    ids = file.integers(count if has_ids else 0)
    if kind.endswith("nfaced"):
        count = int(file.integers(count).sum())
    if kind.endswith(("nfaced", "nsided")):
        total = int(file.integers(count).sum())
        file.skip(total if file.is_binary else count)
    else:
        file.skip(count * width, width)
    return ids


def _walk_block(file: _File, line: str, part: Part, is_gold: bool) -> None:
    lengths = file.integers(3, 3)
    if "range" in line:
        lengths = np.diff(file.integers(6, 6))[::2] + 1
    part.nodes = int(lengths.prod())
    part.elements["block"] = int(np.maximum(lengths - 1, 1).prod()) if part.nodes else 0
    counts = [6] if "uniform" in line else lengths if "rectilinear" in line else [part.nodes] * 3
    for count in counts:
        file.skip(count, 1 if is_gold else _PER_LINE)
    if "iblanked" in line:
        file.skip(part.nodes, 1 if is_gold else 10)


def walk_variable(path: Path, model: Model, width: int, is_nodal: bool, is_gold: bool) -> list[int]:
    """The numbers of the parts that have values. It raises as `walk_geometry` does."""
    file = _File(path, model.is_binary)
    file.line()
    if is_shared := is_nodal and model.shared_nodes:
        file.skip(model.shared_nodes * width, _PER_LINE)
    numbers: list[int] = []
    part = None
    awaited: dict[str, int] = {}
    while not file.has_ended:
        line = file.line()
        kind, _, manner = line.partition(" ")
        if kind == "part":
            numbers.append(file.part_number(line))
            if (part := model.parts.get(numbers[-1])) is None:
                raise MissingPartError
            whole = "block" if "block" in part.elements else "coordinates"
            awaited = {whole: part.nodes} if is_nodal else dict(part.elements)
        elif kind in awaited:
            count = awaited.pop(kind)
            if manner.strip() == "undef":
                file.skip(1)
            elif manner.strip() == "partial":
                file.skip(count := file.integer())
            if is_gold or kind == "block":
                for _ in range(width):
                    file.skip(count, 1 if is_gold else _PER_LINE)
            else:
                file.skip(count * width, _PER_LINE)
        elif line and part and not (part.nodes or part.elements):
            raise MissingPartError
        elif line and file.has_ended:
            raise EOFError
        elif line:
            raise MissingPartError if _ELEMENT.fullmatch(kind) else ValueError(line)
    if any(awaited.values()) or not (numbers or is_shared):
        raise EOFError
    return numbers


class _File:
    """Text, or the binary of C or of Fortran."""

    def __init__(self, path: Path, is_binary: bool | None) -> None:
        if not path.stat().st_size:
            raise EOFError
        with path.open("rb") as stream:
            self._content: bytes | mmap.mmap = mmap.mmap(
                stream.fileno(), 0, access=mmap.ACCESS_READ
            )
        self.is_binary = bool(_SAYS_BINARY.match(self._content)) if is_binary is None else is_binary
        self._order = ""
        for order in "<>" if self.is_binary else "":
            if self._content[:_NUMBER] == np.array(_LINE, f"{order}i4").tobytes():
                self._order = order
                self._content = self._without_record_marks()
        #: A byte of binary, or a line of text.
        self._at = 0
        self._end = len(self._content) if self.is_binary else len(self._line_starts) - 1
        if _STEP_START in self._content[: 3 * _LINE]:
            if self._content.rfind(b"END TIME STEP") < self._content.rfind(_STEP_START):
                raise EOFError
            raise ValueError("several steps in one file")

    @property
    def has_ended(self) -> bool:
        is_near = self.is_binary and self._end - self._at < _NUMBER  # a line break may follow
        return self._at >= self._end or (is_near and self._content[self._at :].isspace())

    def line(self) -> str:
        text = self._take(_LINE if self.is_binary else 1).partition(b"\0")[0]
        return text.decode(errors="replace").strip().lower()

    def part_number(self, line: str) -> int:
        return int(stated) if (stated := line.removeprefix("part")) else self.integer()

    def integer(self) -> int:
        return int(self.integers(1)[0])

    def integers(self, count: int, per_line: int = 1) -> np.ndarray:
        if not self.is_binary:
            return np.array(self._take(count // per_line).split(), np.int64)
        stored = self._take(count * _NUMBER)
        if not self._order and any(stored):  # the first is small, in the right order of bytes
            self._order = min("<>", key=lambda order: np.frombuffer(stored, f"{order}u4")[0])
        return np.frombuffer(stored, f"{self._order}i4").astype(np.int64)

    def numbered_rows(self, count: int, width: int, has_ids: bool) -> np.ndarray:
        """Pass nodes or elements of EnSight 6, and give their ids."""
        if self.is_binary or not has_ids:
            ids = self.integers(count if has_ids else 0)
            self.skip(count * width, width)
            return ids
        lines = self._take(count).splitlines()
        if lines and len(lines[-1]) < len(lines[0]):
            raise EOFError if self.has_ended else ValueError("its columns are uneven")
        return np.array([line[:_ID_WIDTH] for line in lines], np.int64)

    def skip(self, count: int, per_line: int = 1) -> None:
        self._advance(count * _NUMBER if self.is_binary else -(-count // per_line))
        if count and self.has_ended and not self.is_binary:
            last = self._content[self._line_starts[-2] :]
            if max(len(last.split()), last.count(b".")) < (count % per_line or per_line):
                raise EOFError

    def _advance(self, distance: int) -> None:
        if distance < 0:
            raise ValueError("a count is negative")
        self._at += distance
        if self._at > self._end:
            raise EOFError

    def _take(self, distance: int) -> bytes:
        start = self._at
        self._advance(distance)
        if self.is_binary:
            return self._content[start : self._at]
        return self._content[self._line_starts[start] : self._line_starts[self._at]]

    @cached_property
    def _line_starts(self) -> np.ndarray:
        breaks = np.flatnonzero(np.frombuffer(self._content, np.uint8)[:-1] == ord("\n"))
        return np.concatenate([[0], breaks + 1, [len(self._content)]])

    def _without_record_marks(self) -> bytes:
        """Fortran puts its length before and after each record."""
        records = []
        start = 0
        while start + _NUMBER <= len(self._content):
            length = int(np.frombuffer(self._content, f"{self._order}u4", 1, start)[0])
            records.append(self._content[start + _NUMBER : start + _NUMBER + length])
            start += length + 2 * _NUMBER
        return b"".join(records)
