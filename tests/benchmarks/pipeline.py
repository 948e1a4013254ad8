"""Train and apply beside their peers. Each function prints one section of docs/performance.md."""

import pickle
import shutil
import sys
import tempfile
from functools import cache, partial
from pathlib import Path

import numpy as np

import avatar
from avatar.workflow.training.options import TrainOptions
from avatar.workflow.training.rows import Sampler
from avatar.workflow.training.train import learn
from tests import events
from tests.benchmarks import peer
from tests.benchmarks.timing import (
    AVATAR,
    ROOT,
    SAMPLE,
    SAMPLE_LABELS,
    process,
    sample_truth,
    seconds,
    table,
    tiled,
)

PEER = (sys.executable, peer.__file__)
KINDS = {"`--no-derived`": False, "default": True}


@cache
def trained(folder, derived):
    return avatar.train(SAMPLE, SAMPLE_LABELS, steps="odd", derived=derived).save(
        folder / f"{derived}.json"
    )


@cache
def truth_file(folder):
    np.save(folder / "truth.npy", sample_truth())
    return folder / "truth.npy"


def emptied(folder):
    def empty():
        shutil.rmtree(folder / "out", ignore_errors=True)
        (folder / "out").mkdir()

    return empty


def timed_apply(folder, derived, data, *options, **environment):
    command = ("apply", trained(folder, derived), data, "-o", folder / "out", *options)
    return process(*AVATAR, *command, before=emptied(folder), **environment)


def apply(folder):
    big, _ = tiled(folder, 100)
    copy, fresh = folder / "out/copy.ex2", emptied(folder)
    found = {"`cp`": process("cp", big, copy, before=fresh)}
    for name, repeats in (("tree", 3), ("XGBoost", 1)):
        (folder / "peer.pkl").write_bytes(
            pickle.dumps(peer.train(name, SAMPLE, truth_file(folder)))
        )
        found[f"Script, {name}"] = process(
            *PEER, "apply", folder / "peer.pkl", big, copy, before=fresh, repeats=repeats
        )
    for kind, derived in KINDS.items():
        found[f"Avatar, {kind}, Exodus"] = timed_apply(folder, derived, big, "--write", "exodus")
        found[f"Avatar, {kind}, all three outputs"] = timed_apply(folder, derived, big)
    script = found["Script, tree"][0]
    table(
        ["Job", "Seconds", "GB", "Speed against the tree script"],
        [[job, *own, f"{script / own[0]:.1f}×"] for job, own in found.items()],
    )


def train(folder):
    (big, labels), rows, truth = tiled(folder, 100), [], sample_truth()

    def f1(model):
        return f"{events.f1(avatar.load(model).apply(SAMPLE, 'even'), truth, range(1, 44, 2)):.3f}"

    for kind, derived in KINDS.items():
        options = (
            "--steps",
            "odd",
            "-o",
            folder / "big.json",
            "--derived" if derived else "--no-derived",
        )
        cost = process(*AVATAR, "train", big, "--labels", labels, *options)
        rows.append(
            [f"Avatar, {kind}", *cost, f1(folder / "big.json"), f1(trained(folder, derived))]
        )
    for name in ("XGBoost", "LightGBM"):
        rows.append(
            [
                f"{name}, the file's variables",
                *process(*PEER, "train", name, big, truth_file(folder), repeats=1),
                "",
                "",
            ]
        )
    table(["22 million rows", "Seconds", "GB", "F1", "F1 from the sample alone"], rows)


def learner(folder):
    run, rows = avatar.open(SAMPLE), []
    labels = [avatar.Labels(run, SAMPLE_LABELS)]
    for kind, derived in KINDS.items():
        options = TrainOptions(steps="odd", derived=derived)
        sampled = Sampler(labels, options).rows()
        x, y = (
            np.nan_to_num(sampled.sample.values.T.copy(), posinf=1e30),
            np.maximum(sampled.sample.levels, 0),
        )
        peers = [
            seconds(partial(peer.make(name).fit, x, y), 2)
            for name in ("tree", "XGBoost", "LightGBM")
        ]
        whole = seconds(partial(avatar.train, run, labels, steps="odd", derived=derived))
        rows.append(
            [
                f"{kind}, {x.shape[1]} features",
                seconds(partial(learn, sampled, labels, options)),
                whole,
                *peers,
            ]
        )
    table(
        [
            "221,936 rows, seconds",
            "Avatar",
            "Avatar, with reading and features",
            "Tree",
            "XGBoost",
            "LightGBM",
        ],
        rows,
    )

    few = events.dabs(run, sample_truth(), [10, 24, 38], seed=0)
    print(f"A dozen dabs train from scratch in {seconds(partial(avatar.train, run, few)):.2f} s.\n")

    model, rates = avatar.load(trained(folder, False)), {}
    fields = {
        name: np.tile(np.concatenate([run.read(s, name) for s in range(44)]), 4)
        for name in run.fields
    }
    x, columns = (
        np.stack(list(fields.values()), axis=1),
        [fields[term.name] for term in model.recipe.terms],
    )
    rates[f"Avatar, {len(model.rules)} rules"] = seconds(
        partial(model.ruleset.predict, columns, len(x), None), 10
    )
    for name in ("tree", "XGBoost", "LightGBM"):
        rates[name] = seconds(
            partial(peer.train(name, SAMPLE, truth_file(folder)).predict, x),
            3 if name == "tree" else 1,
        )
    table(
        ["Predictor", "Million rows a second"],
        [[name, len(x) / 1e6 / took] for name, took in rates.items()],
    )


def scaling(folder):
    rows = []
    for copies, repeats in ((10, 1), (100, 1), (10, 10)):
        data, labels = tiled(folder, copies, repeats)
        training = process(
            *AVATAR, "train", data, "--labels", labels, "-o", folder / "scaled.json", repeats=1
        )
        rows.append(
            [
                f"{10088 * copies:,} × {44 * repeats}",
                *timed_apply(folder, True, data, "--write", "exodus"),
                *training,
            ]
        )
    table(["Nodes × steps", "Apply, s", "Apply, GB", "Train, s", "Train, GB"], rows)
    big, rows = tiled(folder, 100)[0], []
    for kind, derived in KINDS.items():
        model, run = avatar.load(trained(folder, derived)), avatar.open(big)
        one, two = (seconds(partial(model.apply, run, workers=n)) for n in (1, 2))
        whole = [
            timed_apply(folder, derived, big, "--write", "exodus", "--workers", n)[0]
            for n in (1, 2)
        ]
        rows.append([kind, one, two, f"{one / two:.1f}×", *whole, f"{whole[0] / whole[1]:.1f}×"])
    table(
        [
            "Seconds",
            "Search, 1 worker",
            "2 workers",
            "Gain",
            "Command, 1 worker",
            "2 workers",
            "Gain",
        ],
        rows,
    )


def first_run(folder):
    """A copy of the package in which no cache can be made stands for a read-only install."""
    with tempfile.TemporaryDirectory() as name:
        frozen = Path(name, "site")
        for package in (ROOT / "avatar", ROOT / "plugins/avatar_plugins"):
            shutil.copytree(
                package, frozen / package.name, ignore=shutil.ignore_patterns("__pycache__")
            )
        for package in list(frozen.rglob("__init__.py")):
            package.with_name("__pycache__").touch()
        jobs = {
            "train": ("train", SAMPLE, "--labels", SAMPLE_LABELS, "-o", folder / "first.json"),
            "apply": ("apply", trained(folder, True), SAMPLE, "-o", folder / "out", "--force"),
        }
        rows = []
        for job, args in jobs.items():
            places = {
                "PYTHONPATH": str(frozen),
                "PYTHONSAFEPATH": "1",
                "XDG_CACHE_HOME": f"{name}/{job}",
            }
            rows.append(
                [f"`{job}`", *(process(*AVATAR, *args, repeats=n, **places)[0] for n in (1, 2))]
            )
    table(["The sample, read-only install", "First run, s", "Later runs, s"], rows)


def commands(folder):
    columns, model, out = [], trained(folder, True), folder / "out"
    for (data, labels), copies in (((SAMPLE, SAMPLE_LABELS), 1), (tiled(folder, 100), 100)):
        truth, scratch = np.tile(sample_truth()[::4], copies), folder / "scratch.jsonl"
        steps, nodes = np.nonzero(truth)
        np.savetxt(
            folder / "picks.csv",
            np.c_[4 * steps + 1, nodes + 1, truth[steps, nodes]],
            "%d",
            ",",
            header="step,node,saliency",
            comments="",
        )
        run, given = avatar.open(data), ("--labels", labels)
        few = avatar.Labels(run, folder / f"three{copies}.jsonl")
        few.paint([10, 24, 38], np.arange(500), 1)
        jobs = {
            "--help": ["--help"],
            "info": ["info", data],
            "label --from (11 steps)": [
                "label",
                data,
                "--from",
                folder / "picks.csv",
                "--labels",
                scratch,
            ],
            "label --where": [
                "label",
                data,
                "--where",
                "VELZ < -4000",
                "--level",
                1,
                "--labels",
                scratch,
            ],
            "export (3 steps)": ["export", data, "--labels", few.path, "-o", out],
            "train": ["train", data, *given, "-o", folder / "scaled.json"],
            "rules": ["rules", model],
            "evaluate": ["evaluate", model, data, *given],
            "suggest": ["suggest", data],
            "suggest --avatar": ["suggest", data, "--avatar", model],
            "apply": ["apply", model, data, "-o", out, "--force"],
            "query --top 5": ["query", out, "--top", 5],
            "query --node 1500": ["query", out, "--node", 1500],
        }
        emptied(folder)()
        columns.append(
            [
                process(*AVATAR, *args, repeats=2, before=partial(scratch.unlink, True))[0]
                for args in jobs.values()
            ]
        )
    table(
        ["Command", "The sample, s", "A million nodes, s"],
        zip((f"`{job}`" for job in jobs), *columns, strict=True),
    )
