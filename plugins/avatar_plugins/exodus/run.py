"""All the files of an Exodus run as one dataset."""

from pathlib import Path

import numpy as np

from avatar.plugin import Field, Mesh, cached_once, counted
from avatar.plugin.meshes import (
    PIECEWISE_NODES,
    Former,
    MeshCache,
    SplitDataset,
    SplitMesh,
    element_field_names,
)
from avatar_plugins.exodus.family import Member, find_stages
from avatar_plugins.exodus.piece import FormerPiece, Piece, text
from avatar_plugins.exodus.stage import SplitStage, Stage


class Run(SplitDataset):
    """Its path is that of its first file, whichever was named. A bare mesh has one empty step."""

    format = "Exodus"
    _piece_type = Piece

    def __init__(self, path: Path) -> None:
        self._named = self._member(path)
        found = [self._stage(paths) for paths in find_stages(self._named)]
        self.stages = self._current(found)
        self.pieces = [piece for stage in self.stages for piece in stage.pieces]
        #: For each step, its stage and its index there.
        self.steps = self._continuous_steps()
        times = [stage.times[index] for stage, index in self.steps]
        filled = [piece for stage in self.stages if len(stage.times) for piece in stage.pieces]
        nodal = dict.fromkeys(name for piece in filled for name in piece.nodal)
        elemental = (name for piece in filled for name in piece.elemental)
        self._elemental = element_field_names(elemental, nodal)
        fields = [*map(Field, nodal), *(Field(name, "element") for name in self._elemental)]
        super().__init__(self.pieces[0].path, fields, times or [0.0])
        self.steps = self.steps or [(self.stages[0], 0)]
        self.name = self._named.stem
        self.title = text(self.pieces[0].schema.attributes.get("title", b""))
        self.files = [piece.path for stage in found for piece in stage.pieces]
        self.notes = [note for stage in self.stages for note in stage.notes()]
        self.notes += self._restart_notes()
        self.notes += [
            f"{stage.pieces[0].path.name} is left out: it is older than the file that it would "
            "continue, and seems left over from an earlier run; if it is not, touch it"
            for stage in found
            if stage not in self.stages
        ]
        self._meshes = MeshCache()
        self.check_coordinates()

    def geometry(self, step: int = 0) -> Mesh:
        stage, _ = self.steps[step]
        return self.split_mesh or self._meshes.get(stage, stage.mesh)

    @cached_once
    def split_mesh(self) -> SplitMesh | None:
        first, *later = self.stages
        is_large = sum(piece.size for piece in first.pieces) >= PIECEWISE_NODES
        if isinstance(first, SplitStage) and is_large and all(map(first.is_split_like, later)):
            return first.split_mesh()
        return None

    def read_piece(
        self, step: int, field: str, piece: int, places: np.ndarray | None = None
    ) -> np.ndarray:
        stage, index = self.steps[step]
        if field in self._elemental:
            return stage.pieces[piece].element_values(index, self._elemental[field], places)
        return stage.pieces[piece].nodal_values(index, field, places)

    def read_sites(self, step: int, field: str) -> np.ndarray:
        stage, index = self.steps[step]
        return stage.nodal_values(index, field)

    def read_elements(self, step: int, field: str) -> np.ndarray:
        stage, index = self.steps[step]
        return stage.element_values(index, self._elemental[field])

    def steps_of(self, stage: Stage) -> list[int | None]:
        """The run's step for each one that a stage holds; `None` where it was abandoned."""
        used = {index: step for step, (owner, index) in enumerate(self.steps) if owner is stage}
        return [used.get(index) for index in range(max(len(stage.times), len(used)))]

    def former(self) -> Former:
        old = _FormerRun(self._named.path)

        def locate(step: int, sites: np.ndarray) -> list[tuple[int, np.ndarray]]:
            old_stage, index = old.steps[step]
            paths = [piece.path for piece in old_stage.pieces]
            stage = next((s for s in self.stages if paths[0] in (p.path for p in s.pieces)), None)
            if stage is None or (stage, index) not in self.steps:
                return []
            sites_in = dict(zip((p.path for p in stage.pieces), stage.sites, strict=True))
            today = np.empty(old.geometry(step).size, np.int64)
            for path, old_sites in zip(paths, old_stage.sites, strict=True):
                today[old_sites] = sites_in[path]
            return [(self.steps.index((stage, index)), today[sites])]

        return Former(old, locate)

    def _member(self, path: Path) -> Member:
        return Member.named(path)

    def _stage(self, paths: list[Path]) -> Stage:
        pieces = [self._piece_type(path) for path in paths]
        return SplitStage(pieces) if len(pieces) > 1 else Stage(pieces)

    def _current(self, stages: list[Stage]) -> list[Stage]:
        """Without any that an earlier run left behind, or the old ones that follow such a one."""
        kept = stages[:1]
        is_left_over = False
        for stage in stages[1:]:
            follows_one = is_left_over and stage.written < kept[-1].written
            is_left_over = follows_one or stage.is_left_over_beside(kept[-1])
            if not is_left_over:
                kept.append(stage)
        return kept

    def _continuous_steps(self) -> list[tuple[Stage, int]]:
        """As `conjoin` has it, a file's steps end before the first time of any later file."""
        steps: list[tuple[Stage, int]] = []
        restart = np.inf
        for stage in reversed(self.stages):
            steps[:0] = [(stage, n) for n, time in enumerate(stage.times) if not time >= restart]
            restart = min([restart, *stage.times[:1]])
        return steps

    def _restart_notes(self) -> list[str]:
        return [
            f"a restart overlaps {stage.pieces[0].path.name}, and replaces {counted(count, 'step')}"
            for stage in self.stages
            if (count := self.steps_of(stage).count(None))
        ]


class _FormerRun(Run):
    """As version 0.1 read it."""

    _piece_type = FormerPiece

    def _member(self, path: Path) -> Member:
        member = Member.of(path)
        return member if member.has_suffix else Member(path, path.name)

    def _current(self, stages: list[Stage]) -> list[Stage]:
        return stages

    def _continuous_steps(self) -> list[tuple[Stage, int]]:
        return [(stage, index) for stage in self.stages for index in range(len(stage.times))]
