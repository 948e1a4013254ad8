"""All the files of an Exodus run as one dataset."""

from pathlib import Path

import numpy as np

from avatar.plugin import Field, Mesh
from avatar.plugin.meshes import ElementDataset, MeshCache, element_field_names
from avatar_plugins.exodus.family import Member, find_stages
from avatar_plugins.exodus.piece import text
from avatar_plugins.exodus.stage import SplitStage, Stage


class Run(ElementDataset):
    """Its path is that of its first file, whichever was named. A bare mesh has one empty step."""

    format = "Exodus"

    def __init__(self, path: Path) -> None:
        named = Member.of(path)
        self.stages = [(SplitStage if paths[1:] else Stage)(paths) for paths in find_stages(named)]
        self.pieces = [piece for stage in self.stages for piece in stage.pieces]
        #: For each step, its stage and its index there.
        self.steps = [(stage, n) for stage in self.stages for n in range(len(stage.times))]
        times = [stage.times[n] for stage, n in self.steps]
        filled = [piece for stage in self.stages if len(stage.times) for piece in stage.pieces]
        nodal = dict.fromkeys(name for piece in filled for name in piece.nodal)
        self._elemental = element_field_names((n for p in filled for n in p.elemental), nodal)
        fields = [*map(Field, nodal), *(Field(name, "element") for name in self._elemental)]
        super().__init__(self.pieces[0].path, fields, times or [0.0])
        self.steps = self.steps or [(self.stages[0], 0)]
        self.name = named.stem
        self.title = text(self.pieces[0].schema.attributes.get("title", b""))
        self.files = [piece.path for piece in self.pieces]
        self.notes = [note for stage in self.stages for note in stage.notes()]
        self._meshes = MeshCache()

    def geometry(self, step: int = 0) -> Mesh:
        stage, _ = self.steps[step]
        return self._meshes.get(stage, stage.mesh)

    def read_sites(self, step: int, field: str) -> np.ndarray:
        stage, index = self.steps[step]
        return stage.nodal_values(index, field)

    def read_elements(self, step: int, field: str) -> np.ndarray:
        stage, index = self.steps[step]
        return np.concatenate(
            [np.zeros(0, "f4"), *stage.element_values(index, self._elemental[field])]
        )

    def close(self) -> None:
        for piece in self.pieces:
            piece.file.close()
