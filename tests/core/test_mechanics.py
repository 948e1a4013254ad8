"""Derived features against closed forms, and what they must not depend on."""

from dataclasses import replace

import numpy as np
import pytest
import pyvista as pv
from scipy.spatial.transform import Rotation

import avatar
from avatar.data import Block, Grid, Mesh
from avatar.data.memory import ArrayDataset
from avatar.features import Evaluator, parse, propose
from tests.events import plate

TURN = Rotation.from_rotvec([0.3, -0.5, 0.8])


def cube(side=6):
    return avatar.open(pv.ImageData(dimensions=(side,) * 3).cast_to_unstructured_grid()).geometry()


def shell():
    flat = plate(8)
    return Mesh(TURN.apply(flat.points), flat.blocks)


def beam():
    cells = np.arange(7)[:, None] + [0, 1]
    return Mesh(np.arange(8)[:, None] * TURN.apply([1, 0, 0]), [Block.uniform("beam", 3, 1, cells)])


SHAPES = {"solid": cube, "shell": shell, "beam": beam, "particles": lambda: Mesh(cube().points, [])}


def moving(mesh, *displacements, stem="disp"):
    return ArrayDataset(
        mesh, {f"{stem}_{a}": np.array(displacements)[..., i] for i, a in enumerate("xyz")}
    )


def value(data, text, step=0):
    return Evaluator(data, [parse(text)]).columns(step)[0]


@pytest.mark.parametrize("shape", SHAPES)
def test_a_stretch_and_a_turn_are_told_apart(shape):
    mesh, along = SHAPES[shape](), TURN.apply([1, 0, 0])
    stretched = mesh.points + 0.2 * np.outer(mesh.points @ along, along)
    turn = Rotation.from_rotvec(40 * TURN.apply([0, 1, 0]), degrees=True)
    data = moving(mesh, turn.apply(mesh.points) - mesh.points, turn.apply(stretched) - mesh.points)
    assert value(data, "strain(disp)") == pytest.approx(0, abs=1e-5)
    assert value(data, "stretch(disp)", 1) == pytest.approx(1.2, rel=1e-4)
    assert value(data, "strain(disp)", 1) == pytest.approx(2 / 3 * np.log(1.2), rel=0.02)
    assert value(data, "dilation(disp)", 1) == pytest.approx(np.log(1.2), rel=0.02)
    assert value(data, "rotation(disp)", 1) == pytest.approx(40, abs=0.01)


def test_strain_accumulates_through_unloading():
    mesh = cube()
    data = moving(mesh, *(mesh.points * [pull, 0, 0] for pull in (0, 0.01, 0)))
    assert value(data, "strain(disp)", 2) == pytest.approx(0)
    assert value(data, "strain_path(disp)", 2) == pytest.approx(2 * value(data, "strain(disp)", 1))


@pytest.mark.parametrize("geometry", [cube(), Grid((5, 6, 7), (0.5, 1, 2))], ids=["mesh", "grid"])
@pytest.mark.parametrize("seed", range(4))
def test_a_linear_flow(geometry, seed):
    matrix = np.random.default_rng(seed).normal(size=(3, 3))
    data = moving(geometry, geometry.positions(np.arange(geometry.size)) @ matrix.T, stem="vel")
    expected = {
        "divergence(vel)": np.trace(matrix),
        "vorticity(vel)": np.linalg.norm(matrix - matrix.T) / np.sqrt(2),
        "swirl(vel)": np.linalg.eigvals(matrix).imag.max(),
        "gradient(vel_y)": np.linalg.norm(matrix[1]),
    }
    for text, number in expected.items():
        assert value(data, text) == pytest.approx(number, abs=1e-3), text


def test_tensor_invariants():
    stress = np.random.default_rng(0).normal(size=(64, 3, 3))
    stress += stress.transpose(0, 2, 1)
    names = {
        f"s_{a}{b}": stress[:, "xyz".index(a), "xyz".index(b)]
        for a, b in ("xx", "yy", "zz", "xy", "yz", "zx")
    }
    data, principal = ArrayDataset(cube(4), names), np.linalg.eigvalsh(stress)
    gaps = principal - np.roll(principal, 1, axis=1)
    assert value(data, "mises(s)") == pytest.approx(np.sqrt((gaps**2).sum(1) / 2), abs=1e-5)
    assert value(data, "largest_principal(s)") == pytest.approx(principal[:, 2], abs=1e-5)
    assert value(data, "smallest_principal(s)") == pytest.approx(principal[:, 0], abs=1e-5)


def test_neighbourhoods_skip_missing_values():
    mesh, heat = plate(7), 300 + np.random.default_rng(0).normal(0, 0.01, 49).astype(np.float32)
    heat[10] = np.nan
    touches = np.zeros((36, 49))
    np.put_along_axis(touches, mesh.blocks[0].nodes.reshape(-1, 4), 1, axis=1)
    ring = (touches.T / touches.sum(0)[:, None]) @ touches / 4
    weights = (ring @ ring) * ~np.isnan(heat)
    weights /= weights.sum(axis=1, keepdims=True)
    mean = weights @ np.nan_to_num(heat)
    spread = np.sqrt((weights * (np.nan_to_num(heat) - mean[:, None]) ** 2).sum(axis=1))
    data = ArrayDataset(mesh, {"heat": heat})
    assert value(data, "mean(heat, 2)") == pytest.approx(mean, abs=1e-4)
    assert value(data, "spread(heat, 2)") == pytest.approx(spread, rel=1e-3)


def test_history_is_the_same_whichever_steps_are_asked_for():
    heat = np.random.default_rng(0).normal(size=(9, 16)).astype(np.float32)
    texts = ["change(change(heat))", "peak(heat)", "summed_change(heat)"]
    change = np.diff(heat, axis=0, prepend=heat[:1])
    expected = [
        np.diff(change, axis=0, prepend=change[:1]),
        np.maximum.accumulate(heat),
        np.abs(change).cumsum(0),
    ]
    for text, truth in zip(texts, expected, strict=True):
        evaluator = Evaluator(ArrayDataset(plate(4), {"heat": heat}), [parse(text)], workers=3)
        for steps in ([8], [2, 3, 7], [8], [0], [5]):
            for step, _, (values,) in evaluator.map(evaluator.values, steps):
                assert values == pytest.approx(truth[step], abs=1e-5)


def test_the_gap_is_to_a_surface_not_to_its_nodes():
    floor, small = cube(3), cube(2)
    blocks = [floor.blocks[0], replace(small.blocks[0], nodes=small.blocks[0].nodes + 27)]
    mesh = Mesh(np.r_[floor.points, 0.3 * small.points + [0.35, 0.4, 2.2]], blocks)
    drop = np.r_[np.zeros((27, 3)), np.tile([0, 0, -1.0], (8, 1))]
    data = moving(mesh, 0 * drop, 0.25 * drop, -50 * drop)
    assert value(data, "gap(disp)", 0)[27:31] == pytest.approx(0.2, rel=0.02)
    assert value(data, "gap(disp)", 1)[27:31] == pytest.approx(0, abs=5e-3)
    assert np.isinf(value(data, "gap(disp)", 2)).all()


def test_numbering_and_orientation_do_not_matter(crush):
    mesh, steps = crush.geometry(), [0, 10, 20]
    order = np.random.default_rng(0).permutation(mesh.size)
    blocks = [replace(block, nodes=np.argsort(order)[block.nodes]) for block in mesh.blocks]
    plain = {name: np.array([crush.read(step, name) for step in steps]) for name in crush.fields}
    turned = {}
    for group in crush.groups.values():
        vectors = np.stack([plain[name][:, order] for name in group.fields], axis=-1)
        turned |= zip(group.fields, np.moveaxis(vectors @ TURN.as_matrix().T, -1, 0), strict=True)
    first, second = (
        ArrayDataset(mesh, plain),
        ArrayDataset(Mesh(TURN.apply(mesh.points[order]), blocks), turned),
    )
    terms = [term for term in propose([first]) if term.args]
    assert len(terms) > 50
    for term, ours, theirs in zip(
        terms, *(Evaluator(d, terms).columns(2) for d in (first, second)), strict=True
    ):
        scale = np.abs(ours[np.isfinite(ours)]).max()
        tolerance = 0.15 if term.name.endswith("_within") else 0.01  # its lattice does not turn
        assert np.isclose(ours[order], theirs, rtol=0, atol=tolerance * scale).mean() > 0.998, term


def test_an_excerpt_of_a_large_mesh_gives_the_same_values():
    mesh, rng = plate(240), np.random.default_rng(0)
    data = moving(mesh, *rng.normal(0, 1e-4, (3, mesh.size, 3)))
    terms, sites = (
        [parse("mean(strain_path(disp), 4)"), parse("disp_x")],
        np.array([0, 5000, 31000]),
    )
    assert mesh.windows_around(sites, 5)[0][0].geometry.size < 1000
    ((_, values),) = Evaluator(data, terms).at({2: sites})
    assert np.array_equal(values, np.array(Evaluator(data, terms).columns(2))[:, sites])
