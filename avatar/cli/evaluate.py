from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from avatar.cli import options
from avatar.cli.output import print_json, print_table

if TYPE_CHECKING:
    from avatar.workflow.training.evaluate import Evaluation


@click.command()
@click.argument("avatar")
@options.several_data
@options.several_labels
@options.steps
@options.mapping
@options.class_field
@click.option(
    "--folds",
    type=click.IntRange(2, 100),
    metavar="K",
    help="Cross-validate by datasets, blocks of time or stratified rows.",
)
@click.option(
    "--split",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="Validate once, holding out this share.",
)
@click.option("--compare", is_flag=True, help="Validate one tree, naive Bayes and a forest too.")
@options.as_json
def command(
    avatar: str,
    data: tuple[Path, ...],
    labels: tuple[Path, ...],
    mapping: dict[str, str],
    as_json: bool,
    **choices: Any,
) -> None:
    """Score an avatar against labels."""
    from avatar.workflow.library import load

    model = load(avatar)
    rename, mask_values = model.recipe.split_mapping(mapping)
    answer = model.evaluate(data, labels or None, rename=rename, mapping=mask_values, **choices)
    if as_json:
        print_json(answer)
        return
    print_table(
        ["labelled \\ found", *answer["levels"]],
        ([name, *row] for name, row in zip(answer["levels"], answer["confusion"], strict=True)),
    )
    click.echo()
    print_scores(answer)
    click.echo()
    print_table(
        ["feature", "rules", "F1 lost if shuffled"],
        ([f["feature"], f["rules"], f["importance"]] for f in answer["features"][:10]),
    )
    if validation := answer.get("validation"):
        click.echo(f"\nTrained afresh, on the same features, in {validation['method']}:")
        names = list(validation["models"]["avatar"]["levels"])[:6]
        print_table(
            ["model", "accuracy", *(f"F1 {name}" for name in names)],
            (
                [name, scores["accuracy"], *(scores["levels"][level]["f1"] for level in names)]
                for name, scores in validation["models"].items()
            ),
        )
    for note in answer["notes"]:
        click.echo(f"\n{click.wrap_text(note)}")


def print_scores(answer: Evaluation) -> None:
    rows = answer["levels"] | ({"any salient": answer["salient"]} if answer["salient"] else {})
    print_table(
        ["level", "precision", "recall", "F1", "sites"],
        ([name, s["precision"], s["recall"], s["f1"], s["support"]] for name, s in rows.items()),
    )
    line = f"Accuracy {answer['accuracy']:.3f}"
    if regions := answer["regions"]:
        line += "; regions: {found} found, {missed} missed, {false} false".format(**regions)
    click.echo(line)
