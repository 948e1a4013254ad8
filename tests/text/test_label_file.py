import multiprocessing
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from avatar.data import Mesh
from avatar.data.fingerprint import Fingerprint
from avatar.data.memory import ArrayDataset
from avatar.errors import AvatarError
from avatar.labels import DONT_KNOW, UNPAINTED, Labels, Levels, Mark, Stroke
from avatar.labels.storage.fit import OtherDataError
from avatar.labels.storage.outline import takes_labels

STEP = st.integers(0, 3)
ACTIONS = st.one_of(
    st.tuples(
        st.just("paint"),
        st.lists(STEP, min_size=1, max_size=2),
        st.lists(st.integers(0, 5), min_size=1, max_size=6),
        st.integers(UNPAINTED, 2),
    ),
    st.tuples(st.just("review"), STEP, st.booleans()),
    st.just(("undo",)),
    st.just(("redo",)),
)


def state(labels):
    return [labels.painted(step).tolist() for step in range(4)], labels.steps


@pytest.fixture
def path(tmp_path):
    return tmp_path / "run.labels.jsonl"


@given(st.lists(st.tuples(st.integers(0, 1), ACTIONS), max_size=15))
def test_two_writers_and_memory_agree_with_a_stack_of_strokes(make_run, tmp_path_factory, actions):
    run, path = make_run(), tmp_path_factory.mktemp("labels") / "l.jsonl"
    writers, memory = [Labels(run, path), Labels(run, path)], Labels(run)
    done, undone = [], []
    for who, (action, *arguments) in actions:
        for labels in (writers[who], memory):
            getattr(labels, action)(*arguments)
        if action in ("paint", "review"):
            done, undone = [*done, arguments], []
        elif action == "undo" and done:
            undone.append(done.pop())
        elif action == "redo" and undone:
            done.append(undone.pop())
        painted = np.full((4, 6), UNPAINTED)
        reviewed = {step for step, is_set in dict(a for a in done if len(a) == 2).items() if is_set}
        for steps, sites, level in (a for a in done if len(a) == 3):
            painted[np.ix_(steps, sites)] = level
        browsed = reviewed | set(np.flatnonzero((painted != UNPAINTED).any(axis=1)).tolist())
        for labels in (writers[who], memory, Labels(run, path)):
            assert state(labels) == (painted.tolist(), sorted(browsed))
            assert labels.can_redo == bool(undone)


def test_a_crash_at_any_byte_keeps_the_whole_records_and_takes_more(run, path):
    labels = Labels(run, path)
    states = {0: state(labels)}
    for act in (lambda: labels.paint(1, [0, 2], 1), lambda: labels.review(2), labels.undo):
        act()
        states[path.stat().st_size - 1] = state(labels)  # a line counts without its ending
    whole = path.read_bytes()
    ends = [n for n, byte in enumerate(whole) if byte == ord("\n")]
    for size in sorted({*range(0, len(whole), 13), *(n + d for n in ends for d in (-1, 0, 1))}):
        path.write_bytes(whole[:size])
        assert takes_labels(path)
        survivor = Labels(run, path)
        painted, steps = states[max(end for end in states if end <= size)]
        assert state(survivor) == (painted, steps)
        survivor.paint(3, range(6), 2)
        assert state(Labels(run, path)) == ([*painted[:3], [2] * 6], [*steps, 3])


def paint_often(run, path, site):
    labels = Labels(run, path)
    for stroke in range(20):
        labels.paint(stroke % 4, [site], 1)


def test_processes_and_threads_lose_no_stroke(run, path):
    context = multiprocessing.get_context("fork")
    workers = [context.Process(target=paint_often, args=(run, path, n)) for n in range(3)]
    for worker in workers:
        worker.start()
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(lambda site: paint_often(run, path, site), range(3, 6)))
    for worker in workers:
        worker.join()
    labels = Labels(run, path)
    assert len(labels.strokes) == 120
    assert state(labels)[0] == [[1] * 6] * 4


def test_own_labels_follow_a_run_that_moves_grows_and_gains_results(make_run):
    Labels.own(make_run(4)).paint(2, [1], 2)
    grown = make_run(9, name="moved", saliency=np.ones((9, 6)))
    Labels.own(grown).paint(7, [0], 1)
    assert Labels.own(make_run(12)).steps == [2, 7]
    assert Labels.own(make_run(4)).steps == [2]


@pytest.mark.parametrize("steps", [2, 3, 8, 12])
def test_another_run_on_the_same_mesh_gets_no_labels(make_run, steps):
    ours = Labels.own(make_run(8))
    ours.paint(1, [1], 2)
    other = make_run(steps, seed=1)
    assert Labels.own(other).steps == []
    with pytest.raises(OtherDataError, match="other data"):
        Labels(other, ours.path)


def test_runs_that_grow_apart_keep_their_own_labels(make_run):
    Labels.own(make_run(3, alike=3)).paint(0, [0], 1)
    one, other = make_run(9, alike=3), make_run(6, seed=1, alike=3)
    Labels.own(one).paint(8, [0], 1)
    Labels.own(other).paint(4, [0], 1)
    assert (Labels.own(one).steps, Labels.own(other).steps) == ([0, 8], [0, 4])


def test_labels_of_a_shorter_copy_do_not_hide_those_of_the_run(make_run):
    Labels.own(make_run(9, name="b")).paint(8, [0], 1)
    Labels.own(make_run(3, name="a")).paint(1, [0], 1)
    assert Labels.own(make_run(9)).steps == [8]


def test_fingerprint_goes_by_ids_and_not_by_their_order(run):
    order, mesh = np.array([3, 1, 5, 0, 2, 4]), run.geometry()
    values = {"EQPS": np.array([run.read(step, "EQPS")[order] for step in range(4)])}
    probes = Fingerprint(run).probes()
    for ids, same in ((mesh.ids_of(order), True), (mesh.ids_of(np.arange(6)), False)):
        shuffled = ArrayDataset(Mesh(mesh.points[order], [], ids), values)
        assert Fingerprint(shuffled).matches(probes) == same


@pytest.mark.parametrize("text", ["notes", "step,node\n", '{"a": 1}\n', "[1]\n", "[" * 10**5])
def test_someone_elses_file_is_left_alone(run, path, text):
    path.write_text(text)
    assert not takes_labels(path)
    with pytest.raises(AvatarError, match=r"run\.labels\.jsonl"):
        Labels(run, path).paint(0, [0], 1)
    assert path.read_text() == text


@pytest.mark.parametrize(
    "line",
    ["junk", "[]", '{"undo":"nothing"}', '{"marks":[{}]}', '{"anchors":[{"key":"1","time":"x"}]}'],
)
def test_a_damaged_line_is_named_every_time(run, path, line):
    labels = Labels(run, path)
    labels.paint(0, [0], 1)
    path.write_text(f"{path.read_text()}{line}\n")
    for _ in range(2):
        with pytest.raises(AvatarError, match="line 5"):
            labels.paint(0, [1], 1)


def test_a_file_removed_while_open_is_not_written_with_a_hole(run, path):
    labels = Labels(run, path)
    labels.paint(0, [0], 1)
    path.unlink()
    with pytest.raises(AvatarError, match="removed"):
        labels.paint(0, [1], 1)
    assert not path.exists()


@pytest.mark.parametrize("stroke", [(4, [0], 1), (-1, [0], 1), (0, [6], 1), (0, [0], 3)])
def test_a_bad_stroke_does_not_reach_the_file(run, path, stroke):
    with pytest.raises(AvatarError):
        Labels(run, path).paint(*stroke)
    assert not path.exists()


def test_levels_are_renamed_for_everyone_and_never_dropped_while_painted(run, path):
    first, second = Labels(run, path), Labels(run, path)
    first.add(Stroke((), "levels"), levels=Levels(("a", "b", "c", "d")))
    second.paint(0, np.arange(6) == 2, 3)
    with pytest.raises(AvatarError, match="level 3 is painted"):
        first.add(Stroke((), "levels"), levels=Levels())
    assert first.levels[first.painted(0)[2]] == "d"


@pytest.mark.parametrize(
    ("text", "level"),
    [("Very_Interesting", 2), (" LOW ", 0), ("1.0", 1), (2, 2), ("don’t know", -1), (255, -1)],
)
def test_levels_parse_by_name_or_number(text, level):
    assert Levels().parse(text) == level


def test_classes_that_are_numbers_go_by_name_alone():
    classes = Levels(("-1", "4"), ordered=False)
    assert [classes.parse(text) for text in ("-1.0", 4, "?")] == [0, 1, DONT_KNOW]
    with pytest.raises(AvatarError, match="unknown level '1'"):
        classes.parse(1)


@given(st.lists(st.integers(-5, 30) | st.integers(0, 2**62)))
def test_a_mark_keeps_the_set_of_its_ids(ids):
    assert Mark.of([0], 1, np.array(ids, np.int64)).ids.tolist() == sorted(set(ids))
