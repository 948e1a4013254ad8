"""Classic netCDF files, read and copied by offset: no library, so no lock and no GIL."""

import os
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, NamedTuple

import numpy as np

from avatar.plugin import AvatarError
from avatar_plugins.exodus.container import Container, Content, Schema
from avatar_plugins.exodus.header import Header

_BLOCK = 2**22  # bytes that pass through memory at once
_LEAD_BYTES = 2**30  # how far copying may run ahead of the search


class _Span(NamedTuple):
    """Bytes to copy: where they start in the source, and where they go in the target."""

    start: int
    at: int
    size: int


class ClassicFile(Container):
    """Opened anew for each read, so that a run of thousands of pieces holds no descriptors."""

    def __init__(self, path: Path) -> None:
        super().__init__(path)
        with path.open("rb") as file:
            status = os.fstat(file.fileno())
            try:
                header = Header.parse(file)
            except EOFError:
                raise AvatarError(f"{path} is truncated within its header") from None
            except (LookupError, ValueError) as error:
                raise AvatarError(f"{path}: its netCDF header is damaged") from error
        self._header = header
        self.schema = header.schema
        claimed = complete = header.records
        for name, begin in header.begins.items():
            spare = status.st_size - begin - header.size(name)
            if header.is_record(name):
                complete = min(complete, max(0, spare // max(header.record_size, 1) + 1))
            elif spare < 0:
                raise AvatarError(f"{path} is truncated within its mesh: {name} is cut short")
        self.steps_cut = claimed - complete
        self.schema.dimensions.update(dict.fromkeys(self.schema.unlimited, complete))

    def read(self, name: str, *index: int) -> np.ndarray:
        header = self._header
        dtype = self.schema.variables[name].dtype
        values = np.empty(self.schema.shape(name)[len(index) :], dtype)
        flat = values.reshape(-1)
        scattered = header.is_record(name) and not index and values.size
        parts = enumerate(flat.reshape(len(values), -1)) if scattered else [(0, flat)]
        with self._open() as file:
            for record, part in parts:
                file.seek(header.offset(name, *index or [record]))
                self._fill(file, part.view(np.uint8).data)
        flat[:] = flat.view(dtype.newbyteorder(">"))  # in place, and faster than `byteswap`
        return values

    def take(self, name: str, places: np.ndarray, *index: int) -> np.ndarray:
        """Reads only from the first of the places to the last."""
        dtype = self.schema.variables[name].dtype
        if not len(places):
            return np.empty(0, dtype)
        first = int(places.min())
        span = np.empty(int(places.max()) + 1 - first, dtype.newbyteorder(">"))
        with self._open() as file:
            file.seek(self._header.offset(name, *index) + first * dtype.itemsize)
            self._fill(file, span.view(np.uint8).data)
        return span.take(places - first).astype(dtype)

    def write_copy(self, target: Path, schema: Schema, contents: dict[str, Content]) -> None:
        header = Header.lay_out(self._header.version, schema)
        timed = [name for name, variable in schema.variables.items() if variable.is_timed]

        def write(names: Iterable[str], *index: int) -> None:
            spans = []
            with self._open() as source, target.open("r+b") as file:
                for name in names:
                    content = contents[name]
                    offset = header.offset(name, *index)
                    if isinstance(content, str):
                        size = header.strides(name)[len(index)]
                        spans.append(_Span(self._header.offset(content, *index), offset, size))
                    else:
                        values = content(*index) if callable(content) else content[index]
                        stored = schema.variables[name].dtype.newbyteorder(">")
                        file.seek(offset)
                        file.write(np.ascontiguousarray(values, stored).data)
                for span in _merged(spans):
                    self._copy(source, file, span)

        with target.open("wb") as file:
            file.write(header.to_bytes())
            file.truncate(header.file_size)
        write(name for name in schema.variables if name not in timed)
        # Copying runs ahead of the new values, which a search may not have ready yet.
        copied = [name for name in timed if isinstance(contents[name], str)]
        added = [name for name in timed if not isinstance(contents[name], str)]
        lead = min(schema.steps, _LEAD_BYTES // max(header.record_size, 1))
        for step in range(-lead, schema.steps):
            if step + lead < schema.steps:
                write(copied, step + lead)
            if step >= 0:
                write(added, step)

    def _copy(self, source: BinaryIO, target: BinaryIO, span: _Span) -> None:
        """Within the kernel where the system and the file systems allow; else through memory."""
        start, at, size = span
        done = 0
        with suppress(AttributeError, OSError):
            while done < size and (
                count := os.copy_file_range(
                    source.fileno(), target.fileno(), size - done, start + done, at + done
                )
            ):
                done += count
        for skipped in range(done, size, _BLOCK):
            block = memoryview(bytearray(min(_BLOCK, size - skipped)))
            source.seek(start + skipped)
            self._fill(source, block)
            target.seek(at + skipped)
            target.write(block)

    @contextmanager
    def _open(self) -> Iterator[BinaryIO]:
        with self.path.open("rb") as file:
            self._check_identity(os.fstat(file.fileno()))
            yield file

    def _fill(self, file: BinaryIO, buffer: memoryview) -> None:
        if file.readinto(buffer) < len(buffer):  # type: ignore[attr-defined]
            raise AvatarError(f"{self.path} was truncated while in use; open it again")


def _merged(spans: list[_Span]) -> list[_Span]:
    """Join those that follow each other. After each copy, its thread must wait for the GIL."""
    merged = spans[:1]
    for span in spans[1:]:
        start, at, size = merged[-1]
        if (span.start, span.at) == (start + size, at + size):
            merged[-1] = _Span(start, at, size + span.size)
        else:
            merged.append(span)
    return merged
