from pathlib import Path
from typing import TYPE_CHECKING

import click

from avatar.cli import options
from avatar.cli.output import progress_bars
from avatar.errors import counted

if TYPE_CHECKING:
    from avatar.findings.stored import StoredResult
    from avatar.workflow.applying.batch import BatchItem

_FILES_LISTED = 12


@click.command()
@click.argument("avatar")
@options.several_data
@options.output_folder
@options.steps
@options.write
@options.mapping
@options.several_labels
@click.option(
    "--features", is_flag=True, help="Add the features that the rules use to the annotated copy."
)
@click.option("--force", is_flag=True, help="Search again, and keep no step of an earlier result.")
@options.workers
@options.scheduler
def command(
    avatar: str,
    data: tuple[Path, ...],
    folder: Path,
    steps: str | None,
    write: str | None,
    mapping: dict[str, str],
    labels: tuple[Path, ...],
    features: bool,
    force: bool,
    workers: int | None,
    scheduler: str | None,
) -> None:
    """Search data with an avatar, and write the results.

    Steps that the folder already has, from the same avatar and unchanged data, are kept.
    """
    from avatar.workflow.applying.batch import Batch
    from avatar.workflow.applying.search import ApplyOptions
    from avatar.workflow.library import load
    from avatar.workflow.scheduler import connected

    model = load(avatar)
    with connected(scheduler) as client, progress_bars() as start_bar:
        choices = ApplyOptions(steps, mapping, workers, client, features, force)
        batch = Batch(model, data, folder, choices, write, labels)
        for item in batch.run(lambda item: start_bar(str(item.path))):
            _report(item)
    for path in batch.write_index():
        click.echo(f"Wrote {path}")
    failed = [str(item.path) for item in batch.items if item.error]
    if failed and len(batch.items) > 1:
        raise click.ClickException(
            f"{len(failed)} of {len(batch.items)} inputs failed: {', '.join(failed)}"
        )
    if failed:
        raise SystemExit(1)


def _report(item: BatchItem) -> None:
    applied = item.applied
    if applied is None:
        click.echo(f"Error: {item.error}", err=True)
        return
    result = applied.result
    if applied.skipped:
        click.echo(f"{item.path}: skipped, its outputs are up to date (--force repeats it)")
        for warning in result.warnings:
            click.echo(f"Warning: {item.path}: {warning}", err=True)
        return
    summary = f"{item.path}: {_found(result)} in {counted(len(result.steps), 'step')}"
    if kept := len(result.steps) - applied.new_steps:
        summary += f" ({applied.new_steps} new, {kept} kept)"
    click.echo(summary if result.vouched else f"{summary}; not vouched for")
    for miss in result.nearest_misses[:1]:
        click.echo(
            f"  Nearest miss: id {miss['node']} at step {miss['step']}, where {miss['unmet']}"
        )
    for path in applied.outputs[:_FILES_LISTED]:
        click.echo(f"  {path}")
    if len(applied.outputs) > _FILES_LISTED:
        click.echo(f"  and {len(applied.outputs) - _FILES_LISTED} more files")


def _found(result: StoredResult) -> str:
    """The sites at each level but the background. Among a table's classes there is none."""
    levels = result.level_names
    first = 1 if levels.ordered or result.record.dimension else 0
    totals = result.counts.sum(axis=0)
    return ", ".join(f"{totals[level]:,} {levels[level]}" for level in range(first, len(levels)))
