"""Images and folders of images in; palette images out."""

from pathlib import Path

from avatar.plugin import Annotation, Dataset, Grid, Outputs, Reader, Writer
from avatar_plugins.images.dataset import ImageDataset, format_of, members


class ImageReader(Reader):
    """PNG, JPEG and TIFF images, and folders of them."""

    def accepts(self, path: Path) -> bool:
        return bool(members(path) if path.is_dir() else format_of(path))

    def open(self, path: Path) -> Dataset:
        return ImageDataset(path)


class ImageWriter(Writer):
    """A palette image whose index is the level: TIFF for TIFF input, otherwise PNG."""

    def accepts(self, annotation: Annotation) -> bool:
        geometry = annotation.dataset.geometry()
        return isinstance(geometry, Grid) and geometry.dimension == 2

    def is_default(self, annotation: Annotation) -> bool:
        return isinstance(annotation.dataset, ImageDataset)

    def write(self, annotation: Annotation, outputs: Outputs) -> None:
        from avatar_plugins.images.writing import write_images

        write_images(annotation, outputs)
