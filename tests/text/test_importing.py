import json
import random

import numpy as np
import pytest
from click.testing import CliRunner
from hypothesis import given
from hypothesis import strategies as st

from avatar.cli.label import command
from avatar.data import Geometry, Grid
from avatar.data.memory import ArrayDataset
from avatar.errors import AvatarError
from avatar.labels import Labels, Levels
from avatar.labels.importing import levels_of_field
from avatar.workflow.labelling import label

CLEAN = "step,node,saliency\n1,10,low\n3,30,very interesting\n3,7,1\n"


def painted(labels):
    """{(step number, id): level}"""
    return {
        (step + 1, int(labels.dataset.geometry().ids_of(site))): int(labels.painted(step)[site])
        for step in labels.steps
        for site in np.flatnonzero(labels.painted(step) >= -1)
    }


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace(",", ";").replace("\n", "\r\n"),
        CLEAN.replace(",", "\t").replace("\n", "\r").strip(),
        CLEAN.replace(",", " , "),
        "\ufeff" + CLEAN.upper(),
        "Labels, by Ann, 2024\n\n" + CLEAN.replace("\n", "\n,,\n  \n"),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace("\n", ",\n", 2) + "# the end\n",
        "# step node saliency\n1.000e+00  1.0e+01 0.0\n3 30 2\n 3 7 1.0\n",
        'Level,note,"Node ID",Time Step\nlow,"a,\nb",10,1\n2,,30,3\n"1",,"7",3\n1,again,7,3\n',
    ],
)
def test_a_csv_reads_the_same_however_it_was_saved(run, write, text):
    assert painted(label(run, source=write("a.csv", text))) == {(1, 10): 0, (3, 30): 2, (3, 7): 1}


@given(
    st.dictionaries(
        st.tuples(st.integers(1, 4), st.sampled_from([30, 10, 11, 12, 2**40, 7])),
        st.integers(-1, 2),
        min_size=1,
    ),
    st.permutations(range(3)),
    st.sampled_from(",;\t|"),
)
def test_any_csv_comes_back(make_run, tmp_path_factory, expected, order, separator):
    rows = [(*place, level) for place, level in expected.items()]
    random.Random(0).shuffle(rows)
    path = tmp_path_factory.mktemp("csv") / "a.csv"
    rows.insert(0, ("step", "node", "saliency"))
    path.write_text("\n".join(separator.join(str(row[i]) for i in order) for row in rows))
    run = make_run()
    assert painted(label(run, source=path, labels=Labels(run))) == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("2,99,low", "line 7: run has no node 99"),
        ("0,10,low", "line 7: run has no step 0; its steps are 1 to 4"),
        ("5,10,low", "line 7: run has no step 5"),
        ("2,10,3", "line 7: unknown level '3'"),
        ("2,10,", "line 7: unknown level ''"),
        ("2,10.5,1", "line 7: '10.5' in node is not a whole number"),
        ("2,,1", "line 7: '' in node"),
        ("2,ten,1", "line 7: 'ten' in node"),
        ("2,10", "line 7: expected 3 values, but found 2"),
        ('2,10,"1\n2,11,1', "line 7: a quote is not closed"),
        ("3,30,low", "line 7: node 30 at step 3 is low here, but very interesting on line 4"),
    ],
)
def test_a_bad_row_names_its_line_and_imports_nothing(run, write, row, message):
    with pytest.raises(AvatarError, match=message):
        label(
            run,
            source=write("a.csv", f"Title\n{CLEAN},,\n{row}\n"),
            levels="low,b,very interesting",
        )
    assert not Labels.own(run).path.exists()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "no table"),
        ("step,node,saliency\n", "no rows"),
        ("1,10,1\n2,10,1\n", "needs a header with step, node and saliency"),
        ("step,node,level,level\n1,10,1,2\n", "several columns are called level"),
        ("node,saliency\n10,1\n", "no step column"),
        (CLEAN.encode("utf-16"), "save the file as UTF-8"),
    ],
)
def test_a_file_without_labels_says_why(run, write, text, message):
    with pytest.raises(AvatarError, match=message):
        label(run, source=write("a.csv", text))


def test_steps_pick_rows_or_place_them_and_words_can_be_mapped(run, write):
    label(run, source=write("a.csv", CLEAN), steps=1)
    source = write("b.csv", "node,label\n11,Crack\n")
    labels = label(run, source=source, steps="even", mapping={"crack": "2"})
    assert painted(labels) == {(1, 10): 0, (2, 11): 2, (4, 11): 2}


def test_pixels_go_by_x_and_y(write):
    image = ArrayDataset(Grid((2, 3)), {"grey": np.arange(6)})
    labels = label(image, source=write("a.csv", "y,x,level\n1,0,2\n0,2,1\n"))
    assert labels.painted(0).tolist() == [-2, -2, 1, 2, -2, -2]
    with pytest.raises(AvatarError, match="line 2: arrays has no pixel 3,0"):
        label(image, source=write("b.csv", "x,y,level\n3,0,1\n"))


def test_another_label_file_can_be_merged(run, tmp_path):
    theirs = Labels(run, tmp_path / "theirs.jsonl")
    theirs.paint(0, [1, 2], 2)
    theirs.paint(0, [2], -2)
    theirs.review(3)
    ours = label(run, source=theirs.path)
    assert (painted(ours), ours.steps) == ({(1, 10): 2}, [0, 3])


def test_a_variable_paints_all_sites_but_not_steps_without_levels(make_run):
    marked = np.array([[0, 1, 2, -1, np.nan, 0], [-1] * 6, [0] * 6, [0, 0.5, 7, 0, 0, 0]])
    run = make_run(marked=marked)
    with pytest.raises(AvatarError, match=r"step 4, marked .* not levels: 0\.5, 7\."):
        label(run, variable="marked")
    labels = label(run, variable="MARKED", steps="1-3")
    assert (labels.steps, labels.strokes[0].variable) == ([0, 2], "marked")
    assert labels.painted(0).tolist() == [0, 1, 2, -1, -1, 0]
    labels = label(run, variable="marked", steps=4, mapping={".50": "1", "7": "2"})
    assert labels.painted(3).tolist() == [0, 1, 2, 0, 0, 0]


@pytest.mark.parametrize(
    ("name", "values", "expected"),
    [
        ("class", [0, 1, 2], Levels()),
        ("saliency", [-1, 0, 1], Levels()),
        ("class", [0, 1, np.nan], Levels(("0", "1"), False)),
        ("class", [-1, 1, 1], Levels(("-1", "1"), False)),
        ("class", [-1, 0, 1], Levels(("-1", "0", "1"), False)),
        ("class", [10, 2, 1], Levels(("1", "2", "10"), False)),
    ],
)
def test_levels_of_a_numeric_class(name, values, expected):
    table = ArrayDataset(Geometry(3), {name: np.array(values)})
    assert levels_of_field(table, name) == expected


def test_a_condition_reviews_its_steps_and_is_undone_with_them(run):
    labels = label(run, where="eqps > 0.5 and EQPS < 0.9", level="interesting", steps="1-3")
    assert labels.steps == [0, 1, 2]
    for step in labels.steps:
        strain = run.read(step, "EQPS")
        assert ((labels.painted(step) == 1) == ((strain > 0.5) & (strain < 0.9))).all()
    labels.undo()
    assert Labels.own(run).steps == []


@pytest.mark.parametrize(("dtype", "matches"), [(np.float32, 0), (np.float64, 6)])
def test_a_condition_uses_the_precision_of_the_file(make_run, dtype, matches):
    run = make_run(1, a=np.full(6, 0.3 + 1e-12, dtype))
    assert len(painted(label(run, where="a > 0.3", level=1))) == matches


def test_a_condition_on_a_tiled_image():
    values = np.random.default_rng(0).random(1300 * 1300, np.float32)
    image = ArrayDataset(Grid((1300, 1300)), {"grey": values})
    labels = label(image, where="grey > 0.999", level=1)
    assert ((labels.painted(0) == 1) == (values > 0.999)).all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"where": "VEL > 1", "level": 1}, "has no field 'VEL'; it has EQPS$"),
        ({"where": "EQPS", "level": 1}, "not a condition"),
        ({"where": "EQPS > 1"}, "go together"),
        ({"where": "EQPS > 1", "level": 1, "variable": "EQPS"}, "only one of"),
        ({"levels": "a,,b"}, "distinct names"),
        ({"labels": __file__, "levels": "a,b"}, "is not a label file"),
    ],
)
def test_mistaken_requests(run, options, message):
    with pytest.raises(AvatarError, match=message):
        label(run, **options)


def test_the_command_imports_summarises_and_undoes(write, caplog):
    table = str(write("parts.csv", "width,load\n1.5,2.5\n2.5,0.5\n3.5,9.5\n"))

    def avatar_label(*arguments):
        return CliRunner().invoke(command, [table, *arguments])

    assert "no labels yet" in avatar_label().output
    avatar_label("--where", "load > 2", "--level", "worst", "--levels", "fine,bad,worse,worst")
    avatar_label("--from", str(write("a.csv", "row,level\n1,x\n")), "--map", "x=bad")
    counts = json.loads(avatar_label("--json").stdout)["counts"]
    assert counts == {"fine": 0, "bad": 1, "worse": 0, "worst": 1, "don't know": 0}
    assert json.loads(avatar_label("--undo", "--json").stdout)["counts"]["worst"] == 2
    assert ".labels.jsonl" in avatar_label().output
    avatar_label("--where", "load < 0", "--level", "1")
    assert "holds nowhere" in caplog.text
    assert "Took back the review mark at step 1" in avatar_label("--undo").output
    assert [avatar_label("--undo").exit_code for _ in range(2)] == [0, 1]
