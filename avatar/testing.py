"""Conformance checks for plugin authors. Each raises AssertionError at the first broken promise.

The built-in plugins pass the same checks.
"""

import hashlib
import tempfile
from pathlib import Path

import numpy as np

from avatar.data import Dataset, Window
from avatar.features import Evaluator, Frame, describe, operators, parse
from avatar.features.candidates import propose
from avatar.features.survey import Example
from avatar.files import Outputs
from avatar.registry import Annotation, FeatureFamily, Reader, Writer, plugins
from avatar.threads import in_order
from avatar.workflow.applying.result import Result

_STEPS = 4


def check_reader(reader: Reader, path: str | Path) -> None:
    """`path` is a sample of the reader's format."""
    path = Path(path)
    assert reader.accepts(path), "the reader does not accept its sample"
    with tempfile.TemporaryDirectory() as folder:
        stranger = Path(folder, "stranger.unknown")
        stranger.write_bytes(bytes(range(256)))
        assert not reader.accepts(stranger), "the reader accepts a file of another format"
    with reader.open(path) as dataset:
        before = _digests(dataset)
        assert dataset.files and dataset.step_count, "a dataset lists its files and has a step"
        for step in range(min(dataset.step_count, _STEPS)):
            _check_step(dataset, step)
    assert _digests(dataset) == before, "reading changed the input"


def _check_step(dataset: Dataset, step: int) -> None:
    geometry = dataset.geometry(step)
    names = list(dataset.fields)[:20]
    sites = np.arange(geometry.size)
    assert np.array_equal(geometry.sites_of(geometry.ids_of(sites)), sites), "ids must be distinct"
    threaded = in_order(lambda name: dataset.read(step, name), names, 4)
    for name, other in zip(names, threaded, strict=True):
        values = dataset.read(step, name)
        assert values.shape == (geometry.size,), f"{name} must have one value per site"
        assert values.dtype.kind in "biuf" and values.dtype.isnative, (
            f"{name} must be native numbers"
        )
        assert np.array_equal(values, other, equal_nan=True), f"{name} differs when read on threads"
        window = geometry.windows(1, 4096)[-1]
        part = dataset.read_window(step, name, window)
        assert np.array_equal(part, window.take(values), equal_nan=True), (
            f"{name} differs in a window"
        )


def check_family(
    family: FeatureFamily, dataset: Dataset, settings: dict[str, str] | None = None
) -> None:
    """The family must be installed, and `dataset` must be one that it proposes features for."""
    installed = {type(plugin): name for name, plugin in plugins("features").items()}
    name = installed.get(type(family))
    assert name, "the family is not installed under the entry point group avatar.features"
    for operator in family.operators:
        assert operators.operators()[operator.name] is operator, (
            f"{operator.name} is another's name"
        )
    step = min(dataset.step_count, _STEPS) - 1
    geometry = dataset.geometry(step)
    sites = np.arange(0, geometry.size, 3)
    example = Example(dataset, step, sites, (sites > geometry.size // 2).astype(np.int8))
    proposed = propose([dataset], settings=settings, examples=lambda: [example])
    terms = [term for term, source in proposed.items() if source == name]
    assert terms, "the family proposes nothing for this dataset"
    for term in terms:
        assert parse(str(term)) == term and describe(term), f"{term} does not survive being stored"

    def compute(steps: list[int], windows: list[Window]) -> np.ndarray:
        evaluator = Evaluator(dataset, terms)
        whole = np.empty((len(terms), geometry.size), np.float32)

        def cropped(frame: Frame) -> list[np.ndarray]:
            return list(map(frame.window.crop, evaluator.values(frame)))

        for _, window, parts in evaluator.map(cropped, steps, lambda _: windows):
            for target, part in zip(whole, parts, strict=True):
                window.place(target, part)
        return whole

    alone = compute([step], [Window(geometry)])
    others = {
        "the steps asked for": compute(
            list(range(step + 1)) if dataset.temporal else [step], [Window(geometry)]
        ),
        "tiling, so its halo is too small": compute(
            [step], geometry.windows(max(map(operators.halo, terms)), geometry.size // 4)
        ),
    }
    for cause, other in others.items():
        for term, ours, theirs in zip(terms, alone, other, strict=True):
            assert np.array_equal(ours, theirs, equal_nan=True), f"{term} depends on {cause}"


def check_writer(writer: Writer, annotation: Annotation | Result) -> None:
    """`annotation` is one that the writer accepts, such as the result of `avatar.apply`."""
    _check_writer(writer, annotation.annotation if isinstance(annotation, Result) else annotation)


def _check_writer(writer: Writer, annotation: Annotation) -> None:
    assert writer.accepts(annotation), "the writer does not accept this annotation"
    before = _digests(annotation.dataset)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        with Outputs(folder, annotation.dataset.files) as outputs:
            writer.write(annotation, outputs)
            early = [
                path for path in folder.rglob("*") if path.is_file() and path.suffix != ".partial"
            ]
            assert not early, (
                f"{early} bypassed outputs.stage(), so a crash would leave it half written"
            )
        assert outputs.paths, "the writer wrote nothing"
        assert {path for path in folder.rglob("*") if path.is_file()} == set(outputs.paths), (
            "files were left behind"
        )
        for path in outputs.paths:
            assert path.stat().st_size, f"{path.name} is empty"
            assert path.relative_to(folder).parts[0].startswith(annotation.dataset.name), (
                f"{path.name} does not start with the data's name"
            )
    assert _digests(annotation.dataset) == before, "writing changed the input"


def _digests(dataset: Dataset) -> list[bytes]:
    return [hashlib.sha256(path.read_bytes()).digest() for path in dataset.files if path.is_file()]
