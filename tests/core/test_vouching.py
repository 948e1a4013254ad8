"""Each result says whether it can be trusted and, if not, why. No data is never "low"."""

from ast import literal_eval
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

import avatar
from avatar.data import Geometry, Mesh
from avatar.data.memory import ArrayDataset
from tests.core.conftest import SAMPLE
from tests.core.studies import blob, in_memory, moving, read_nodal, typed, write_run
from tests.events import complete, fracture, plate, vortices

STEPS = 13
TIMES = np.linspace(0, 1.2, STEPS)


def heating(side=25, load=1.0, centre=0.5, times=TIMES, ambient=300.0):
    """A spot that heats up from rest, and swells."""
    growth = load * times[:, None] * blob(centre, side, 0.2)
    return {"T": ambient + 100 * growth, "swell": 0.01 * growth, "stress": 1e7 * growth}


@pytest.fixture
def search(tmp_path):
    def search(rules, fields, times=TIMES, **choices):
        mine = typed(rules, tmp_path, like=in_memory(TIMES, **heating()))
        return mine.apply(in_memory(times, **fields), **choices)

    return search


@pytest.mark.parametrize(
    "rules", ["T > 360", "stress > 6e6", "rate(T) > 60", "peak(swell) > 0.006"]
)
@pytest.mark.parametrize("load", [0, 1e-3, 0.3, 1, 1.5])
def test_a_weaker_or_stronger_event_is_no_cause_for_doubt(search, rules, load):
    result = search(rules, heating(load=load, centre=0.4))
    assert result.vouched and result.warnings == []


@pytest.mark.parametrize(
    ("rules", "changes", "cause"),
    [
        ("T > 360", {"T": lambda values: values - 273}, "T starts at a level of 27 here"),
        ("T > 360", {"T": lambda values: values + 40}, "T starts at a level of 340 here"),
        ("gradient(T) > 200", {"T": lambda values: values / 4}, "T starts at a level of 75 here"),
        ("stress > 6e6", {"stress": lambda values: values / 1e6}, "other units"),
        ("swell > 0.006", {"swell": lambda values: values * 1e3}, "other units"),
        ("swell > 0.006", {"swell": lambda values: values - TIMES[:, None]}, "swell lies around"),
        ("stress > 6e6", {"stress": np.zeros_like}, "cannot fire: stress is 0 throughout"),
        ("log(stress) > 15", {"stress": lambda values: -1 - values}, "Rule 1 cannot fire"),
    ],
)
def test_the_cause_of_a_wrong_answer_is_named(search, rules, changes, cause):
    fields = heating()
    result = search(
        rules, fields | {name: change(fields[name]) for name, change in changes.items()}
    )
    assert not result.vouched and cause in " ".join(result.warnings)


def test_a_difference_that_the_rules_ignore_or_a_mapping_undoes_is_no_cause(search):
    assert search("gradient(T) > 200", heating(ambient=20)).vouched
    assert search("T > 360", heating(ambient=27), rename={"T": "T + 273"}).vouched
    assert search("T > 360", heating(side=70)).vouched
    assert search("peak(T) > 360", heating(times=TIMES[::4]), TIMES[::4]).vouched


def scaled(run, factor, length=1):
    mesh = run.geometry()
    fields = {
        name: factor * np.array([run.read(step, name) for step in range(run.step_count)])
        for name in run.fields
    }
    return ArrayDataset(Mesh(mesh.points[:, :2] * length, mesh.blocks), fields)


def taught(run, truth, steps):
    return avatar.train(run, complete(run, truth, steps), exclude=["relative", "neighbourhood"])


@pytest.fixture(scope="module")
def swirls():
    return taught(*vortices(0, side=60, steps=6), [1, 4])


@pytest.mark.parametrize(("factor", "kind"), [(0.02, "weaker"), (0.25, "weaker"), (6, "stronger")])
def test_the_painted_event_at_another_strength_is_named(swirls, factor, kind):
    other, _ = vortices(1, side=60, steps=6)
    assert swirls.apply(other).vouched
    for steps in ("all", "last"):
        (warning,) = swirls.apply(scaled(other, factor), steps=steps).warnings
        assert f"may hold a {kind} event" in warning
    assert swirls.apply(scaled(other, factor), rename={"vel": f"vel / {factor}"}).vouched


def test_a_vector_that_an_edit_brought_in_is_compared_too(swirls, tmp_path):
    edited = replace(typed("swirl(vel) > 15", tmp_path), backgrounds=swirls.backgrounds)
    weaker = scaled(vortices(1, side=60, steps=6)[0], 0.25)
    assert "weaker event" in edited.apply(weaker).warnings[0]
    assert edited.apply(weaker, rename={"VEL": "vel * 4"}).vouched


def test_a_pressure_is_scaled_with_its_flow_unless_the_air_is_all_but_still(tmp_path):
    def passing(**heights):
        levels = {"p": 1e5, "u": 0}
        return in_memory(**{name: levels[name] + h * moving() for name, h in heights.items()})

    mine = typed("excess(p) < -50", tmp_path, like=passing(p=-100, u=10))
    assert "weaker event" in mine.apply(passing(p=-100 / 16, u=10 / 4)).warnings[0]
    assert mine.apply(passing(p=-100 / 16, u=10)).vouched
    alone = typed("p < 99950", tmp_path, like=passing(p=-100))
    assert alone.apply(passing(p=-30)).vouched
    assert mine.apply(passing(p=-0.1, u=0.01)).vouched


def test_a_weak_run_painted_low_excuses_its_like_and_no_other():
    run, truth = vortices(0, side=60, steps=6)
    weak = scaled(run, 0.05)
    labels = [complete(run, truth, [1, 4]), complete(weak, 0 * truth, [1])]
    mine = avatar.train([run, weak], labels, exclude=["relative", "neighbourhood"])
    other, _ = vortices(1, side=60, steps=6)
    assert mine.apply(scaled(other, 0.05)).vouched
    assert "weaker event" in mine.apply(scaled(other, 0.2)).warnings[0]


def test_a_calm_flow_is_not_taken_for_a_weaker_event(swirls):
    x, y = plate(60).points[:, :2].T
    noise = np.random.default_rng(0).normal(0, 0.02, (2, 6, len(x)))
    eddy = 0.3 * np.array([[np.sin(3 * x) * np.cos(3 * y)], [-np.cos(3 * x) * np.sin(3 * y)]])
    for along, across in (noise, eddy + noise / 10, 0 * noise):
        result = swirls.apply(ArrayDataset(plate(60), {"vel_x": along, "vel_y": across}))
        assert result.vouched and not result.levels(6).any()


def test_a_crack_in_a_more_brittle_sheet_is_not_cleared():
    mine = taught(*fracture(0, side=40), [14, 22])
    assert "weaker event" in mine.apply(scaled(fracture(0, side=40)[0], 0.15)).warnings[0]


@pytest.mark.parametrize("factor", [0.3048, 3.281])
def test_feet_are_told_from_metres(tmp_path, factor):
    metres = in_memory(TIMES, disp_x=heating()["swell"], disp_y=0 * heating()["swell"])
    feet = scaled(metres, factor, length=factor)
    assert "unit of length" in typed("disp_x > 0.006", tmp_path, metres).apply(feet).warnings[0]
    assert typed("strain(disp) > 0.02", tmp_path, metres).apply(feet).vouched


def test_one_field_in_nearby_units_is_named(search):
    fields = heating()
    result = search("stress > 6e6", fields | {"stress": fields["stress"] / 6.895})
    assert "stress varies 0.15 times as much" in result.warnings[0]


@pytest.mark.parametrize("bad", [np.nan, np.inf, 9.969209968386869e36])
def test_a_divergence_in_fields_that_the_rules_do_not_read_is_named(tmp_path, bad):
    mine = typed("T > 2", tmp_path)
    pressure = moving()
    pressure[4:, 7] = bad
    data = in_memory(T=moving(), p=pressure)
    assert "by step 6, p holds NaN" in mine.apply(data).warnings[0]
    assert mine.apply(data, steps="1-4").vouched
    pressure[0, 9] = bad  # so it never was defined everywhere
    assert mine.apply(data).vouched


def test_a_turned_load_is_named_but_a_missing_sideways_event_is_not(tmp_path):
    push = heating()["swell"]
    mine = typed("u_y > 0.006", tmp_path, like=in_memory(TIMES, u_x=push / 5, u_y=push))
    assert "seems turned" in mine.apply(in_memory(TIMES, u_x=push, u_y=push / 5)).warnings[0]
    assert mine.apply(in_memory(TIMES, u_x=push / 5, u_y=push / 100)).vouched


def test_another_initial_state_or_clock_is_not_missing_history(search):
    fields = heating()
    assert search("peak(T) > 360", fields, TIMES + 100).vouched
    assert search("peak(T) > 360", fields | {"T": fields["T"][::-1]}).vouched
    assert not search("peak(T) > 360", heating(times=TIMES + 0.6)).vouched


@pytest.mark.parametrize("remembers", [True, False])
def test_a_slow_drift_that_hides_the_event_is_named(tmp_path, trained, remembers):
    stretch = TIMES[:, None] ** 2 * (plate(25).points[:, 0] - 0.5)
    still = {"disp_x": stretch, "disp_y": 0 * stretch, "T": heating()["T"]}
    mine = typed("T > 340 and magnitude(disp) < 0.1", tmp_path, like=in_memory(TIMES, **still))
    if not remembers:
        mine = replace(mine, backgrounds=[], trained_on=trained.trained_on)
    drifting = still | {"disp_x": stretch + 0.5 * TIMES[:, None]}
    assert mine.apply(in_memory(TIMES, **still)).vouched
    assert "moving as a whole" in mine.apply(in_memory(TIMES, **drifting)).warnings[0]


def test_a_find_that_any_run_would_give_is_doubted_in_a_weak_one(search):
    assert search("normalised(stress) > 0.9", heating(load=0.7)).vouched
    assert "most active place" in search("normalised(stress) > 0.9", heating(load=0.5)).warnings[0]


def test_rings_on_another_mesh_and_changes_at_another_rate_are_doubted(search):
    assert "element size" in search("contrast(T, 1) > 1", heating(side=70)).warnings[0]
    often = np.linspace(0, 1.2, 49)
    assert "output rate" in search("change(T) > 6", heating(times=often), often).warnings[0]


@pytest.mark.parametrize(("first", "cause"), [(12, "no earlier steps"), (6, "already under way")])
@pytest.mark.parametrize("remembers", [True, False])
def test_history_that_the_file_lacks_is_named(tmp_path, first, cause, remembers):
    like = in_memory(TIMES, **heating()) if remembers else None
    mine = typed("summed_change(T) > 60", tmp_path, like)
    late = in_memory(TIMES[first:], **heating(times=TIMES[first:]))
    assert cause in mine.apply(late).warnings[0]
    assert mine.apply(in_memory(TIMES, **heating()), steps="last").vouched


def test_an_avatar_without_a_background_still_notices_other_units(trained, crush):
    old = replace(trained, backgrounds=[])
    assert old.apply(crush).vouched
    vectors = {name: f"{name} * 1000" for name in old.recipe.groups}
    assert "far outside" in old.apply(SAMPLE, rename=vectors).warnings[0]


def test_the_nearest_miss_is_where_the_rule_came_nearest(search):
    fields = heating(load=0.4, centre=0.25)
    result = search("T > 360", fields)
    step, site = np.unravel_index(fields["T"].argmax(), fields["T"].shape)
    miss = result.nearest_misses[0]
    assert (miss["step"], miss["node"], miss["rule"]) == (step + 1, site + 1, 1)
    assert miss["unmet"] == "T > 360 is not met: it is 348"
    assert search("T > 360", heating()).nearest_misses == []


@pytest.mark.parametrize("bad", [np.nan, np.inf, 9.969209968386869e36])
def test_a_run_that_diverges_gets_no_level_from_there_on(tmp_path, bad):
    heat = moving()
    heat[3, :20] = bad
    heat[4:] = bad
    data = write_run(tmp_path / "blown.e", T=heat, calm=moving())
    result = typed("T > 0.5 and calm > 0", tmp_path).apply(data)
    result.save(tmp_path / "out", "exodus")
    expected = np.where(heat <= 1, heat > 0.5, -1)
    assert np.array_equal(read_nodal(tmp_path / "out/blown.saliency.e"), expected)
    assert result.diverged_step == 4 and "diverged at step 4 (time 0.3)" in result.warnings[0]


def test_a_field_that_part_of_the_model_never_had_is_not_a_divergence(tmp_path):
    heat = moving()
    heat[:, :20] = np.nan
    data = in_memory(T=heat, other=moving())
    alone = typed("T > 0.5", tmp_path).apply(data)
    assert alone.vouched and np.array_equal(alone.levels(3) == -1, np.isnan(heat[2]))
    assert typed("T > 0.5\nother > 0.5", tmp_path).apply(data).levels(3).min() == 0


def test_a_field_whose_elements_have_died_is_not_a_divergence(tmp_path):
    status = np.ones((6, 144))
    status[3:, :12] = 0
    damage = np.where(np.arange(144) < 12, np.ones((6, 1)), np.nan)
    data = write_run(tmp_path / "a.e", {"status": status, "damage": damage}, T=moving())
    assert typed("damage > 0.5\nT > 0.5", tmp_path).apply(data).vouched
    stress = np.where(status, 1.0, np.nan)
    data = write_run(tmp_path / "b.e", {"status": status, "stress": stress}, T=moving())
    assert typed("T > 0.5", tmp_path).apply(data).vouched


def test_an_avatar_without_rules_finds_nothing(tmp_path):
    mine = typed("T > 0.5", tmp_path, like=in_memory(T=moving()))
    rules = replace(mine.ruleset, rules=())
    empty = replace(mine, recipe=mine.recipe.with_terms([]), ruleset=rules, ranges=[])
    assert not empty.apply(in_memory(T=moving())).levels(1).any()


def test_vast_numbers_and_a_tables_missing_cells_are_data(tmp_path):
    vast = typed("T / 1e42 > 0.5", tmp_path).apply(in_memory(T=moving() * 1e42))
    assert vast.vouched and np.array_equal(vast.levels(1), moving()[0] > 0.5)
    table = ArrayDataset(Geometry(3), {"a": np.array([np.nan, 0, 1])})
    assert typed("a > 0.5", tmp_path).apply(table).levels(1).tolist() == [0, 0, 1]


def test_another_unit_of_length_is_named(tmp_path):
    mine = typed("gradient(T) > 200", tmp_path, like=in_memory(TIMES, **heating()))
    mesh = plate(25)
    in_millimetres = ArrayDataset(Mesh(mesh.points[:, :2] * 1000, mesh.blocks), heating(), TIMES)
    assert "unit of length" in mine.apply(in_millimetres).warnings[0]
    assert mine.apply(in_millimetres, rename={"x": "x/1000"}).vouched


def test_a_run_whose_mesh_changes_can_diverge_too(tmp_path):
    write_run(tmp_path / "a.e", T=moving(steps=1))
    heat = moving(steps=3, side=15)
    heat[2, :30] = np.nan
    write_run(tmp_path / "a.e-s002", T=heat)
    result = typed("T > 0.5", tmp_path).apply(tmp_path / "a.e")
    assert result.diverged_step == result.steps[-1]
    assert np.array_equal(result.levels(result.steps[-1]) < 0, np.isnan(heat[2]))


@pytest.mark.parametrize("name", ["T", "stress"])
def test_a_blow_up_at_one_node_is_named_while_it_is_still_finite(search, name):
    fields = heating(side=60)
    fields[name][-2:, 7] = -1e15
    (warning,) = search("T > 360", fields).warnings
    assert f"diverged: by step 13, {name} reaches 1e+15" in warning
    assert search("T > 360", fields, steps="1-11").vouched


def test_vast_units_in_an_unread_field_are_no_divergence(search):
    fields = heating()
    assert search("T > 360", fields | {"swell": 1e9 * fields["swell"]}).vouched


@pytest.mark.parametrize(
    ("rules", "factor", "length", "offset"),
    [("T > 360", 1, 1, -273), ("T > 360", 1000, 1, 0), ("gradient(T) > 200", 1, 25.4, 0)],
)
def test_the_conversion_that_is_advised_is_the_right_one(tmp_path, rules, factor, length, offset):
    heat = heating()["T"]
    mine = typed(rules, tmp_path, like=in_memory(T=heat))
    other = scaled(in_memory(T=heat + offset), factor, length)
    rename = literal_eval(mine.apply(other).warnings[0].split("rename=")[1].rstrip("."))
    converted = mine.apply(other, rename=rename)
    assert converted.vouched
    assert np.array_equal(converted.levels(STEPS), mine.apply(in_memory(T=heat)).levels(STEPS))


def test_a_field_of_any_name_may_change_with_the_unit_of_length(tmp_path):
    metres = in_memory(depth=moving(side=25))
    feet = scaled(metres, 3.281, length=3.281)
    assert typed("gradient(depth) > 3", tmp_path, metres).apply(feet).vouched
    (warning,) = typed("depth > 0.5", tmp_path, metres).apply(feet).warnings
    assert "{'x': 'x/3.28', 'depth': 'depth/3.28'}" in warning


def test_one_underexposed_image_of_a_folder_is_named(tmp_path):
    for number, picture in enumerate(moving(side=40, steps=5).reshape(-1, 40, 40)):
        Image.fromarray(np.uint8(120 + 100 * picture)).save(tmp_path / f"{number}.png")
    mine = typed("grey > 180", tmp_path, like=avatar.open(tmp_path))
    assert mine.apply(tmp_path).vouched
    Image.fromarray(np.uint8(0.4 * (120 + 100 * picture))).save(tmp_path / "2.png")
    (warning,) = mine.apply(tmp_path).warnings
    assert warning.startswith("2.png is unlike the painted images")
