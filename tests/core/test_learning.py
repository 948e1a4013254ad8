"""What training promises, on the sample and on other kinds of event."""

import shutil

import numpy as np
import pytest

import avatar
from avatar.data import Geometry, Mesh
from avatar.data.memory import ArrayDataset
from avatar.errors import AvatarError
from avatar.labels import DONT_KNOW, Labels
from avatar.learning.induction.thresholds import roundest
from avatar.workflow.train import Trainer
from avatar.workflow.training import focus
from tests import events
from tests.core.conftest import SAMPLE_LABELS
from tests.events import complete, dabs, f1

EVEN = range(1, 44, 2)


def levels(result):
    return np.array([result.levels(step) for step in result.steps])


def rescaled(crush, factor):
    fields = {
        name: np.array([crush.read(s, name) for s in range(44)], float) * factor
        for name in crush.fields
    }
    return ArrayDataset(crush.geometry(), fields)


def test_complete_labels_are_learned_and_not_inflated(trained, crush, truth):
    result = trained.apply(crush, "even")
    assert f1(result, truth, EVEN) > 0.93
    assert result.counts[:, 1:].sum() == pytest.approx((truth[1::2] > 0).sum(), rel=0.02)
    assert trained.held_out.complete and trained.trained_on[0].rows == 221_936


@pytest.mark.parametrize(
    ("condition", "steps"),
    [
        ("VELX > 1000", "20,30,40"),
        ("strain_path(DISPL) > 0.3 and VELY < 0", "10,20,30"),
        ("DISPLX > 0.5 or ACCLY > 2e7", "odd"),
        ("abs(DISPLY) > 1 and ACCLZ > 0", "30"),
    ],
)
@pytest.mark.parametrize("as_paint", [False, True])
def test_labels_that_depend_on_a_direction_are_not_inflated(crush, condition, steps, as_paint):
    labels = avatar.label(crush, where=condition, level=1, steps=steps)
    wanted = np.array([labels.painted(step) > 0 for step in range(44)])
    if as_paint:
        labels = complete(crush, wanted, labels.steps)
    assert f1(avatar.train(crush, labels).apply(crush, steps), wanted, labels.steps) > 0.9


def test_training_data_is_known_by_content_and_not_by_name(trained, crush, tmp_path):
    moved = avatar.open(shutil.copy(crush.path, tmp_path / "other.e"))
    assert trained.steps_seen(moved) == set(range(0, 44, 2))
    namesake = rescaled(crush, 2)
    namesake.path = crush.path
    assert not trained.steps_seen(namesake)


def test_workers_do_not_change_the_avatar(trained, crush):
    for workers in (1, 5):
        assert (
            avatar.train(crush, SAMPLE_LABELS, steps="odd", workers=workers).to_json()
            == trained.to_json()
        )


@pytest.mark.parametrize("by", ["random", "step", "spatial"])
def test_many_partitions_cost_little(crush, truth, by):
    one, many = (
        f1(
            avatar.train(crush, SAMPLE_LABELS, steps="odd", partitions=n, partition_by=by).apply(
                crush, "even"
            ),
            truth,
            EVEN,
        )
        for n in (1, 16)
    )
    assert many > one - 0.02


def particles(heat):
    positions = np.random.default_rng(0).random((heat.shape[1], 3))
    return ArrayDataset(Mesh(positions, []), {"heat": heat})


@pytest.mark.parametrize(("sites", "partitions"), [(6, 8), (9, 8), (14, 8), (300, 1024)])
def test_few_rows_are_not_spread_too_thinly_to_learn_from(sites, partitions):
    heat = np.arange(float(sites))[None]
    data = particles(heat)
    labels = avatar.label(data, where=f"heat >= {sites // 2}", level=1)
    found = avatar.train(data, labels, partitions=partitions).apply(data)
    assert np.array_equal(levels(found), heat >= sites // 2)


def test_partitions_that_each_hold_one_level_still_learn():
    heat = np.random.default_rng(0).random((4, 200)) + np.arange(4)[:, None]
    data = particles(heat)
    labels = avatar.label(data, where="heat >= 2", level=1)
    found = avatar.train(data, labels, partition_by="step").apply(data)
    assert np.array_equal(levels(found), heat >= 2)


def test_an_avatar_without_rules_says_that_it_learned_nothing():
    data = particles(np.ones((1, 50)))
    labels = Labels(data)
    labels.paint(0, np.arange(20), level=1)
    assert "Nothing was found that tells the labels apart" in str(avatar.train(data, labels))


def test_units_do_not_change_the_result(crush, truth):
    found = []
    for factor in (1, 1e-9, 1e9):
        data = rescaled(crush, factor)
        found.append(
            levels(
                avatar.train(data, complete(data, truth, range(2, 44, 8)), derived=False).apply(
                    data
                )
            )
        )
    assert min((found[0] == other).mean() for other in found[1:]) > 0.995  # but for round-off


@pytest.mark.parametrize("seed", range(2))
def test_a_dozen_dabs_generalise(crush, truth, seed):
    learned = avatar.train(crush, dabs(crush, truth, [10, 24, 38], seed))
    assert f1(learned.apply(crush), truth > 0, range(44)) > 0.9
    assert not learned.held_out.complete


def small_strokes(crush, truth, steps, seed):
    """Of 25 nodes, on the side that would face the camera."""
    rng, labels, points = np.random.default_rng(seed), Labels(crush), crush.geometry().points
    for step in steps:
        salient = np.flatnonzero(truth[step])
        front = salient[points[salient, 1] < np.quantile(points[salient, 1], 0.2)]
        distances = np.linalg.norm(points[salient] - points[rng.choice(front)], axis=1)
        labels.paint(step, salient[distances.argsort()[:25]], 1)
    return labels


def test_three_small_strokes_generalise(crush, truth):
    learned = (avatar.train(crush, small_strokes(crush, truth, [14, 26, 38], n)) for n in range(5))
    assert np.median([f1(own.apply(crush), truth > 0, range(44)) for own in learned]) > 0.7


def test_a_single_dab_finds_more_than_itself(crush, truth):
    learned = (avatar.train(crush, small_strokes(crush, truth, [30], n)) for n in range(3))
    found = [own.apply(crush, 31).levels(31) > 0 for own in learned]
    assert np.median([np.count_nonzero(own & (truth[30] > 0)) for own in found]) > 100


def test_dabs_of_two_levels_keep_their_levels(crush, truth):
    labels = Labels(crush)
    for step in (14, 26, 40):
        for level in (1, 2):
            painted = dabs(crush, truth == level, [step], step).painted(step) > 0
            labels.paint(step, np.flatnonzero(painted), level)
    assert f1(avatar.train(crush, labels).apply(crush), truth, range(44)) > 0.8


@pytest.mark.parametrize("event", [events.wave, events.fracture, events.vortices])
def test_other_events_carry_over_to_new_runs(event):
    (first, salient), *others = map(event, range(3))
    count = first.step_count
    few = dabs(first, salient, [count // 3, 2 * count // 3, count - 2], seed=0)
    full = complete(first, salient, range(0, count, 2))
    for labels, least in ((few, 0.78), (full, 0.83)):
        learned = avatar.train(first, labels)
        assert (
            np.mean([f1(learned.apply(run), truth, range(count)) for run, truth in others]) > least
        )


@pytest.mark.parametrize("by", ["random", "spatial"])
def test_one_site_in_ten_thousand(by):
    (first, salient), (second, unseen) = events.hot_spots(0), events.hot_spots(1)
    learned = avatar.train(
        first, complete(first, salient, range(12)), partitions=64, partition_by=by
    )
    assert f1(learned.apply(second), unseen, range(12)) > 0.9


def test_a_stroke_of_low_removes_a_false_alarm():
    mesh = events.plate(60)
    x, y = mesh.points[:, :2].T
    centres = [(0.2, 0.2), (0.2, 0.8), (0.8, 0.2), (0.8, 0.8)]
    blobs = np.array([np.exp(-((x - a) ** 2 + (y - b) ** 2) / 0.012) for a, b in centres])
    noise = np.random.default_rng(0).normal(0, 0.02, (2, 3, mesh.size))
    data = ArrayDataset(
        mesh, {"heat": blobs.sum(0) + noise[0], "salt": (blobs[3] > 0.1) + noise[1]}
    )
    wanted, alarm = blobs[:3].sum(0) > 0.5, blobs[3] > 0.5
    labels = dabs(data, np.tile(wanted, (3, 1)), range(3), seed=0)
    labels.paint(0, np.flatnonzero(alarm & (x < 0.8)), 0)
    found = avatar.train(data, labels).apply(data).levels(3) > 0
    assert found[alarm].mean() < 0.05 and found[wanted].mean() > 0.8


def test_rejecting_part_of_a_prediction_takes_effect_and_spares_the_rest(crush, truth):
    labels = dabs(crush, truth, [10, 24, 38], seed=0)
    trainer = Trainer([labels])
    before = trainer.train().apply(crush, 31).levels(31) > 0
    points = crush.geometry().points
    rejected = before & (truth[30] < 2) & (points[:, 2] < np.quantile(points[before, 2], 0.05))
    labels.paint(30, np.flatnonzero(rejected), 0)
    again = trainer.train()
    after = again.apply(crush, 31).levels(31) > 0
    assert after[rejected].mean() < 0.1 and after[truth[30] == 2].mean() > 0.8
    assert again.to_json() == avatar.train(crush, labels).to_json()


def table(**columns):
    return ArrayDataset(Geometry(len(next(iter(columns.values())))), columns)


def test_a_condition_is_recovered_exactly_and_missing_values_are_a_signal():
    a, b, other = np.random.default_rng(0).random((3, 20_000))
    b[::7] = np.nan
    data, salient = table(a=a, b=b, other=other), (a > 0.3) & np.isnan(b)
    learned = avatar.train(data, complete(data, salient[None], [0]))
    assert np.array_equal(learned.apply(data).levels(1), salient)
    assert (
        "a > 0.3" in str(learned) and "b is missing" in str(learned) and "other" not in str(learned)
    )


def test_bookkeeping_is_no_feature_unless_included():
    a, ids = np.random.default_rng(0).random(500), np.arange(500.0)
    data = table(a=a, node_id=ids, saliency=ids > 400, time=ids)
    labels = complete(data, (ids > 400)[None], [0])
    assert set(avatar.train(data, labels).recipe.fields) <= {"a"}
    assert avatar.train(data, labels, include="node_id").recipe.fields == ["node_id"]


def test_own_expressions_and_exclusions(crush):
    labels = avatar.label(crush, where="VELX * VELZ > 1e6", level=1, steps="10,20,30")
    learned = avatar.train(crush, labels, expressions="VELX * VELZ", exclude=["DISPL", "hist*"])
    assert list(map(str, learned.recipe.terms)) == ["VELX * VELZ"]
    with pytest.raises(AvatarError, match="neither a field"):
        avatar.train(crush, labels, exclude="speed")


def test_several_datasets_train_one_avatar():
    a, b = np.random.default_rng(0).random((2, 3000))
    first, second, both = table(a=a / 2, b=b), table(b=b, a=0.5 + a / 2), table(a=a, b=b)
    labels = [complete(first, (a < 0.2)[None], [0]), complete(second, (a > 0.8)[None], [0])]
    found = avatar.train([first, second], labels).apply(both).levels(1)
    assert (found == ((a < 0.1) | (a > 0.9))).mean() > 0.998


def test_one_sided_labels_say_what_is_missing():
    data = table(a=np.arange(9.0))
    labels = Labels(data)
    with pytest.raises(AvatarError, match="no labels"):
        avatar.train(data, labels)
    labels.paint(0, np.arange(9), DONT_KNOW)
    labels.paint(0, np.arange(3), 1)
    with pytest.raises(AvatarError, match="needs some low"):
        avatar.train(data, labels)


def test_constant_data_gives_an_avatar_without_rules(tmp_path):
    data = ArrayDataset(events.plate(5), {"a": np.ones((2, 25))})
    learned = avatar.load(
        avatar.train(data, complete(data, np.eye(2, 25), [0, 1])).save(tmp_path / "a.json")
    )
    assert not learned.rules and not learned.apply(data).levels(1).any()


def test_data_in_other_units_is_flagged(trained, crush):
    assert not trained.apply(crush).warnings
    for factor in (1e3, 1e-4):
        assert "other units" in trained.apply(rescaled(crush, factor)).warnings[0]


def test_breast_cancer_reaches_95_percent(shared):
    path = shared / "tables/breast-w.arff"
    models = avatar.train(path).evaluate(path, folds=5, compare=True)["validation"]["models"]
    assert models["avatar"]["accuracy"] >= 0.95
    assert models["naive Bayes"]["accuracy"] == pytest.approx(0.96, abs=0.01)


@pytest.mark.parametrize(
    ("low", "high", "expected"), [(0.26, 0.34, 0.3), (-1, 1, 0), (1210, 1290, 1250)]
)
def test_thresholds_are_rounded_within_their_gap(low, high, expected):
    assert roundest(low, high) == expected


def test_the_cells_in_focus_stand_for_all_and_follow_the_paint(monkeypatch):
    monkeypatch.setattr(focus, "_MESH_CELL_SITES", 20)
    points = np.random.default_rng(0).random((40_000, 3))
    mesh = Mesh(points, [])
    salient = np.linalg.norm(points - 0.5, axis=1) < 0.06
    plain = focus.focus_of(mesh, np.zeros(mesh.size, bool), 1000)
    painted = focus.focus_of(mesh, salient, 1000)
    for found in (plain, painted):
        assert len(found.sites) < mesh.size / 20
        assert found.weights.sum() == pytest.approx(mesh.size, rel=0.35)
    assert np.isin(np.flatnonzero(salient), painted.sites).mean() > 0.9
    assert np.isin(plain.sites, painted.sites).mean() > 0.9


@pytest.mark.parametrize("ambient", [20, 300])
@pytest.mark.parametrize("steps", [[4, 9], [6, 12]])
def test_of_two_features_that_fit_the_one_that_carries_over_is_used(ambient, steps):
    """A moving heat source. Its share of each step's range fits too, but would mark a weak one."""
    mesh = events.plate(50)
    x, y = mesh.points[:, :2].T

    def run(power):
        heat = [np.zeros(mesh.size)]
        for step in range(13):
            source = np.exp(-((x - 0.1 - 0.06 * step) ** 2 + (y - 0.5) ** 2) / 0.008)
            heat.append(0.6 * heat[-1] + power * source)
        return ArrayDataset(mesh, {"T": ambient + np.array(heat)}), np.array(heat) > 1200

    painted, hot = run(1500)
    learned = avatar.train(painted, dabs(painted, hot, steps, seed=0))
    assert f1(learned.apply(painted), hot, range(14)) > 0.8
    assert not levels(learned.apply(run(600)[0])).any()
