"""The VTU files of a series, whose cells are decoded only once for as long as they stay the same.

Decoding the cells is most of the work of reading such a file. Where their bytes are those of an
earlier file, VTK is given the rest of the file alone, as documents of types that have no cells.
"""

import hashlib
import mmap
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from avatar.plugin import Cache, blaming
from avatar_plugins.meshes.loading import load_whole, raising_vtk_errors

#: Beyond the cells that were read last, those of so many KiB are kept, for a series of parts.
_KEPT_KIB = 2**17
_TAG = re.compile(rb"<(/?)(\w++)[^<>]*+>")
_OFFSET = re.compile(rb"""\soffset\s*=\s*["']\s*(\d+)\s*["']""")
_COUNT = re.compile(rb"""\sNumberOfCells\s*=\s*["']\s*(\d+)""")
_REQUIRED = ("VTKFile", "UnstructuredGrid", "Piece", "Points", "Cells")
_OPTIONAL = ("FieldData", "PointData", "CellData")


class VtuLoader:
    """Gives what `load_whole` does, but grids with the same cells share them."""

    def __init__(self) -> None:
        self._cells: Cache[Any] = Cache(_KEPT_KIB, 1, lambda grid: grid.GetActualMemorySize())

    def load(self, path: Path) -> Any:
        whole = None

        def load_cells() -> Any:
            nonlocal whole
            whole = load_whole(path)
            return _with_cells_of(whole)

        with blaming(path):
            document = _Document(path.read_bytes())
            if not document.is_plain():
                return load_whole(path)
            cells = self._cells.get(document.digest_of_cells(), load_cells)
            return document.fill(_with_cells_of(cells)) if whole is None else whole


class _Document:
    """Where the elements of a VTU file lie. An XML parser would take as long as decoding them."""

    def __init__(self, content: bytes) -> None:
        self._content = memoryview(content)
        self._tags: dict[str, list[re.Match[bytes]]] = {}
        self._is_complete = b"</VTKFile>" in content[-100:]
        self._appended = self._content[:0]
        self._offsets: list[int] = []
        for tag in tags_in(content):
            if tag[2] == b"AppendedData":
                self._appended = self._content[tag.start() : content.rfind(b"</VTKFile>")]
                break
            self._tags.setdefault(tag[2].decode(), []).append(tag)
            self._offsets += map(int, _OFFSET.findall(tag[0]))

    def is_plain(self) -> bool:
        """Whether it is whole, and has one piece, with cells, at one time."""
        opened = {name: sum(not tag[1] for tag in tags) for name, tags in self._tags.items()}
        return (
            self._is_complete
            and all(opened.get(name) == 1 for name in _REQUIRED)
            and all(opened.get(name, 0) <= 1 for name in _OPTIONAL)
            and self._opening("UnstructuredGrid") == b"<UnstructuredGrid>"
            and any(map(int, _COUNT.findall(self._opening("Piece"))))
        )

    def digest_of_cells(self) -> bytes:
        """Of their bytes, and of all that says how to decode them."""
        digest = hashlib.sha256(self._opening("VTKFile") + self._opening("Piece"))
        cells = self._element("Cells")
        if not self._appended:
            digest.update(cells)
            return digest.digest()
        digest.update(_OFFSET.sub(b"", cells))
        data = self._appended[bytes(self._appended[:200]).index(b"_") + 1 :]
        for start in map(int, _OFFSET.findall(cells)):
            digest.update(data[start : min((n for n in self._offsets if n > start), default=None)])
        return digest.digest()

    def fill(self, grid: Any) -> Any:
        """Give a grid that has the cells everything else."""
        cloud = self._read(
            b"PolyData",
            b"<PolyData>",
            self._element("FieldData"),
            self._opening("Piece"),
            self._element("PointData"),
            self._element("Points"),
        )
        grid.SetPoints(cloud.GetPoints())
        grid.GetPointData().ShallowCopy(cloud.GetPointData())
        grid.GetFieldData().ShallowCopy(cloud.GetFieldData())
        if len(tags := self._tags.get("CellData", [])) == 2:
            extent = b'"1 %d 0 0 0 0"' % grid.GetNumberOfCells()
            row = self._read(
                b"ImageData",
                b"<ImageData WholeExtent=%s><Piece Extent=%s>" % (extent, extent),
                tags[0][0].replace(b"CellData", b"PointData", 1),
                self._content[tags[0].end() : tags[1].start()],
                b"</PointData>",
            )
            grid.GetCellData().ShallowCopy(row.GetPointData())
        return grid

    def _read(self, kind: bytes, *body: bytes | memoryview) -> Any:
        from vtkmodules import vtkIOXML

        prologue = self._content[: self._tags["VTKFile"][0].start()]
        root = self._opening("VTKFile").replace(b"UnstructuredGrid", kind)
        ending = (b"</Piece></%s>" % kind, self._appended, b"</VTKFile>")
        reader = getattr(vtkIOXML, f"vtkXML{kind.decode()}Reader")()
        reader.ReadFromInputStringOn()
        reader.SetInputString(b"".join([prologue, root, *body, *ending]))
        with raising_vtk_errors():
            reader.Update()
        return reader.GetOutput()

    def _opening(self, name: str) -> bytes:
        return self._tags[name][0][0]

    def _element(self, name: str) -> memoryview:
        """With its tags; empty if there is none."""
        tags = self._tags.get(name)
        return self._content[tags[0].start() : tags[-1].end()] if tags else self._content[:0]


def tags_in(content: bytes | mmap.mmap) -> Iterator[re.Match[bytes]]:
    """As `finditer`, which passes over data ten times more slowly."""
    start = -1
    while (start := content.find(b"<", start + 1)) >= 0:
        if tag := _TAG.match(content, start):
            yield tag


def _with_cells_of(grid: Any) -> Any:
    bare = grid.NewInstance()
    bare.CopyStructure(grid)
    return bare
