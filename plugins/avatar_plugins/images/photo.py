"""PNG and JPEG, which are decoded whole."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, JpegImagePlugin, PngImagePlugin

from avatar.errors import blaming
from avatar_plugins.images.cache import Cache
from avatar_plugins.images.picture import Picture, band_names

# These stand in for `Image.open`, whose size limit is lower than ours and global.
_OPENERS = {"PNG": PngImagePlugin.PngImageFile, "JPEG": JpegImagePlugin.JpegImageFile}


class Photo(Picture):
    def __init__(self, path: Path, format: str) -> None:
        self._open = _OPENERS[format]
        with self._open(path) as image:
            exif = Image.Image.getexif(image)  # PNG's own method would decode every pixel
            super().__init__(path, image.size[::-1], exif.get(ExifTags.Base.Orientation, 1))
            self._deep = format == "PNG" and str(image.tile[0].args).endswith(";16B")
            grey = image.mode in ("1", "L", "LA", "I;16") or image.tile[0].args == "LA;16B"
            self.bands = band_names(1 if grey else 3, is_rgb=True)
            self.has_opacity = image.has_transparency_data
            if image.mode == "P" and image.palette:
                colours = np.frombuffer(image.palette.tobytes(), np.uint8).reshape(-1, 3)
                self.palette = np.pad(colours, [(0, 256 - len(colours)), (0, 0)])
            self._check_piece(image.width * image.height * (1 if grey else 4) * (1 + self._deep))

    def _decode(self, rows: slice, columns: slice, cache: Cache) -> np.ndarray:
        return cache.get(self, self._decode_all)[rows, columns].transpose(2, 0, 1)

    def _decode_all(self) -> np.ndarray:
        with blaming(self.path):
            if self._deep:  # Pillow would keep only 8 bits of each colour
                import imagecodecs

                return np.atleast_3d(imagecodecs.png_decode(self.path.read_bytes()))
            with self._open(self.path) as image:
                if self.palette is None:
                    mode = ("L" if len(self.bands) == 1 else "RGB") + "A" * self.has_opacity
                    converted = image if image.mode == mode else image.convert(mode)
                    return np.atleast_3d(np.asarray(converted))
                opacity = [image.convert("RGBA").getchannel("A")] if self.has_opacity else []
                return np.dstack([np.asarray(layer) for layer in (image, *opacity)])
