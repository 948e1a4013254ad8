"""What the filter does: it asks Avatar, and puts the answers on ParaView's data."""

from __future__ import annotations

import uuid
from functools import cache
from typing import Any

import numpy as np
from vtkmodules.util.numpy_support import numpy_to_vtk, vtk_to_numpy
from vtkmodules.util.vtkConstants import VTK_ID_TYPE
from vtkmodules.vtkCommonCore import vtkStringArray

from .connection import Connection, Message, PluginError
from .interface import Interface
from .pipeline import SITE_IDS, Reader, leaves

#: What each array holds at points that are none of the file's, and its type in ParaView.
_BLANKS: dict[str, Any] = {
    "saliency_label": np.int16(-2),
    "saliency_score": np.float32(0),
    "saliency": np.int16(-1),
}
#: Seconds. Avatar reports only once in each.
_LEAST_PATIENCE = 3


@cache
def _connection(*command: str) -> Connection:
    return Connection(list(command))


class Saliency:
    """`settings` holds the filter's properties by name."""

    def __init__(self, algorithm: Any, settings: dict[str, Any], command: list[str]) -> None:
        self._algorithm = algorithm
        self._settings = settings
        self._connection = _connection(*command)
        self._session = uuid.uuid4().hex

    def time_to_ask(self, time: float) -> float:
        return self._reader().time_to_ask(time)

    def annotate(self, data: Any, output: Any, table: Any) -> None:
        """Add the arrays to `output`, a copy of `data`, and fill the table of regions."""
        reader = self._reader()
        if not leaves(data):
            return
        step, traced = self._locate(reader, data)
        self._add(output, traced, self._ask("painted", step=step, labels=self._settings["Labels"]))
        if not self._settings["Avatar"]:
            self._algorithm.inform("Choose an avatar, or label selections and press Train")
            return
        found = self._ask(
            "search",
            step=step,
            avatar=self._settings["Avatar"],
            mapping=self._settings["Map"],
            steps=self._settings["Steps"],
        )
        self._add(output, traced, found["arrays"])
        for name, values in found["regions"].items():
            table.AddColumn(_column(name, values))

    def label(self) -> None:
        interface = Interface(self._algorithm)
        selection = interface.selection(self._reader())
        reader = Reader(selection.algorithm)
        step, traced = self._locate(reader, selection.whole)
        sites = [np.empty(0, np.int64)]
        for index, part in leaves(selection.part).items():
            if traced[index]["on_cells"]:
                chosen = part.GetCellData().GetArray("vtkOriginalCellIds")
            else:
                chosen = part.GetPointData().GetArray("vtkOriginalPointIds")
            if chosen is None:
                raise PluginError("this selection names no pixels or nodes; select cells instead")
            sites.append(traced[index]["sites"][vtk_to_numpy(chosen)])
        level = interface.typed("Level")
        self._edit(interface, "label", step=step, sites=np.concatenate(sites), level=level)
        interface.redraw()

    def undo(self) -> None:
        interface = Interface(self._algorithm)
        self._edit(interface, "undo")
        interface.redraw()

    def train(self) -> None:
        interface = Interface(self._algorithm)
        interface.set("Avatar", self._edit(interface, "train")["avatar"])
        interface.set("Map", "")  # the new avatar knows the fields by this data's names
        interface.redraw()

    def _reader(self) -> Reader:
        return Reader(self._algorithm)

    def _locate(self, reader: Reader, data: Any) -> tuple[int, dict[int, Message]]:
        """The step of some data below the reader, and the sites of each of its pieces."""
        reader.return_to(data)
        answer = self._ask("locate", **reader.shown())
        return answer["step"], reader.trace(answer["placements"], data)

    def _edit(self, interface: Interface, action: str, **arguments: Any) -> Message:
        labels = interface.typed("Labels")
        interface.set("Labels", labels)
        answer = self._ask(action, labels=labels, **arguments)
        self._algorithm.Modified()
        self._algorithm.inform(answer["done"])
        return answer

    def _ask(self, action: str, **arguments: Any) -> Message:
        request = {
            "session": self._session,
            "source": self._reader().source(),
            "action": action,
            "arguments": arguments,
        }
        patience = max(self._settings["Patience"] or 0, _LEAST_PATIENCE)
        return self._connection.ask(request, self._hear, patience)

    def _hear(self, message: Message) -> None:
        if "warning" in message:
            self._algorithm.warn(message["warning"])
        else:
            self._algorithm.UpdateProgress(message["progress"])
        if self._algorithm.GetAbortExecute():
            raise PluginError("it was stopped at your request")

    @staticmethod
    def _add(output: Any, traced: dict[int, Message], arrays: dict[str, np.ndarray]) -> None:
        for index, leaf in leaves(output).items():
            sites = traced[index]["sites"]
            on_cells = traced[index]["on_cells"]
            attributes = leaf.GetCellData() if on_cells else leaf.GetPointData()
            for name, values in arrays.items():
                blank = _BLANKS[name]
                taken = np.where(sites < 0, blank, values[sites]).astype(blank.dtype)
                attributes.AddArray(_column(name, taken))
            if "saliency" in arrays:
                attributes.SetActiveScalars("saliency")
            has_ids = attributes.GetGlobalIds() or attributes.GetPedigreeIds()
            if leaf.IsA("vtkPointSet") and not (on_cells or has_ids):
                ids = numpy_to_vtk(sites, deep=True, array_type=VTK_ID_TYPE)
                ids.SetName(SITE_IDS)
                attributes.SetPedigreeIds(ids)


def _column(name: str, values: np.ndarray | list[str]) -> Any:
    if isinstance(values, list):
        column = vtkStringArray()
        for text in values:
            column.InsertNextValue(text)
    else:
        column = numpy_to_vtk(values, deep=True)
    column.SetName(name)
    return column
