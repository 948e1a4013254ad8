"""Copies of a run's files with saliency as nodal variables, and all else as it was."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np

from avatar.plugin import Annotation, Outputs
from avatar.plugin.meshes import RESULT_FIELDS, offsets_of, result_names, result_readers
from avatar_plugins.exodus.container import TIME, Content, Variable
from avatar_plugins.exodus.piece import Piece
from avatar_plugins.exodus.run import Run
from avatar_plugins.exodus.stage import Stage

#: A nodal variable's values by step.
Values = Callable[[int], np.ndarray]
_NAME_LENGTH = 32  # what readers assume where a file does not say


def write_copies(run: Run, annotation: Annotation, outputs: Outputs) -> None:
    """Steps that a restart abandoned stay in the copy, without levels."""
    for stage in run.stages:
        endings = [piece.path.name.removeprefix(run.name) or ".e" for piece in stage.pieces]
        targets = [outputs.stage(f"{run.name}.{annotation.kind}{ending}") for ending in endings]
        steps = run.steps_of(stage)
        with _shares(stage, steps, annotation, targets[0].parent) as share:
            for index, piece in enumerate(stage.pieces):
                copy = _Copy(piece, len(steps))
                names = _fitted(result_names(annotation), piece)
                copy.add_nodal({name: partial(share, index, n) for n, name in enumerate(names)})
                copy.write(targets[index])


@contextmanager
def _shares(
    stage: Stage, steps: list[int | None], annotation: Annotation, folder: Path
) -> Iterator[Callable[[int, int, int], np.ndarray]]:
    """The values by piece, result variable and index of the step in the stage.

    The pieces are written in turn, and a netCDF-4 file a variable at a time. So that no step is
    computed twice, the values then wait on disk.
    """
    count = len(result_names(annotation))
    starts = offsets_of(np.array([piece.size for piece in stage.pieces])).tolist()

    def blank(variable: int, size: int) -> np.ndarray:
        return np.full(size, (-1, 0, np.nan)[min(variable, 2)], np.float32)

    def direct(_piece: int, variable: int, index: int) -> np.ndarray:
        if (step := steps[index]) is None:
            return blank(variable, starts[-1])
        return np.asarray((annotation.levels_at, annotation.scores_at)[variable](step))

    def spooled(piece: int, variable: int, index: int) -> np.ndarray:
        spool.seek(4 * ((index * count + variable) * starts[-1] + starts[piece]))
        return np.frombuffer(spool.read(4 * (starts[piece + 1] - starts[piece])), np.float32)

    if len(stage.pieces) == 1 and count <= len(RESULT_FIELDS):
        yield direct
        return

    def rows(step: int | None) -> Iterator[np.ndarray]:
        if step is None:
            for variable in range(count):
                yield from (blank(variable, piece.size) for piece in stage.pieces)
            return
        mesh = annotation.dataset.geometry(step)
        for read in result_readers(annotation, step):
            yield from map(read, stage.sites_in_turn(mesh))

    with TemporaryFile(dir=folder) as spool:
        for step in steps:
            spool.writelines(row.astype(np.float32, copy=False).data for row in rows(step))
        yield spooled


def _fitted(names: list[str], piece: Piece) -> list[str]:
    """A name that is too long for the file is cut, and ends in its number to stay distinct."""
    room = (piece.length("len_name") or piece.length("len_string") or _NAME_LENGTH + 1) - 1
    return [
        name
        if len(name.encode()) <= room
        else name.encode()[: room - len(f"~{n}")].decode(errors="ignore") + f"~{n}"
        for n, name in enumerate(names, 1 - len(RESULT_FIELDS))
    ]


class _Copy:
    """The plan of a new file, which starts as the first `steps` steps of an old one."""

    def __init__(self, piece: Piece, steps: int) -> None:
        self._piece = piece
        self._schema = schema = deepcopy(piece.schema)
        self._contents: dict[str, Content] = {name: name for name in schema.variables}
        floats = ("vals_nod_var1", "vals_nod_var", "coordx", "coord", "time_whole")
        self._model = next(
            (schema.variables[name] for name in floats if piece.has(name)),
            Variable((), np.dtype(float)),
        )
        if not schema.steps:
            schema.unlimited.add(TIME)
        schema.dimensions[TIME] = steps
        if steps > len(piece.times):  # a bare mesh gains a step, at which nothing else is known
            for name, variable in schema.variables.items():
                if variable.is_timed:
                    blank = np.nan if variable.dtype.kind == "f" else 0
                    self._contents[name] = np.broadcast_to(blank, schema.shape(name))
            time = schema.variables.get("time_whole", Variable((TIME,), self._model.dtype))
            self._put("time_whole", time, np.zeros(steps))

    def add_nodal(self, added: dict[str, Values]) -> None:
        """Earlier saliency variables give up their places, or go if nothing replaces them."""
        waiting = dict(added)
        columns: list[int | str] = []  # an index in the old file, or the name of a new variable
        for index, name in enumerate(self._piece.names("name_nod_var", "num_nod_var")):
            ours = name.lower() if name.lower() in RESULT_FIELDS else name
            if waiting.pop(ours, None):
                columns.append(ours)
            elif ours not in RESULT_FIELDS:
                columns.append(index)
        columns.extend(waiting)
        self._schema.dimensions["num_nod_var"] = len(columns)
        self._put_names(columns)
        if not self._piece.size:
            return
        if self._is_combined():
            self._put_combined(columns, added)
        else:
            self._put_separate(columns, added)

    def write(self, target: Path) -> None:
        self._piece.file.write_copy(target, self._schema, self._contents)

    def _is_combined(self) -> bool:
        """Whether one array holds all nodal variables, as in old files."""
        piece = self._piece
        if piece.has("vals_nod_var") or piece.has("vals_nod_var1"):
            return piece.has("vals_nod_var")
        return not np.any(piece.schema.attributes.get("file_size", 0))

    def _put_names(self, columns: list[int | str]) -> None:
        piece = self._piece
        schema = self._schema
        if piece.has("name_nod_var"):
            old = piece.read("name_nod_var")
            length = schema.variables["name_nod_var"].dimensions[1]
        else:
            length = "len_name" if "len_name" in schema.dimensions else "len_string"
            width = schema.dimensions.setdefault(length, _NAME_LENGTH + 1)
            old = np.zeros((piece.length("num_nod_var"), width), "S1")
        width = schema.dimensions[length]
        rows = [
            old[c].tobytes() if isinstance(c, int) else c.encode().ljust(width, b"\0")
            for c in columns
        ]
        attributes = getattr(schema.variables.get("name_nod_var"), "attributes", {})
        variable = Variable(("num_nod_var", length), np.dtype("S1"), attributes)
        self._put("name_nod_var", variable, np.frombuffer(b"".join(rows), "S1").reshape(-1, width))
        if (longest := schema.attributes.get("maximum_name_length")) is not None:
            needed = max(len(column) for column in columns if isinstance(column, str))
            schema.attributes["maximum_name_length"] = np.maximum(longest, needed)

    def _put_separate(self, columns: list[int | str], added: dict[str, Values]) -> None:
        old = self._piece.schema.variables
        for number, column in enumerate(columns, 1):
            name = f"vals_nod_var{number}"
            if isinstance(column, str):
                self._put(name, self._nodal_variable(TIME, "num_nodes"), added[column])
            elif (source := f"vals_nod_var{column + 1}") != name:
                self._put(name, old[source], self._contents[source])
        for number in range(len(columns), self._piece.length("num_nod_var")):
            self._schema.variables.pop(f"vals_nod_var{number + 1}", None)

    def _put_combined(self, columns: list[int | str], added: dict[str, Values]) -> None:
        piece = self._piece

        def values(step: int) -> np.ndarray:
            rows = np.full((len(columns), piece.size), np.nan, self._model.dtype)
            for row, column in zip(rows, columns, strict=True):
                if isinstance(column, str):
                    row[:] = added[column](step)
                elif step < len(piece.times):
                    row[:] = piece.read("vals_nod_var", step, column)
            return rows

        variable = self._nodal_variable(TIME, "num_nod_var", "num_nodes")
        attributes = self._model.attributes if piece.has("vals_nod_var") else {}
        self._put("vals_nod_var", replace(variable, attributes=attributes), values)

    def _nodal_variable(self, *dimensions: str) -> Variable:
        """With the file's float size and compression, in chunks of one step."""
        chunks = (*(1 for _ in dimensions[1:]), min(self._piece.size, 2**20))
        return Variable(
            dimensions, self._model.dtype, storage=self._model.storage | {"chunksizes": chunks}
        )

    def _put(self, name: str, variable: Variable, content: Content) -> None:
        self._schema.variables[name] = variable
        self._contents[name] = content
