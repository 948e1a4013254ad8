"""A file that is cut short is refused by name, wherever it or its series shows the cut."""

import meshio
import numpy as np
import pytest
import pyvista as pv

import avatar
from avatar.errors import AvatarError
from tests.meshes import flows
from tests.meshes.flows import bar
from tests.meshes.test_other_formats import ASSEMBLY, DECKS, SU2_ZONES, TECPLOT, gmsh_text, view


def assert_is_refused(path, cut, length):
    """With the file `cut` at this length for a while."""
    whole = cut.read_bytes()
    cut.write_bytes(whole[:length])
    with pytest.raises(AvatarError, match=f"{cut.name}.*truncated"):
        avatar.open(path)
    cut.write_bytes(whole)


def heated():
    grid = bar(0, 1)
    for name in ("T", "a", "b"):
        grid.point_data[name] = np.ones(8)
    grid.field_data["title"] = ["", "long " * 20]
    grid.GetPoints().GetData().SetComponentName(1, "up")  # METADATA, with empty lines
    return grid


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("before", [b"CELLS", b"CONNECT", b"CELL_TYPES", b"SCALARS", b"b 1 8"])
def test_legacy_vtk(tmp_path, before, binary):
    heated().save(path := tmp_path / "a.vtk", binary=binary)
    assert list(avatar.open(path).fields) == ["T", "a", "b"]
    assert_is_refused(path, path, path.read_bytes().index(before))


@pytest.mark.parametrize("step", [1, 4])
def test_a_series_shows_that_a_legacy_file_lacks_its_last_arrays(tmp_path, step):
    for number in range(5):
        heated().save(tmp_path / f"flow_{number}.vtk")
    cut = tmp_path / f"flow_{step}.vtk"
    assert_is_refused(tmp_path, cut, cut.read_bytes().rindex(b"FIELD"))


BY_TIME = "".join(view("NodeData", name, step) for step in range(3, 6) for name in "ab")
BY_NAME = "".join(view("NodeData", "q", step) for step in range(3))


@pytest.mark.parametrize(
    ("suffix", "text", "before"),
    [
        ("msh", gmsh_text("4.1"), "$Elements"),
        ("msh", gmsh_text("2.2") + BY_NAME, "$NodeData"),
        ("msh", gmsh_text("2.2").partition("$NodeData")[0] + BY_TIME, "$NodeData"),
        ("dat", TECPLOT, "ZONE T"),
        ("inp", ASSEMBLY, "*Instance"),
        ("inp", ASSEMBLY, "*Element, type=C3D4"),
        ("inp", DECKS["inp"], "9, 7"),
        ("bdf", DECKS["bdf"], "CTETRA"),
        ("su2", SU2_ZONES, "IZONE"),
        ("mdpa", DECKS["mdpa"], "Begin Elements"),
        ("f3grid", DECKS["f3grid"], "Z T4"),
    ],
    ids=lambda value: value[:12],
)
def test_text_that_ends_between_sections(tmp_path, suffix, text, before):
    (path := tmp_path / f"a.{suffix}").write_text(text)
    avatar.open(path)
    assert_is_refused(path, path, text.rindex(before))


@pytest.mark.parametrize(
    ("name", "format", "before"),
    [
        ("a.msh", "ansys", b"(12 (1"),
        ("a.stl", "stl", b"facet normal"),
        ("a.su2", "su2", b"9 0 1 3"),
        ("a.post", "permas", b"$END"),
    ],
)
def test_meshios_formats(tmp_path, name, format, before):
    blocks = [("triangle", [[0, 1, 2], [1, 2, 3]]), ("quad", [[0, 1, 3, 2]])]
    mesh = meshio.Mesh(np.array([[0.0, 0], [1, 0], [0, 1], [1, 1]]), blocks)
    options = {"binary": False} if format in ("ansys", "stl") else {}
    meshio.write(path := tmp_path / name, mesh, format, **options)
    avatar.open(path)
    assert_is_refused(path, path, path.read_bytes().rindex(before))


@pytest.mark.parametrize("binary", [False, True])
@pytest.mark.parametrize("version", ["gold", "6"])
def test_ensight(tmp_path, version, binary):
    case = flows.write_ensight_parts(tmp_path, version, binary)
    for file in (tmp_path / f"parts.{name}" for name in ("geo", "T", "p")):
        content = file.read_bytes()
        ends = [len(content) - 20, content.rfind(b"hexa8")]
        ends += [content.rfind(b"part")] if file.suffix == ".geo" else []
        for length in ends:
            assert_is_refused(case, file, max(length, 0))


def test_ensights_other_steps_show_that_a_part_is_lost(tmp_path):
    case = flows.write_ensight_parts(tmp_path, "gold", False)
    clock = "TIME\ntime set: 1\nnumber of steps: 2\nfilename numbers: 0 1\ntime values: 0 1\n"
    case.write_text(case.read_text().replace("p parts.p", "1 p parts.p*") + clock)
    values = (tmp_path / "parts.p").read_bytes()
    for step in range(2):
        (tmp_path / f"parts.p{step}").write_bytes(values)
    assert_is_refused(case, tmp_path / "parts.p1", values.rindex(b"part"))


@pytest.mark.parametrize("suffix", ["vtu", "vtk", "vti"])
@pytest.mark.parametrize("share", [0, 0.5, 0.9])
def test_a_series_leaves_out_a_last_file_that_is_being_written(tmp_path, suffix, share):
    for step in range(4):
        grid = pv.ImageData(dimensions=(6, 5, 4)) if suffix == "vti" else bar()
        grid["T"] = np.random.default_rng(step).random(grid.n_points)
        grid.save(last := tmp_path / f"flow_{step}.{suffix}")
    labels = avatar.label(tmp_path / f"flow_1.{suffix}", nodes=[2, 5], level=1, steps=2)
    last.write_bytes(last.read_bytes()[: int(share * last.stat().st_size)])
    for named in (tmp_path, tmp_path / f"flow_1.{suffix}"):
        run = avatar.open(named)
        assert run.step_count == 3
        assert f"{last.name} is truncated" in run.notes[0]
        assert np.array_equal(avatar.Labels(run, labels.path).painted(1), labels.painted(1))
    with pytest.raises(AvatarError, match=last.name):
        avatar.open(last)
