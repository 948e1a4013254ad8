"""Writing an annotation as one VTK file per step, and the PVD file that lists them."""

from collections.abc import Callable
from pathlib import Path
from xml.etree import ElementTree

import numpy as np

from avatar.plugin import Annotation, Outputs


def write_steps(
    annotation: Annotation, outputs: Outputs, suffix: str, write: Callable[[int, Path], None]
) -> None:
    """One step gives NAME.KIND.SUFFIX. More give NAME.KIND.pvd, and a folder of that name."""
    dataset = annotation.dataset
    stem = f"{dataset.name}.{annotation.kind}"
    if dataset.step_count == 1:
        write(0, outputs.stage(f"{stem}.{suffix}"))
        return
    root = ElementTree.Element("VTKFile", type="Collection", version="0.1")
    collection = ElementTree.SubElement(root, "Collection")
    for step, time in enumerate(_ascending(dataset.times)):
        name = f"{stem}/step_{step + 1:04}.{suffix}"
        write(step, outputs.stage(name))
        ElementTree.SubElement(collection, "DataSet", timestep=repr(time), part="0", file=name)
    ElementTree.indent(root)
    ElementTree.ElementTree(root).write(outputs.stage(f"{stem}.pvd"), "utf-8", True)


def _ascending(times: np.ndarray) -> list[float]:
    """Steps of equal time would be read as one, so a repeated time is moved up a little."""
    nudge = 1e-9 * (np.abs(times).max() or 1)
    moved = times.tolist()
    for step in range(1, len(moved)):
        if moved[step] <= moved[step - 1]:
            moved[step] = moved[step - 1] + float(nudge)
    return moved
