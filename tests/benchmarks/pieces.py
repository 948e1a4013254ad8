"""A brick of hexahedra, split as processors would write it. `SECTIONS` are of performance.md."""

from itertools import product
from pathlib import Path

import numpy as np

from tests.benchmarks.timing import AVATAR, process, table
from tests.meshes.splitting import STEPS, Model, brick, write_model

SIDE = 64


def write_run(folder: Path, per_side: int) -> Path:
    """Slanted shear bands grow in it. Only one piece is in memory at a time."""
    count = per_side**3
    paths = [folder / f"brick{count}.e.{count}.{n:0{len(str(count))}}" for n in range(count)]
    corner_points, cells = brick((SIDE,) * 3)
    nodes_along = per_side * (SIDE - 1) + 1
    for rank, place in enumerate(product(range(per_side), repeat=3)):
        if paths[rank].exists():
            continue
        points = corner_points + (SIDE - 1) * np.array(place[::-1])
        ids = (points @ nodes_along ** np.arange(3)).astype(np.int32) + 1
        x, y, z = points.T
        slip = np.tanh(8 * np.sin((x + 0.5 * z) / 40)) * (1.2 + np.sin(y / 30))
        growth = np.linspace(0, 2, STEPS)[:, None]
        nodal = {"DISPLX": 0 * growth * x, "DISPLY": growth * slip, "DISPLZ": growth * z / 100}
        elemental = {"EQPS": growth * slip[cells[:, 0]] ** 2}
        model = Model(points, [("brick", "HEX8", cells)], ids, ids[cells[:, 0]], nodal, elemental)
        write_model(paths[rank], model)
    return paths[0]


def pieces(inputs):
    folder = inputs.kept / "pieces"
    folder.mkdir(exist_ok=True)
    rows = []
    for per_side in (2,) if inputs.small else (2, 4):
        data = write_run(folder, per_side)
        labels = inputs.scratch / f"brick{per_side}.jsonl"
        painting = ("--where", "EQPS > 9", "--level", 1, "--steps", "last")
        jobs = [
            ("label", data, "--labels", labels, *painting),
            ("train", data, "--labels", labels, "-o", inputs.scratch / "brick.json"),
            ("apply", inputs.sample_avatar(), data, "-o", inputs.out),
        ]
        costs = (process(*AVATAR, *job, repeats=1, before=inputs.empty_out) for job in jobs)
        cells = (f"{seconds:.0f} s, {memory:.2f} GB" for seconds, memory in costs)
        rows.append([f"{(per_side * (SIDE - 1) + 1) ** 3:,}", per_side**3, *cells])
    table(["Nodes", "Pieces", "`label --where`", "`train`", "`apply`"], rows)


SECTIONS = (pieces,)
