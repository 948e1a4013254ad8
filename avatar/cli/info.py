"""`avatar info`: how a file was understood."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from avatar.cli import options
from avatar.cli.output import print_json, print_table
from avatar.errors import counted

if TYPE_CHECKING:
    from avatar.data import Dataset


@click.command()
@options.data
@options.as_json
def command(data: Path, as_json: bool) -> None:
    """Describe a mesh, an image, a volume or a table."""
    from avatar.registry import open_dataset

    dataset = open_dataset(data)
    facts = _facts(dataset)
    if as_json:
        print_json(facts)
        return
    title = f", {dataset.title!r}" if dataset.title else ""
    click.echo(f"{data}: {dataset.format}{title}")
    click.echo(_extent(dataset))
    if len(dataset.files) > 1:
        click.echo(f"{len(dataset.files)} files")
    for note in dataset.notes:
        click.echo(f"Note: {note}")
    if facts.get("blocks"):
        click.echo()
        print_table(["block", "elements"], ([b["name"], b["elements"]] for b in facts["blocks"]))
    if dataset.fields:
        click.echo()
        print_table(["field", "kind", "part of", ""], _field_rows(dataset))


def _extent(dataset: Dataset) -> str:
    """How many sites and steps there are."""
    geometry = dataset.geometry()
    sites = counted(geometry.size, geometry.site_name)
    if geometry.shape:
        sites += f" ({' × '.join(map(str, geometry.shape[::-1]))})"
    steps = counted(dataset.step_count, "step")
    if dataset.temporal and dataset.step_count > 1:
        steps += (
            f", time {_time(dataset.times[0])} to {_time(dataset.times[-1])} {dataset.time_unit}"
        )
    return f"{sites}, {steps}".rstrip()


def _time(time: float) -> str:
    """Whole numbers in full, as they may be seconds since 1970."""
    return f"{time:.15g}" if time.is_integer() else f"{time:.6g}"


def _facts(dataset: Dataset) -> dict[str, Any]:
    geometry = dataset.geometry()
    facts: dict[str, Any] = {
        "path": str(dataset.path),
        "files": list(map(str, dataset.files)),
        "format": dataset.format,
        "title": dataset.title,
        "kind": geometry.kind,
        "dimension": geometry.dimension,
        "sites": geometry.size,
        f"{geometry.site_name}s": geometry.size,
        "steps": dataset.step_count,
        "times": dataset.times.tolist(),
        "time_unit": dataset.time_unit,
        "fields": list(dataset.fields),
        "element_fields": [name for name, f in dataset.fields.items() if f.location == "element"],
        "status": dataset.status_field,
        "groups": {name: group.fields for name, group in dataset.groups.items()},
        "displacement": dataset.displacement,
        "class": dataset.class_field,
        "notes": dataset.notes,
    }
    if geometry.shape:
        facts["shape"] = list(geometry.shape)
    if geometry.kind == "mesh":
        blocks = zip(geometry.block_names, geometry.block_sizes, strict=True)
        facts["blocks"] = [{"name": name, "elements": size} for name, size in blocks]
    return facts


def _field_rows(dataset: Dataset) -> list[list[str]]:
    roles = {dataset.displacement: "displacement", dataset.velocity: "velocity"}
    owners = {
        field: f"{roles.get(name, group.kind)} {name}"
        for name, group in dataset.groups.items()
        for field in group.fields
    }
    site = dataset.geometry().site_name
    rows = []
    for name, field in dataset.fields.items():
        kind = "per element" if field.location == "element" else f"per {site}"
        if field.categories:
            kind = f"{len(field.categories)} categories"
        rows.append([name, kind, owners.get(name, ""), _remark(dataset, name)])
    return rows


def _remark(dataset: Dataset, name: str) -> str:
    if name == dataset.class_field:
        return "the class"
    if name == dataset.status_field:
        return "tells which elements are dead"
    return "" if dataset.fields[name].is_feature else "not a feature"
