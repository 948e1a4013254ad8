"""What the benchmarks share: the large file, clocks and tables."""

import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np

import avatar
from avatar.labels import Mark, Stroke
from sample_meshes.crush import write_exodus

ROOT = Path(__file__).parent.parent.parent
SAMPLE = ROOT / "sample_meshes/crush.ex2"
SAMPLE_LABELS = ROOT / "sample_meshes/crush.labels.jsonl"
AVATAR = (sys.executable, "-m", "avatar")
PEER = (sys.executable, Path(__file__).with_name("peer.py"))


def sample_truth():
    labels = avatar.Labels(avatar.open(SAMPLE), SAMPLE_LABELS)
    return np.maximum([labels.painted(step) for step in range(44)], 0)


def tiled(folder, copies, repeats=1):
    """Copies of the sample side by side, its steps played `repeats` times; and its labels."""
    path = Path(folder, f"crush{copies}x{repeats}.ex2")
    if not path.with_suffix(".jsonl").exists():
        run = avatar.open(SAMPLE)
        mesh = run.geometry()
        steps = list(range(44)) * repeats
        write_exodus(
            path,
            np.concatenate(
                [mesh.points + np.array([20 * (k % 10), 12 * (k // 10), 0]) for k in range(copies)]
            ),
            [
                np.concatenate([b.nodes.reshape(-1, 8) + mesh.size * k for k in range(copies)])
                for b in mesh.blocks
            ],
            (np.tile([run.read(step, name) for name in run.fields], copies).T for step in steps),
        )
        truth = sample_truth()
        marks = [
            Mark.of([index], level, np.flatnonzero(np.tile(truth[step], copies) == level) + 1)
            for index, step in enumerate(steps)
            for level in (1, 2)
        ]
        labels = avatar.Labels(avatar.open(path), path.with_suffix(".jsonl"))
        labels.add(Stroke(tuple(marks), "plastic strain"), range(len(steps)))
    return path, path.with_suffix(".jsonl")


def seconds(work, repeats=3):
    """The best of a few runs in this process."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        work()
        times.append(time.perf_counter() - start)
    return min(times)


# A child's peak memory starts from its parent's, so a small go-between starts and measures it.
_MEASURE = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def process(*command, repeats=3, before=None, **environment):
    """A whole process: its best time in seconds, and its greatest memory in GB."""
    runs = []
    for _ in range(repeats):
        if before:
            before()
        os.sync()
        done = subprocess.run(
            [sys.executable, "-c", _MEASURE, *map(str, command)],
            env=os.environ | environment,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise RuntimeError(done.stderr)
        runs.append(list(map(float, done.stdout.split())))
    return min(run[0] for run in runs), max(run[1] for run in runs) * 1024 / 1e9


def table(headers, rows):
    for row in (headers, ["---"] * len(headers), *rows):
        print(
            "| " + " | ".join(f"{c:.2f}" if isinstance(c, float) else str(c) for c in row) + " |",
            flush=True,
        )
    print()
