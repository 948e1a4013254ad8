"""A walk through the sections of a legacy VTK file, which has no end mark.

For what is cut off, VTK's reader gives zeros without a word, or crashes.
"""

import mmap
import re
from contextlib import suppress
from pathlib import Path

import numpy as np

from avatar.plugin import AvatarError

_HEAD = re.compile(rb"(?i)# vtk DataFile Version (\d+).*\n(.*)\n\s*(ASCII|BINARY)")
_WORD = re.compile(rb"\s*+(\S+)")
_LINE = re.compile(rb".*\n")
_BITS = {"bit": 1, "char": 8, "short": 16, "int": 32, "long": 64, "float": 32, "double": 64}
_BITS |= {"vtkidtype": 32} | {f"int{bits}": bits for bits in (8, 16, 32, 64)}
_SIGN = re.compile(r"^((un)?signed_|vtktypeu?)")
_CELL_LISTS = ("CELLS", "VERTICES", "LINES", "POLYGONS", "TRIANGLE_STRIPS")
#: How many words follow these keywords.
_SETTINGS = {"DIMENSIONS": 3, "ORIGIN": 3, "SPACING": 3, "ASPECT_RATIO": 3}
#: The components of the arrays that state just a name and a type.
_WIDTHS = {"VECTORS": 3, "NORMALS": 3, "TENSORS": 9, "TENSORS6": 6}
_WIDTHS |= {"GLOBAL_IDS": 1, "PEDIGREE_IDS": 1, "EDGE_FLAGS": 1}
_NEVER_LAST = ("header", "DATASET", "DIMENSIONS", "X_COORDINATES", "Y_COORDINATES")
#: Words are counted in so many bytes at a time, which stay in the processor's cache.
_CHUNK = 2**16
#: Writers of earlier versions leave `POINT_DATA` and `CELL_DATA` without arrays.
_TIDY_VERSION = 4


def legacy_arrays(path: Path) -> list[str]:
    """The names of the file's arrays, in order. A file that shows a cut is refused."""
    if not path.stat().st_size:
        raise AvatarError(f"{path} is empty")
    with path.open("rb") as file:
        content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    if not (head := _HEAD.match(content)):
        return []
    walk = _Walk(content, head)
    try:
        with suppress(KeyError, ValueError):  # what is not understood here, VTK judges
            walk.to_end()
    except EOFError:
        raise AvatarError(f"{path} is truncated: it ends at its {walk.section}") from None
    return walk.names


class _Walk:
    def __init__(self, content: mmap.mmap, head: re.Match[bytes]) -> None:
        self._content = content
        self._at = head.end()
        self._version = int(head[1])
        self._is_vtks = head[2].strip() == b"vtk output"
        self._is_binary = head[3].upper() == b"BINARY"
        #: How many points or cells the arrays that follow belong to.
        self._size = 0
        self._needs_cells = False
        self.section = "header"
        self.names: list[str] = []

    def to_end(self) -> None:
        while self._peek():
            self.section = self._word().upper()
            if not self._peek():
                raise EOFError
            self._pass_section()
        lacks_cells = self._needs_cells and self.section in ("POINTS", "CELLS")
        is_bare = self.section.endswith("_DATA") and self._version >= _TIDY_VERSION
        ends_in_number = self._is_vtks and not self._is_binary and self._content[-1:].strip()
        if self.section in _NEVER_LAST or lacks_cells or is_bare or ends_in_number:
            raise EOFError

    def _pass_section(self) -> None:
        section = self.section
        if section == "DATASET":
            self._needs_cells = self._word().upper() == "UNSTRUCTURED_GRID"
        elif section in _SETTINGS:
            for _ in range(_SETTINGS[section]):
                self._word()
        elif section in ("POINT_DATA", "CELL_DATA"):
            self._size = self._number()
        elif section == "POINTS":
            self._pass(self._number(), self._word(), 3)
        elif section.endswith("_COORDINATES") and section[0] in "XYZ":
            self._pass(self._number(), self._word())
        elif section in _CELL_LISTS:
            self._pass_cells(self._number(), self._number())
        elif section == "CELL_TYPES":
            self._pass(self._number(), "int")
        elif section == "LOOKUP_TABLE":
            self._word()
            self._pass(self._number(), "char", 4)
        elif section == "FIELD":
            self._word()
            for _ in range(self._number()):
                if (name := self._word()) != "NULL_ARRAY":
                    self.names.append(name)
                    width = self._number()
                    self._pass(self._number(), self._word(), width)
        else:
            self._pass_attribute()

    def _pass_cells(self, count: int, entries: int) -> None:
        if self._peek().upper() != "OFFSETS":
            self._pass(entries, "int")
            return
        for length in (count, entries):
            self._word()
            self._pass(length, self._word())

    def _pass_attribute(self) -> None:
        self.names.append(self._word())
        if self.section == "SCALARS":
            kind = self._word()
            width = self._number() if self._peek().isdigit() else 1
            if self._peek().upper() == "LOOKUP_TABLE":
                self._word()
                self._word()
            self._pass(self._size, kind, width)
        elif self.section == "COLOR_SCALARS":
            self._pass(self._size, "char", self._number())
        elif self.section == "TEXTURE_COORDINATES":
            width = self._number()
            self._pass(self._size, self._word(), width)
        else:
            self._pass(self._size, self._word(), _WIDTHS[self.section])

    def _pass(self, rows: int, kind: str, width: int = 1) -> None:
        """An array, and what is said about it."""
        count = rows * width
        if kind.lower() == "string":
            self._pass_strings(count)
        elif self._is_binary:
            self._take(_LINE)
            self._at += (count * _BITS[_SIGN.sub("", kind.lower())] + 7) // 8
        else:
            self._pass_words(count)
        if self._at > len(self._content):
            raise EOFError
        if self._peek() == "METADATA":
            self._pass_metadata(width)

    def _pass_metadata(self, width: int) -> None:
        """It ends with an empty line, but so may the name of a component."""
        self._word()
        if self._peek() == "COMPONENT_NAMES":
            self._word()
            for _ in range(width):
                self._take(_LINE)
        self._take(_LINE)
        while self._at < len(self._content) and self._take(_LINE)[0].strip():
            pass

    def _pass_strings(self, count: int) -> None:
        """In binary, each follows its length, whose first two bits tell its own size."""
        self._take(_LINE)
        for _ in range(count):
            if not self._is_binary:
                self._take(_LINE)
            elif self._at >= len(self._content):
                raise EOFError
            else:
                size = 8 >> (self._content[self._at] >> 6)
                length = int.from_bytes(self._content[self._at : self._at + size])
                self._at += size + length % 2 ** (8 * size - 2)

    def _pass_words(self, count: int) -> None:
        while count > 0:
            if self._at >= len(self._content):
                raise EOFError
            text = self._content[self._at : self._at + _CHUNK + 1].ljust(_CHUNK + 1)
            is_filled = np.frombuffer(text, np.uint8) > ord(" ")
            is_last_letter = is_filled[:-1] > is_filled[1:]
            found = int(np.count_nonzero(is_last_letter))
            is_enough = found >= count
            self._at += int(np.flatnonzero(is_last_letter)[count - 1]) + 1 if is_enough else _CHUNK
            count -= found

    def _peek(self) -> str:
        word = _WORD.match(self._content, self._at)
        return word[1].decode(errors="replace") if word else ""

    def _word(self) -> str:
        return self._take(_WORD)[1].decode(errors="replace")

    def _number(self) -> int:
        return int(self._word())

    def _take(self, pattern: re.Pattern[bytes]) -> re.Match[bytes]:
        if not (found := pattern.match(self._content, self._at)):
            raise EOFError
        self._at = found.end()
        return found
