"""The formats of flow solvers, pieces, ghosts and series of files."""

import h5py
import numpy as np
import pytest
import pyvista as pv
from click.testing import CliRunner

import avatar
from avatar.cli import main
from avatar.data import Window
from avatar.errors import AvatarError
from avatar_plugins.meshes import VtkWriter
from tests.meshes import flows
from tests.meshes.flows import bar, halves, pressure, write_pvtu
from tests.meshes.making import annotate

TIMES = [0, 0.5, 2]


def assert_is_bar(run, field, times):
    """One joined mesh, with the pressure of every step in its cells."""
    assert run.times.tolist() == times
    for step, time in enumerate(times):
        mesh = run.geometry(step)
        assert mesh is run.geometry() and (mesh.size, mesh.element_count) == (28, 6)
        centres = mesh.to_elements(mesh.points)[:, 0]
        np.testing.assert_allclose(run.read_elements(step, field), 10 * centres + time)
        expected = 10 * np.clip(mesh.points[:, 0], 0.5, 5.5) + time
        np.testing.assert_allclose(run.read(step, field), expected)


@pytest.mark.parametrize(
    ("name", "steps", "nodes", "field"),
    [
        ("cavity/case.foam", 6, 882, "U_x"),
        ("cylinder/cylinder_Re35.case", 1, 14831, "pressure"),
        ("sqnz_s.adf.cgns", 1, 45 * 17 * 17, "Density"),
        ("can-vtu.hdf", 1, 6724, "EQPS"),
        ("warping_spheres.vtkhdf", 100, 1684, "SpatioTemporalHarmonics"),
    ],
)
def test_real_results_go_through_the_whole_pipeline(shared, tmp_path, name, steps, nodes, field):
    def run(*words):
        done = CliRunner().invoke(main, list(map(str, words)), catch_exceptions=False)
        assert done.exit_code == 0, done.output
        return done.output

    path = shared / "cfd" / name
    dataset = avatar.open(path)
    assert (dataset.step_count, dataset.geometry().size) == (steps, nodes)
    last = steps - 1
    cut = np.quantile(dataset.read(last, field), 0.8)
    assert field in run("info", path)
    run("label", path, "--where", f"{field} > {cut}", "--level", 1, "--steps", steps)
    run("train", path, "-o", tmp_path / "a.json")
    run("apply", tmp_path / "a.json", path, "-o", tmp_path / "out", "--steps", steps)
    assert "region" in run("query", tmp_path / "out")
    copy = avatar.open(next((tmp_path / "out").glob("*.saliency.[pv][vt][du]")))
    assert copy.geometry(last).size == nodes
    found = copy.read(last, "saliency") > 0
    assert np.mean(found == (copy.read(last, field) > cut)) > 0.85


def test_openfoam_equals_vtks_own_reading(shared):
    run = avatar.open(shared / "cfd/cavity")
    reader = pv.get_reader(shared / "cfd/cavity/case.foam")
    reader.set_active_time_value(1.5)
    assert (run.name, run.velocity, run.displacement) == ("cavity", "U", None)
    assert np.array_equal(run.read_elements(3, "p"), reader.read()["internalMesh"].cell_data["p"])


def test_a_decomposed_openfoam_case(tmp_path):
    flows.write_foam(tmp_path, bar(), [0])
    for rank, times in enumerate([TIMES, [*TIMES, 3], TIMES]):
        flows.write_foam(tmp_path / f"processor{rank}", bar(2 * rank, 2 * rank + 2), times)
    (case := tmp_path / "bar.foam").touch()
    assert_is_bar(run := avatar.open(case), "p", TIMES)
    assert run.notes == ["not every processor wrote the times 3.0"]
    (tmp_path / "processor1").rename(tmp_path / "lost")
    with pytest.raises(AvatarError, match="missing processor1"):
        avatar.open(case)


def test_a_partly_reconstructed_openfoam_case_says_what_is_left_out(tmp_path):
    flows.write_foam(tmp_path, bar(), TIMES)
    flows.write_foam(tmp_path / "processor0", bar(), [3])
    (case := tmp_path / "bar.foam").touch()
    assert "times 3.0 are left out" in avatar.open(case).notes[0]
    flows.write_foam(tmp_path / "processors4", bar(), [*TIMES, 3])
    with pytest.raises(AvatarError, match="collated"):
        avatar.open(case)


def test_a_vtis_cells_and_points_may_share_a_name(tmp_path):
    image = pv.ImageData(dimensions=(3, 2, 2))
    image.point_data["p"] = np.ones(12)
    image.cell_data["p"] = [2.0, 4.0]
    image.save(tmp_path / "a.vti")
    run = avatar.open(tmp_path / "a.vti")
    assert run.read(0, "p")[0] == 1 and run.read(0, "element_p")[:3].tolist() == [2, 3, 4]


def test_ensight_keeps_its_steps_and_ids(tmp_path):
    run = avatar.open(flows.write_ensight(tmp_path, bar(), TIMES))
    assert_is_bar(run, "p", TIMES)
    assert run.geometry().ids_of(np.arange(2)).tolist() == [100, 102]
    assert len(run.files) == 5


@pytest.mark.parametrize("name", ["bar.p002", "bar.geo", "cylinder_Re35.vel", "cylinder_Re35.geo"])
@pytest.mark.parametrize("share", [0.3, 0.8])
def test_ensight_files_that_are_cut_short_are_refused(shared, tmp_path, name, share):
    flows.write_ensight(tmp_path, bar(), TIMES)
    for file in (shared / "cfd/cylinder").iterdir():
        (tmp_path / file.name).write_bytes(file.read_bytes())
    cut = tmp_path / name
    cut.write_bytes(cut.read_bytes()[: int(share * cut.stat().st_size)])
    with pytest.raises(AvatarError, match=r"truncated|damaged"):
        avatar.open(cut.with_suffix(".case"))


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("version", ["gold", "6"])
def test_ensight_parts_keep_the_ids_of_nodes_and_elements(tmp_path, version, binary):
    run = avatar.open(flows.write_ensight_parts(tmp_path, version, binary))
    assert_is_bar(run, "p", [0])
    first = avatar.step(run)
    assert first.element_ids.tolist() == [70, 60, 50, 40, 30, 20]
    assert first.ids.tolist() == list(range(100, 156, 2))


def test_ensights_structured_parts(tmp_path):
    def lines(*values):
        return "".join(f"{value:12.5e}\n" if value % 1 else f"{value:10}\n" for value in values)

    (tmp_path / "a.geo").write_text(
        "a\nb\nnode id off\nelement id given\n"
        f"part\n{1:10}\nleft\nblock uniform\n{3:10}{2:10}{2:10}\n{lines(0, 0, 0, 0.5, 1, 1)}"
        f"element_ids\n{lines(9, 8)}"
        f"part\n{2:10}\nright\nblock rectilinear\n{2:10}{2:10}{2:10}\n{lines(1, 3, 0, 1, 0, 1)}"
        f"element_ids\n{lines(4)}"
    )
    (tmp_path / "a.case").write_text("FORMAT\ntype: ensight gold\nGEOMETRY\nmodel: a.geo\n")
    first = avatar.step(tmp_path / "a.case")
    assert first.element_ids.tolist() == [9, 8, 4]
    assert first.dataset.geometry().total_measure == pytest.approx(3)


@pytest.mark.parametrize("lacking", [None, "Base/Zone/ZoneIterativeData"])
@pytest.mark.parametrize("times", [TIMES, [0, 2, 1]])
def test_transient_cgns(tmp_path, times, lacking):
    path = flows.write_cgns(tmp_path / "a.cgns", bar(), times)
    if lacking:
        with h5py.File(path, "a") as file:
            del file[lacking]
    assert_is_bar(avatar.open(path), "Pressure", times)


def test_fluent_takes_each_data_file_as_a_step(tmp_path):
    case = flows.write_fluent(tmp_path, bar(), TIMES)
    for path in case, tmp_path / "bar-1-00010.dat.h5":
        assert_is_bar(avatar.open(path), "SV_P", TIMES)


@pytest.mark.parametrize("ghosts", [0, 1])
def test_pieces_join_without_ids_and_ghosts_are_not_data(tmp_path, ghosts):
    run = avatar.open(write_pvtu(tmp_path / "bar.pvtu", halves(ghosts)))
    assert_is_bar(run, "p", [0])
    copy = avatar.open(annotate(run, tmp_path / "out", writer=VtkWriter)[0])
    assert np.array_equal(copy.geometry().points, run.geometry().points)
    assert avatar.open(tmp_path / "bar_0.vtu").geometry().element_count == 3


def test_bodies_that_touch_stay_apart(tmp_path):
    assert avatar.open(pv.MultiBlock([bar(0, 3), bar(3, 6)])).geometry().size == 32
    cracked = bar(0, 2).merge(bar(2, 4), merge_points=False)
    assert avatar.open(write_pvtu(tmp_path / "a.pvtu", [cracked, bar(4, 6)])).geometry().size == 32


@pytest.mark.parametrize("suffix", ["vtu", "vts", "vti"])
def test_hidden_cells_are_not_data(tmp_path, suffix):
    image = pv.ImageData(dimensions=(4, 2, 2))
    grid = {"vtu": image.to_hexahedra(), "vts": image.cast_to_structured_grid(), "vti": image}[
        suffix
    ]
    grid.point_data["T"] = np.ones(16)
    grid.cell_data["p"] = [1.0, 3.0, 999.0]
    grid.cell_data["vtkGhostType"] = np.array([0, 0, 32], "u1")
    grid.save(path := tmp_path / f"a.{suffix}")
    np.testing.assert_equal(avatar.open(path).read(0, "p")[:4], [1, 2, 3, np.nan])


@pytest.mark.parametrize("suffix", ["vtu", "vti"])
def test_points_that_resampling_missed_are_not_data(tmp_path, suffix):
    source = bar()
    source["T"] = 300 + source.points[:, 0]
    sampled = pv.ImageData(dimensions=(4, 2, 2), origin=(4.5, 0, 0)).sample(source)
    (sampled if suffix == "vti" else sampled.to_hexahedra()).save(path := tmp_path / f"a.{suffix}")
    run = avatar.open(path)
    np.testing.assert_equal(run.read(0, "T")[:4], [304.5, 305.5, np.nan, np.nan])
    assert run.valid(0, Window(run.geometry()))[:4].tolist() == [True, True, False, False]


def bars(times):
    grids = [bar() for _ in times]
    for grid, time in zip(grids, times, strict=True):
        grid.cell_data["p"] = pressure(grid, time)
    return grids


def test_a_list_of_meshes_is_a_run():
    assert_is_bar(avatar.open(bars(TIMES), times=TIMES), "p", TIMES)
    with pytest.raises(AvatarError, match="3 steps, but 2 times"):
        avatar.open(bars(TIMES), times=[0, 1])


@pytest.mark.parametrize("is_timed", [False, True])
def test_numbered_files_are_steps(tmp_path, is_timed):
    times = TIMES if is_timed else [0, 5, 10]
    for step, grid in enumerate(bars(times)):
        if is_timed:
            grid.field_data["TimeValue"] = [float(times[step])]
        grid.save(tmp_path / f"flow_{5 * step}.vtu")
    assert_is_bar(avatar.open(tmp_path), "p", times)
    assert_is_bar(run := avatar.open(tmp_path / "flow_5.vtu"), "p", times)
    assert run.name == "flow"


@pytest.mark.parametrize("names", ["run_0 run_1 run_2", "load100 load200 load300", "a1 a2"])
def test_the_runs_of_a_study_are_not_steps(tmp_path, names):
    for name in names.split():
        bar().save(tmp_path / f"{name}.vtu")
    assert avatar.open(tmp_path / f"{name}.vtu").step_count == 1


def test_pieces_are_not_steps(tmp_path):
    for rank in range(3):
        bar(2 * rank, 2 * rank + 2).save(tmp_path / f"flow_000{rank}.vtu")
    assert avatar.open(tmp_path / "flow_0000.vtu").step_count == 1


@pytest.mark.parametrize("suffix", ["vtk", "vtu"])
@pytest.mark.parametrize("binary", [False, True])
def test_no_cut_yields_invented_values(tmp_path, capfd, suffix, binary):
    (grid,) = bars([1])
    grid.point_data["T"] = grid.points[:, 0] + 1.25
    grid.point_data["V"] = grid.points + 1.25
    grid.save(path := tmp_path / f"a.{suffix}", binary=binary)
    whole = avatar.open(path)
    content = path.read_bytes()
    for length in range(len(content) // 2, len(content), 23):
        (cut := tmp_path / f"cut.{suffix}").write_bytes(content[:length])
        try:
            run = avatar.open(cut)
        except AvatarError:
            continue
        for name in run.fields:
            assert np.array_equal(run.read(0, name), whole.read(0, name)), length
    assert capfd.readouterr() == ("", "")
