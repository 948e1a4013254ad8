"""Images and folders of images in; palette images out."""

from pathlib import Path

from avatar.plugin import Annotation, Dataset, Outputs, Reader, Writer
from avatar_plugins.images.dataset import ImageDataset, format_of, members, open_images
from avatar_plugins.meshes.sources import has_own_reader


class ImageReader(Reader):
    """PNG, JPEG and TIFF images, and folders of them."""

    def accepts(self, path: Path) -> bool:
        if path.is_dir():
            return bool(members(path)) and not has_own_reader(path)
        return bool(format_of(path))

    def open(self, path: Path) -> Dataset:
        return open_images(path)


class ImageWriter(Writer):
    """A palette image whose index is the level: TIFF for TIFF input, otherwise PNG."""

    def accepts(self, annotation: Annotation) -> bool:
        dataset = annotation.dataset
        return len(dataset.geometry().shape) == 2 or isinstance(dataset, ImageDataset)

    def is_default(self, annotation: Annotation) -> bool:
        return isinstance(annotation.dataset, ImageDataset)

    def write(self, annotation: Annotation, outputs: Outputs) -> None:
        from avatar_plugins.images.writing import write_images

        write_images(annotation, outputs)
