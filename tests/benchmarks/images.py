"""Applying an avatar to an image, beside scikit-image's filter bank with a forest.

python -m tests.benchmarks.images [--large]

Both learn from the same 4,000 pixels, may use every core, and go from an image file to a result
file. `--large` adds the peak memory of `avatar apply` on a tiled TIFF of 20,000 × 20,000.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import tifffile
from PIL import Image
from skimage.feature import multiscale_basic_features
from sklearn.ensemble import RandomForestClassifier
from sklearn.metrics import f1_score

import avatar
from sample_meshes.images.make_ponds import scene

SIDE, LARGE_SIDE, TILE = 2048, 20_000, 512


def filter_bank(path):
    features = multiscale_basic_features(np.asarray(Image.open(path)), channel_axis=-1)
    return features.reshape(-1, features.shape[-1])


def train_both(folder):
    picture, water = scene(1, (1024, 1024))
    random, mask = np.random.default_rng(0), np.full(water.shape, 255, np.uint8)
    for level in (0, 1):
        mask.flat[random.choice(np.flatnonzero(water == level), 2000)] = level
    Image.fromarray(picture).save(folder / "train.png")
    Image.fromarray(mask).save(folder / "mask.png")
    known = mask.ravel() != 255
    forest = RandomForestClassifier(n_jobs=-1, random_state=0)
    forest.fit(filter_bank(folder / "train.png")[known], mask.ravel()[known])
    return avatar.train(folder / "train.png", folder / "mask.png"), forest


def apply_avatar(mine, image):
    return mine.apply(image).save(image.parent / "out", "image")[0]


def apply_forest(forest, image):
    levels = forest.predict(filter_bank(image)).reshape(SIDE, SIDE)
    Image.fromarray(levels).save(result := image.with_name("forest.png"), compress_level=1)
    return result


def compare(folder, mine, forest):
    picture, water = scene(2, (SIDE, SIDE))
    Image.fromarray(picture).save(image := folder / "test.png")
    jobs = {
        f"Avatar, {len(mine.recipe.terms)} features": partial(apply_avatar, mine),
        "Filter bank and forest": partial(apply_forest, forest),
    }
    print(
        "| Apply | Seconds per megapixel | CPU seconds per megapixel | F1 |\n" + "| --- " * 4 + "|"
    )
    for name, job in jobs.items():
        runs = []
        for _ in range(2):
            start = np.array([time.perf_counter(), time.process_time()])
            result = job(image)
            runs.append([time.perf_counter(), time.process_time()] - start)
        wall, cpu = np.min(runs, axis=0) / (water.size / 1e6)
        score = f1_score(water.ravel(), np.asarray(Image.open(result)).ravel() > 0)
        print(f"| {name} | {wall:.3f} | {cpu:.3f} | {score:.3f} |")


def large(folder, mine):
    tile, count = scene(3, (TILE, TILE))[0], (-(-LARGE_SIDE // TILE)) ** 2
    tifffile.imwrite(
        image := folder / "large.tif",
        (tile for _ in range(count)),
        shape=(LARGE_SIDE, LARGE_SIDE, 3),
        dtype=np.uint8,
        tile=(TILE, TILE),
        compression="zstd",
    )
    command = [Path(sys.executable).with_name("avatar"), "apply", mine.save(folder / "a.json")]
    print("\n| 20,000 × 20,000 TIFF | Seconds | Peak memory, GB |\n| --- | --- | --- |")
    for name, options in {"Image only": ["--write", "image"], "Default outputs": []}.items():
        start = time.perf_counter()
        with subprocess.Popen(
            [*command, image, "-o", folder / name, *options], stdout=subprocess.DEVNULL
        ) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if status:
            raise SystemExit("avatar apply failed")
        peak = usage.ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)
        print(f"| {name} | {time.perf_counter() - start:.0f} | {peak:.2f} |", flush=True)


def main(with_large=False):
    with tempfile.TemporaryDirectory() as name:
        mine, forest = train_both(folder := Path(name))
        if with_large:  # first, since a child's peak starts from what its parent holds
            large(folder, mine)
            print()
        compare(folder, mine, forest)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", action="store_true")
    main(parser.parse_args().large)
