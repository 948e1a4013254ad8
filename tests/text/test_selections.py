"""Labels by id, element, time and condition, and as ParaView 5.11 saves a selection."""

import numpy as np
import pytest

import avatar
from avatar.errors import AvatarError
from avatar.labels import Levels

POINTS = '"Points:0","Points:1","Points:2"'
SECOND_SQUARE = [102, 103, 105, 106]


@pytest.fixture
def strip(make_strip):
    return make_strip()


def nodes(labels, level=1):
    """{step number: [ids]}"""
    ids_of = labels.dataset.geometry().ids_of
    return {
        s + 1: ids_of(np.flatnonzero(labels.painted(s) == level)).tolist() for s in labels.steps
    }


@pytest.mark.parametrize(
    ("text", "steps", "expected"),
    [
        (f'{POINTS},"ids","vtkOriginalPointIds"\n1.3333,0,0,102,4\n', 3, [102]),
        (f'TimeStep,"GlobalNodeId",{POINTS}\n2,102,1.3333,0,0\n', None, [102]),
        (f'TimeStep,Time,"GlobalNodeId",{POINTS}\n0,0.33333,102,9,9,9\n', None, [102]),
        (f'{POINTS},"vtkOriginalPointIds"\n1,0,0,1\n', 3, [102]),
        (f'{POINTS},"vtkOriginalPointIds"\n1.3333,1,0,0\n', 3, [105]),
        (f'"saliency","ids",{POINTS}\n0,102,1,0,0\n', 3, [102]),
        ("Point ID,Points_0,Points_1,Points_2,Points_Magnitude\n2,2,0,0,2\n", 3, [103]),
        ('TimeStep,"Cell Type","ids","vtkOriginalCellIds"\n2,9,22,0\n', None, SECOND_SQUARE),
        ('"Cell Type","GlobalElementId","PedigreeElementId"\n9,22,22\n', 3, SECOND_SQUARE),
        ('"stress","vtkOriginalCellIds","Cell Type"\n2,1,9\n', 3, SECOND_SQUARE),
        ("time,node\n0.333,102\n", None, [102]),
        ("Time [s];Element\n0,3333;22\n", None, SECOND_SQUARE),
        ("TimeStep,node\n3,102\n", None, [102]),
        ("102\n106\n", 3, [102, 106]),
    ],
)
def test_a_selection_lands_on_its_nodes_and_step(strip, write, text, steps, expected):
    labels = avatar.label(strip, source=write("a.csv", text), level=1, steps=steps)
    assert nodes(labels) == {3: expected}
    assert (labels.strokes[0].tool, labels.reviewed) == ("selection", set())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("time,node\n0.3,102\n", "line 2: no single step of strip has the time '0.3'"),
        ("TimeStep,GlobalNodeId\n2,102\n", "ParaView counts TimeStep from 0"),
        ("step,element\n2,23\n", "line 2: strip has no element 23"),
        (f"step,{POINTS}\n1,0.5,0,0\n", "line 2: strip has no node 0.5,0,0"),
        ('step,"stress","vtkOriginalCellIds"\n1,2,0\n', "line 2: stress differs"),
    ],
)
def test_a_selection_that_could_land_elsewhere_is_refused(strip, write, text, message):
    with pytest.raises(AvatarError, match=message):
        avatar.label(strip, source=write("a.csv", text), level=1)


def test_where_elements_meet_the_higher_level_wins(strip, write):
    from_file = avatar.label(strip, source=write("a.csv", "step,elem,level\n1,22,2\n1,21,1\n"))
    from_variable = avatar.label(strip, variable="stress", steps=1, labels=avatar.Labels(strip))
    for labels in (from_file, from_variable):
        assert labels.painted(0).tolist() == [1, 2, 2, 1, 2, 2]


def test_only_a_file_that_is_said_to_be_complete_reviews_its_steps(strip, write):
    source = write("a.csv", "step,node,level\n2,101,1\n")
    assert avatar.label(strip, source=source).reviewed == set()
    assert avatar.label(strip, source=source, complete=True).reviewed == {1}


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("stress > 1.8", SECOND_SQUARE),
        ("x > 1.5 and y < 0.5 and time > 1", [103]),
        ("block == 'plate' and x < 1", [101, 104]),
    ],
)
def test_a_condition_knows_elements_places_and_times(strip, condition, expected):
    assert nodes(avatar.label(strip, where=condition, level=1, steps="last")) == {4: expected}


def test_python_paints_by_id_at_steps_from_one(strip):
    avatar.label(strip, nodes={101, 106}, level="interesting", steps=[1, 4])
    labels = avatar.label(strip, elements=22, level=1, steps=2)
    assert nodes(labels) == {1: [101, 106], 2: SECOND_SQUARE, 4: [101, 106]}
    assert labels.describe(labels.undo()) == "interesting on 4 nodes at step 2"
    for wrong, message in (([1], "has no node 1"), ([101.5], "whole"), ([True], "whole")):
        with pytest.raises(AvatarError, match=message):
            avatar.label(strip, nodes=wrong, level=1, steps=1)


def test_classes_keep_their_names_colours_and_places(strip, write):
    source = write("a.csv", "step,node,class\n1,101,Water\n1,102,road\n")
    labels = avatar.label(strip, source=source, classes="land, water, road")
    labels.set_levels(Levels(("land", "water", "street"), False, ("", "#0000ff", "")))
    again = avatar.label(strip, classes=["land", "water", "street", "roof"])
    assert again.levels == Levels(("land", "water", "street", "roof"), ordered=False)
    assert (again.levels.colour(1), nodes(again)) == ("#0000ff", {1: [101]})
    with pytest.raises(AvatarError, match="water is painted, so it must keep its place"):
        avatar.label(strip, classes="land,street,water")


@pytest.mark.parametrize(
    ("ours", "theirs", "joint", "table"),
    [
        (
            "intact,yielded,cracked",
            "Intact,cracked,failed",
            "intact,yielded,cracked,failed",
            [0, 2, 3],
        ),
        ("intact,yielded,cracked", None, "intact,yielded,cracked", [0, 1, 2]),
        (None, "a,b,c,d", "low,interesting,very interesting,d", [0, 1, 2, 3]),
        (None, "low,slight,interesting", "low,interesting,very interesting,slight", [0, 3, 1]),
    ],
)
def test_levels_match_by_name(ours, theirs, joint, table):
    levels, numbers = (Levels.of(ours) or Levels()).match(Levels.of(theirs) or Levels())
    assert (",".join(levels.names), numbers.tolist()) == (joint, [*table, -2, -1])


def test_levels_that_share_no_name_do_not_match():
    with pytest.raises(AvatarError, match="share no name"):
        Levels.of("a,b").match(Levels.of("c,d"))
