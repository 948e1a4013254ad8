from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from avatar.cli import options
from avatar.cli.output import print_json, print_table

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
    geometry, times = dataset.geometry(), dataset.times
    shape = f" ({' × '.join(map(str, facts['shape'][::-1]))})" if "shape" in facts else ""
    span = (
        f", time {times[0]:.6g} to {times[-1]:.6g}" if dataset.temporal and len(times) > 1 else ""
    )
    click.echo(f"{data}: {dataset.format}" + (f", {dataset.title!r}" if dataset.title else ""))
    click.echo(
        f"{geometry.size:,} {geometry.site_name}s{shape}, "
        f"{len(times)} step{'s' * (len(times) != 1)}{span}"
    )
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


def _facts(dataset: "Dataset") -> dict[str, Any]:
    from avatar.data import Grid, Mesh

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
        "fields": list(dataset.fields),
        "element_fields": [name for name, f in dataset.fields.items() if f.location == "element"],
        "groups": {name: group.fields for name, group in dataset.groups.items()},
        "displacement": dataset.displacement,
        "class": dataset.class_field,
        "notes": dataset.notes,
    }
    if isinstance(geometry, Grid):
        facts["shape"] = list(geometry.shape)
    if isinstance(geometry, Mesh):
        facts["blocks"] = [
            {"name": block.name, "elements": len(block)} for block in geometry.blocks
        ]
    return facts


def _field_rows(dataset: "Dataset") -> list[list[str]]:
    roles = {dataset.displacement: "displacement", dataset.velocity: "velocity"}
    owners = {
        field: f"{roles.get(name, group.kind)} {name}"
        for name, group in dataset.groups.items()
        for field in group.fields
    }
    site = dataset.geometry().site_name
    return [
        [
            name,
            f"{len(field.categories)} categories"
            if field.categories
            else f"per {field.location.replace('site', site)}",
            owners.get(name, ""),
            "the class"
            if name == dataset.class_field
            else ""
            if field.is_feature
            else "not a feature",
        ]
        for name, field in dataset.fields.items()
    ]
