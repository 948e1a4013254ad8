"""Which pages of a TIFF file are steps, slices and channels."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np
import tifffile

from avatar.plugin import AvatarError
from avatar_plugins.images.picture import Picture, Stack
from avatar_plugins.images.tiff import Plane, TiffPicture


def tiff_pictures(path: Path) -> list[Picture]:
    """ImageJ and OME files go by their own axes. Others have a picture per page, less overviews."""
    with tifffile.TiffFile(path) as file:
        if file.is_imagej or file.is_ome or (file.is_shaped and file.series[0].is_truncated):
            planes = [_planes(file, series) for series in file.series]
            if sum(map(len, planes)) < (file.imagej_metadata or {}).get("images", 0):
                raise AvatarError(f"{path} is truncated")
            if all(planes):
                pairs = zip(file.series, planes, strict=True)
                return [picture for pair in pairs for picture in _arranged(path, file, *pair)]
        pages = [page for page in file.pages if not page.is_reduced] or list(file.pages)
        pictures: list[Picture] = [
            TiffPicture(path, [Plane(page)], Plane(after) if after and after.is_mask else None)
            for page, after in zip(pages, [*pages[1:], None], strict=False)
            if not page.is_mask
        ]
    if not pictures:
        raise AvatarError(f"{path} holds no image; it may be truncated")
    return pictures


def _planes(file: tifffile.TiffFile, series: Any) -> list[Plane]:
    """Empty if some are missing, as when they lie in the other files of an OME set."""
    count = math.prod(series.shape[: series.axes.index("Y")]) // series.keyframe.shaped[0]
    if series.is_truncated:  # one directory, and the other planes after the first
        return [Plane(series.keyframe, n * series.keyframe.nbytes) for n in range(count)]
    pages = list(series.pages)
    if len(pages) != count or any(page is None or page.parent is not file for page in pages):
        return []
    return [Plane(page.aspage()) for page in pages]


def _arranged(
    path: Path, file: tifffile.TiffFile, series: Any, planes: list[Plane]
) -> list[Picture]:
    """Channels are bands, z makes a volume, and any other axis makes steps."""
    outer = len(series.shape) - len(series.keyframe.shape)
    axes = series.axes[:outer]
    order = np.arange(len(planes)).reshape(series.shape[:outer])
    for axis in "ZC":
        if axis in axes:
            order = np.moveaxis(order, axes.index(axis), -1)
            axes = axes.replace(axis, "") + axis
        else:
            order = order[..., None]
    stated = _stated_scales(file, series.keyframe)
    pictures: list[Picture] = []
    for step, layers in enumerate(order.reshape(-1, *order.shape[-2:])):
        slices: list[Picture] = [
            TiffPicture(path, [planes[n] for n in channels], None) for channels in layers
        ]
        spacing = tuple(stated[axis] for axis in "XYZ")
        pictures.append(Stack(slices, spacing) if len(slices) > 1 else slices[0])
        if axes.rstrip("ZC") == "T":
            pictures[-1].time = step * stated["T"]
    return pictures


def _stated_scales(file: tifffile.TiffFile, page: Any) -> dict[str, float]:
    """The distance between pixels along X, Y and Z, and the time T between steps."""
    scales: dict[str, Any]
    if file.is_ome:
        found = re.findall(r'(?:PhysicalSize([XYZ])|(T)imeIncrement)="([^"]+)"', page.description)
        scales = {length or time: float(value) for length, time, value in reversed(found)}
    else:
        settings = file.imagej_metadata or {}
        scales = {"Z": settings.get("spacing"), "T": settings.get("finterval")}
        scales |= {axis: 1 / (n or 1) for axis, n in zip("XY", page.resolution, strict=True)}
    return {axis: float(scales.get(axis) or 1) for axis in "XYZT"}
