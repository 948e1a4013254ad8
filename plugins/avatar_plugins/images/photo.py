"""PNG and JPEG, which are decoded whole."""

import os
import warnings
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageFile, JpegImagePlugin, PngImagePlugin

from avatar.plugin import AvatarError, Cache, blaming
from avatar_plugins.images.picture import FlatPicture, band_names

# These stand in for `Image.open`, whose size limit is lower than ours and global.
_OPENERS = {"PNG": PngImagePlugin.PngImageFile, "JPEG": JpegImagePlugin.JpegImageFile}
_END_MARKS = {"PNG": b"IEND\xaeB`\x82", "JPEG": b"\xff\xd9"}


def _open(path: Path, format: str) -> ImageFile.ImageFile:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            return _OPENERS[format](path)
    except Image.DecompressionBombError:  # Pillow 13 holds a JPEG to that limit regardless
        raise AvatarError(f"{path} is too large for a {format}; save it as a tiled TIFF") from None


class Photo(FlatPicture):
    def __init__(self, path: Path, format: str) -> None:
        self._format = format
        with _open(path, format) as image:
            exif = Image.Image.getexif(image)  # PNG's own method would decode every pixel
            super().__init__(path, image.size[::-1], exif.get(ExifTags.Base.Orientation, 1))
            self._deep = format == "PNG" and str(image.tile[0].args).endswith(";16B")
            grey = image.mode in ("1", "L", "LA", "I;16") or image.tile[0].args == "LA;16B"
            self.bands = band_names(1 if grey else 3, is_rgb=True)
            self.has_opacity = image.has_transparency_data
            if image.mode == "P" and image.palette:
                colours = np.frombuffer(image.palette.tobytes(), np.uint8).reshape(-1, 3)
                self.palette = np.pad(colours, [(0, 256 - len(colours)), (0, 0)])
            pixel_bytes = (1 if grey else 4) * (2 if self._deep else 1)
            self._check_piece(image.width * image.height * pixel_bytes)

    def check_complete(self) -> None:
        """Cameras put other data after the end mark, so a file without one is put to the test."""
        mark = _END_MARKS[self._format]
        with self.path.open("rb") as file:
            file.seek(-len(mark), os.SEEK_END)
            if file.read() != mark:
                self._decode_all()

    def _decode(self, rows: slice, columns: slice, cache: Cache[np.ndarray]) -> np.ndarray:
        return cache.get(self, self._decode_all)[rows, columns].transpose(2, 0, 1)

    def _decode_all(self) -> np.ndarray:
        with blaming(self.path):
            if self._deep:  # Pillow would keep only 8 bits of each colour
                import imagecodecs

                return np.atleast_3d(imagecodecs.png_decode(self.path.read_bytes()))
            with _open(self.path, self._format) as image:
                if self.palette is None:
                    mode = "L" if len(self.bands) == 1 else "RGB"
                    if self.has_opacity:
                        mode += "A"
                    converted = image if image.mode == mode else image.convert(mode)
                    return np.atleast_3d(np.asarray(converted))
                opacity = [image.convert("RGBA").getchannel("A")] if self.has_opacity else []
                return np.dstack([np.asarray(layer) for layer in (image, *opacity)])
