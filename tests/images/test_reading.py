from concurrent.futures import ThreadPoolExecutor

import imagecodecs
import numpy as np
import pytest
import tifffile
from PIL import Image, ImageOps

from avatar.data import Window
from avatar.errors import AvatarError
from avatar.registry import open_dataset

PIXELS = np.random.default_rng(0).integers(1, 256, (150, 210, 3), np.uint8)


def bands(dataset, step=0):
    shape = dataset.geometry(step).shape
    features = [name for name, field in dataset.fields.items() if field.is_feature]
    return np.dstack([dataset.read(step, name).reshape(shape) for name in features])


def valid(dataset):
    return dataset.valid(0, Window(dataset.geometry())).reshape(dataset.geometry().shape)


def assert_windows_match(dataset):
    for window in dataset.geometry().windows(5, most=max(4096, dataset.geometry().size // 6)):
        for name in dataset.fields:
            expected = window.take(dataset.read(0, name))
            np.testing.assert_array_equal(dataset.read_window(0, name, window), expected)


def test_every_shared_format_equals_its_library(shared):
    for path in sorted((shared / "images/formats").iterdir()):
        dataset = open_dataset(path)
        if path.suffix == ".tif":
            with tifffile.TiffFile(path) as file:
                page = file.pages[0]
                expected = page.asarray()
                expected = np.moveaxis(expected, 0, 2) if page.axes == "SYX" else expected
        else:
            expected = ImageOps.exif_transpose(Image.open(path)).convert("RGBA")
        ours = bands(dataset)
        expected, known = np.atleast_3d(expected)[..., : ours.shape[2]], ~np.isnan(ours)
        assert known.any() != (path.name == "all-nodata.tif")
        np.testing.assert_array_equal(ours[known], expected[known], path.name)
        assert_windows_match(dataset)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"byteorder": ">"},
        {"compression": "lzw", "rowsperstrip": 7},
        {"compression": "zlib", "tile": (32, 48), "predictor": True, "bigtiff": True},
        {"tile": (64, 64), "planarconfig": "separate"},
        {"planarconfig": "separate"},
    ],
    ids=str,
)
def test_tiff_layouts(tmp_path, options):
    deep = PIXELS * np.uint16(200)
    stored = np.moveaxis(deep, 2, 0) if "planarconfig" in options else deep
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="rgb", **options)
    dataset = open_dataset(tmp_path / "a.tif")
    np.testing.assert_array_equal(bands(dataset), deep)
    assert_windows_match(dataset)


def test_a_window_decodes_only_its_own_tiles(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", PIXELS, tile=(32, 32), compression="zlib")
    with tifffile.TiffFile(path) as file, path.open("r+b") as raw:
        raw.seek(file.pages[0].dataoffsets[-1])
        raw.write(b"spoilt")
    dataset = open_dataset(path)
    corner = dataset.geometry().box((slice(0, 64), slice(0, 64)), 0)
    np.testing.assert_array_equal(
        dataset.read_window(0, "red", corner), PIXELS[:64, :64, 0].ravel()
    )
    with pytest.raises(AvatarError, match=r"a\.tif"):
        dataset.read(0, "red")


@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation(tmp_path, orientation):
    image = Image.fromarray(PIXELS)
    image.getexif()[274] = orientation
    image.save(tmp_path / "a.png", exif=image.getexif())
    tifffile.imwrite(tmp_path / "a.tif", PIXELS, extratags=[(274, "H", 1, orientation)])
    for name in ("a.png", "a.tif"):
        dataset = open_dataset(tmp_path / name)
        np.testing.assert_array_equal(bands(dataset), ImageOps.exif_transpose(image))
        assert_windows_match(dataset)


@pytest.mark.parametrize("samples", [1, 2, 3, 4])
def test_a_png_keeps_16_bits(tmp_path, samples):
    deep = np.random.default_rng(1).integers(1, 2**16, (9, 8, samples), np.uint16)
    (tmp_path / "a.png").write_bytes(imagecodecs.png_encode(deep))
    expected = deep[..., : 1 if samples < 3 else 3]
    np.testing.assert_array_equal(bands(open_dataset(tmp_path / "a.png")), expected)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "L"])
def test_transparent_pixels_are_missing(tmp_path, mode):
    grey = PIXELS[..., 0] % 4
    image = Image.fromarray(grey).convert(mode)
    if "A" in mode:
        image.putalpha(Image.fromarray((grey != 2).astype(np.uint8)))
    image.save(tmp_path / "a.png", **({} if "A" in mode else {"transparency": 2}))
    dataset = open_dataset(tmp_path / "a.png")
    np.testing.assert_array_equal(valid(dataset), grey != 2)
    np.testing.assert_array_equal(bands(dataset)[..., 0], np.where(grey == 2, np.nan, grey))


def test_nodata_in_one_band_spares_a_pure_colour_but_not_a_measurement(tmp_path):
    pixels = np.array([[[0, 0, 0], [0, 5, 6], [1, 2, 3]]])
    for dtype, red in ((np.uint8, [np.nan, 0, 1]), (np.uint16, [np.nan, np.nan, 1])):
        tags = [(42113, "s", 0, "0")]
        tifffile.imwrite(
            tmp_path / "a.tif", pixels.astype(dtype), photometric="rgb", extratags=tags
        )
        dataset = open_dataset(tmp_path / "a.tif")
        np.testing.assert_array_equal(dataset.read(0, "red"), red)
        assert valid(dataset).tolist() == [[False, True, True]]


def test_the_channels_of_a_hyperstack_are_bands(tmp_path):
    stack = np.arange(3 * 2 * 5 * 6, dtype=np.uint16).reshape(3, 2, 5, 6)
    tifffile.imwrite(tmp_path / "a.tif", stack, imagej=True, metadata={"axes": "TCYX"})
    dataset = open_dataset(tmp_path / "a.tif")
    assert (dataset.step_count, list(dataset.fields)) == (3, ["band1", "band2"])
    np.testing.assert_array_equal(dataset.read(2, "band2"), stack[2, 1].ravel())


def test_a_folder_browses_in_natural_order(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "shot10.PNG")
    Image.fromarray(PIXELS[:20, :30, 0]).save(tmp_path / "shot2.png")
    tifffile.imwrite(tmp_path / "shot3.tif", np.stack([PIXELS, PIXELS[::-1]]))
    Image.fromarray(PIXELS).save(tmp_path / "shot2.saliency.png")
    (tmp_path / "._shot2.png").write_text("a resource fork")
    dataset = open_dataset(tmp_path)
    assert dataset.step_names == ["shot2.png", "shot3.tif#1", "shot3.tif#2", "shot10.PNG"]
    expected = [PIXELS[:20, :30, [0, 0, 0]], PIXELS, PIXELS[::-1], PIXELS]
    with ThreadPoolExecutor(4) as pool:
        for n, pixels in enumerate(pool.map(lambda n: bands(dataset, n % 4), range(24))):
            np.testing.assert_array_equal(pixels, expected[n % 4])


def test_a_folder_of_unlike_images_is_refused(tmp_path):
    Image.fromarray(PIXELS).save(tmp_path / "a.png")
    tifffile.imwrite(tmp_path / "b.tif", np.ones((9, 9, 5), "u2"), planarconfig="contig")
    with pytest.raises(AvatarError, match=r"a\.png has the bands red, green, blue, but .*b\.tif"):
        open_dataset(tmp_path)


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif"])
@pytest.mark.parametrize("kept", [6, 40, 3000])
def test_a_file_cut_short_is_named(tmp_path, name, kept):
    Image.fromarray(PIXELS).save(path := tmp_path / name)
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(AvatarError, match=name):
        open_dataset(path).read(0, "red")


def test_a_picture_past_the_limit_is_refused_from_its_header(tmp_path):
    Image.fromarray(PIXELS).save(path := tmp_path / "a.jpg")
    size = (150).to_bytes(2) + (210).to_bytes(2)
    path.write_bytes(path.read_bytes().replace(size, (30_000).to_bytes(2) * 2, 1))
    with pytest.raises(AvatarError, match="save it as a tiled TIFF"):
        open_dataset(path)


@pytest.mark.parametrize(
    ("mode", "name"),
    [("1", "a.png"), ("1", "a.tif"), ("P", "a.tif"), ("LA", "a.tif"), ("CMYK", "a.jpg")],
)
def test_other_modes_equal_pillow(tmp_path, mode, name):
    Image.fromarray(PIXELS).convert(mode).save(tmp_path / name)
    ours = bands(open_dataset(tmp_path / name))
    expected = np.asarray(Image.open(tmp_path / name).convert("RGB"))[..., : ours.shape[2]]
    np.testing.assert_array_equal(ours / ours.max(), (expected / expected.max()).astype(np.float32))
