from pathlib import Path
from typing import TYPE_CHECKING

import click

from avatar.cli import options
from avatar.cli.output import progress_bars
from avatar.cli.tuning import import_numba_without_blas
from avatar.errors import counted

if TYPE_CHECKING:
    from avatar.workflow.applying.batch import Job


@click.command()
@click.argument("avatar")
@options.several_data
@options.output_folder
@options.steps
@options.write
@options.mapping
@options.several_labels
@click.option("--force", is_flag=True, help="Search again even where the outputs are current.")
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
    force: bool,
    workers: int | None,
    scheduler: str | None,
) -> None:
    """Search data with an avatar, and write the results."""
    import_numba_without_blas()
    from avatar.workflow.applying.batch import Batch
    from avatar.workflow.applying.search import ApplyOptions
    from avatar.workflow.library import load
    from avatar.workflow.scheduler import connected

    model, jobs = load(avatar), []
    with connected(scheduler) as client, progress_bars() as bar:
        batch = Batch(model, folder, ApplyOptions(steps, mapping, workers, client), write, force)
        for job in batch.run(data, labels, lambda job: bar(job.path.name)):
            report(job)
            jobs.append(job)
    for path in batch.write_index(jobs):
        click.echo(f"Wrote {path}")
    if failed := [str(job.path) for job in jobs if job.error]:
        if len(jobs) > 1:
            raise click.ClickException(
                f"{len(failed)} of {len(jobs)} inputs failed: {', '.join(failed)}"
            )
        raise SystemExit(1)


def report(job: "Job") -> None:
    if job.result is None:
        click.echo(f"Error: {job.error}", err=True)
    elif job.skipped:
        click.echo(f"{job.path}: skipped, its outputs are up to date (--force repeats it)")
    else:
        levels, steps = job.result.level_names, len(job.result.steps)
        counts = [*zip(levels.names, job.result.counts.sum(axis=0), strict=True)][levels.ordered :]
        found = ", ".join(f"{count:,} {name}" for name, count in counts)
        click.echo(f"{job.path}: {found} in {counted(steps, 'step')}")
        for path in job.outputs[:12]:
            click.echo(f"  {path}")
        if len(job.outputs) > 12:
            click.echo(f"  and {len(job.outputs) - 12} more files")
