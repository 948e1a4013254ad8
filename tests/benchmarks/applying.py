"""`avatar apply` beside its peers. Each of `SECTIONS` prints one of docs/performance.md."""

import pickle
import sys
from functools import partial

import avatar
from tests.benchmarks import peer
from tests.benchmarks.timing import AVATAR, PEER, SAMPLE, process, seconds, table

KINDS = {"`--no-derived`": False, "default": True}
DEAR_FEATURES = ("spread(strain(DISPL), 4)", "gap(DISPL)")
PLAIN_READ = """
import sys, pyvista
reader = pyvista.get_reader(sys.argv[1])
for step in range(reader.number_time_points):
    reader.set_active_time_point(step)
    reader.read()
"""


def timed_apply(inputs, model, data, *options):
    command = ("apply", model, data, "-o", inputs.out, *options)
    return process(*AVATAR, *command, before=inputs.empty_out)


def timed_script(inputs, learner, repeats):
    model = inputs.scratch / "peer.pkl"
    model.write_bytes(pickle.dumps(peer.train(learner, SAMPLE, inputs.truth())))
    command = (*PEER, "apply", model, inputs.large_run().data, inputs.out / "copy.ex2")
    return process(*command, before=inputs.empty_out, repeats=repeats)


def apply(inputs):
    data = inputs.large_run().data
    only = ("--write", "exodus")
    found = {
        "`cp`": process("cp", data, inputs.out, before=inputs.empty_out),
        "Script, tree": timed_script(inputs, "tree", 2),
    }
    for kind, derived in KINDS.items():
        model = inputs.sample_avatar(derived)
        found[f"Avatar, {kind}, Exodus"] = timed_apply(inputs, model, data, *only)
    found["Avatar, default, all three outputs"] = timed_apply(inputs, inputs.sample_avatar(), data)
    for expression in DEAR_FEATURES:
        model = inputs.avatar_on(expression)
        found[f"Avatar on `{expression}`, Exodus"] = timed_apply(inputs, model, data, *only)
    script = found["Script, tree"][0]
    table(
        ["Job", "Seconds", "GB", "Speed against the tree script"],
        [[job, took, memory, f"{script / took:.1f}×"] for job, (took, memory) in found.items()],
    )


def apply_boosted(inputs):
    table(["Job", "Seconds", "GB"], [["Script, XGBoost", *timed_script(inputs, "XGBoost", 1)]])


def series(inputs):
    data, labels = inputs.series()
    model = avatar.train(data, labels, derived=False).save(inputs.scratch / "series.json")
    flat = partial(timed_apply, inputs, model, data, "--write", "flat")
    found = {
        "PyVista, only reading": process(sys.executable, "-c", PLAIN_READ, data),
        "Avatar, flat results, 1 worker": flat("--workers", 1),
        "Avatar, flat results": flat(),
    }
    read = found["PyVista, only reading"][0]
    table(
        ["Job", "Seconds", "GB", "Time against the read"],
        [[job, took, memory, f"{took / read:.2f}×"] for job, (took, memory) in found.items()],
    )


def scaling(inputs):
    rows = []
    for copies, repeats in ((10, 1), (100, 1), (10, 10)):
        data, labels = inputs.large_run(copies, repeats)
        run = avatar.open(data)
        applying = timed_apply(inputs, inputs.sample_avatar(), data, "--write", "exodus")
        command = ("train", data, "--labels", labels, "-o", inputs.out / "scaled.json")
        training = process(*AVATAR, *command, repeats=1)
        rows.append([f"{run.geometry().size:,} × {run.step_count}", *applying, *training])
    table(["Nodes × steps", "Apply, s", "Apply, GB", "Train, s", "Train, GB"], rows)


def workers(inputs):
    data = inputs.large_run().data
    run = avatar.open(data)
    rows = []
    for kind, derived in KINDS.items():
        model = inputs.sample_avatar(derived)
        search = partial(avatar.load(model).apply, run)
        command = partial(timed_apply, inputs, model, data, "--write", "exodus", "--workers")
        searches = [seconds(partial(search, workers=count)) for count in (1, 2)]
        commands = [command(count)[0] for count in (1, 2)]
        rows.append([kind, *_with_gain(*searches), *_with_gain(*commands)])
    later = ["2 workers", "Gain"]
    table(["Seconds", "Search, 1 worker", *later, "Command, 1 worker", *later], rows)


def _with_gain(one, two):
    return [one, two, f"{one / two:.1f}×"]


SECTIONS = (apply, apply_boosted, series, scaling, workers)
