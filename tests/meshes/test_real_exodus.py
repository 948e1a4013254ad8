"""Every shared Exodus file against netCDF4 and VTK."""

import numpy as np
import pytest

import avatar
from avatar.data.vtk.to_pyvista import to_pyvista
from avatar_plugins.exodus.piece import Piece
from avatar_plugins.exodus.stage import Stage
from tests.meshes.making import Stripes, annotate
from tests.meshes.peers import assert_keeps_everything, ids_in, names_in, raw, vtk_blocks, vtk_nodes


@pytest.fixture(scope="module")
def files(shared):
    paths = [path for path in (shared / "exodus").glob("*.*") if path.suffix != ".json"]
    assert len(paths) > 30
    return sorted(paths)


@pytest.fixture(scope="module")
def runs(files):
    """Each run once, though opened from every member's name."""
    return {run.path: run for run in map(avatar.open, files)}.values()


def test_every_file_is_in_one_run(files, runs):
    assert sorted(file for run in runs for file in run.files) == files
    assert not any(run.notes for run in runs)


def test_nodal_values_equal_netcdf4s(runs):
    for run in runs:
        nodal = [name for name, field in run.fields.items() if field.location == "site"]
        for path in run.files:
            steps = [s for s, (stage, _) in enumerate(run.steps) if path in paths_of(stage)]
            with raw(path) as file:
                sites = run.geometry(steps[0]).sites_of(ids_in(path))
                assert np.array_equal(run.times[steps], list(file["time_whole"][:]) or [0])
                assert len(nodal) == len(names_in(file, "nod"))
                for n, name in enumerate(nodal):
                    if "vals_nod_var" in file.variables:
                        expected = file["vals_nod_var"][:, n]
                    else:
                        expected = file[f"vals_nod_var{n + 1}"][:]
                    found = np.array([run.read(step, name)[sites] for step in steps])
                    assert found.dtype == expected.dtype
                    if len(run.stages[0].pieces) > 1:  # processors may differ on a border node
                        inside = file["node_mapi"][:] - 1
                        found, expected = found[:, inside], expected[:, inside]
                    np.testing.assert_array_equal(found, expected, f"{path.name} {name}")


def paths_of(stage):
    return [piece.path for piece in stage.pieces]


def test_meshes_equal_vtks(files):
    for path in files:
        stage = Stage([Piece(path)])
        mesh, theirs = stage.mesh(), vtk_blocks(path)
        grid = to_pyvista(mesh)
        ends = np.cumsum([len(block) for block in mesh.blocks])
        for block, block_id, end in zip(mesh.blocks, stage.pieces[0].block_ids, ends, strict=True):
            if not len(block):
                continue
            other = theirs[block_id]
            assert other.n_cells == len(block)
            axes = slice(mesh.dimension)
            np.testing.assert_allclose(other.points[:, axes], mesh.points[:, axes], rtol=1e-6)
            assert np.array_equal(ids_in(path), mesh.ids_of(np.arange(mesh.size)))
            for cell in {0, len(block) // 2, len(block) - 1}:
                mine, expected = grid.get_cell(end - len(block) + cell), other.get_cell(cell)
                assert mine.type == expected.type, path.name
                arrange = sorted if block.faces else list
                assert arrange(mine.point_ids) == arrange(expected.point_ids)[: mine.n_points], path


def test_solids_have_positive_volumes(runs):
    for run in runs:
        if run.name == "exodusiicpp_testwt":  # its coordinates are arbitrary
            continue
        mesh = run.geometry()
        solid = np.repeat([b.dimension == 3 for b in mesh.blocks], [len(b) for b in mesh.blocks])
        assert (to_pyvista(mesh).compute_cell_sizes()["Volume"][solid] > 0).all(), run.name


def test_element_variables_are_means_over_adjoining_elements(runs):
    for run in (run for run in runs if len(run.files) == 1 and not run.status_field):
        fields = [name for name, field in run.fields.items() if field.location == "element"]
        mesh, step = run.geometry(), run.step_count - 1
        with raw(run.path) as file:
            for n, name in list(enumerate(fields))[-3:]:
                around = [[] for _ in range(mesh.size)]
                for number, block in enumerate(mesh.blocks, 1):
                    if (variable := f"vals_elem_var{n + 1}eb{number}") in file.variables:
                        cells = np.split(block.nodes, block.offsets[1:-1])
                        for nodes, value in zip(cells, file[variable][step], strict=True):
                            for node in nodes:
                                around[node].append(value)
                expected = [sum(values) / len(values) if values else np.nan for values in around]
                np.testing.assert_allclose(run.read(step, name), expected, 1e-6, err_msg=name)


def test_copies_keep_everything_and_vtk_reads_the_saliency(runs, tmp_path):
    for run in runs:
        for source, copy in zip(run.files, annotate(run, tmp_path), strict=True):
            assert copy.name == source.name.replace(run.name, f"{run.name}.saliency", 1)
            assert_keeps_everything(source, copy)
            step, index = max(
                (s, n) for s, (of, n) in enumerate(run.steps) if source in paths_of(of)
            )
            nodes = vtk_nodes(copy, index)
            expected = Stripes.expected(ids_in(copy), step)
            assert np.array_equal(nodes["saliency"], expected), copy.name
            assert np.array_equal(nodes["saliency_score"], (expected + 1) / 4)


def test_pieces_equal_the_joined_file(shared):
    split = avatar.open(shared / "exodus/noh.exo.3.2")
    joined = avatar.open(shared / "exodus/noh_joined.exo")
    assert (split.name, split.fields) == ("noh", joined.fields)
    sites = split.geometry().sites_of(joined.geometry().ids_of(np.arange(22)))
    assert np.array_equal(split.geometry().points[sites], joined.geometry().points)
    for step in range(joined.step_count):
        for name in joined.fields:
            np.testing.assert_array_equal(split.read(step, name)[sites], joined.read(step, name))


def test_real_names_are_understood(runs):
    named = {run.name: run for run in runs}
    for run in runs:
        moves = any(name.lower().startswith("disp") for name in run.fields)
        assert (run.displacement is not None) == moves, run.name
    assert named["vtk_disk_out_ref"].velocity == "V"
    assert "accum_slip_vector" in named["moose_scalar_vector_clash"].groups
    assert named["seacas_block_crush"].groups["stress"].components[2] == "stress_zx"
    assert len(named["tmap8_duplicate_names"].fields) == 11
    erosion = named["lcm_erosion_death"]  # Cauchy_Stress_9_8 is component 9 at point 8
    assert "proj_nodal_Cauchy_Stress" in erosion.groups and "Cauchy_Stress" not in erosion.groups
    alegra = named["alegra_edges_nc4_int64"].fields
    left_out = [name for name, field in alegra.items() if not field.is_feature]
    assert left_out == [name for name in alegra if "COOR" in name or name == "PROC_ID"]


def test_a_split_run_gives_the_results_of_the_joined_file(shared, tmp_path):
    split, joined = (avatar.open(shared / "exodus" / n) for n in ("noh.exo.3.1", "noh_joined.exo"))
    ids = joined.geometry().ids_of(np.arange(22))
    density = np.array([joined.read(step, "DENSITY") for step in range(31)])
    rows = [f"{n + 1},{ids[site]},1" for n, site in np.argwhere(density > np.mean(density))]
    (tmp_path / "labels.csv").write_text("\n".join(["step,node,saliency", *rows]))
    trained = avatar.train(joined, tmp_path / "labels.csv")
    found, expected = trained.apply(split), trained.apply(joined)
    assert expected.levels(31).any()
    for step in range(1, 32):
        sites = split.geometry().sites_of(ids)
        assert np.array_equal(found.scores(step)[sites], expected.scores(step))
