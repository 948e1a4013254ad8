"""Questions about one site: its values, its history, and why it scored as it did."""

from typing import Any

import numpy as np

from avatar.data import Dataset, Geometry
from avatar.features import Evaluator, Term, parse
from avatar.labels import UNPAINTED
from avatar.viewer.model.document import Document, nearest_sites
from avatar.viewer.model.prediction import LivePrediction

_HOVER_FIELDS, _HOVER_SITES = 9, 2**21
_HISTORY_STEPS = 1000


def summary(document: Document, forecast: LivePrediction | None, site: int) -> dict[str, Any]:
    """What is at hand at once: quick enough to follow the mouse."""
    geometry, step, own = document.geometry, document.step, np.array([site])
    texts = list(document.display.channels)
    if geometry.size <= _HOVER_SITES:
        fields = [name for name, field in document.dataset.fields.items() if field.is_feature]
        texts += [str(Term(name)) for name in fields[:_HOVER_FIELDS]]
    painted = int(document.painted()[site])
    about: dict[str, Any] = {
        "id": int(geometry.ids_of(own)[0]),
        "position": geometry.positions(own)[0, : geometry.dimension].tolist(),
        "painted": None if painted == UNPAINTED else painted,
        "values": [
            [text, float(document.values(step, text)[site])] for text in dict.fromkeys(texts)
        ],
    }
    if forecast and (level := int(forecast.load(step, "levels")[site])) >= 0:
        about |= {"predicted": level, "score": int(forecast.load(step, "grades")[site]) / 255}
    return about


def details(
    dataset: Dataset, step: int, site: int, forecast: LivePrediction | None
) -> dict[str, Any]:
    """Every field's value, and the rules that hold."""
    sites, terms = {step: np.array([site])}, [Term(name) for name in dataset.fields]
    matrix = dict(Evaluator(dataset, terms).at(sites))[step]
    return {
        "values": [[t.name, value] for t, value in zip(terms, matrix[:, 0].tolist(), strict=True)],
        "why": forecast.searcher().explain(sites)[step][0] if forecast else None,
    }


def history(dataset: Dataset, geometry: Geometry, site: int, text: str) -> list[list[float]]:
    """Pairs of a step and a feature's value there; after remeshing, at the nearest site."""
    steps = range(0, dataset.step_count, -(-dataset.step_count // _HISTORY_STEPS))
    meshes = dict.fromkeys(map(dataset.geometry, steps))
    own = {mesh: nearest_sites(mesh, geometry, np.array([site])) for mesh in meshes}
    values = Evaluator(dataset, [parse(text)]).at({s: own[dataset.geometry(s)] for s in steps})
    return [[step, float(matrix[0, 0])] for step, matrix in values]
