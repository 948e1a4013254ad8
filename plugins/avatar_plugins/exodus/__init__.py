"""Exodus II: single files, runs split by processor, and remeshed series."""

from pathlib import Path

from avatar.plugin import Annotation, Dataset, Outputs, Reader, Writer
from avatar_plugins.exodus.annotate import write_copies
from avatar_plugins.exodus.piece import is_exodus
from avatar_plugins.exodus.run import Run


class ExodusReader(Reader):
    """Exodus II files, whole or split by processor, and remeshed series."""

    priority = 10  # an Exodus file is also a netCDF file

    def accepts(self, path: Path) -> bool:
        return path.is_file() and is_exodus(path)

    def open(self, path: Path) -> Dataset:
        return Run(path)


class ExodusWriter(Writer):
    """A copy of each Exodus file with the saliency added as nodal variables."""

    streams = True

    def accepts(self, annotation: Annotation) -> bool:
        return isinstance(annotation.dataset, Run)

    def is_default(self, annotation: Annotation) -> bool:
        return True

    def write(self, annotation: Annotation, outputs: Outputs) -> None:
        assert isinstance(annotation.dataset, Run)
        write_copies(annotation.dataset, annotation, outputs)
