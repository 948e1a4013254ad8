"""Copies of a run's files with saliency as nodal variables, and all else as it was."""

from collections.abc import Callable
from contextlib import ExitStack
from copy import deepcopy
from dataclasses import replace
from functools import partial
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryFile
from threading import Lock
from typing import Any

import numpy as np

from avatar.plugin import Annotation, Outputs
from avatar.plugin.meshes import offsets_of
from avatar_plugins.exodus.container import TIME, Content, Variable
from avatar_plugins.exodus.piece import Piece
from avatar_plugins.exodus.run import Run
from avatar_plugins.exodus.stage import SplitStage, Stage

#: A nodal variable's values by step.
Values = Callable[[int], np.ndarray]
_OURS = ("saliency", "saliency_score")
_NAME_LENGTH = 32  # what readers assume where a file does not say


def write_copies(run: Run, annotation: Annotation, outputs: Outputs) -> None:
    sources: dict[str, Any] = {"saliency": annotation.levels_at}
    if annotation.kind == "saliency":
        sources["saliency_score"] = annotation.scores_at
    for stage in run.stages:
        steps = [step for step, (owner, _) in enumerate(run.steps) if owner is stage]
        endings = [piece.path.name.removeprefix(run.name) or ".e" for piece in stage.pieces]
        targets = [outputs.stage(f"{run.name}.{annotation.kind}{ending}") for ending in endings]
        with ExitStack() as cleanup:
            shares = {
                name: _shares(stage, source, steps, outputs.folder, cleanup)
                for name, source in sources.items()
            }
            for index, piece in enumerate(stage.pieces):
                copy = _Copy(piece, len(steps))
                copy.add_nodal({name: values[index] for name, values in shares.items()})
                copy.write(targets[index])


def _shares(
    stage: Stage, source: Values, steps: list[int], folder: Path, cleanup: ExitStack
) -> list[Values]:
    """Each piece's values. They wait on disk, so that a step is not computed once per piece."""
    if not isinstance(stage, SplitStage):
        return [lambda index: source(steps[index])]
    spool, lock = cleanup.enter_context(TemporaryFile(dir=folder)), Lock()  # noqa: SIM115
    sites, starts = np.concatenate(stage.sites), offsets_of(np.array([len(s) for s in stage.sites]))
    for step in steps:
        spool.write(source(step)[sites].astype(np.float32).data)

    def read(start: int, stop: int, index: int) -> np.ndarray:
        with lock:
            spool.seek(4 * (index * len(sites) + start))
            return np.frombuffer(spool.read(4 * (stop - start)), np.float32)

    return [partial(read, start, stop) for start, stop in pairwise(starts.tolist())]


class _Copy:
    """The plan of a new file, which starts as the first `steps` steps of an old one."""

    def __init__(self, piece: Piece, steps: int) -> None:
        self._piece, self._schema = piece, deepcopy(piece.schema)
        schema = self._schema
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
            if name.lower() not in _OURS:
                columns.append(index)
            elif waiting.pop(name.lower(), None):
                columns.append(name.lower())
        columns.extend(waiting)
        self._schema.dimensions["num_nod_var"] = len(columns)
        self._put_names(columns)
        if self._piece.size:
            (self._put_combined if self._is_combined() else self._put_separate)(columns, added)

    def write(self, target: Path) -> None:
        self._piece.file.write_copy(target, self._schema, self._contents)

    def _is_combined(self) -> bool:
        """Whether one array holds all nodal variables, as in old files."""
        piece = self._piece
        if piece.has("vals_nod_var") or piece.has("vals_nod_var1"):
            return piece.has("vals_nod_var")
        return not np.any(piece.schema.attributes.get("file_size", 0))

    def _put_names(self, columns: list[int | str]) -> None:
        piece, schema = self._piece, self._schema
        if piece.has("name_nod_var"):
            old, length = piece.read("name_nod_var"), schema.variables["name_nod_var"].dimensions[1]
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
        self._schema.variables[name], self._contents[name] = variable, content
