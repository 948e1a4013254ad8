"""The filter gives what `apply` gives, however ParaView's reader lays the data out."""

import json

import numpy as np
import pytest
import pyvista as pv
from PIL import Image

import avatar
from tests.conftest import ROOT
from tests.core.studies import moving, typed
from tests.meshes.making import plate, write_pieces
from tests.paraview.runs import write_rules, write_run

SAMPLE = ROOT / "sample_meshes/crush.ex2"
FOLDS = "strain(DISPL) > 0.1 and peak(magnitude(VEL)) > 2000"
READERS = {
    "ids": "reader = IOSSReader(FileName=[path])",
    "GlobalNodeId": "reader = ExodusIIReader(FileName=[path])",
}


def shown(paraview, opening, path, rule_file, indices):
    """The filter's pieces at some of ParaView's time steps."""
    paraview(opening, path=path)
    return paraview(
        """
        found = AvatarSaliency(Input=reader, Avatar=rules)
        reader.UpdatePipelineInformation()
        times = list(getattr(reader, "TimestepValues", ())) or [0]
        answer = [pieces(found, times[index]) for index in indices]
        """,
        rules=rule_file,
        indices=indices,
    )


def assert_equal_by_id(pieces, result, step, ids="ids"):
    geometry = result.dataset.geometry(step - 1)
    assert pieces
    for piece in pieces:
        sites = geometry.sites_of(piece[ids])
        np.testing.assert_array_equal(piece["saliency"], result.levels(step)[sites])
        np.testing.assert_array_equal(piece["saliency_score"], result.scores(step)[sites])


def assert_follows(pieces, holds):
    """The level is what a rule on the piece's own arrays makes it."""
    for piece in pieces:
        np.testing.assert_array_equal(piece["saliency"], holds(piece))
    assert {0, 1} <= {level for piece in pieces for level in np.unique(piece["saliency"])}


@pytest.fixture(scope="module")
def folds(tmp_path_factory):
    path = write_rules(FOLDS, tmp_path_factory.mktemp("folds"))
    return path, avatar.load(path).apply(SAMPLE)


@pytest.mark.parametrize("ids", READERS)
def test_displaced_blocks_with_history_in_any_order(paraview, folds, ids):
    path, result = folds
    indices = [30, 5, 43, 0]
    for index, pieces in zip(
        indices, shown(paraview, READERS[ids], SAMPLE, path, indices), strict=True
    ):
        assert len(pieces) == 2
        assert_equal_by_id(pieces, result, index + 1, ids)
    assert result.levels(31).any() and not paraview.errors and not paraview.warnings
    assert "saliency" not in paraview("answer = pieces(reader, 0)")[0]


def test_the_second_output_is_the_table_of_regions(paraview, folds):
    path, result = folds
    shown(paraview, READERS["ids"], SAMPLE, path, [20])
    columns = paraview("answer = regions(found)")
    rows = avatar.table(result, by="region")
    assert rows and list(columns) == list(rows[0])
    for name in ("region", "highest_level", "onset_step", "onset_time", "volume", "centroid_z"):
        assert columns[name] == [row[name] for row in rows]


@pytest.mark.parametrize("ids", READERS)
def test_between_two_steps_it_follows_the_reader(paraview, tmp_path, ids):
    shown(paraview, READERS[ids], SAMPLE, write_rules("VELZ < -3000", tmp_path), [0])
    for time in (0.0013, 0.00133, 1.0):
        pieces = paraview("answer = pieces(found, time)", time=time)
        assert_follows(pieces, lambda piece: piece["VEL"][:, 2] < -3000)


@pytest.mark.parametrize(
    "change",
    [
        "reader.ApplyDisplacements = 0",
        "reader.DisplacementMagnitude = 2.5",
        "reader.ElementBlocks = list(reader.ElementBlocks.Available)[:1]",
        "reader = Transform(Input=reader); reader.Transform.Translate = [1, 0, 0]",
        "reader = Threshold(Input=reader, Scalars=['POINTS', 'ids'], UpperThreshold=3000)",
        "reader = MergeBlocks(Input=reader)",
    ],
)
def test_points_that_were_moved_or_left_out(paraview, folds, change):
    path, result = folds
    paraview(f"{READERS['ids']}\ntime = reader.TimestepValues[30]\n{change}", path=SAMPLE)
    pieces = paraview("answer = pieces(AvatarSaliency(Input=reader, Avatar=path), time)", path=path)
    assert_equal_by_id(pieces, result, 31)


def test_a_reader_that_has_moved_on_to_another_time(paraview, folds):
    path, result = folds
    paraview(READERS["ids"], path=SAMPLE)
    pieces = paraview(
        """
        found = AvatarSaliency(Input=Calculator(Input=reader, Function="1"))
        found.UpdatePipeline(reader.TimestepValues[30])
        reader.UpdatePipeline(reader.TimestepValues[3])
        found.Avatar = path
        answer = pieces(found, reader.TimestepValues[30])
        """,
        path=path,
    )
    assert_equal_by_id(pieces, result, 31)


def test_displaced_points_without_ids(paraview, tmp_path):
    opening = "reader = ExodusIIReader(FileName=[path], GenerateGlobalNodeIdArray=0)"
    (pieces,) = shown(paraview, opening, SAMPLE, write_rules("VELZ < -3000", tmp_path), [30])
    assert "GlobalNodeId" not in pieces[0]
    assert_follows(pieces, lambda piece: piece["VEL"][:, 2] < -3000)


@pytest.mark.parametrize("ids", READERS)
def test_a_split_run(paraview, tmp_path, ids):
    first, *_ = write_pieces(tmp_path / "run.e", plate(8, 6), np.arange(48) // 16)
    path = write_rules("mean(heat, 1) > 0.6", tmp_path)
    result = avatar.load(path).apply(first)
    for step, pieces in enumerate(shown(paraview, READERS[ids], first, path, [0, 1, 2]), 1):
        assert len({node for piece in pieces for node in piece[ids]}) == 63
        assert_equal_by_id(pieces, result, step, ids)


def test_some_steps_and_other_names(paraview, tmp_path):
    run = write_run(tmp_path / "run.e", kelvin=1000 * moving())
    shown(paraview, READERS["ids"], run, "", [0])
    paraview("found.Map = 'heat=kelvin/1000'; found.Steps = '2-3'")
    paraview("found.Avatar = path", path=write_rules("heat > 0.5", tmp_path))
    assert_follows(paraview("answer = pieces(found, 0.1)"), lambda piece: piece["kelvin"] > 500)
    assert (paraview("answer = pieces(found, 0.4)")[0]["saliency"] == -1).all()
    pieces = paraview("found.Steps = 'current'; answer = pieces(found, 0.4)")
    assert_follows(pieces, lambda piece: piece["kelvin"] > 500)


def test_an_avatar_from_the_library_and_one_that_is_edited(paraview, tmp_path):
    run = write_run(tmp_path / "run.e", heat=moving())
    saved = typed("heat > 0.5", tmp_path)
    saved.save()
    (pieces,) = shown(paraview, READERS["ids"], run, saved.category, [2])
    assert_follows(pieces, lambda piece: piece["heat"] > 0.5)
    typed("heat > 0.1", tmp_path).save()
    assert_follows(paraview("answer = pieces(found, 0.3)"), lambda piece: piece["heat"] > 0.1)


@pytest.mark.parametrize("names", ["flow_{:03}.vtu", "flow_{}5.vtu", "flow_{:03}.vti"])
def test_a_numbered_series_with_history(paraview, tmp_path, names):
    heat = moving()
    folder = tmp_path / "series"
    folder.mkdir()
    paths = [str(folder / names.format(step + 1)) for step in range(len(heat))]
    for values, path in zip(heat, paths, strict=True):
        grid = pv.ImageData(dimensions=(13, 13, 1))
        grid["heat"] = values
        (grid.cast_to_unstructured_grid() if path.endswith("vtu") else grid).save(path)
    path = write_rules("peak(heat) > 0.5", tmp_path)
    late, early = shown(paraview, "reader = OpenDataFile(path)", paths, path, [4, 1])
    assert_follows(late, lambda _: heat[:5].max(axis=0) > 0.5)
    assert_follows(early, lambda _: heat[:2].max(axis=0) > 0.5)
    between = paraview("answer = pieces(found, 2.7)")
    assert_follows(between, lambda _: heat[:3].max(axis=0) > 0.5)
    np.testing.assert_array_equal(between[0]["heat"], heat[2])


@pytest.mark.parametrize("index", ["run.pvd", "run.vtu.series"])
def test_a_series_has_the_times_of_its_index(paraview, tmp_path, index):
    heat = moving(steps=4)
    times = [0.5, 1.0, 3.0, 3.25]
    grid = pv.ImageData(dimensions=(13, 13, 1)).cast_to_unstructured_grid()
    files = [{"name": f"run_{step:03}.vtu", "time": time} for step, time in enumerate(times)]
    for values, file in zip(heat, files, strict=True):
        grid["heat"] = values
        grid.save(tmp_path / file["name"])
    entries = "".join('<DataSet timestep="{time}" file="{name}"/>'.format_map(f) for f in files)
    (tmp_path / "run.pvd").write_text(
        f'<VTKFile type="Collection"><Collection>{entries}</Collection></VTKFile>'
    )
    series = {"file-series-version": "1.0", "files": files}
    (tmp_path / "run.vtu.series").write_text(json.dumps(series))
    path = write_rules("rate(heat) > 0.1", tmp_path)
    result = avatar.load(path).apply(tmp_path / index)
    steps = shown(paraview, "reader = OpenDataFile(path)", tmp_path / index, path, [1, 2, 3])
    for step, pieces in enumerate(steps, 2):
        assert_follows(pieces, lambda _, step=step: result.levels(step))


def test_parts_that_touch_and_have_no_ids(paraview, tmp_path):
    parts = [pv.ImageData(dimensions=(4, 4, 2), origin=(3 * n, 0, 0)) for n in range(2)]
    parts = [parts[0].cast_to_unstructured_grid(), parts[1].cast_to_rectilinear_grid()]
    for number, part in enumerate(parts):
        part["heat"] = np.full(part.n_points, float(number))
    pv.MultiBlock(parts).save(tmp_path / "parts.vtm")
    path = write_rules("heat > 0.5", tmp_path)
    (pieces,) = shown(paraview, "reader = OpenDataFile(path)", tmp_path / "parts.vtm", path, [0])
    assert_follows(pieces, lambda piece: piece["heat"] > 0.5)


@pytest.mark.parametrize(
    ("name", "reader"),
    [("a.png", "PNGSeriesReader"), ("a.tif", "TIFFSeriesReader"), ("a.png", "GDALRasterReader")],
)
def test_images_whichever_way_up(paraview, tmp_path, name, reader):
    if not paraview("answer = name in globals()", name=reader):
        pytest.skip(f"this ParaView has no {reader}")
    pixels = np.zeros((20, 20), np.uint8)
    pixels[2:5, 11:18] = 200
    Image.fromarray(pixels).save(tmp_path / name)
    field = next(iter(avatar.open(tmp_path / name).fields))
    opening = f"reader = {reader}(FileName{'s' * ('Series' in reader)}=[path])"
    ((piece,),) = shown(
        paraview, opening, tmp_path / name, write_rules(f"{field} > 99", tmp_path), [0]
    )
    prefix = "cell " if "GDAL" in reader else ""
    values = next(array for array in piece.values() if array.dtype == np.uint8)
    np.testing.assert_array_equal(piece[prefix + "saliency"], values > 99)


@pytest.mark.parametrize(
    ("file", "rule", "array", "indices"),
    [
        ("cfd/cylinder/cylinder_Re35.case", "pressure > 0", "pressure", [0]),
        ("exodus/moose_grain_amr.e", "gr0 > 0.5", "gr0", [0, -1]),
        ("exodus/noh.exo.3.0", "VELOCITY_X > 0.5", "VELOCITY", [10]),
    ],
)
def test_real_files(paraview, shared, tmp_path, file, rule, array, indices):
    least = float(rule.split()[-1])

    def first_component(piece):
        values = next(values for name, values in piece.items() if name.startswith(array))
        return values.reshape(len(values), -1)[:, 0]

    opening = "reader = OpenDataFile(path)"
    for pieces in shown(paraview, opening, shared / file, write_rules(rule, tmp_path), indices):
        assert_follows(pieces, lambda p: first_component(p) > least)
