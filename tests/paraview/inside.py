"""Runs in pvpython: it executes the tests' scripts, and sends back what each calls `answer`."""

import inspect
import os
import runpy
import sys
import traceback

import numpy as np

if not hasattr(inspect, "getargspec"):  # ParaView 5.11 needs it, and Python 3.11 has dropped it
    inspect.getargspec = inspect.getfullargspec

from paraview import servermanager, simple
from vtkmodules.util.numpy_support import vtk_to_numpy


def pieces(source, time=None):
    """The points and arrays of each piece of a source's output. Cell arrays start with `cell `."""
    source.UpdatePipeline(time)
    found = []
    for leaf in leaves(source.GetClientSideObject().GetOutputDataObject(0)):
        piece = {"points": np.array([leaf.GetPoint(n) for n in range(leaf.GetNumberOfPoints())])}
        for prefix, arrays in (("", leaf.GetPointData()), ("cell ", leaf.GetCellData())):
            for array in filter(None, map(arrays.GetArray, range(arrays.GetNumberOfArrays()))):
                piece[prefix + array.GetName()] = vtk_to_numpy(array).copy()
        found.append(piece)
    return found


def leaves(data):
    if not data.IsA("vtkCompositeDataSet"):
        return [data]
    from vtkmodules.numpy_interface.dataset_adapter import CompositeDataIterator, WrapDataObject

    blocks = [block.VTKObject for block in CompositeDataIterator(WrapDataObject(data))]
    return [block for block in blocks if block.GetNumberOfPoints()]


def select(query, kind, source):
    """As Find Data does. ParaView's own `QuerySelect` would need a view, and so a display."""
    selection = servermanager.sources.SelectionQuerySource(
        QueryString=query, ElementType=["POINT", "CELL"].index(kind)
    )
    source.SMProxy.SetSelectionInput(0, selection.SMProxy, 0)


def regions(saliency):
    table = servermanager.Fetch(saliency, idx=1)
    columns = map(table.GetColumn, range(table.GetNumberOfColumns()))
    rows = range(table.GetNumberOfRows())
    return {column.GetName(): [column.GetValue(row) for row in rows] for column in columns}


def main(plugin, messages, requests, answers):
    wire = runpy.run_path(messages)
    names = vars(simple) | {"pieces": pieces, "regions": regions, "select": select}
    simple.LoadPlugin(plugin, ns=names)
    with os.fdopen(int(requests), "rb") as inbox, os.fdopen(int(answers), "wb") as outbox:
        while inbox.peek(1):
            request = wire["receive"](inbox)
            names.update(request["given"], answer=None)
            try:
                exec(request["script"], names)
                wire["send"](outbox, {"answer": names["answer"]})
            except Exception:
                wire["send"](outbox, {"failure": traceback.format_exc()})


main(*sys.argv[1:])
