from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from PIL import Image
from scipy import ndimage
from sklearn.metrics import f1_score

import avatar
from sample_meshes.images.make_ponds import scene

SAMPLE = Path(__file__).parents[2] / "sample_meshes" / "images"


@pytest.fixture(scope="module")
def ponds():
    return avatar.train(SAMPLE / "ponds1.png", SAMPLE / "ponds1.mask.png")


def test_the_sample_is_what_its_script_draws():
    picture, water = scene(1)
    assert abs(np.asarray(Image.open(SAMPLE / "ponds1.png"), int) - picture).max() <= 1
    np.testing.assert_array_equal(Image.open(SAMPLE / "ponds1.mask.png"), water)


def test_ponds_are_found_in_another_picture(ponds, tmp_path):
    (path,) = ponds.apply(SAMPLE / "ponds2.png").save(tmp_path, "image")
    image, water = Image.open(path), np.asarray(Image.open(SAMPLE / "ponds2.mask.png"))
    assert (path.name, image.mode) == ("ponds2.saliency.png", "P")
    assert f1_score(water.ravel(), np.asarray(image).ravel() == 1) > 0.9
    shown = np.asarray(image.convert("L"))
    assert np.median(shown[~water]) < 40 < 120 < np.median(shown[water])


def test_a_geotiff_keeps_its_place_and_its_nodata(ponds, shared, tmp_path):
    source = shared / "images/formats/rgb1.tif"
    result = ponds.apply(source)
    (path,) = result.save(tmp_path, "image")
    with tifffile.TiffFile(source) as before, tifffile.TiffFile(path) as after:
        assert after.geotiff_metadata == before.geotiff_metadata
        assert (after.pages[0].is_tiled, after.pages[0].nodata) == (True, 255)
        np.testing.assert_array_equal(after.asarray() == 255, (before.asarray() == 0).all(axis=2))
    np.testing.assert_array_equal(np.asarray(Image.open(path)).ravel(), result.levels(1).view("u1"))


def test_a_folder_gives_a_file_per_searched_member(ponds, tmp_path):
    (tmp_path / "shots").mkdir()
    for number in (1, 2, 3):
        Image.fromarray(scene(number, (40 * number, 50))[0]).save(tmp_path / f"shots/{number}.jpg")
    paths = ponds.apply(tmp_path / "shots", steps="2-3").save(tmp_path, "image")
    assert {str(path.relative_to(tmp_path)): Image.open(path).size for path in paths} == {
        "shots.saliency/2.saliency.png": (50, 80),
        "shots.saliency/3.saliency.png": (50, 120),
    }


def test_a_rule_can_name_what_lies_upstream(tmp_path):
    """The salient voxels are the wakes of hot spots, in a flow along y."""

    def write(name, seed):
        random, shape = np.random.default_rng(seed), (32, 48, 32)
        heat = ndimage.gaussian_filter(random.normal(size=shape), 2.5)
        hot = np.pad(heat > np.quantile(heat, 0.9), [(0, 0), (6, 0), (0, 0)])[:, :-6]
        wake = ndimage.uniform_filter(hot.astype(float), 3) > 0.5
        with h5py.File(tmp_path / f"{name}.h5", "w") as file:
            file.update(heat=heat / heat.std(), vel=np.broadcast_to([0.0, 1, 0], (*shape, 3)))
        tifffile.imwrite(tmp_path / f"{name}.tif", wake.astype(np.uint8))
        return wake

    write("a", 0)
    wake = write("b", 1)
    mine = avatar.train(tmp_path / "a.h5", tmp_path / "a.tif")
    assert {"upstream", "occupancy"} & {term.name for term in mine.recipe.terms}
    (path,) = mine.apply(tmp_path / "b.h5").save(tmp_path / "out", "hdf5")
    with h5py.File(path) as file:
        assert f1_score(wake.ravel(), file["saliency"][0].ravel() > 0) > 0.75
        assert 0.5 < file["saliency_score"][0].max() <= 1
