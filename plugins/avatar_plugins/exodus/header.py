"""The header of netCDF's classic formats: CDF-1, CDF-2 (64-bit offsets) and CDF-5 (64-bit data).

The library neither tells where values lie nor notices that a file ends before they do.
"""

import math
import os
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, BinaryIO

import numpy as np

from avatar_plugins.exodus.container import Schema, Variable

_CODES = ("i1", "S1", "i2", "i4", "f4", "f8", "u1", "u2", "u4", "i8", "u8")
_TYPES = {number: np.dtype(code) for number, code in enumerate(_CODES, 1)}
_NUMBERS = {dtype: number for number, dtype in _TYPES.items()}
_DIMENSIONS, _VARIABLES, _ATTRIBUTES = range(10, 13)  # the tags of the three lists


@dataclass
class Header:
    """Fixed variables come first in the file; then, record by record, the unlimited ones."""

    version: int
    schema: Schema
    begins: dict[str, int]

    @classmethod
    def parse(cls, file: BinaryIO) -> Header:
        """Raises `EOFError` if the file ends within the header."""
        return _Parser(file).header()

    @classmethod
    def lay_out(cls, version: int, schema: Schema) -> Header:
        """Place the variables, moving to a wider format if this one cannot address them."""
        header = cls(version, schema, dict.fromkeys(schema.variables, 0))
        end = len(header.to_bytes())
        for name in sorted(schema.variables, key=header.is_record):
            header.begins[name] = end
            end += _padded(header.size(name))
        if version == 1 and header.file_size >= 2**31:
            return cls.lay_out(2, schema)
        if version == 2 and max(map(header.size, schema.variables)) > 2**32 - 4:
            return cls.lay_out(5, schema)
        return header

    @property
    def records(self) -> int:
        return sum(self.schema.dimensions[name] for name in self.schema.unlimited)

    @cached_property
    def record_size(self) -> int:
        sizes = [self.size(name) for name in self.begins if self.is_record(name)]
        return sizes[0] if len(sizes) == 1 else sum(map(_padded, sizes))

    @property
    def file_size(self) -> int:
        starts = [begin for name, begin in self.begins.items() if self.is_record(name)]
        if starts:
            return min(starts) + self.records * self.record_size
        return max(begin + _padded(self.size(name)) for name, begin in self.begins.items())

    def is_record(self, name: str) -> bool:
        return not self.schema.unlimited.isdisjoint(self.schema.variables[name].dimensions[:1])

    def size(self, name: str) -> int:
        """The bytes of a fixed variable, or of one record of an unlimited one."""
        return self.strides(name)[1 if self.is_record(name) else 0]

    def strides(self, name: str) -> list[int]:
        """The bytes of the values that remain once 0, 1, 2… leading indices are fixed."""
        shape = self.schema.shape(name)
        width = self.schema.variables[name].dtype.itemsize
        return [math.prod(shape[fixed:]) * width for fixed in range(len(shape) + 1)]

    def offset(self, name: str, *index: int) -> int:
        strides = self.strides(name)[1:]
        if self.is_record(name):
            strides[0] = self.record_size
        return self.begins[name] + sum(int(i) * n for i, n in zip(index, strides, strict=False))

    def to_bytes(self) -> bytes:
        schema = self.schema
        width = 8 if self.version == 5 else 4
        numbers = {name: number for number, name in enumerate(schema.dimensions)}

        def count(value: int) -> bytes:
            return min(value, 256**width - 1).to_bytes(width)

        def array(values: np.ndarray) -> bytes:
            data = values.astype(values.dtype.newbyteorder(">")).tobytes()
            return count(values.size) + data.ljust(_padded(len(data)), b"\0")

        def listed(tag: int, items: dict[str, Any], body: Callable[[str], bytes]) -> bytes:
            entries = (array(np.frombuffer(name.encode(), "S1")) + body(name) for name in items)
            return (tag if items else 0).to_bytes(4) + count(len(items)) + b"".join(entries)

        def attributes(items: dict[str, np.ndarray]) -> bytes:
            return listed(
                _ATTRIBUTES, items, lambda n: _NUMBERS[items[n].dtype].to_bytes(4) + array(items[n])
            )

        def dimension(name: str) -> bytes:
            return count(0 if name in schema.unlimited else schema.dimensions[name])

        def variable(name: str) -> bytes:
            described = schema.variables[name]
            return (
                count(len(described.dimensions))
                + b"".join(count(numbers[dimension]) for dimension in described.dimensions)
                + attributes(described.attributes)
                + _NUMBERS[described.dtype].to_bytes(4)
                + count(_padded(self.size(name)))
                + self.begins[name].to_bytes(8)[4 if self.version == 1 else 0 :]
            )

        return (
            b"CDF%c" % self.version
            + count(self.records)
            + listed(_DIMENSIONS, schema.dimensions, dimension)
            + attributes(schema.attributes)
            + listed(_VARIABLES, schema.variables, variable)
        )


class _Parser:
    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        self._left = os.fstat(file.fileno()).st_size
        self._version = self._take(4)[3]

    def header(self) -> Header:
        records = self._count()
        lengths = {name: self._count() for name in self._names(_DIMENSIONS)}
        unlimited = {name for name, length in lengths.items() if not length}
        schema = Schema(
            lengths | dict.fromkeys(unlimited, records), self._attributes(), {}, unlimited
        )
        names = list(lengths)
        begins = {}
        for name in self._names(_VARIABLES):
            dimensions = tuple(names[self._count()] for _ in range(self._count()))
            attributes = self._attributes()
            schema.variables[name] = Variable(dimensions, _TYPES[self._integer(4)], attributes)
            self._count()  # its size, which overflows and follows from the shape anyway
            begins[name] = self._integer(4 if self._version == 1 else 8)
        return Header(self._version, schema, begins)

    def _attributes(self) -> dict[str, Any]:
        return {name: self._array(_TYPES[self._integer(4)]) for name in self._names(_ATTRIBUTES)}

    def _names(self, tag: int) -> Iterator[str]:
        """Walk a list. The caller reads the rest of each entry."""
        if self._integer(4) not in (0, tag):
            raise ValueError("a list is out of place")
        for _ in range(self._count()):
            if not (name := self._array(np.dtype("S1")).tobytes().decode()):
                raise ValueError("a name is empty")
            yield name

    def _array(self, dtype: np.dtype) -> np.ndarray:
        count = self._count()
        data = self._take(_padded(count * dtype.itemsize))
        return np.frombuffer(data, dtype.newbyteorder(">"), count).astype(dtype)

    def _count(self) -> int:
        return self._integer(8 if self._version == 5 else 4)

    def _integer(self, width: int) -> int:
        return int.from_bytes(self._take(width))

    def _take(self, size: int) -> bytes:
        self._left -= size
        if self._left < 0:
            raise EOFError
        return self._file.read(size)


def _padded(size: int) -> int:
    return size + -size % 4
