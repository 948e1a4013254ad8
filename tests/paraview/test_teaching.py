"""Labelling a selection, undoing and training."""

import numpy as np
import pytest
import pyvista as pv

import avatar
from avatar.labels import UNPAINTED
from tests.conftest import ROOT
from tests.core.studies import blob, moving
from tests.paraview.runs import write_rules, write_run

SAMPLE = ROOT / "sample_meshes/crush.ex2"
OPEN = """
    reader = OpenDataFile(path)
    found = AvatarSaliency(Input=reader)
    found.UpdatePipeline(time)
"""


def painted_ids(data, step, level):
    """As the viewer would find them."""
    dataset = avatar.open(data)
    sites = np.flatnonzero(avatar.Labels.own(dataset).painted(step - 1) == level)
    return set(dataset.geometry(step - 1).ids_of(sites).tolist())


@pytest.mark.parametrize("source", ["reader", "found"])
def test_points_of_two_blocks_are_labelled_and_undone(paraview, source):
    run = avatar.open(SAMPLE)
    paraview(OPEN, path=SAMPLE, time=run.times[29])
    paraview(f"""
        select("(ids > 6700) & (ids < 6750)", "POINT", {source})
        found.Level = "Very interesting"
        found.LabelSelection()
    """)
    assert "very interesting on 49 nodes at step 30" in paraview.log[-1]
    assert not paraview.errors
    assert painted_ids(SAMPLE, 30, 2) == set(range(6701, 6750))
    for piece in paraview("answer = pieces(found, time)"):
        is_chosen = (piece["ids"] > 6700) & (piece["ids"] < 6750)
        np.testing.assert_array_equal(piece["saliency_label"], np.where(is_chosen, 2, UNPAINTED))
    pieces = paraview("found.UndoLabel(); answer = pieces(found, time)")
    assert not avatar.Labels.own(run).steps
    assert all((piece["saliency_label"] == UNPAINTED).all() for piece in pieces)


def test_cells_below_a_filter_at_the_time_of_the_animation(paraview):
    run = avatar.open(SAMPLE)
    paraview(OPEN, path=SAMPLE, time=0)
    paraview(
        """
        part = Threshold(Input=found, Scalars=["CELLS", "ids"], UpperThreshold=5000)
        part.LowerThreshold = 4000
        select("(ids == 4100) | (ids == 4900)", "CELL", part)
        GetAnimationScene().UpdateAnimationUsingDataTimeSteps()
        GetAnimationScene().AnimationTime = time
        found.LabelSelection()
        """,
        time=run.times[11],
    )
    mesh = run.geometry()
    nodes = np.flatnonzero(mesh.touched_by(mesh.elements_of(np.array([4100, 4900]))))
    assert painted_ids(SAMPLE, 12, 1) == set(mesh.ids_of(nodes).tolist())


def test_points_without_ids_are_traced_through_a_filter(paraview, tmp_path):
    grid = pv.ImageData(dimensions=(13, 13, 1)).cast_to_unstructured_grid()
    grid["heat"] = blob(0.6)
    grid.save(tmp_path / "part.vtu")
    paraview(OPEN, path=tmp_path / "part.vtu", time=0)
    paraview("""
        part = Threshold(Input=found, Scalars=["POINTS", "heat"], LowerThreshold=0.1)
        part.UpperThreshold = 1
        select("heat > 0.7", "POINT", part)
        found.LabelSelection()
    """)
    assert painted_ids(tmp_path / "part.vtu", 1, 1) == set(np.flatnonzero(blob(0.6) > 0.7) + 1)


def test_training_updates_the_filter_and_replaces_no_other_avatar(paraview, tmp_path):
    path = write_run(tmp_path / "run.e", heat=moving(side=25))
    paraview(OPEN, path=path, time=0.3)
    avatar.label(path, where="heat > 0.5", level=1, steps=1)  # as the viewer might, meanwhile
    earlier = avatar.train(path).save()
    content = earlier.read_bytes()
    (piece,) = paraview("""
        select("heat > 0.5", "POINT", found)
        found.LabelSelection()
        found.Train()
        answer = pieces(found, 0.5)
    """)
    learned = avatar.load(paraview("answer = str(found.Avatar)"))
    assert learned.trained_on[0].steps == "1,4" and earlier.read_bytes() == content
    np.testing.assert_array_equal(
        piece["saliency"], learned.apply(path).levels(6)[piece["ids"] - 1]
    )
    assert np.mean(piece["saliency"] == (piece["heat"] > 0.5)) > 0.95


def test_a_named_label_file_and_the_eraser(paraview, tmp_path):
    path = write_run(tmp_path / "run.e", heat=moving())
    paraview(OPEN, path=path, time=0.1)
    paraview(
        """
        found.Labels = labels
        for found.Level, query in (("1", "ids <= 10"), ("erase", "ids <= 4")):
            select(query, "POINT", found)
            found.LabelSelection()
        """,
        labels=tmp_path / "team.labels.jsonl",
    )
    painted = avatar.Labels(avatar.open(path), tmp_path / "team.labels.jsonl").painted(1)
    assert np.flatnonzero(painted == 1).tolist() == list(range(4, 10))
    assert not painted_ids(path, 2, 1)


def test_a_saved_state_brings_the_filter_back_and_presses_no_button(paraview, tmp_path):
    path = write_run(tmp_path / "run.e", heat=moving())
    paraview(OPEN, path=path, time=0.1)
    (piece,) = paraview(
        """
        found.Avatar = rules
        select("ids <= 10", "POINT", found)
        found.LabelSelection()
        SaveState(state)
        Delete(found)
        Delete(reader)
        servermanager.LoadState(state)
        answer = pieces(next(s for s in GetSources().values() if hasattr(s, "Avatar")), 0.2)
        """,
        rules=write_rules("heat > 0.5", tmp_path),
        state=tmp_path / "state.pvsm",
    )
    np.testing.assert_array_equal(piece["saliency"], piece["heat"] > 0.5)
    assert len(avatar.Labels.own(avatar.open(path)).strokes) == 1 and not paraview.errors
