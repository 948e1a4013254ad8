import numpy as np
import pytest

import avatar
from avatar.data.memory import ArrayDataset
from avatar.errors import AvatarError
from avatar.labels import Levels
from avatar.viewer.model.overlays import Overlays
from avatar.viewer.render.colours import rgb
from avatar.viewer.render.scene import Scene
from tests.viewer.scenes import cube, grid, pixel


def test_every_block_of_every_exodus_file_draws_where_its_nodes_are(show, shared):
    files = [path for path in (shared / "exodus").iterdir() if path.is_file()]
    kinds = set()
    for path in sorted(set(files) - {shared / "exodus" / "manifest.json"}):
        page = show(avatar.open(path))
        document = page.document
        document.resize(320, 240)
        blocks = [block for block in document.geometry.blocks if len(block)]
        for name in {block.cell_type: block.name for block in blocks}.values():
            its_nodes = np.unique(np.concatenate([b.nodes for b in blocks if b.name == name]))
            document.adjust({"hidden": [b.name for b in blocks if b.name != name]})
            document.fit()
            sites = page.session.view.sites
            assert np.isin(sites[sites >= 0], its_nodes).all(), (path.name, name)
            rows, columns = np.nonzero(sites >= 0)
            nodes = document.camera.project(document.points()[its_nodes])
            slack = 22 if min(b.dimension for b in blocks) == 0 else 6  # discs; sharp corners
            drawn = [columns.min(), rows.min(), columns.max(), rows.max()]
            outline = [*nodes.min(axis=0)[:2], *nodes.max(axis=0)[:2]]
            assert drawn == pytest.approx(outline, abs=slack), (path.name, name)
            assert page.picture().shape == (240, 320, 3)
        kinds |= {block.cell_type for block in blocks}
    assert len(kinds) >= 12


@pytest.mark.parametrize("name", ["moose_hex20.e", "moose_hex27.e"])
def test_the_mid_side_nodes_of_quadratic_elements_can_be_painted(show, shared, name):
    page = show(avatar.open(shared / "exodus" / name), view="+z")
    points, sites = page.document.points(), page.session.view.sites
    assert set(np.flatnonzero(points[:, 2] == points[:, 2].max())) <= set(sites.ravel())


def test_values_are_interpolated_and_edges_have_no_diagonals(show):
    page = show(cube(), view="+z")
    view = page.session.view
    inside, on_diagonal, on_edge = (
        (y, x) for x, y in pixel(page, (3.25, 4.5, 10), (3.5, 4.5, 10), (3, 4.5, 10)).astype(int)
    )
    assert view.sample(view.channels[0])[inside] == pytest.approx(3.25, abs=0.03)
    assert view.light[on_edge] < view.light[on_diagonal] == view.light[inside]


def test_paint_is_solid_and_the_prediction_is_hatched(show):
    page = show(ArrayDataset(grid((10, 10)).geometry(), {"flat": np.zeros(100)}))
    page.document.adjust({"opacity": 1})
    painted, predicted = np.full(100, -2, np.int8), np.ones(100, np.int8)
    painted[:50] = 1
    colours = page.session.colours_of(Levels())
    picture = Scene().picture(page.document, Overlays(painted, Levels(), predicted, colours))
    is_ink = (picture == rgb([Levels().colour(1)])).all(axis=2)
    assert is_ink[100:200, 200:400].all()
    assert 0.1 < is_ink[300:400, 200:400].mean() < 0.4


def test_bands_and_contrast(show):
    ramp = np.arange(100.0)
    page = show(ArrayDataset(grid((10, 10)).geometry(), {"a": ramp, "b": 99 - ramp, "c": 0 * ramp}))
    x, y = pixel(page, (5, 7, 0))[0].astype(int)
    page.document.adjust({"ranges": [[0, 255]] * 3})
    assert page.picture()[y, x].tolist() == pytest.approx([75, 24, 0], abs=1)
    page.document.adjust({"channels": ["c", "a", "b"], "ranges": [[24, 75]] * 3})
    assert page.picture()[y, x].tolist() == pytest.approx([0, 255, 0], abs=1)
    page.document.adjust({"channels": ["a"], "contrast": 10})
    assert page.document.ranges()[0] == pytest.approx((9.9, 89.1))


def test_a_table_is_refused(show, tmp_path):
    (table := tmp_path / "rows.csv").write_text("a,b,class\n1,2,x\n3,4,y\n")
    with pytest.raises(AvatarError, match="no shape to draw"):
        show(avatar.open(table))
