"""Memory and time of `avatar apply` on a brick of hexahedra, split as processors would write it.

python -m tests.benchmarks.pieces FOLDER AVATAR [PIECES_PER_SIDE] [OPTIONS OF APPLY]...

A piece has 64³ nodes, so 4 per side make 16 million. The run is kept in FOLDER, and used again.
"""

import os
import subprocess
import sys
import time
from itertools import product
from pathlib import Path

import numpy as np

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


def main() -> None:
    folder, avatar, *rest = sys.argv[1:]
    Path(folder).mkdir(exist_ok=True)
    first = write_run(Path(folder), int(rest[0]) if rest else 4)
    command = [sys.executable, "-m", "avatar", "apply", avatar, first, "-o", f"{folder}/out"]
    start = time.perf_counter()
    _, status, usage = os.wait4(subprocess.Popen([*command, "--force", *rest[1:]]).pid, 0)
    assert not status
    print(
        f"{usage.ru_maxrss * 1024 / 1e6:.0f} MB at most, {time.perf_counter() - start:.0f} s, "
        f"{usage.ru_utime:.0f} + {usage.ru_stime:.0f} s of processor time"
    )


if __name__ == "__main__":
    main()
