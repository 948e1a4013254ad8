"""The commands as a user meets them. Each of `SECTIONS` prints one of docs/performance.md."""

from functools import partial

import numpy as np

import avatar
from tests.benchmarks.timing import AVATAR, SAMPLE, SAMPLE_LABELS, process, sample_truth, table


def first_run(inputs):
    training = ("--labels", SAMPLE_LABELS, "--steps", "odd", "-o", inputs.out / "first.json")
    jobs = {
        "demo": ("demo", inputs.out),
        "train": ("train", SAMPLE, *training),
        "apply": ("apply", inputs.sample_avatar(), SAMPLE, "-o", inputs.out),
    }
    rows = []
    for job, arguments in jobs.items():
        cache = str(inputs.scratch / f"compiled-for-{job}")
        run = partial(process, *AVATAR, *arguments, before=inputs.empty_out, NUMBA_CACHE_DIR=cache)
        first, _ = run(repeats=1)
        later, _ = run(repeats=2)
        rows.append([f"`{job}`", first, later, f"{first / later:.1f}×"])
    table(["The sample", "First run, s", "Later runs, s", "Ratio"], rows)


def commands(inputs):
    small = _time_commands(inputs, SAMPLE, SAMPLE_LABELS, repeats=1 if inputs.small else 2)
    large = _time_commands(inputs, *inputs.large_run(), repeats=1)
    rows = [[f"`{job}`", small[job], large[job]] for job in small]
    table(["Command", "The sample, s", "A million nodes, s"], rows)


def _time_commands(inputs, data, labels, repeats):
    run = avatar.open(data)
    model = inputs.sample_avatar()
    out = inputs.out
    inputs.empty_out()
    picks = _picks(run, inputs.scratch / "picks.csv")
    few = avatar.Labels(run, inputs.scratch / f"{data.stem}.jsonl")
    few.paint([10, 24, 38], np.arange(500), 1)
    imported = inputs.scratch / "imported.jsonl"
    label = ("label", data, "--labels", imported)
    jobs = {
        "--help": ["--help"],
        "info": ["info", data],
        "label --from (11 steps)": [*label, "--from", picks],
        "label --where": [*label, "--where", "VELZ < -4000", "--level", 1],
        "export (3 steps)": ["export", data, "--labels", few.path, "-o", out / "exported"],
        "train": ["train", data, "--labels", labels, "-o", inputs.scratch / "trained.json"],
        "rules": ["rules", model],
        "evaluate": ["evaluate", model, data, "--labels", labels],
        "suggest": ["suggest", data],
        "suggest --avatar": ["suggest", data, "--avatar", model],
        "apply": ["apply", model, data, "-o", out, "--force"],
        "query --top 5": ["query", out, "--top", 5],
        "query --node 1500": ["query", out, "--node", 1500],
        "table": ["table", out],
        "table --by region --peak": ["table", out, "--by", "region", "--peak", "magnitude(VEL)"],
        "relations --steps 30": ["relations", data, "--steps", 30],
        "patterns --avatar": ["patterns", data, "--avatar", model],
    }
    forget = partial(imported.unlink, missing_ok=True)
    return {
        job: process(*AVATAR, *arguments, repeats=repeats, before=forget)[0]
        for job, arguments in jobs.items()
    }


def _picks(run, path):
    """The salient nodes of every fourth step, as CSV."""
    sample = sample_truth()[::4]
    truth = np.tile(sample, run.geometry().size // sample.shape[1])
    steps, nodes = np.nonzero(truth)
    rows = np.column_stack([4 * steps + 1, nodes + 1, truth[steps, nodes]])
    np.savetxt(path, rows, "%d", ",", header="step,node,saliency", comments="")
    return path


SECTIONS = (first_run, commands)
