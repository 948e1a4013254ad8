"""What each kind of object shows of itself."""

from collections.abc import Callable, Mapping
from functools import singledispatch
from typing import Any

from markupsafe import Markup

from avatar.data import Dataset
from avatar.display import DisplayedEvaluation, DisplayedRows
from avatar.errors import AvatarError, counted
from avatar.features import describe
from avatar.findings.overview import headline
from avatar.findings.table import region_rows
from avatar.notebook import markup
from avatar.notebook.figures import NotebookFigure, plot_dataset, plot_step, plot_timeline
from avatar.rules import Model
from avatar.rules.provenance import precision_text, trust_text
from avatar.rules.text import decision_text
from avatar.workflow.applying.result import Result

#: Merely naming an object should be quick, so one with more sites gets no picture unasked.
_MOST_SITES_DRAWN = 2_000_000
_REGION_COLUMNS = ("region", "highest_level", "class", "file", "onset_step", "end_step", "sites")
_REGIONS_SHOWN = 5
#: Columns of `avatar.table` that are too long for a cell.
_LONG_COLUMNS = ("data", "warnings")


@singledispatch
def to_html(shown: object) -> str:
    return markup.page("", markup.paragraphs(repr(shown)))


@to_html.register
def _dataset(dataset: Dataset) -> str:
    geometry = dataset.geometry()
    facts = f"{counted(geometry.size, geometry.site_name)}, {counted(dataset.step_count, 'step')}"
    if dataset.temporal and dataset.step_count > 1:
        facts += f", time {dataset.times[0]:.6g} to {dataset.times[-1]:.6g} {dataset.time_unit}"
    groups = {field: name for name, group in dataset.groups.items() for field in group.fields}
    fields = [
        {
            "field": name,
            "per": "element" if field.location == "element" else geometry.site_name,
            "part of": groups.get(name),
            "learned from": field.is_feature and name != dataset.class_field,
        }
        for name, field in dataset.fields.items()
    ]
    blocks = [{"block": block.name, "elements": len(block)} for block in geometry.blocks]
    step = dataset.step_count - 1 if dataset.temporal else 0
    return markup.page(
        f"{dataset.path.name} ({dataset.format})",
        markup.paragraphs(facts),
        markup.warnings(dataset.notes),
        _picture(lambda: plot_dataset(dataset, step), "The data", _is_drawn(dataset)),
        markup.folded(counted(len(fields), "field"), markup.table(fields)),
        markup.folded(counted(len(blocks), "block"), markup.table(blocks)),
    )


@to_html.register
def _avatar(model: Model) -> str:
    rules = [
        {
            "rule": number,
            "points": rule.points,
            "for": None if model.levels.ordered else model.levels[rule.level],
            "if": model.rule_text(rule),
            "precision": precision_text(rule) if rule.support else None,
        }
        for number, rule in enumerate(model.rules, 1)
    ]
    features = [{"feature": str(term), "meaning": describe(term)} for term in model.recipe.terms]
    sources = (f"Trained on {source.name}, steps {source.steps}." for source in model.trained_on)
    return markup.page(
        f"{model.user}'s avatar for {model.category}: {counted(len(rules), 'rule')}",
        markup.paragraphs(" ".join([*sources, trust_text(model)]), decision_text(model)),
        markup.table(rules),
        markup.folded(counted(len(features), "feature"), markup.table(features)),
    )


@to_html.register
def _evaluation(evaluation: DisplayedEvaluation) -> str:
    names = list(evaluation["levels"])
    scores = dict(evaluation["levels"])
    if evaluation["salient"]:
        scores["any salient"] = evaluation["salient"]
    facts = f"Accuracy {evaluation['accuracy']:.3f}."
    if evaluation["regions"]:
        facts += " Regions: {found} found, {missed} missed, {false} false.".format_map(
            evaluation["regions"]
        )
    confusion = [[name, *row] for name, row in zip(names, evaluation["confusion"], strict=True)]
    return markup.page(
        "Evaluation",
        markup.paragraphs(facts),
        markup.warnings(evaluation["notes"]),
        markup.table([{"level": name, **figures} for name, figures in scores.items()]),
        markup.grid(["labelled \\ found", *names], confusion),
        _validation(evaluation.get("validation")),
        markup.folded("The F1 lost if a feature is shuffled", markup.table(evaluation["features"])),
    )


def _validation(validation: Mapping[str, Any] | None) -> Markup:
    if not validation:
        return Markup()
    rows = [
        {"model": name, "accuracy": figures["accuracy"]}
        | {f"F1 {level}": scores["f1"] for level, scores in figures["levels"].items()}
        for name, figures in validation["models"].items()
    ]
    return markup.paragraphs(f"Trained afresh, in {validation['method']}:") + markup.table(rows)


@to_html.register
def _result(result: Result) -> str:
    try:
        is_drawn = _is_drawn(result.dataset)
        summary = headline(result.annotation)
        regions = region_rows(result.annotation, ())[:_REGIONS_SHOWN] if is_drawn else []
    except AvatarError as error:  # the data has changed or gone
        return markup.page(result.name, markup.warnings([str(error), *result.warnings]))
    misses = [dict(miss, position=None) for miss in result.nearest_misses]
    return markup.page(
        result.name,
        markup.paragraphs(summary),
        markup.warnings(result.warnings),
        _picture(lambda: plot_step(result, None, None, None), "What was found", is_drawn),
        _picture(lambda: plot_timeline(result), "Timeline", len(result.steps) > 1),
        markup.table([{name: row.get(name) for name in _REGION_COLUMNS} for row in regions]),
        markup.folded("The nearest misses", markup.table(misses)),
    )


@to_html.register
def _rows(rows: DisplayedRows) -> str:
    short = [{name: row[name] for name in row if name not in _LONG_COLUMNS} for row in rows]
    warnings = (f"{row['run']}: {row['warnings']}" for row in rows if row.get("warnings"))
    return markup.page(
        "", markup.table(short) or markup.paragraphs("No rows."), markup.warnings(warnings)
    )


def _is_drawn(dataset: Dataset) -> bool:
    geometry = dataset.geometry()
    return geometry.dimension > 0 and geometry.size <= _MOST_SITES_DRAWN


def _picture(plot: Callable[[], NotebookFigure], description: str, is_wanted: bool) -> Markup:
    if not is_wanted:
        return Markup()
    try:
        return markup.picture(plot().to_png(), description)
    except AvatarError as error:
        return markup.warnings([str(error)])
