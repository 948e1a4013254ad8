from itertools import groupby

import numpy as np
import pytest
from PIL import Image
from scipy import ndimage
from skimage import color, feature, filters

from avatar.data import Grid
from avatar.data.memory import ArrayDataset
from avatar.errors import AvatarError
from avatar.features import Evaluator, Frame, parse, propose
from avatar.features.bindings import Bindings
from avatar.features.operators import calls, halo
from avatar.features.survey import Example
from avatar.registry import open_dataset, plugins

RGB = ("red", "green", "blue")


def noise(shape, sigma=0.0, seed=0):
    values = ndimage.gaussian_filter(np.random.default_rng(seed).normal(size=shape), sigma)
    return (values / values.std()).astype(np.float32)


def grid(**fields):
    shape = next(iter(fields.values())).shape
    return ArrayDataset(Grid(shape), {name: values.ravel() for name, values in fields.items()})


def compute(text, dataset=None, **fields):
    dataset = dataset or grid(**fields)
    return Evaluator(dataset, [parse(text)]).columns(0)[0].reshape(dataset.geometry().shape)


def at_cell(values):
    """The value of the window that spans 16 to 40 each way, by undoing the interpolation."""
    weights = np.array([-0.5, 1.5])
    return weights @ values[26:28, 26:28] @ weights


def proposed(dataset, painted=None, **options):
    size = dataset.geometry().size
    levels = np.arange(size) * 2 // size if painted is None else painted.ravel().astype(int)
    return propose(
        [dataset], examples=lambda: [Example(dataset, 0, np.arange(size), levels)], **options
    )


def test_colours_equal_scikit_image():
    pixels = np.random.default_rng(0).integers(0, 5, (40, 40, 3)) * 60
    bands, hsv = dict(zip(RGB, pixels.T, strict=True)), color.rgb2hsv(pixels / 255).T
    np.testing.assert_allclose(compute("hue(red, green, blue)", **bands), 360 * hsv[0], atol=1e-3)
    np.testing.assert_allclose(compute("saturation(red, green, blue)", **bands), hsv[1], atol=1e-6)
    bands = {name: np.array([[value, 0]]) for name, value in zip(RGB, (10, 30, 20), strict=True)}
    assert compute("balance(green, red)", **bands).tolist() == [[0.5, 0]]
    assert compute("greenness(red, green, blue)", **bands).tolist() == [[0.5, 0]]
    assert compute("brightness(red, green, blue)", **bands).tolist() == [[20, 0]]


@pytest.mark.parametrize(
    ("shape", "sigma"),
    [*(((256, 320), sigma) for sigma in (1, 2, 4, 8, 32)), ((32, 40, 48), 2), ((32, 40, 48), 4)],
)
def test_scales_equal_scipy(shape, sigma):
    values = noise(shape, sigma=min(2 * sigma, 16)).astype(float)

    def blur(image, *axes):
        order = np.bincount(np.array(axes, int), minlength=len(shape))
        return ndimage.gaussian_filter(image, sigma, order, truncate=6)

    axes = range(len(shape))
    curvatures = np.linalg.eigvalsh(
        np.array([[blur(values, i, j).T for i in axes] for j in axes]).T
    )
    steps = [abs(ndimage.correlate1d(values, [-1, 1], axis)) for axis in axes]
    expected = {
        "smooth": blur(values),
        "relief": values - blur(values),
        "edges": np.sqrt(sum(blur(values, axis) ** 2 for axis in axes)),
        "laplacian": curvatures.sum(axis=-1),
        "ridge": -curvatures[..., 0],
        "valley": curvatures[..., -1],
        "deviation": np.sqrt(blur(values**2) - blur(values) ** 2),
        "roughness": blur(np.mean(steps, axis=0)),
    }
    for name, reference in expected.items():
        error = compute(f"{name}(x, {sigma})", x=values) - reference
        share = np.linalg.norm(error) / np.linalg.norm(reference)
        assert share < (0.03 if name in ("smooth", "roughness") else 0.13), name


def test_deviation_survives_a_large_offset():
    values = noise((64, 64))
    far, near = (compute("deviation(x, 4)", x=values + offset) for offset in (1e5, 0))
    np.testing.assert_allclose(far, near, rtol=0.01)


def test_quantisation_equals_scipy():
    values = noise((60, 70), 1).astype(float)
    mean = ndimage.uniform_filter(values, 15)
    margin = 0.5 * np.sqrt(ndimage.uniform_filter(values**2, 15) - mean**2)
    levels = 1 + (values > mean + margin).astype(int) - (values < mean - margin)
    np.testing.assert_array_equal(compute("quantised(x, 15, 0.5)", x=values), levels)
    assert (compute("quantised(x, 15, 0.5)", x=np.full((20, 20), 0.3)) == 1).all()
    share = at_cell(compute("level_share(x, 24, 2)", x=levels))
    assert share == pytest.approx((levels[16:40, 16:40] == 2).mean(), abs=1e-5)


def test_run_lengths_of_a_worked_example():
    rows = np.array([list(map(int, row)) for row in ["52544", "33313", "21113", "42223", "35332"]])
    expected = {
        "short_runs": 0.75490,
        "long_runs": 2.76471,
        "run_level_unevenness": 4.05882,
        "run_length_unevenness": 9.23529,
        "runs_per_pixel": 0.68,
    }
    for name, value in expected.items():
        assert compute(f"{name}(x, 24, 0)", x=rows)[2, 2] == pytest.approx(value, abs=1e-5)


@pytest.mark.parametrize("angle", [0, 45, 90, 135])
def test_runs_in_each_direction(angle):
    levels = np.digitize(noise((64, 64), 1), [-0.5, 0.5])
    window = np.rot90(levels[16:40, 16:40], 1 if angle in (45, 90) else 0)
    lines = window if angle in (0, 90) else [window.diagonal(k) for k in range(-23, 24)]
    lengths = np.array([len(list(run)) for line in lines for _, run in groupby(line)])
    ours = at_cell(compute(f"long_runs(x, 24, {angle})", x=levels))
    assert ours == pytest.approx((lengths**2).mean(), rel=1e-4)


@pytest.mark.parametrize("name", ["contrast", "homogeneity", "energy", "entropy", "correlation"])
def test_cooccurrence_equals_scikit_image(name):
    levels = np.digitize(noise((64, 64), 1), [-1, 0, 1])
    pairs = feature.graycomatrix(levels[16:40, 16:42], [2], [0], 4, symmetric=True, normed=True)
    ours = at_cell(compute(f"pair_{name}(x, 24, 2, 0)", x=levels))
    assert ours == pytest.approx(feature.graycoprops(pairs, name).item(), rel=1e-4)


@pytest.mark.parametrize("angle", [0, 45, 90])
def test_gabor_equals_scikit_image(angle):
    values = noise((96, 96))
    response = np.hypot(*filters.gabor(values, 1 / 6, np.radians(-angle), n_stds=5))
    expected = ndimage.gaussian_filter(response, 0.562 * 6)
    ours = compute(f"gabor(x, 6, {angle})", x=values)
    np.testing.assert_allclose(ours[20:-20, 20:-20], expected[20:-20, 20:-20], rtol=0.08)


def test_markov_equals_least_squares():
    values = noise((64, 64), (0.4, 0.7)) + 50

    def window(dy, dx):
        return values[16 + dy : 40 + dy, 16 + dx : 40 + dx].ravel().astype(float)

    sums = [window(y, x) + window(-y, -x) for y, x in ((0, 1), (-1, 1), (1, 0), (1, 1))]
    weights, squares, *_ = np.linalg.lstsq(np.transpose([*sums, np.ones(576)]), window(0, 0))
    ours = [at_cell(compute(f"markov_weight(x, 24, {a})", x=values)) for a in (0, 45, 90, 135)]
    np.testing.assert_allclose(ours, weights[:4], atol=1e-3)
    residual = at_cell(compute("markov_residual(x, 24)", x=values))
    assert residual == pytest.approx(squares.item() / 576, rel=1e-3)


def test_patterns_and_templates_equal_counting():
    levels = np.digitize(noise((64, 64), 1), [-0.5, 0.5])
    window = levels[16:40, 16:40]
    holds = (window == 2) & (levels[15:39, 18:42] == 1)
    ours = at_cell(compute("pattern_share(x, 24, '0,0=2 2,-1=1')", x=levels))
    assert ours == pytest.approx(holds.mean(), abs=1e-5)
    distance = abs(np.bincount(window.ravel()) / 576 - [0.5, 0.25, 0.25]).sum() / 2
    ours = at_cell(compute("template_distance(x, 24, '0.5 1.5', '2 1 1')", x=levels))
    assert ours == pytest.approx(distance, abs=1e-5)


@pytest.mark.parametrize("family", ["association", "template"])
def test_learnt_families_tell_painted_textures_apart(family):
    right = np.indices((96, 192))[1] >= 96
    values = np.where(right, np.sign(noise(right.shape, (0, 3))), noise(right.shape))
    dataset = grid(grey=values)
    best = next(term for term, name in proposed(dataset, right).items() if name == family)
    low, high = sorted(np.split(compute(str(best), dataset), [80, 112], axis=1)[::2], key=np.mean)
    assert low.max() < high.min()


def test_occupancy_equals_counting():
    values = noise((14, 16, 18))
    strong = np.pad(values > 0.5, 8)
    flow = {"v_x": 0 * values, "v_y": 0 * values + 3, "v_z": 0 * values}
    cube = ndimage.uniform_filter(strong.astype(float), 3, mode="constant")
    for text, expected in {
        "occupancy(x, 0.5, '+x', 4, 6)": cube[8:-8, 8:-8, 13:-3],
        "occupancy(x, 0.5, '-z', 4, 6)": cube[3:-13, 8:-8, 8:-8],
        "upstream(x, 0.5, v, 4, 6)": cube[8:-8, 3:-13, 8:-8],
        "downstream(x, 0.5, v, 4, 6)": cube[8:-8, 13:-3, 8:-8],
    }.items():
        np.testing.assert_allclose(compute(text, x=values, **flow), expected, atol=1e-6)
    lone = np.zeros((9, 9, 21))
    lone[4, 4, 10] = 1
    for way, seen in (("-x", [14, 15, 16, 17]), ("+x", [3, 4, 5, 6])):
        shares = compute(f"occupancy(x, 0.5, '{way}', 4, 7)", x=lone)[4, 4]
        assert (np.flatnonzero(shares).tolist(), shares.max()) == (seen, 1 / 64)


def test_a_reference_is_found_by_its_content(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (2, 20, 30), np.uint8)
    for name, image in zip(("scene.png", "empty.png"), pixels, strict=True):
        Image.fromarray(image).save(tmp_path / name)
    dataset = open_dataset(tmp_path / "scene.png")
    terms = proposed(dataset, settings={"reference": str(tmp_path / "empty.png")})
    text = next(str(term) for term, family in terms.items() if family == "reference")
    assert str(tmp_path) not in text
    (tmp_path / "empty.png").unlink()
    np.testing.assert_array_equal(compute(text, dataset), pixels[0] - pixels[1].astype(int))
    with pytest.raises(AvatarError, match="put that very file"):
        compute(text.replace("empty", "scene"), dataset)
    with pytest.raises(AvatarError, match="not a reference's file name"):
        compute(text.replace("empty", "../empty"), dataset)
    with pytest.raises(AvatarError, match="measures 30 × 20"):
        compute(text, grey=pixels[0, :5])


def scene(shape, names, scale=1.0):
    fields = {name: scale * (5 + noise(shape, 1, seed)) for seed, name in enumerate(names)}
    for values in fields.values():
        values[3:9, 5:20] = np.nan
    return grid(**fields)


@pytest.mark.parametrize(
    ("shape", "names", "most"), [((450, 421), RGB, 160**2), ((45, 50, 70), "uvw", 24**3)]
)
def test_tiles_equal_one_piece_and_gaps_do_not_spread(shape, names, most):
    dataset = scene(shape, names)
    whole = Frame(Bindings(dataset), 0, dataset.geometry().windows(0)[0])
    known = ~np.isnan(dataset.read(0, names[0]))
    tiles = {}
    for term, family in proposed(dataset).items():
        assert (
            family == "gradients"
            or "(velocity" in str(term)
            or not np.isnan(whole[term][known]).any()
        ), term
        if (reach := halo(term)) not in tiles:
            windows = dataset.geometry().windows(reach, most)
            tiles[reach] = [Frame(Bindings(dataset), 0, window) for window in windows[::4]]
        for tile in tiles[reach]:
            expected = tile.window.crop(tile.window.take(whole[term]))
            assert np.array_equal(tile.window.crop(tile[term]), expected, equal_nan=True), term


@pytest.mark.parametrize("scale", [2.0**-30, 2.0**30])
def test_units_only_scale_the_features(scale):
    plain, scaled = scene((64, 80), RGB), scene((64, 80), RGB, scale)
    terms = [term for term, family in proposed(plain).items() if family != "template"]
    columns = (Evaluator(dataset, terms).columns(0) for dataset in (plain, scaled))
    for term, ours, theirs in zip(terms, *columns, strict=True):
        assert any(np.array_equal(ours * scale**n, theirs, equal_nan=True) for n in (0, 1, 2)), term


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (3, 2), (2, 1, 3)])
def test_tiny_grids(shape):
    dataset = grid(a=np.ones(shape))
    assert np.isfinite(compute("smooth(a, 32) + edges(a, 1)", dataset)).all()
    columns = Evaluator(dataset, list(proposed(dataset))).columns(0)
    assert {len(column) for column in columns} == {np.prod(shape)}


@pytest.mark.parametrize("names", [RGB, [f"band{n}" for n in range(1, 41)]])
def test_the_proposal_is_modest_and_reads_back(names):
    terms, families = proposed(scene((40, 40), names)), plugins("features")
    derived = [name for name in terms.values() if name != "fields"]
    assert sum(not families[name].optional for name in derived) <= 140
    assert all(derived.count(name) <= 12 for name in derived if families[name].optional)
    assert all(parse(str(term)) == term for term in calls(terms))


@pytest.mark.parametrize(
    "text",
    [
        "smooth(x, 1e9)",
        "smooth(x, 0)",
        "quantised(x, 30, 1)",
        "short_runs(x, 24, 10)",
        "short_runs(x * 100, 24, 0)",
        "pair_energy(x, 25, 1, 0)",
        "pattern_share(x, 24, 'dark')",
        "template_distance(x, 24, '1 2', '1')",
        "occupancy(x, 0, '+z', 1, 2)",
        "occupancy(x, 0, '+x', 1, 1e6)",
    ],
)
def test_bad_arguments_are_refused(text):
    with pytest.raises(AvatarError):
        compute(text, x=np.ones((9, 9)))
