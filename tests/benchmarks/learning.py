"""What each part of the learner gains: F1 with it and without it, for the hand that it is for.

It paints the odd steps of the real solver files in ../shared/data/study, and scores the even ones.
"""

import json
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import netCDF4
import numpy as np

import avatar
from avatar.learning import tuning
from tests import painters
from tests.benchmarks.timing import ROOT, table

STUDY = ROOT.parent / "shared/data/study"
SEEDS = range(2)


def prior(**changes):
    return {"PRIORS": {"mesh": tuning.PRIORS["mesh"]._replace(**changes)}}


#: Each part, the hand that needs it, and the tuning that turns it off.
PARTS = [
    ("The size principle", painters.sloppy, {"ROOM": 1e6}),
    ("Allowing for spill", painters.sloppy, {"SALIENT_RIGHT": 0.95, "SPILL_SITES": 0, "TOUCH": 0}),
    ("Recognising a neat hand", painters.neat, {"NEAT_HAND": -1e3}),
    ("Forgiving a slip", painters.slipping, prior(first_slip=1e-30, last_slip=1e-30)),
    ("Steps that nobody painted", painters.importing, {"FLOOD": 0}),
    ("Recognising complete labels", painters.importing, {"COMPLETE_IMPORTED": 2}),
    ("Stressing the middle of a stroke", painters.sloppy, {"MIDDLE_WEIGHT": 1}),
    ("Pairs of conditions", painters.correcting, prior(pair=0)),
]


def tasks(folder):
    """Each run, less the variables that would give its truth away, and that truth."""
    for task in json.loads((STUDY / "tasks.json").read_text()):
        copy = shutil.copyfile(STUDY / task["file"], folder / f"{task['name']}.e")
        with netCDF4.Dataset(copy, "a") as file:
            for kind, stem in (("nod", "vals_nod_var{}"), ("elem", "vals_elem_var{}eb")):
                names = file.variables.get(f"name_{kind}_var", np.empty((0, 1)))[:]
                for number, name in enumerate(names, 1):
                    if name.tobytes().split(b"\0")[0].decode() in task["hide"]:
                        blank(file, stem.format(number))
        yield avatar.open(copy), np.load(STUDY / f"{task['name']}.npz")["truth"]


def blank(file, stem):
    for key, variable in file.variables.items():
        if key == stem or (stem.endswith("eb") and key.startswith(stem)):
            variable[:] = np.zeros(variable.shape)


def f1(data, truth, painter, seed):
    def predict(labels):
        result = avatar.train(data, labels).apply(data)
        return np.array([result.levels(step) > 0 for step in result.steps])

    hand = painters.Hand(data, truth, seed)
    painter(hand, predict)
    found = predict(hand.labels)[1::2]
    return 2 * (found & truth[1::2]).sum() / (found.sum() + truth[1::2].sum())


def mean_f1(runs, painter):
    seeds = [0] if painter is painters.importing else SEEDS
    return f"{np.mean([f1(*run, painter, seed) for run in runs for seed in seeds]):.2f}"


def main():
    with tempfile.TemporaryDirectory() as folder:
        runs = list(tasks(Path(folder)))
        whole = {painter: mean_f1(runs, painter) for painter in painters.PAINTERS}
        rows = ([painter.__doc__.rstrip("."), score] for painter, score in whole.items())
        table(["Hand", "F1"], rows)
        rows = []
        for part, painter, changes in PARTS:
            with mock.patch.multiple(tuning, **changes):
                rows.append([part, painter.__name__, whole[painter], mean_f1(runs, painter)])
        table(["Part", "Hand", "With it", "Without it"], rows)


if __name__ == "__main__":
    main()
