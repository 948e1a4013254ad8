"""Features survive what they declare, and names and units can be mapped."""

from functools import cache

import numpy as np
import pytest
from scipy.spatial.transform import Rotation

from avatar.data import Block, Mesh
from avatar.data.memory import ArrayDataset
from avatar.errors import AvatarError
from avatar.features import Change, Evaluator, Recipe, altered_by, parse, propose

SIDE = 33


def square(side):
    x, y = np.meshgrid(*[np.linspace(0, 1, side)] * 2)
    corner = np.arange(side * side).reshape(side, side)[:-1, :-1].reshape(-1, 1)
    cells = corner + np.array([0, 1, side + 1, side])
    return np.c_[x.ravel(), y.ravel(), 0 * x.ravel()], [Block.uniform("plate", 9, 2, cells)]


def run(side=SIDE, steps=9, turn=0.0, drift=0.0, warmer=0.0, thinner=1.0, unit=1.0):
    """A smooth bump that grows in a square, with a field of each kind."""
    points, blocks = square(side)
    times = np.linspace(0, 1, steps)[:, None]
    bump = times * np.exp(-((points - [0.5, 0.375, 0]) ** 2).sum(axis=1) / 0.04)
    turned = Rotation.from_euler("z", turn).as_matrix()
    swirling = np.cross([0, 0, 0.1], points - 0.5) + np.array([0.02, 0.01, 0])
    moved = bump[..., None] * swirling @ turned.T
    vectors = {"disp": (moved + drift * times[..., None]) * unit, "vel": moved + drift}
    fields = {
        f"{name}_{axis}": values[..., index]
        for name, values in vectors.items()
        for index, axis in enumerate("xyz")
    }
    fields |= {"temp": 20 + warmer + 5 * bump, "rho": thinner * (1 + 2 * bump**2)}
    return ArrayDataset(Mesh(points @ turned.T * unit, blocks), fields, times[:, 0])


def last(data, terms, rename=None):
    return np.array(Evaluator(data, terms, rename).columns(data.step_count - 1))


@cache
def original():
    data = run()
    terms = list(propose([data]))
    return data, terms, last(data, terms)


CHANGED = {
    Change.ROTATION: {"turn": 0.7},
    Change.MOTION: {"drift": 0.1},
    Change.OFFSET: {"warmer": 15},
    Change.SCALE: {"thinner": 0.25},
    Change.MESH: {"side": 2 * SIDE - 1},
    Change.RATE: {"steps": 17},
}


@pytest.mark.parametrize("change", CHANGED)
def test_features_survive_what_they_declare(change):
    data, terms, before = original()
    after = last(run(**CHANGED[change]), terms)
    if change == Change.MESH:
        after = after.reshape(len(terms), 2 * SIDE - 1, -1)[:, ::2, ::2].reshape(before.shape)
    altered = 0
    for term, ours, theirs in zip(terms, before, after, strict=True):
        difference = np.abs(ours - theirs).max() / (np.ptp(ours) + 1e-3 * np.abs(ours).max() + 1e-6)
        declared = altered_by(term, data)
        if change in Change.LEVEL:
            declared |= Change.LEVEL if declared & Change.LEVEL else declared
        is_approximate = change in Change.MESH | Change.RATE or "_within" in str(term)
        if change not in declared:
            assert difference < (0.25 if is_approximate else 0.01), term
        altered += difference > 0.2
    assert altered or change == Change.RATE


def test_rings_and_steps_are_declared_and_absolute_values_stay():
    data, terms, _ = original()
    assert {"temp", "rho", "magnitude(vel)", "gradient(rho)"} <= set(map(str, terms))
    expected = {
        "strain(disp)": Change(0),
        "vel_x": Change.ROTATION | Change.MOTION,
        "mean(magnitude(vel), 2)": Change.MOTION | Change.MESH,
        "change(temp)": Change.RATE,
        "relative(rho)": Change(0),
        "gradient(log(rho))": Change.RESOLUTION,
        "gradient(temp * temp)": Change.OFFSET | Change.RESOLUTION,
    }
    assert {text: altered_by(parse(text), data) for text in expected} == expected


def test_a_mean_within_a_length_is_nearly_gaussian():
    points, blocks = square(81)
    wave = np.sin(2 * np.pi * points[:, 0] / 0.4)
    (smoothed,) = last(
        ArrayDataset(Mesh(points, blocks), {"a": wave}), [parse("mean_within(a, 0.1)")]
    )
    inner = np.abs(points[:, 0] - 0.5) < 0.3
    damping = np.exp(-((2 * np.pi / 0.4 * 0.05) ** 2) / 2)
    assert smoothed[inner] == pytest.approx(damping * wave[inner], abs=0.04)


def test_deflection_ignores_a_finite_rigid_motion():
    points, blocks = square(9)
    moved = Rotation.from_rotvec([1, -2, 0.5]).apply(points) + 3 - points
    data = ArrayDataset(
        Mesh(points, blocks), {f"disp_{a}": moved[:, i] for i, a in enumerate("xyz")}
    )
    assert last(data, [parse("deflection(disp)")]) == pytest.approx(0, abs=1e-5)


def test_an_excerpt_sees_the_history_of_the_whole_step():
    points, blocks = square(240)
    heat = np.random.default_rng(0).normal(size=(4, len(points)))
    data = ArrayDataset(Mesh(points, blocks), {"heat": heat})
    terms = [parse("mean_within(peak(heat), 0.05)"), parse("rate(normalised(rate(heat)))")]
    sites = np.array([0, 5000, 31000])
    ((_, values),) = Evaluator(data, terms).at({3: sites})
    assert np.array_equal(values, last(data, terms)[:, sites])


@pytest.mark.parametrize(
    ("ban", "gone", "kept"),
    [
        ("strain", "mean(strain(disp), 1)", "strain_path(disp)"),
        ("strain*", "strain_path(disp)", "dilation(disp)"),
        ("Mean( TEMP,1.0 )", "mean(temp, 1)", "mean(rho, 1)"),
        ("magnitude(vel)", "peak(magnitude(vel))", "magnitude(disp)"),
        ("rate(*temp*)", "rate(temp)", "peak(temp)"),
    ],
)
def test_a_function_or_a_single_feature_can_be_banned(ban, gone, kept):
    data, terms, _ = original()
    remaining = propose([data], exclude=[ban])
    assert parse(gone) in terms and parse(gone) not in remaining and parse(kept) in remaining


@pytest.mark.parametrize("ban", ["strian", "strain(dsip)", "mean(temp)"])
def test_a_slip_in_a_ban_is_refused(ban):
    with pytest.raises(AvatarError):
        propose([original()[0]], exclude=[ban])


def test_a_displacement_in_other_units_brings_the_coordinates_along():
    data, terms, expected = original()
    converted = last(run(unit=1000), Recipe.of(terms, data), {"disp": "disp/1000"})
    for term, ours, theirs in zip(terms, expected, converted, strict=True):
        assert theirs == pytest.approx(ours, abs=1e-3 * float(np.abs(ours).max()) + 1e-6), term


def test_coordinates_stay_where_their_size_says_so():
    data = original()[0]
    fields = {f"u{a}": [1000 * data.read(8, f"disp_{a}")] for a in "xyz"}
    fields = {name.replace("u", "disp_"): values for name, values in fields.items()}
    recipe = Recipe.of([parse("strain(disp)"), parse("disp_y")], data)
    converted = last(ArrayDataset(data.geometry(), fields), recipe, {"DISP": "0.001 * disp"})
    assert converted == pytest.approx(last(data, recipe), abs=1e-6)


def test_any_arithmetic_and_the_time_can_be_mapped():
    data = original()[0]
    terms = [parse(text) for text in ("kelvin", "speed", "rate(temp)")]
    rename = {"kelvin": "temp + 273.15", "speed": "magnitude(vel)", "time": "time * 1000"}
    expected = [parse(text) for text in ("temp + 273.15", "magnitude(vel)", "rate(temp) / 1000")]
    assert last(data, terms, rename) == pytest.approx(last(data, expected))


@pytest.mark.parametrize(
    ("rename", "message"),
    [
        ({"dsip": "disp/1000"}, "nothing called dsip"),
        ({"disp": "displ/1000"}, "no 'displ' to map"),
        ({"disp": "temp"}, "not a vector"),
        ({"disp": "peak(temp)"}, "cannot use peak"),
    ],
)
def test_a_mapping_that_cannot_be_meant_is_refused(rename, message):
    with pytest.raises(AvatarError, match=message):
        last(original()[0], [parse("strain(disp)")], rename)


def test_a_mapping_is_about_the_rules_where_they_use_its_name():
    recipe = Recipe.of([parse("disp_x"), parse("temp")], original()[0])
    ours = {"DISP": "u", "temp": "T", "time": "time/60"}
    labels = {"255": "temp", "x": "interesting"}
    assert recipe.split_mapping(ours | labels) == (ours, labels)


@pytest.mark.parametrize("stride", [1, 3])
def test_a_tip_is_where_it_is_at_any_output_rate(stride):
    points, blocks = square(41)
    reaches = np.array([0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.6, 0.6, 0.6])[::stride, None]
    damage = (points[:, 0] < reaches - 1e-9) & (np.abs(points[:, 1] - 0.5) < 0.03)
    data = ArrayDataset(Mesh(points, blocks), {"damage": damage.astype(float)})
    evaluator = Evaluator(data, [parse("tip_distance(damage)")])
    assert np.isinf(evaluator.columns(0)[0]).all()
    expected = np.linalg.norm(points - [0.57, 0.5, 0], axis=1)
    assert evaluator.columns(data.step_count - 1)[0] == pytest.approx(expected, abs=0.02)
