"""Gmsh, Tecplot, MED, XDMF and decks: what meshio alone would drop."""

import h5py
import meshio
import numpy as np
import pytest

import avatar
from avatar.errors import AvatarError
from tests.meshes.making import item, plate

#: Two triangles on the nodes 10, 20, 30 and 40.
GMSH = {
    "2.2": """$Nodes\n4\n10 0 0 0\n20 1 0 0\n30 1 1 0\n40 0 1 0\n$EndNodes
$Elements\n2\n7 2 2 5 1 10 20 30\n9 2 2 5 1 10 30 40\n$EndElements\n""",
    "4.1": """$Entities\n0 0 1 0\n1 0 0 0 1 1 0 1 5 0\n$EndEntities
$Nodes\n1 4 10 40\n2 1 0 4\n10\n20\n30\n40\n0 0 0\n1 0 0\n1 1 0\n0 1 0\n$EndNodes
$Elements\n1 2 7 9\n2 1 2 2\n7 10 20 30\n9 10 30 40\n$EndElements\n""",
}


def view(kind, name, step, tags=(10, 20, 30, 40), rate=0.5):
    rows = "".join(f"{tag} {100 * step + tag}\n" for tag in tags)
    return f'${kind}\n1\n"{name}"\n1\n{step * rate}\n3\n{step}\n1\n{len(tags)}\n{rows}$End{kind}\n'


def gmsh_text(version):
    head = f"$MeshFormat\n{version} 0 8\n$EndMeshFormat\n"
    names = '$PhysicalNames\n1\n2 5 "skin"\n$EndPhysicalNames\n'
    views = [view("NodeData", "T", step, [30, 10, 40, 20]) for step in range(3)]
    return head + names + GMSH[version] + "".join(views) + view("ElementData", "k", 0, [9])


@pytest.mark.parametrize("version", GMSH)
def test_gmsh_keeps_steps_tags_and_groups(tmp_path, version):
    (path := tmp_path / "a.msh").write_text(gmsh_text(version))
    run = avatar.open(path)
    last = avatar.step(run, 3)
    assert run.times.tolist() == [0, 0.5, 1] and run.geometry().blocks[0].name == "skin"
    assert last.ids.tolist() == [10, 20, 30, 40] and last.element_ids.tolist() == [7, 9]
    assert last.values("T").tolist() == [210, 220, 230, 240]
    np.testing.assert_equal(last.element_values("k"), [np.nan, 9])
    for length in range(40, len(gmsh_text(version)) - 2, 7):
        if not gmsh_text(version)[:length].rstrip("$").split()[-1].startswith("$End"):
            path.write_text(gmsh_text(version)[:length])
            with pytest.raises(AvatarError, match=path.name):
                avatar.open(path)


def test_gmsh_views_may_be_saved_at_their_own_rates(tmp_path):
    rare = "".join(view("NodeData", "q", step, rate=1) for step in range(2))
    (path := tmp_path / "a.msh").write_text(gmsh_text("2.2") + rare)
    run = avatar.open(path)
    assert run.times.tolist() == [0, 0.5, 1]
    np.testing.assert_equal([run.read(step, "q")[0] for step in range(3)], [10, np.nan, 110])


@pytest.mark.parametrize("version", ["2.2", "4.0", "4.1"])
def test_binary_gmsh(tmp_path, version):
    points, quads = plate()
    mesh = meshio.Mesh(points, [("quad", quads)], {"T": points[:, 0]})
    meshio.gmsh.write(tmp_path / "a.msh", mesh, version, binary=True)
    first = avatar.step(tmp_path / "a.msh")
    assert np.array_equal(first.values("T"), first.positions[:, 0])
    assert np.array_equal(first.dataset.geometry().blocks[0].nodes, quads.ravel())


TECPLOT = """TITLE = "two zones, two times"
VARIABLES = "X" "Y"
"Mach number", "p"
ZONE T="left", STRANDID=1, SOLUTIONTIME=0.5, I=2, J=2, DATAPACKING=POINT
0 0 1 5  1 0 2 5
0 1 1 5  1 1 2 5
# a comment
ZONE T="right", STRANDID=2, SOLUTIONTIME=0.5, NODES=4, ELEMENTS=1
 ZONETYPE=FEQuadrilateral DATAPACKING=BLOCK DT=(SINGLE SINGLE SINGLE SINGLE)
1 2 2 1  0 0 1 1  2 3 3 2  4*5
1 2 3 4
ZONE T="left", STRANDID=1, SOLUTIONTIME=1.5, I=2, J=2, DATAPACKING=BLOCK, VARSHARELIST=([1-2]=1)
1.1d1 12 11 12  4*6
ZONE T="right", STRANDID=2, SOLUTIONTIME=1.5, N=4, E=1, ZONETYPE=FEQUADRILATERAL
 VARSHARELIST=([1,2]=2) CONNECTIVITYSHAREZONE=2
12 13 13 12  6 6 6 6
"""


def test_tecplot_keeps_zones_and_times(tmp_path):
    (path := tmp_path / "a.dat").write_text(TECPLOT)
    run = avatar.open(path)
    assert run.times.tolist() == [0.5, 1.5] and run.geometry(1) is run.geometry(0)
    assert [block.name for block in run.geometry().blocks] == ["left", "right"]
    last = avatar.step(run, 2)
    assert np.array_equal(last.values("Mach_number"), last.positions[:, 0] + 11)
    assert len(last.ids) == 6
    path.write_text(TECPLOT[:-5])
    with pytest.raises(AvatarError, match="zone 4 has 6 numbers where 8 belong"):
        avatar.open(path)


def test_tecplot_zones_in_one_place_are_steps(tmp_path):
    zone = "ZONE I=2 J=2\n0 0 {0}\n1 0 {0}\n0 1 {0}\n1 1 {0}\n"
    (path := tmp_path / "a.dat").write_text("VARIABLES=x,y,T\n" + zone.format(7) + zone.format(8))
    assert avatar.step(path, 2).values("T").tolist() == [8] * 4


def write_med(path):
    points, quads = plate()
    meshio.write(path, meshio.Mesh(points, [("quad", quads)], {"T": points[:, 0]}))
    with h5py.File(path, "a") as file:
        (first,) = file["CHA/T"]
        file["CHA/T"].copy(first, second := "0" * 19 + "2" + first[20:])
        file["CHA/T"][second].attrs["PDT"] = 0.25
        file["CHA/T"][second]["NOE/MED_NO_PROFILE_INTERNAL/CO"][:] += 100
        next(iter(file["ENS_MAA/mesh"].values()))["NOE/NUM"] = 50 + np.arange(20)
    return path


def test_med_keeps_steps_and_ids(tmp_path):
    last = avatar.step(write_med(tmp_path / "a.med"), 2)
    assert (last.time, last.ids[0]) == (0.25, 50)
    assert np.array_equal(last.values("T"), last.positions[:, 0] + 100)


def test_med_components_go_by_their_names(tmp_path):
    points, quads = plate()
    values = np.tile(np.arange(6.0), (len(points), 1))
    names = [
        ["DX", "DY", "DZ", "DRX", "DRY", "DRZ"],
        ["SIXX", "SIYY", "SIZZ", "SIXY", "SIXZ", "SIYZ"],
    ]
    arrays = {"RESU____DEPL": values, "SIGM": values}
    mesh = meshio.Mesh(points, [("quad", quads)], arrays, field_data={"med:nom": names})
    meshio.write(tmp_path / "a.med", mesh)
    run = avatar.open(tmp_path / "a.med")
    assert run.displacements(0)[0].tolist() == [0, 1, 2]
    assert [run.read(0, name)[0] for name in ("SIGM_xz", "RESU____DEPL_DRX")] == [4, 3]


#: A tetrahedron whose node 4 lies at x = 1.
DECKS = {
    "inp": "*Heading\n*Node\n4, 1., 0., 0.\n2, 0., 0., 0.\n** more\n*NODE, nset=a\n9, 0., 1., 0.\n"
    "7, 0., 0., 1.\n*Element, type=C3D4, elset=Core\n3, 2, 4,\n9, 7\n*Node Output\nU\n",
    "bdf": "BEGIN BULK\nGRID,4,,1.,0.,0.\nGRID,2,,0.,0.,0.\nGRID,9,,0.,1.,0.\nGRID,7,,0.,0.,1.\n"
    "CTETRA,3,1,2,4,9,7\nENDDATA\n",
    "avs": "# ucd\n4 1 0 0 0\n4 1 0 0\n2 0 0 0\n9 0 1 0\n7 0 0 1\n3 1 tet 2 4 7 9\n",
    "f3grid": "* grid\nG 4 1 0 0\nG 2 0 0 0\nG 9 0 1 0\nG 7 0 0 1\nZ T4 3 2 4 9 7\n",
    "dato": "$COOR\n4 1 0 0\n2 0 0 0\n9 0 1 0\n7 0 0 1\n$ELEMENT TYPE=TET4\n3 2 4 9 7\n$END\n",
    "mdpa": "Begin Nodes\n4 1 0 0\n2 0 0 0\n9 0 1 0\n7 0 0 1\nEnd Nodes\n"
    "Begin Elements Tetrahedra3D4\n3 0 2 4 9 7\nEnd Elements\n",
}


@pytest.mark.parametrize("suffix", DECKS)
def test_decks_keep_their_node_numbers(tmp_path, suffix):
    (path := tmp_path / f"a.{suffix}").write_text(DECKS[suffix])
    mesh = avatar.open(path).geometry()
    assert mesh.ids_of(np.arange(4)).tolist() == [4, 2, 9, 7]
    assert mesh.points[0].tolist() == [1, 0, 0]
    assert mesh.element_ids_of(np.arange(1)).tolist() == [1 if suffix == "dato" else 3]
    assert mesh.measures_of(np.arange(4)).sum() == pytest.approx(1 / 6)


PART = "*Part, name=Tet\n" + DECKS["inp"] + "*End Part\n"
#: One tetrahedron where it lies, and one moved to x = 10 and turned there about z.
ASSEMBLY = f"""{PART}*Assembly, name=A
*Instance, name=Left, part=TET\n*End Instance
*Instance, name=Right, part=Tet\n10., 0., 0.\n10., 0., 0., 10., 0., 1., 90.\n*End Instance
*Element, type=MASS, elset=m\n1, Left.4\n*End Assembly
"""


def test_abaqus_instances_lie_where_the_assembly_puts_them(tmp_path):
    (path := tmp_path / "a.inp").write_text(ASSEMBLY)
    run = avatar.open(path)
    mesh = run.geometry()
    assert np.allclose(mesh.points[4:], [[10, 1, 0], [10, 0, 0], [9, 0, 0], [10, 0, 1]])
    assert mesh.block_names == ["Left.Core", "Right.Core"] and "MASS" in run.notes[0]
    assert mesh.total_measure == pytest.approx(2 / 6)


def test_abaqus_nodes_in_other_files_and_coordinates(tmp_path):
    (tmp_path / "nodes.txt").write_text("1, 0.\n2, 2d0, 0.\n3, 2., 90.,\n")
    (path := tmp_path / "a.inp").write_text(
        "*System\n5., 0., 0., 5., 1., 0.\n*Node, system=C, input=nodes.txt\n"
        "*Element,\ntype=CPE3T\n1, 1, 2, 3,\n*Element, type=B33\n2, 1, 2, 3\n"
    )
    mesh = avatar.open(path).geometry()
    assert np.allclose(mesh.points, [[5, 0, 0], [5, 2, 0], [3, 0, 0]])
    assert [block.nodes.tolist() for block in mesh.blocks] == [[0, 1, 2], [0, 1]]


def test_nastran_follows_includes_and_local_coordinates(tmp_path):
    def small(*fields):
        return "".join(f"{field:<8}" for field in fields) + "\n"

    (tmp_path / "more.bdf").write_text(
        f"GRID*   {30:<16}{'':16}{'1.5+1':16}{'0.':16}\n*       -2.5-1\n"
        + small("CORD2C", 5, "", 10.0, 0.0, 0.0, 10.0, 0.0, 1.0, "+A")
        + small("+A", 10.0, 1.0, 0.0)
        + "CORD2S,6,5,0.,0.,0.,0.,0.,1.\n,1.,0.,0. $ as its parent\n"
        + small("CQUAD4", 8, 2, 4, 2, 20, 30, 45.0)
    )
    added = "GRID,20,5,2.,90.,3.\nGRID,21,6,2.,90.,0.\ninclude 'more.bdf'\nENDDATA"
    (path := tmp_path / "a.bdf").write_text(DECKS["bdf"].replace("ENDDATA", added))
    first = avatar.step(path)
    assert np.allclose(first.positions[4:], [[8, 0, 3], [10, 2, 0], [15, 0, -0.25]])
    assert first.ids[4:].tolist() == [20, 21, 30] and first.element_ids.tolist() == [3, 8]


SU2_ZONE = "NDIME= 2\nNELEM= 1\n5 0 1 2\nNPOIN= 3\n{0} 0\n9 0\n{0} 1\nNMARK= 0\n"
SU2_ZONES = f"NZONE= 2\nIZONE= 1\n{SU2_ZONE.format(0)}IZONE= 2\n{SU2_ZONE.format(1)}"


def test_su2_keeps_every_zone(tmp_path):
    (path := tmp_path / "a.su2").write_text(SU2_ZONES)
    mesh = avatar.open(path).geometry()
    assert mesh.block_names == ["zone 1", "zone 2"] and mesh.total_measure == pytest.approx(8.5)


@pytest.mark.parametrize(
    ("suffix", "text", "cause"),
    [
        ("inp", DECKS["inp"] * 2, "numbers twice"),
        ("inp", DECKS["inp"] + "*Instance, name=a, part=b\n", "lacks the part"),
        ("inp", DECKS["inp"] + "*Elgen\n3, 2\n", "ELGEN"),
        ("inp", "*Include, input=a.inp\n", "includes itself"),
        ("bdf", DECKS["bdf"].replace("ENDDATA", "INCLUDE 'b.bdf'\nENDDATA"), "b.bdf"),
        ("bdf", DECKS["bdf"].replace(",,", ",5,"), "the system 5"),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, suffix, text, cause):
    (path := tmp_path / f"a.{suffix}").write_text(text)
    with pytest.raises(AvatarError, match=cause):
        avatar.open(path)


TRIANGLES = (
    f'<Topology TopologyType="Triangle">{item([[0, 1, 3], [0, 2, 3]])}</Topology>'
    f'<Geometry GeometryType="XY">{item([[0, 0], [1, 0], [0, 1], [1, 1]])}</Geometry>'
)


def write_series(path, *steps, time=""):
    grids = "".join(f"<Grid>{TRIANGLES}{step}</Grid>" for step in steps)
    series = f'<Grid GridType="Collection" CollectionType="Temporal">{time}{grids}</Grid>'
    path.write_text(f"<Xdmf><Domain>{series}</Domain></Xdmf>")
    return path


@pytest.mark.parametrize(
    ("kind", "numbers"), [("List", [1, 1.5, 2]), ("HyperSlab", [1, 0.5, 3]), ("Range", [1, 2])]
)
def test_xdmfs_ways_to_state_times(tmp_path, kind, numbers):
    time = f'<Time TimeType="{kind}">{item(numbers)}</Time>'
    path = write_series(tmp_path / "a.xmf", "", "", "", time=time)
    assert avatar.open(path).times.tolist() == [1, 1.5, 2]


def function(name, family, degree, numbers, values):
    return (
        f'<Attribute ItemType="FiniteElementFunction" ElementFamily="{family}" Center="Other" '
        f'ElementDegree="{degree}" ElementCell="triangle" Name="{name}">'
        f"{item(numbers)}{item(values)}</Attribute>"
    )


def test_fenics_checkpoints(tmp_path):
    by_cell = np.array([[0, 1, 3, 4, 5, 6], [0, 2, 3, 7, 5, 8]])  # corners, then edges
    vector = function("u", "CG", 2, np.hstack([by_cell, by_cell + 9]), np.arange(18))
    constant = function("k", "DG", 0, [1, 0], [5, 6])
    first = avatar.step(write_series(tmp_path / "a.xdmf", vector + constant))
    assert first.values("u_y").tolist() == [9, 10, 11, 12]
    assert first.element_values("k").tolist() == [6, 5]
    run = avatar.open(
        write_series(tmp_path / "b.xdmf", function("j", "RT", 1, [0], [0]) + constant)
    )
    assert list(run.fields) == ["k"] and run.notes[0].endswith("left out: j")
