import csv
import io
import re
from types import SimpleNamespace

import arff
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy.io.arff import loadarff

from avatar.data import Field, Geometry, Grid, Mesh
from avatar.data.memory import ArrayDataset
from avatar.findings.folder import export_into
from avatar.findings.writing import choose_writers
from avatar.labels import Labels, Levels
from avatar.labels.opening import open_labels
from avatar.workflow.export import export
from avatar.workflow.inputs import open

FORMATS = "flat,arff,sandia"
TEXT = st.text("ab1 ,.:|\\'\"%{}=+-@#;é\t", min_size=1, max_size=6).map(str.strip).filter(bool)


def annotation(dataset, levels, kind="saliency", names=None):
    levels = np.atleast_2d(np.array(levels, np.int8))
    return SimpleNamespace(
        kind=kind,
        dataset=dataset,
        steps=[step for step, row in enumerate(levels) if row.max() >= 0],
        level_names=names or Levels(),
        levels_at=levels.__getitem__,
    )


@pytest.fixture
def exported(make_run, tmp_path):
    run = make_run(saliency=np.ones((4, 6)), elem_id=np.ones((4, 6), int))
    labels = Labels(run)
    labels.paint(1, [0], 2)
    labels.paint(1, [1], -1)
    labels.review(3)
    return run, export(run, tmp_path, labels, FORMATS)


def test_labels_have_a_row_per_known_site_of_each_browsed_step(exported, tmp_path):
    run, paths = exported
    assert [path.name for path in paths] == [
        "run.data",
        "run.labeled.arff",
        "run.names",
        "run.sandia.data",
        "run.sandia.names",
    ]
    assert (tmp_path / "run.names").read_text() == (
        "low, interesting, very_interesting.\n\n"
        "step: ignore.\nnode: ignore.\nEQPS: continuous.\nelem_id: ignore.\n"
    )
    assert (tmp_path / "run.sandia.names").read_text() == (
        "step: exclude\nnode: exclude\nEQPS: continuous\nelem_id: exclude\n"
        "saliency: class low,interesting,very_interesting\n"
    )
    ids = run.geometry().ids_of(np.arange(6))
    expected = [
        (step + 1, ids[site], run.read(step, "EQPS")[site], "low")
        for step in (1, 3)
        for site in range(6)
    ]
    expected[:2] = [(*expected[0][:3], "very_interesting")]
    for rows in (
        csv.reader(io.StringIO((tmp_path / "run.data").read_text())),
        csv.reader(io.StringIO((tmp_path / "run.sandia.data").read_text())),
        arff.loads(paths[1].read_text())["data"],
        [(*row[:4], row[4].decode()) for row in loadarff(paths[1])[0].tolist()],
    ):
        assert [(int(r[0]), int(r[1]), np.float32(r[2]), r[4]) for r in rows] == expected


def test_our_exports_open_with_the_usual_levels_and_no_bookkeeping(exported):
    for path in exported[1]:
        table = open(path)
        labels = open_labels(table)
        assert (labels.levels, labels.painted(0).tolist()) == (Levels(), [2] + [0] * 10)
        features = {name for name, field in table.fields.items() if field.is_feature}
        assert features - {table.class_field} == {"EQPS"}


def test_an_exported_table_has_its_class_once(write, tmp_path):
    source = write("a.csv", "size,kind\n1.5,x\n,y\n")
    export(source, tmp_path / "out")
    export(tmp_path / "out" / "a.data", tmp_path / "again")
    assert (tmp_path / "again" / "a.data").read_text() == "1,1.5,x\n2,?,y\n"


@given(st.sampled_from([np.float32, np.float64]).flatmap(lambda dtype: arrays(dtype, 8)))
def test_floats_read_back_exactly(tmp_path_factory, values):
    table = ArrayDataset(Geometry(8), {"a": values})
    (path,) = export_into(tmp_path_factory.mktemp("out"), annotation(table, [0] * 8), "arff")
    back = np.array([row[1] for row in arff.loads(path.read_text())["data"]], float)
    expected = np.where(np.isfinite(values), values, np.nan)
    np.testing.assert_array_equal(back.astype(values.dtype), expected)


@given(st.lists(TEXT, min_size=3, max_size=3, unique_by=lambda text: "".join(text.split())))
def test_any_text_stays_text(tmp_path_factory, texts):
    table = ArrayDataset(Geometry(3), {texts[0]: np.arange(3.0)})
    table.fields[texts[0]] = Field(texts[0], categories=tuple(texts))
    painting = annotation(table, [2, 1, 0], "labeled", Levels(tuple(texts), ordered=False))
    for path in export_into(tmp_path_factory.mktemp("out"), painting, FORMATS):
        text, back = path.read_text(encoding="utf-8"), open(path)
        assert not re.search(r'(?m)(^|[,;\t])"?([=+]|-(?!\d)|@(?!relation|attribute|data))', text)
        _, field, target = back.fields.values()
        assert [back.read(0, f.name).tolist() for f in (field, target)] == [[0, 1, 2], [2, 1, 0]]
        if "sandia" not in path.name:
            spelt = [field.name, *field.categories, *target.categories]
            assert [t.split() for t in spelt] == [t.split() for t in [texts[0], *texts, *texts]]
        if path.suffix == ".arff" and not re.search("[{}']", "".join(texts)):  # beyond liac-arff
            assert arff.loads(text)["data"][0][2] == texts[2]


def parse_results(path):
    found = {}
    for words in map(str.split, path.read_text().splitlines()[1:]):
        if words[:1] == ["step"]:
            step = int(words[1])
        elif words[:1] == ["level"]:
            ids = []
            found[step, int(words[1])] = int(words[-1]), ids
        elif words:
            ids += map(int, words)
    return found


def test_results_list_every_salient_id_and_count_the_low(tmp_path):
    random, size = np.random.default_rng(0), 400_000
    ids = random.permutation(np.append(np.arange(size - 3), [-12, 10**18, 2**63 - 1]))
    run = ArrayDataset(Mesh(np.zeros((size, 3)), [], ids), {"a": np.zeros((3, size))})
    levels = np.array([random.choice([-1, 0, 1, 1, 2], size), [-1] * size, [1] * size])
    (path,) = export_into(tmp_path, annotation(run, levels), "flat")
    assert path.name == "arrays.results.txt"
    assert parse_results(path) == {
        (step + 1, level): (len(here), here if level else [])
        for step in (0, 2)
        for level in range(3)
        for here in [ids[levels[step] == level].tolist()]
    }


def test_results_of_a_table_give_each_row_its_class(tmp_path):
    table = ArrayDataset(Geometry(3), {"a": np.zeros(3)})
    result = annotation(table, [1, 0, 1], names=Levels(("no", "=yes"), ordered=False))
    (path,) = export_into(tmp_path, result, "flat")
    assert path.read_text() == "row,class\n1,\\=yes\n2,no\n3,\\=yes\n"


def test_flat_files_are_the_default_except_on_grids(run):
    image = ArrayDataset(Grid((2, 3)), {"grey": np.zeros(6)})
    for dataset, expected in (run, {"flat"}), (image, set()):
        chosen = {writer.name for writer in choose_writers(annotation(dataset, [0] * 6), None)}
        assert chosen & set(FORMATS.split(",")) == expected
