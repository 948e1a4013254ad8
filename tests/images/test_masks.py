import numpy as np
import pytest
import tifffile
from PIL import Image

import avatar
from avatar.data import Grid
from avatar.data.memory import ArrayDataset
from avatar.errors import AvatarError
from avatar.labels import DONT_KNOW, UNPAINTED, Labels, Levels
from avatar.labels.importing.masks import from_masks
from avatar.registry import open_dataset

WATER, GRASS = (226, 169, 41), (254, 221, 58)


def save(path, rows, palette=None):
    path.parent.mkdir(exist_ok=True)
    image = Image.fromarray(np.array(rows, np.uint8))
    if palette:
        image.putpalette(np.ravel(palette).tolist())
    image.save(path)
    return path


def blank(shape, steps=1):
    return ArrayDataset(Grid(shape), {"grey": np.zeros((steps, np.prod(shape)))})


def imported(dataset, *paths, mapping=None, steps=None):
    labels = Labels(dataset)
    labels.add(from_masks(dataset, paths, Levels(), mapping, steps))
    return {step: labels.painted(step).tolist() for step in labels.steps}


@pytest.mark.parametrize(
    ("row", "palette", "mapping", "expected"),
    [
        ([0, 1, 2, 255], None, None, [0, 1, 2, DONT_KNOW]),
        ([0, 255, 255, 0], None, None, [0, 1, 1, 0]),
        ([0, 255], None, {"255": "don't know"}, [0, DONT_KNOW]),
        ([0, 128], None, {"128": "Very interesting"}, [0, 2]),
        ([[0] * 3, [255] * 3], None, None, [0, 1]),
        ([0, 1], [[255] * 3, [0] * 3], None, [1, 0]),
        ([0, 1], [GRASS, WATER], None, [0, 1]),
        ([0, 1, 2], [WATER, GRASS, WATER], {"#e2a929": "1", "*": "low"}, [1, 0, 1]),
        ([0, 1, 5], [GRASS] * 5 + [WATER], {"5": "interesting", "*": "low"}, [0, 0, 1]),
        ([WATER, GRASS, (0, 0, 0)], None, {"0xE2A929": "2", "254, 221, 58": "1"}, [2, 1, 0]),
        ([(255, 0, 0, 255), (0, 0, 0, 0)], None, {"red": "1"}, [1, UNPAINTED]),
    ],
)
def test_what_values_mean(tmp_path, row, palette, mapping, expected):
    mask = save(tmp_path / "m.png", [row], palette)
    assert imported(blank((1, len(row))), mask, mapping=mapping) == {0: expected}


@pytest.mark.parametrize(
    ("row", "palette", "mapping", "message"),
    [
        ([0, 7, 9], None, None, "values 0, 7, 9, and no level is known for 7, 9"),
        ([WATER, GRASS, GRASS], None, None, "#E2A929, #FEDD3A"),
        ([0, 1, 1], [WATER, GRASS], {"#E2A929": "1"}, r"known for 1 \(#FEDD3A\)"),
        ([0, 1, 1], None, {"water": "1"}, "cannot map 'water'"),
        ([0, 1, 1], None, {"1": "wet"}, "unknown level 'wet'"),
        ([0, 1], None, None, r"m\.png measures 2 × 1, but arrays measures 3 × 1"),
    ],
)
def test_errors_name_the_cause(tmp_path, row, palette, mapping, message):
    with pytest.raises(AvatarError, match=message):
        imported(blank((1, 3)), save(tmp_path / "m.png", [row], palette), mapping=mapping)


def test_nodata_in_a_mask_is_a_value_like_any_other(tmp_path):
    row = np.array([[0, 1, 255]], np.uint8)
    for nodata in ("0", "255"):
        tifffile.imwrite(tmp_path / "m.tif", row, extratags=[(42113, "s", 0, nodata)])
        assert imported(blank((1, 3)), tmp_path / "m.tif") == {0: [0, 1, DONT_KNOW]}


def test_people_merge_with_dont_know_where_they_disagree(tmp_path):
    masks = np.random.default_rng(0).choice([0, 0, 1, 2, 255], (3, 20, 30))
    paths = [save(tmp_path / f"{n}.png", mask) for n, mask in enumerate(masks)]
    opinions = [set(votes) - {255} for votes in masks.reshape(3, -1).T.tolist()]
    expected = [min(said) if len(said) == 1 else DONT_KNOW for said in opinions]
    assert imported(blank((20, 30)), *paths) == {0: expected}


def test_a_folder_of_masks_is_matched_by_name(tmp_path):
    for number in (1, 2, 10):
        save(tmp_path / f"images/scene{number}_photo.jpg", [[9] * number])
    one = save(tmp_path / "masks/Scene02_mask.png", [[0, 255]])
    save(tmp_path / "masks/scene10_photo.png", [[1] * 10])
    dataset = open_dataset(tmp_path / "images")
    assert imported(dataset, tmp_path / "masks") == {1: [0, DONT_KNOW], 2: [1] * 10}
    assert imported(dataset, one) == {1: [0, 1]}
    with pytest.raises(AvatarError, match="no mask"):
        imported(dataset, save(tmp_path / "other.png", [[1]]))
    assert imported(dataset, tmp_path / "other.png", steps=[0]) == {0: [1]}


def test_a_volume_takes_a_page_per_slice(tmp_path):
    mask = np.random.default_rng(0).integers(0, 3, (5, 6, 7), np.uint8)
    tifffile.imwrite(path := tmp_path / "m.tif", mask)
    assert imported(blank(mask.shape, steps=2), path, steps=[1]) == {1: mask.ravel().tolist()}
    with pytest.raises(AvatarError, match="steps="):
        imported(blank(mask.shape, steps=2), path)


@pytest.mark.parametrize("name", ["a.png", "a.tif"])
@pytest.mark.parametrize("row", [[0, 1, 2, DONT_KNOW], [0, 0, DONT_KNOW, DONT_KNOW], [0] * 4])
def test_exported_labels_read_back(tmp_path, name, row):
    labels = Labels(dataset := open_dataset(save(tmp_path / name, [[5, 6, 7, 8]])))
    for site, level in enumerate(row):
        labels.paint(0, [site], level)
    (path,) = avatar.export(dataset, tmp_path / "out", labels, write="image")
    assert path.name == name.replace(".", ".labeled.")
    assert imported(dataset, path) == {0: row}


def test_an_exported_folder_reads_back(tmp_path):
    for name in ("a.png", "a.jpg", "b.png"):
        save(tmp_path / "shots" / name, [[5, 6]])
    tifffile.imwrite(tmp_path / "shots/c.tif", np.ones((2, 1, 2), "u1"), metadata=None)
    labels = Labels(dataset := open_dataset(tmp_path / "shots"))
    labels.paint([1, dataset.step_count - 1], [1], 2)
    paths = avatar.export(dataset, tmp_path, labels, write="image")
    assert [path.name for path in paths] == ["a.png.labeled.png", "c.labeled.tif"]
    assert imported(dataset, tmp_path / "shots.labeled") == {
        1: [0, 2],
        dataset.step_count - 1: [0, 2],
    }


def test_a_colour_mask_imports_into_classes_and_reviews_its_image(tmp_path):
    Image.fromarray(np.arange(6, dtype=np.uint8).reshape(2, 3)).save(tmp_path / "a.png")
    colours = np.array([[0, 0, 0], [0, 0, 255], [90, 60, 30]], np.uint8)
    Image.fromarray(colours[[[0, 1, 2], [2, 2, 0]]]).save(tmp_path / "mask.png")
    labels = avatar.label(
        tmp_path / "a.png",
        source=tmp_path / "mask.png",
        classes="land,water,road",
        mapping={"blue": "water", "#5A3C1E": "road"},
    )
    assert (labels.painted(0).tolist(), labels.reviewed) == ([0, 1, 2, 2, 2, 0], {0})
    assert not labels.levels.ordered
