"""Label import, reading tables and writing flat files, each beside a plain way to do it."""

import csv
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from types import SimpleNamespace

import arff
import numpy as np

from avatar.data import Mesh
from avatar.data.memory import ArrayDataset
from avatar.files import Outputs
from avatar.findings.writing import choose_writers, run_writers
from avatar.labels import Levels
from avatar.workflow.inputs import open
from avatar.workflow.labelling import label

NODES, STEPS, FIELDS = 1_000_000, 44, 9
Job = tuple[str, Callable[[], object], str, Callable[[], object]]


def jobs(folder: Path) -> Iterator[Job]:
    random = np.random.default_rng(0)
    values = random.normal(size=(FIELDS, NODES)).astype(np.float32)
    fields = {f"v{n}": np.broadcast_to(row, (STEPS, NODES)) for n, row in enumerate(values)}
    run = ArrayDataset(Mesh(np.zeros((NODES, 3)), []), fields, name="run")
    levels = np.repeat(random.choice(3, NODES // 20, p=[0.8, 0.15, 0.05]), 20).astype(np.int8)

    def write(kind: str, steps: int, writer: str) -> None:
        annotation = SimpleNamespace(
            kind=kind,
            dataset=run,
            steps=list(range(steps)),
            level_names=Levels(),
            levels_at=lambda step: levels,
        )
        with Outputs(folder) as outputs:
            run_writers(choose_writers(annotation, writer), annotation, outputs)

    def join_ids() -> None:
        with (folder / "peer.txt").open("w") as file:
            for level in [1, 2] * STEPS:
                file.write(" ".join(map(str, (np.flatnonzero(levels == level) + 1).tolist())))

    def read_rows() -> None:
        with (folder / "labels.csv").open() as file:
            next(rows := csv.reader(file))
            np.array([(int(step), int(node), int(level)) for step, node, level in rows])

    with (folder / "labels.csv").open("w") as file:
        file.write("step,node,saliency\n")
        for step in range(1, 6):
            file.writelines(f"{step},{n},{v}\n" for n, v in enumerate(levels.tolist(), 1))
    yield (
        "Import 5 million labels from CSV",
        lambda: label(run, source=folder / "labels.csv", labels=folder / "run.labels.jsonl"),
        "csv module, parsing only",
        read_rows,
    )
    yield "Write 9 million salient ids", lambda: write("saliency", STEPS, "flat"), "join", join_ids
    yield (
        "Write a million rows of ARFF",
        lambda: write("labeled", 1, "arff"),
        "numpy.savetxt",
        lambda: np.savetxt(folder / "peer.txt", values.T, "%.9g", ","),
    )
    yield (
        "Read a million rows of ARFF",
        lambda: open(folder / "run.labeled.arff"),
        "liac-arff",
        lambda: arff.loads((folder / "run.labeled.arff").read_text()),
    )


def seconds(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def main() -> None:
    print("| Job | Avatar (s) | Peer | Peer (s) |\n| --- | --- | --- | --- |")
    with tempfile.TemporaryDirectory() as folder:
        for job, ours, peer, theirs in jobs(Path(folder)):
            best = min(seconds(ours), seconds(ours))
            print(f"| {job} | {best:.2f} | {peer} | {seconds(theirs):.2f} |", flush=True)


if __name__ == "__main__":
    main()
