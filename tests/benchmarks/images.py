"""Applying an avatar to images. Each of `SECTIONS` prints one of docs/performance.md."""

from functools import partial

import numpy as np
import tifffile
from PIL import Image
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score

import avatar
from sample_meshes.images.make_ponds import scene
from tests.benchmarks.timing import AVATAR, process, seconds, table

TILE = 512
UNLABELLED = 255


def images(inputs):
    """Both learn from the same pixels, may use every core, and go from a file to a file."""
    picture, mask = _painted(inputs)
    ours = avatar.train(picture, mask)
    painted = np.asarray(Image.open(mask)).ravel()
    known = painted != UNLABELLED
    forest = RandomForestClassifier(n_jobs=-1, random_state=0)
    forest.fit(_filter_bank(picture)[known], painted[known])
    pixels, water = scene(2, (256, 256) if inputs.small else (2048, 2048))
    image = inputs.scratch / "test.png"
    Image.fromarray(pixels).save(image)
    results = []

    def apply_avatar():
        results.extend(ours.apply(image).save(inputs.out, "image")[:1])

    def apply_forest():
        levels = forest.predict(_filter_bank(image)).reshape(water.shape)
        results.append(inputs.scratch / "forest.png")
        Image.fromarray(levels).save(results[-1], compress_level=1)

    jobs = {
        f"Avatar, {len(ours.recipe.terms)} features": partial(seconds, apply_avatar, 2),
        "Filter bank and forest": partial(seconds, apply_forest, 1),
    }
    rows = []
    for name, timed in jobs.items():
        rate = timed() / (water.size / 1e6)
        score = f1_score(water.ravel(), np.asarray(Image.open(results[-1])).ravel() > 0)
        rows.append([name, f"{rate:.3f}", f"{score:.3f}"])
    table(["Apply", "Seconds per megapixel", "F1"], rows)


def large_image(inputs):
    side = 2 * TILE if inputs.small else 20_000
    image = inputs.kept / f"ponds{side}.tif"
    if not image.exists():
        tile, _ = scene(3, (TILE, TILE))
        tiles = (tile for _ in range((-(-side // TILE)) ** 2))
        layout = {"shape": (side, side, 3), "dtype": np.uint8, "tile": (TILE, TILE)}
        tifffile.imwrite(image, tiles, compression="zstd", **layout)
    model = avatar.train(*_painted(inputs)).save(inputs.scratch / "ponds.json")
    command = (*AVATAR, "apply", model, image, "-o", inputs.out)
    rows = [
        [name, *process(*command, *options, repeats=1, before=inputs.empty_out)]
        for name, options in {"Image only": ["--write", "image"], "Default outputs": []}.items()
    ]
    table([f"{side:,} × {side:,} TIFF", "Seconds", "GB"], rows)


def _painted(inputs):
    """A picture, and a mask with 2,000 pixels of each class."""
    pixels, water = scene(1, (384, 384) if inputs.small else (1024, 1024))
    random = np.random.default_rng(0)
    mask = np.full(water.shape, UNLABELLED, np.uint8)
    for level in (0, 1):
        mask.flat[random.choice(np.flatnonzero(water == level), 2000)] = level
    files = inputs.scratch / "train.png", inputs.scratch / "mask.png"
    for array, file in zip((pixels, mask), files, strict=True):
        Image.fromarray(array).save(file)
    return files


def _filter_bank(path):
    features = multiscale_basic_features(np.asarray(Image.open(path)), channel_axis=-1)
    return features.reshape(-1, features.shape[-1])


SECTIONS = (images, large_image)
