"""What objects show of themselves."""

from html.parser import HTMLParser

import numpy as np
import pytest
import pyvista as pv
from matplotlib.colors import to_rgb
from PIL import Image

import avatar
from avatar.display import progress_bar
from avatar.labels import Levels
from tests.core.studies import moving, typed, write_run

AWKWARD = "<script>$a^$&"


class Page(HTMLParser):
    def __init__(self, shown):
        super().__init__()
        self.tags = []
        self.texts = []
        self.feed(shown._repr_html_())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)

    def handle_data(self, text):
        self.texts.append(text)


def marked(figure, result):
    """The rows and columns of the picture's pixels that have the colour of level 1."""
    pixels = figure.axes[0].images[0].get_array() / 255
    red, _, blue = to_rgb(result.level_names.colour(1))
    return np.nonzero(pixels[..., 0] - pixels[..., 2] > (red - blue) / 2)


@pytest.fixture
def run(tmp_path):
    return avatar.open(write_run(tmp_path / "run.e", heat=moving(side=25, stride=0.12)))


def test_a_plot_shows_the_findings_of_its_own_step(run, tmp_path):
    result = typed("heat > 0.5", tmp_path).apply(run)
    first, last = (result.plot(step) for step in (1, 6))
    width = first.axes[0].images[0].get_array().shape[1]
    assert marked(first, result)[1].max() < width / 2 < marked(last, result)[1].min()
    count = np.count_nonzero(result.levels(6) > 0)
    assert last.axes[0].get_title() == f"run, step 6, time 0.5\n{count} nodes found"
    assert last.to_png().startswith(b"\x89PNG")


def test_a_plot_refuses_what_it_cannot_show(run, tmp_path):
    result = typed("heat > 0.5", tmp_path).apply(run, steps="2-3")
    for arguments, words in [
        ({"step": 1}, "was not searched"),
        ({"step": 0}, "step"),
        ({"view": "above"}, "no view 'above'"),
        ({"colour_by": "cold"}, "cold"),
    ]:
        with pytest.raises(avatar.AvatarError, match=words):
            result.plot(**arguments)


def test_the_timeline_tells_nothing_found_from_not_searched(run, tmp_path):
    result = typed("heat > 0.5", tmp_path).apply(run, steps="2-3")
    *_, found, unsearched = (patch.get_data().values for patch in result.timeline().axes[0].patches)
    shares = [row["share"] for row in avatar.table(result, by="step")]
    np.testing.assert_allclose(found, [0, *shares, 0, 0, 0])
    assert (unsearched > 0).tolist() == [True, False, False, True, True, True]


def test_an_image_is_upright_and_a_volume_is_cut_where_the_findings_are(tmp_path):
    pixels = np.zeros((40, 40), np.uint8)
    pixels[2:10, 25:38] = 200
    Image.fromarray(pixels).save(tmp_path / "a.png")
    result = typed("grey > 99", tmp_path).apply(tmp_path / "a.png")
    rows, columns = marked(result.plot(), result)
    assert rows.max() < 350 and columns.min() > 500

    volume = pv.ImageData(dimensions=(12, 12, 12))
    volume["heat"] = (np.abs(volume.points - (3, 4, 9)).max(axis=1) < 1).astype(float)
    result = typed("heat > 0.5", tmp_path).apply(volume)
    assert result.plot().axes[0].get_xlabel() == "the slice z = 9"
    assert result.plot(view="+X").axes[0].get_xlabel() == "the slice x = 3"
    assert len(marked(result.plot(view="oblique"), result)[0])


def test_findings_inside_a_mesh_are_said_to_be_out_of_sight(tmp_path):
    cube = pv.ImageData(dimensions=(5, 5, 5)).cast_to_unstructured_grid()
    cube["heat"] = (cube.points == 2).all(axis=1).astype(float)
    title = typed("heat > 0.5", tmp_path).apply(cube).plot().axes[0].get_title()
    assert title.endswith("1 node found, 0 in sight")


def test_users_text_stays_text(tmp_path):
    data = avatar.open(write_run(tmp_path / f"{AWKWARD}.e", **{AWKWARD: moving()}))
    labels = avatar.Labels(data, levels=Levels(("low", AWKWARD)))
    for step in (1, 3):
        labels.paint(step, moving()[step] > 0.5, 1)
    learned = avatar.train(data, labels, category=AWKWARD, derived=False)
    result = learned.apply(data)
    evaluation = learned.evaluate(data, labels, folds=2)
    for shown in (data, learned, result, evaluation, avatar.table(result, by="region")):
        page = Page(shown)
        assert "script" not in page.tags and "table" in page.tags
        assert any(AWKWARD in text for text in page.texts)


def test_a_table_of_data_and_a_result_whose_data_has_gone(run, tmp_path):
    (tmp_path / "rows.csv").write_text("heat,class\n" + "0.1,cold\n0.9,hot\n" * 20)
    rows = avatar.open(tmp_path / "rows.csv")
    assert "img" not in Page(rows).tags
    assert "40 rows classified" in " ".join(Page(avatar.train(rows).apply(rows)).texts)

    result = typed("heat > 2", tmp_path).apply(run)
    assert "The nearest misses" in Page(result).texts
    write_run(run.path, heat=2 * moving())
    assert "has changed or gone" in " ".join(Page(result).texts)


def test_there_is_no_progress_bar_outside_a_notebook(capsys):
    with progress_bar("Working") as bar:
        assert bar is None
    assert capsys.readouterr() == ("", "")
