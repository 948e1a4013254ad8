"""Draw the image sample: made-up aerial views of ponds among woods, grass and shadow.

    python make_ponds.py [FOLDER]

Shadows are as dark as water, and shallows as green as woods, but only water is smooth. The masks
are computed from the shapes that the pictures are drawn from: 1 is water and 0 is not.
"""

import sys
from pathlib import Path

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

SHAPE = (288, 384)
GRASS, SOIL, WOODS = (118, 140, 78), (168, 148, 108), (48, 88, 58)
DEEP, SHALLOW = (34, 62, 72), (54, 92, 68)


def scene(seed: int, shape: tuple[int, int] = SHAPE) -> tuple[np.ndarray, np.ndarray]:
    """A picture, and where its water is."""
    random = np.random.default_rng(seed)

    def noise(scale: float) -> np.ndarray:
        values = gaussian_filter(random.normal(size=shape), scale, mode="wrap")
        return (values / values.std())[..., None]

    def blend(first: object, second: object, share: np.ndarray) -> np.ndarray:
        share = np.clip(share, 0, 1)
        return (1 - share) * np.asarray(first) + share * np.asarray(second)

    depth = noise(22) + 0.12 * noise(5) - 0.9
    land = blend(GRASS, SOIL, noise(14)) * (1 + 0.05 * noise(0.8))
    land = blend(land, np.multiply(WOODS, 1 + 0.22 * noise(1.2)), 6 * (noise(16) - 0.3))
    land = blend(land, land * (0.32, 0.45, 0.85), 4 * (noise(20) - 1))
    picture = blend(land, blend(SHALLOW, DEEP, 1.5 * depth), 0.5 + 30 * depth)
    picture += random.normal(0, 1.5, picture.shape)
    return np.clip(picture, 0, 255).astype(np.uint8), depth[..., 0] > 0


def main(folder: Path) -> None:
    for number in (1, 2):
        picture, water = scene(number)
        Image.fromarray(picture).save(folder / f"ponds{number}.png", optimize=True)
        Image.fromarray(water).save(folder / f"ponds{number}.mask.png", optimize=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).parent)
