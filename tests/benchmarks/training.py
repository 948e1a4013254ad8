"""`avatar train` beside its peers. Each of `SECTIONS` prints one of docs/performance.md."""

from functools import partial

import numpy as np

import avatar
from avatar.workflow.training.fitting import fit
from avatar.workflow.training.options import TrainOptions
from avatar.workflow.training.rows import Sampler
from tests import events
from tests.benchmarks import peer
from tests.benchmarks.applying import KINDS
from tests.benchmarks.timing import (
    AVATAR,
    PEER,
    SAMPLE,
    SAMPLE_LABELS,
    process,
    sample_truth,
    seconds,
    table,
)

LEARNERS = ("tree", "XGBoost", "LightGBM")


def train(inputs):
    data, labels = inputs.large_run()
    model = inputs.scratch / "large.json"
    rows = []
    for kind, derived in KINDS.items():
        options = ("--steps", "odd", "--derived" if derived else "--no-derived", "-o", model)
        cost = process(*AVATAR, "train", data, "--labels", labels, *options, repeats=2)
        rows.append([f"Avatar, {kind}", *cost, _f1(model), _f1(inputs.sample_avatar(derived))])
    table(["Sampling 22 million rows", "Seconds", "GB", "F1", "F1 from the sample alone"], rows)


def train_boosted(inputs):
    files = (inputs.large_run().data, inputs.truth())
    rows = [[name, *process(*PEER, "train", name, *files, repeats=1)] for name in LEARNERS[1:]]
    table(["All 22 million rows, the file's variables", "Seconds", "GB"], rows)


def volume(inputs):
    data, labels = inputs.volume()
    model = inputs.scratch / "volume.json"
    training = process(*AVATAR, "train", data, "--labels", labels, "-o", model, repeats=2)
    command = ("apply", model, data, "-o", inputs.out)
    applying = process(*AVATAR, *command, before=inputs.empty_out, repeats=2)
    table(["Command", "Seconds", "GB"], [["`train`", *training], ["`apply`", *applying]])


def learner(inputs):
    run = avatar.open(SAMPLE)
    labels = [avatar.Labels(run, SAMPLE_LABELS)]
    steps = "21" if inputs.small else "odd"
    rows = []
    for kind, derived in KINDS.items():
        options = TrainOptions(steps=steps, derived=derived)
        sampled = Sampler(labels, options).rows()
        features = np.nan_to_num(sampled.sample.values.T.copy(), posinf=1e30)
        levels = np.maximum(sampled.sample.levels, 0)
        learning = seconds(partial(fit, sampled, labels, options), 2)
        whole = seconds(partial(avatar.train, run, labels, steps=steps, derived=derived), 2)
        peers = [seconds(partial(peer.make(name).fit, features, levels), 1) for name in LEARNERS]
        rows.append([f"{kind}, {features.shape[1]} features", learning, whole, *peers])
    ours = ["Avatar", "Avatar, with reading and features"]
    table([f"{len(levels):,} rows, seconds", *ours, "Tree", "XGBoost", "LightGBM"], rows)

    few = events.dabs(run, sample_truth(), [10, 24, 38], seed=0)
    print(f"A dozen dabs train from scratch in {seconds(partial(avatar.train, run, few)):.2f} s.")


def predictor(inputs):
    run = avatar.open(SAMPLE)
    model = avatar.load(inputs.sample_avatar(derived=False))
    steps = [21] if inputs.small else [*range(run.step_count)] * 4
    fields = {name: np.concatenate([run.read(step, name) for step in steps]) for name in run.fields}
    rows = np.stack(list(fields.values()), axis=1)
    columns = [fields[term.name] for term in model.recipe.terms]
    ours = partial(model.ruleset.predict, columns, len(rows), None)
    times = {f"Avatar, {len(model.rules)} rules": seconds(ours, 10)}
    for name in LEARNERS:
        times[name] = seconds(partial(peer.train(name, SAMPLE, inputs.truth()).predict, rows), 1)
    rates = [[name, len(rows) / 1e6 / took] for name, took in times.items()]
    table(["Predictor", "Million rows a second"], rates)


def _f1(model):
    result = avatar.load(model).apply(SAMPLE, "even")
    return f"{events.f1(result, sample_truth(), range(1, 44, 2)):.3f}"


SECTIONS = (train, train_boosted, volume, learner, predictor)
