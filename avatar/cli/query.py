"""`avatar query`: ask an output folder what was found, where, and why."""

from pathlib import Path
from typing import Any

import click

from avatar.cli import options

_TABLE_ROWS = 100


@click.command()
@click.argument("folder", metavar="DIR", type=options.PATH)
@click.option(
    "--node", "--row", "node", metavar="ID", multiple=True, help="Such as 17 or 17,40-60."
)
@click.option(
    "--pixel",
    "--voxel",
    "pixel",
    metavar="X,Y",
    multiple=True,
    help="From 0; or 10-20,5-8; or X,Y,Z.",
)
@click.option(
    "--step", "--steps", "step", metavar="N", multiple=True, help="Such as 7, odd or 1-10."
)
@click.option("--level", metavar="LEVEL", multiple=True, help="A name or number, salient, or all.")
@click.option("--block", metavar="NAME", help="Only the nodes of this block.")
@click.option("--region", metavar="RANK", multiple=True, help="Only the sites of this region.")
@click.option(
    "--outcome",
    type=click.Choice(["missed", "false", "wrong"], case_sensitive=False),
    help="Only sites that disagree with the labels in this way.",
)
@options.labels
@click.option(
    "--top", type=click.IntRange(1), metavar="N", help="The best N regions; with a filter, sites."
)
@click.option("--why/--no-why", default=None, help="The deciding rules. On for --node and --pixel.")
@click.option("--name", metavar="NAME", help="One of the folder's results. By default, all.")
@options.as_json
def command(
    folder: Path,
    name: str | None,
    labels: Path | None,
    as_json: bool,
    pixel: tuple[str, ...],
    **question: Any,
) -> None:
    """Ask what was found in DIR, where, and why.

    With no filter, prints a summary and the top regions.
    """
    from avatar.cli.output import print_json
    from avatar.findings.query import answer_all

    question = {key: None if value == () else value for key, value in question.items()}
    question["step"] = question["step"] and ",".join(question["step"])
    question["pixel"] = ";".join(pixel) if pixel else None
    if as_json:
        print_json({"results": answer_all(folder, name, labels, **question)})
        return
    is_open = any(question[key] for key in ("step", "level", "block", "region", "outcome"))
    if is_open and not (question["node"] or pixel):
        question["top"] = question["top"] or _TABLE_ROWS
    for index, found in enumerate(answer_all(folder, name, labels, **question)):
        if index:
            _say("")
        if "rows" in found:
            _print_rows(found, question["why"])
        else:
            _print_summary(found, question["why"])


def _say(text: str) -> None:
    click.echo("".join(letter if letter.isprintable() else "?" for letter in text))


def _print_summary(found: dict[str, Any], why: bool | None) -> None:
    from avatar.cli.output import print_table

    _say(
        f"{found['name']}: {found['searched']}, by {found['user']}'s avatar for {found['category']}"
    )
    for line in (found["found"], found["trust"], *(f"Warning: {w}" for w in found["warnings"]), ""):
        _say(line)
    if not (regions := found["regions"]):
        totals = map(sum, zip(*found["counts"], strict=True))
        print_table(["level", "count"], zip(found["levels"], totals, strict=True))
        return
    place = "pixel" if "pixel" in regions[0] else "position"
    rows = [
        [
            region["rank"],
            found["levels"][region["level"]],
            f"{region['first_step']}-{region['last_step']}",
            *(region[key] for key in ("step", "size", "score", "node")),
            _cell(region[place]),
            _rule_numbers(region["why"]),
        ]
        for region in regions
    ]
    print_table(["region", "level", "steps", "step", "size", "score", "node", place, "rules"], rows)
    for region in [] if why is False else regions if why else regions[:1]:
        _print_reasons(region, f"region {region['rank']}, node {region['node']}")
    if regions[0]["command"]:
        _say("")
        _say(f"To see region 1: {regions[0]['command']}")


def _print_rows(found: dict[str, Any], why: bool | None) -> None:
    from avatar.cli.output import print_table

    rows, total = found["rows"], found["total"]
    cut = f", of which the best {len(rows):,}; --top N or --json gives more" * (len(rows) < total)
    _say(f"{found['name']}: {total:,} {'match' if total == 1 else 'matches'}{cut}")
    for note in found["notes"]:
        _say(note)
    if not rows:
        return
    hidden = {"level", "node", "position"} if "pixel" in rows[0] else {"level"}
    keys = [key for key in rows[0] if key not in hidden]
    headers = [{"level_name": "level", "step_name": "name", "why": "rules"}.get(k, k) for k in keys]
    print_table(headers, ([_cell(row[key]) for key in keys] for row in rows))
    if "why" in rows[0]:
        for row in rows if why or len(rows) <= 3 else [max(rows, key=lambda row: row["score"])]:
            _print_reasons(row, _cell(row["pixel"]) if "pixel" in row else f"node {row['node']}")


def _cell(value: Any) -> Any:
    if isinstance(value, list):
        return ", ".join(f"{item:.6g}" if isinstance(item, float) else str(item) for item in value)
    return _rule_numbers(value) if isinstance(value, dict) else value


def _rule_numbers(why: dict[str, Any]) -> str:
    numbers = [str(rule["rule"]) for rule in why["rules"]]
    return " ".join(numbers[:6]) + " …" * (len(numbers) > 6)


def _print_reasons(row: dict[str, Any], site: str) -> None:
    from avatar.cli.output import print_table

    rules = row["why"]["rules"]
    _say("")
    _say(
        f"Why {site} scores {row['score']:.3f} at step {row['step']}:"
        + " no rule holds" * (not rules)
    )
    lines = [
        [
            *((None, None) if index else (rule["rule"], rule["points"])),
            "missing" if condition["value"] is None else f"{condition['value']:.7g}",
            condition["test"],
        ]
        for rule in rules
        for index, condition in enumerate(rule["conditions"])
    ]
    if lines:
        print_table(["rule", "points", "value", "test"], lines)
