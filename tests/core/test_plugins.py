"""Built-ins pass the conformance checks, and other packages' plugins are found."""

import importlib
import os
import pkgutil
import re
import subprocess
import sys
import tomllib

import numpy as np
import pytest
import pyvista as pv
from PIL import Image

import avatar
from avatar.labels.painting import Painting
from avatar.registry import plugins
from avatar.testing import check_family, check_reader, check_writer
from tests.conftest import ROOT
from tests.core.conftest import SAMPLE

BUILT_IN = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["entry-points"]


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder, rng = tmp_path_factory.mktemp("samples"), np.random.default_rng(0)
    for name in ("scene.png", "empty.png"):
        Image.fromarray(rng.integers(256, size=(280, 300, 3), dtype=np.uint8)).save(folder / name)
    volume = pv.ImageData(dimensions=(30, 28, 26))
    volume["velocity"] = rng.normal(size=(volume.n_points, 3))
    volume.save(folder / "flow.vti")
    volume.cast_to_unstructured_grid().save(folder / "flow.vtu")
    (folder / "rows.csv").write_text("a,class\n1,x\n2,y\n")
    names = {"mesh": "flow.vtu", "image": "scene.png", "volume": "flow.vti", "table": "rows.csv"}
    return {"exodus": SAMPLE} | {reader: folder / name for reader, name in names.items()}


@pytest.mark.parametrize("name", BUILT_IN["avatar.readers"])
def test_readers_conform(name, samples):
    check_reader(plugins("readers")[name], samples[name])


@pytest.mark.parametrize("name", BUILT_IN["avatar.features"])
def test_families_conform(name, samples):
    kind = (
        "volume"
        if name == "occupancy"
        else "image"
        if "filters" in BUILT_IN["avatar.features"][name]
        else "exodus"
    )
    settings = (
        {"reference": str(samples["image"].with_name("empty.png"))} if name == "reference" else None
    )
    check_family(plugins("features")[name], avatar.open(samples[kind]), settings)


@pytest.mark.parametrize("name", BUILT_IN["avatar.writers"])
def test_writers_conform(name, samples):
    data = avatar.open(
        samples[{"image": "image", "vti": "volume", "hdf5": "volume"}.get(name, "exodus")]
    )
    labels, step = avatar.Labels(data), data.step_count - 1
    values = data.read(step, next(iter(data.fields)))
    labels.paint(step, np.flatnonzero(values > np.quantile(values, 0.9)), 1)
    check_writer(
        plugins("writers")[name], avatar.train(data, labels, derived=False).apply(data, step + 1)
    )
    if name != "html":
        check_writer(plugins("writers")[name], Painting(labels))


def test_the_check_catches_a_reader_that_loses_a_site(samples):
    class Lossy(type(plugins("readers")["mesh"])):
        def open(self, path):
            dataset = super().open(path)
            dataset.read = lambda step, field, read=dataset.read: read(step, field)[1:]
            return dataset

    with pytest.raises(AssertionError, match="one value per site"):
        check_reader(Lossy(), samples["mesh"])


def with_package(folder, entry_points, *command):
    """Run Python as if a package with these entry points were installed."""
    (info := folder / "extra-1.dist-info").mkdir(exist_ok=True)
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: extra\nVersion: 1\n")
    sections = (
        f"[{group}]\n" + "".join(f"{k} = {v}\n" for k, v in points.items())
        for group, points in entry_points.items()
    )
    (info / "entry_points.txt").write_text("".join(sections))
    paths = os.pathsep.join(map(str, [folder, ROOT / "plugins/example"]))
    done = subprocess.run(
        [sys.executable, "-m", *command],
        env=os.environ | {"PYTHONPATH": paths},
        capture_output=True,
        text=True,
        cwd=folder,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def test_the_example_passes_its_own_tests(tmp_path):
    points = tomllib.loads((ROOT / "plugins/example/pyproject.toml").read_text())["project"][
        "entry-points"
    ]
    assert "2 passed" in with_package(
        tmp_path,
        points,
        "pytest",
        "-p",
        "no:cacheprovider",
        ROOT / "plugins/example/test_example.py",
    )


def test_the_manuals_plugin_works_and_is_built_on(tmp_path):
    page = (ROOT / "docs/plugins.md").read_text()
    (settings,) = re.findall(r"```toml\n(.*?)```", page, re.S)
    code = "\n".join(re.findall(r"```python\n(.*?)```", page, re.S))
    built_on = """
def test_built_on():
    from avatar.features import propose

    rod = Mesh(np.arange(9.0)[:, None], [])
    found = set(map(str, propose([ArrayDataset(rod, {"temp": np.ones((2, 9))})])))
    assert {"peak(radiated(temp))", "mean(radiated(temp), 1)", "gradient(cooling(temp))"} <= found
"""
    (tmp_path / "avatar_rod.py").write_text(code + built_on)
    points = tomllib.loads(settings)["project"]["entry-points"]
    assert "2 passed" in with_package(tmp_path, points, "pytest", "avatar_rod.py")


def test_every_public_name_is_documented():
    page = (ROOT / "docs/plugins.md").read_text()
    surface = importlib.import_module("avatar.plugin")
    assert [name for name in surface.__all__ if not re.search(rf"`@?{name}\b", page)] == []
    for found in pkgutil.iter_modules(surface.__path__, "avatar.plugin."):
        assert f"`{found.name}`" in page


def test_a_broken_plugin_is_reported_and_stops_nothing(tmp_path, avatar_file):
    (tmp_path / "quitter.py").write_text("raise SystemExit('no licence')")
    broken = {
        f"avatar.{kind}": {"gone": "absent:Thing", "quits": "quitter:X", "odd": "json:JSONDecoder"}
        for kind in ("readers", "features", "writers")
    }
    listing = with_package(tmp_path, broken, "avatar", "plugins")
    assert listing.count("BROKEN") == 9 and "no licence" in listing and "exodus" in listing
    with_package(
        tmp_path, broken, "avatar", "apply", avatar_file, SAMPLE, "-o", "out", "--steps", "2"
    )
    assert (tmp_path / "out/crush.saliency.ex2").exists()
