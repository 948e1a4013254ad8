"""`avatar query`: ask an output folder what was found, where, and why."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

import click

from avatar.cli import options
from avatar.cli.output import print_json, print_table

if TYPE_CHECKING:
    from avatar.findings.explaining import Why
    from avatar.findings.query import Matches, Summary

_TABLE_ROWS = 100
_EXPLAINED_ROWS = 3  # with more, only the best row's reasons are spelt out unasked
_LISTED_RULES = 6
_HEADERS = {"level_name": "level", "step_name": "name", "why": "rules"}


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
    "--step", "--steps", "step", metavar="N", multiple=True, help="Such as 7, last, odd or 1-10."
)
@click.option(
    "--level",
    "--class",
    "level",
    metavar="LEVEL",
    multiple=True,
    help="A name or number, salient, all, or 'no data'.",
)
@click.option("--block", metavar="NAME", help="Only the nodes of this block.")
@click.option("--region", metavar="RANK", multiple=True, help="Only the sites of this region.")
@click.option(
    "--outcome",
    metavar="missed|false|wrong",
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
    node: tuple[str, ...],
    pixel: tuple[str, ...],
    step: tuple[str, ...],
    level: tuple[str, ...],
    block: str | None,
    region: tuple[str, ...],
    outcome: str | None,
    labels: Path | None,
    top: int | None,
    why: bool | None,
    name: str | None,
    as_json: bool,
) -> None:
    """Ask what was found in DIR, where, and why.

    With no filter, prints a summary and the top regions.
    """
    from avatar.findings.filters import Filters
    from avatar.findings.query import ask_folder

    filters = Filters(
        node=node or None,
        pixel=";".join(pixel) if pixel else None,
        step=",".join(step) if step else None,
        level=level or None,
        block=block,
        region=region or None,
        outcome=outcome,
    )
    if not (top or as_json or filters.is_empty or filters.names_sites):
        top = _TABLE_ROWS
    answers = ask_folder(folder, filters, top, why, name, labels)
    if as_json:
        print_json({"results": answers})
        return
    for index, answer in enumerate(answers):
        if index:
            _say()
        if "rows" in answer:
            _print_matches(cast("Matches", answer), why)
        else:
            _print_summary(answer, why)


def _say(text: str = "") -> None:
    click.echo("".join(letter if letter.isprintable() else "?" for letter in text))


def _print_summary(summary: Summary, why: bool | None) -> None:
    avatar = f"{summary['user']}'s avatar for {summary['category']}"
    _say(f"{summary['name']}: {summary['searched']}, by {avatar}")
    _say(summary["found"])
    _say(summary["trust"])
    _say("This run is vouched for." if summary["vouched"] else "This run is not vouched for.")
    for warning in summary["warnings"]:
        _say(f"Warning: {warning}")
    for note in summary["notes"]:
        _say(f"Note: {note}")
    _say()
    if summary["regions"]:
        _print_regions(summary, why)
    elif summary["nearest_misses"]:
        _say("The nearest misses:")
        keys = ["step", "node", "score", "points_short", "rule", "unmet"]
        misses = ([dict(miss)[key] for key in keys] for miss in summary["nearest_misses"])
        print_table([key.replace("_", " ") for key in keys], misses)
    else:
        totals = map(sum, zip(*summary["counts"], strict=True))
        counts = list(zip(summary["levels"], totals, strict=True))
        if missing := sum(summary["missing"]):
            counts.append(("no data", missing))
        print_table(["level" if summary["ordered"] else "class", "count"], counts)


def _print_regions(summary: Summary, why: bool | None) -> None:
    from avatar.findings.filters import spans_text

    regions = summary["regions"]
    level = "level" if summary["ordered"] else "class"
    place = "pixel" if "pixel" in regions[0] else "position"
    print_table(
        ["region", "steps", "step", level, "size", "score", "node", place, "rules"],
        (
            [
                region["rank"],
                spans_text([(region["first_step"], region["last_step"])]),
                region["step"],
                summary["levels"][region["level"]],
                region["size"],
                region["score"],
                region["node"],
                _cell(region.get("pixel") or region["position"]),
                _cell(region["why"]),
            ]
            for region in regions
        ),
    )
    if why is not False:
        for region in regions if why else regions[:1]:
            site = f"region {region['rank']}, node {region['node']}"
            _print_reasons(site, region["step"], region["score"], region["why"])
    if regions[0]["command"]:
        _say()
        _say(f"To see region 1: {regions[0]['command']}")


def _print_matches(matches: Matches, why: bool | None) -> None:
    rows = matches["rows"]
    _say(f"{matches['name']}: {_count_text(matches['total'], len(rows))}")
    for note in matches["notes"]:
        _say(note)
    for warning in matches["warnings"]:
        _say(f"Warning: {warning}")
    if not rows:
        return
    hidden = {"level", "node", "position"} if "pixel" in rows[0] else {"level"}
    keys = [key for key in rows[0] if key not in hidden]
    cells = ([_cell(value) for key, value in row.items() if key in keys] for row in rows)
    noun = "node" if "position" in rows[0] else "row"
    headers = _HEADERS | {"node": noun}
    print_table([headers.get(key, key) for key in keys], cells)
    if not why and len(rows) > _EXPLAINED_ROWS:
        rows = [max(rows, key=lambda row: (row["level"] >= 0, row["score"]))]
    for row in rows:
        if (reasons := row.get("why")) and row["score"] is not None:
            site = _cell(row["pixel"]) if "pixel" in row else f"{noun} {row['node']}"
            _print_reasons(site, row["step"], row["score"], reasons)


def _count_text(total: int | None, shown: int) -> str:
    if total is None:
        return "no answer"
    count = "1 match" if total == 1 else f"{total:,} matches"
    if shown == total:
        return count
    return f"{count}, of which the best {shown:,}; --top N or --json gives more"


def _cell(value: Any) -> Any:
    """A list as its items, and reasons as the numbers of their rules."""
    if isinstance(value, list):
        return ", ".join(f"{item:.6g}" if isinstance(item, float) else str(item) for item in value)
    if isinstance(value, dict):
        numbers = [str(rule["rule"]) for rule in value["rules"]]
        if len(numbers) > _LISTED_RULES:
            numbers[_LISTED_RULES:] = ["…"]
        return " ".join(numbers)
    return value


def _value_text(value: float | str | None) -> str:
    if value is None:
        return "missing"
    return value if isinstance(value, str) else f"{value:.9g}"


def _print_reasons(site: str, step: int, score: float, why: Why) -> None:
    title = f"Why {site} scores {score:.3f} at step {step}:"
    _say()
    if not why["rules"]:
        _say(f"{title} no rule holds")
        return
    lines = []
    for rule in why["rules"]:
        points = f"{rule['points']:+} {rule['level']}" if "level" in rule else rule["points"]
        heading: list[object] = [rule["rule"], points]
        for condition in rule["conditions"]:
            lines.append([*heading, _value_text(condition["value"]), condition["test"]])
            heading = [None] * len(heading)
    _say(title)
    print_table(["rule", "points", "value", "test"], lines)
