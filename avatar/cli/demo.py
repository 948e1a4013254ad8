from pathlib import Path

import click

from avatar.cli import options
from avatar.cli.evaluate import print_scores

PACKAGE = Path(__file__).parent.parent
#: Named by its path, since importing `avatar.notebook` loads Matplotlib.
NOTEBOOK = PACKAGE / "notebook" / "sweep.ipynb"


@click.command()
@click.argument("folder", metavar="[DIR]", type=options.PATH, default="avatar-demo")
def command(folder: Path) -> None:
    """Train on the sample's odd steps, and search its even ones."""
    import shlex

    from avatar.workflow.export import export
    from avatar.workflow.inputs import open as open_data
    from avatar.workflow.train import train

    data, labels = _copy_sample(folder)
    run = open_data(data)
    click.echo("The sample is our own simulation of a can being crushed. Its labels are computed")
    click.echo("from plastic strain, which the file does not hold.\n")
    avatar = train(run, labels, steps="odd", category="crush")
    path = avatar.save(folder / "crush.avatar.json")
    click.echo(
        f"Learned {len(avatar.rules)} rules from the odd steps "
        f"({avatar.trained_on[0].rows:,} rows). On the even steps:\n"
    )
    print_scores(avatar.evaluate(run, labels, steps="even"))
    written = export(run, folder, labels) + avatar.apply(run, "even", labels=labels).save(folder)
    click.echo("\nWrote:\n" + "\n".join(f"  {file}" for file in written))

    def quoted(name: str) -> str:
        return shlex.quote(str(folder / name))

    click.echo(
        f"\nNext:\n  Paint your own:   avatar view {quoted(data.name)}"
        f"\n  Read the rules:   avatar rules {quoted(path.name)}"
        f"\n  In a browser:     open {quoted('crush.report.html')}"
        f"\n  In ParaView:      open {quoted('crush.saliency.ex2')}, at an even step"
        f"\n  In a notebook:    jupyter lab {quoted(NOTEBOOK.name)}"
    )


def _copy_sample(folder: Path) -> list[Path]:
    """Copy the run, its labels and the notebook, and return the first two.

    Never over a file that the user has changed or put there.
    """
    import shutil

    from avatar.errors import AvatarError
    from avatar.files import Outputs

    home = PACKAGE / "sample"
    if not home.is_dir():  # in a checkout
        home = PACKAGE.parent / "sample_meshes"
    sources = [home / "crush.ex2", home / "crush.labels.jsonl"]
    with Outputs(folder) as outputs:
        for source in sources:
            copy = folder / source.name
            if not copy.exists():
                shutil.copyfile(source, outputs.stage(source.name))
            elif not copy.read_bytes().startswith(source.read_bytes()):  # labels may have grown
                raise AvatarError(
                    f"{copy} exists and is not the sample; give the demo another folder"
                )
        if not (folder / NOTEBOOK.name).exists():
            shutil.copyfile(NOTEBOOK, outputs.stage(NOTEBOOK.name))
    return [folder / source.name for source in sources]
