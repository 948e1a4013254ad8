"""The ParaView filter Avatar Saliency. Load this file where it lies; `avatar paraview` says how.

It declares the filter and finds the Avatar that it came with. The work is done by `../client`.
"""

from __future__ import annotations

import shutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from importlib import import_module, util
from pathlib import Path
from typing import Any

import paraview
from paraview.util.vtkAlgorithm import VTKPythonAlgorithmBase, smdomain, smproperty, smproxy
from vtkmodules.vtkCommonCore import vtkOutputWindow
from vtkmodules.vtkCommonDataModel import vtkDataObject
from vtkmodules.vtkCommonExecutionModel import vtkStreamingDemandDrivenPipeline

paraview_plugin_name = "Avatar"
_HERE = Path(__file__).resolve().parent
_CLIENT = "avatar_paraview_client"
_PANEL = """
<Documentation short_help="Mark what an avatar finds.">
  Adds saliency and saliency_score to a reader's output, and lists the regions in a table.
</Documentation>
<OutputPort name="Saliency" index="0"/>
<OutputPort name="Regions" index="1"/>
<StringVectorProperty name="Avatar" command="SetAvatar" number_of_elements="1" default_values="">
  <FileListDomain name="files"/>
  <Hints><AcceptAnyFile/></Hints>
  <Documentation>An avatar's file, a file of rules, or a name in your library.</Documentation>
</StringVectorProperty>
<StringVectorProperty name="Steps" command="SetSteps" number_of_elements="1" default_values="all">
  <Documentation>
    Which steps to search: all, current, or some such as 20-30, counted from 1.
  </Documentation>
</StringVectorProperty>
<StringVectorProperty name="Map" command="SetMap" number_of_elements="1" default_values="">
  <Documentation>
    What the avatar's fields are in this data, such as DISPL=disp/1000; VEL=velocity
  </Documentation>
</StringVectorProperty>
<DoubleVectorProperty name="Patience" command="SetPatience" number_of_elements="1"
    default_values="30" panel_visibility="advanced">
  <Documentation>Stop Avatar once it has done no work for so many seconds.</Documentation>
</DoubleVectorProperty>
<StringVectorProperty name="Level" command="SetLevel" number_of_elements="1" default_values="1">
  <Documentation>A level's number or name, such as 0 or low; don't know; or erase.</Documentation>
</StringVectorProperty>
<StringVectorProperty name="Labels" command="SetLabels" number_of_elements="1" default_values=""
    panel_visibility="advanced">
  <FileListDomain name="files"/>
  <Hints><AcceptAnyFile/></Hints>
  <Documentation>A label file. By default, your own for this data.</Documentation>
</StringVectorProperty>
<Property name="LabelSelection" label="Label Selection" command="LabelSelection"
    panel_widget="command_button">
  <Documentation>Give the selected points or cells this level, at this time.</Documentation>
</Property>
<Property name="UndoLabel" label="Undo Label" command="UndoLabel" panel_widget="command_button">
  <Documentation>Take back the last stroke in the label file.</Documentation>
</Property>
<Property name="Train" command="Train" panel_widget="command_button">
  <Documentation>
    Learn from the labels, save the avatar in your library, and show it.
  </Documentation>
</Property>
<PropertyGroup label="Teach">
  <Property name="Level"/>
  <Property name="Labels"/>
  <Property name="LabelSelection"/>
  <Property name="UndoLabel"/>
  <Property name="Train"/>
</PropertyGroup>
"""


def _setter(name: str) -> Callable[[Any, Any], None]:
    def set_property(self: Any, value: Any) -> None:
        self.settings[name] = value or ""
        self.said.clear()
        self.Modified()

    return set_property


@smproxy.filter(name="AvatarSaliency", label="Avatar Saliency", support_reload=False)
@smproperty.xml(_PANEL)
@smproperty.input(name="Input")
@smdomain.datatype(dataTypes=["vtkDataSet"], composite_data_supported=True)
class AvatarSaliency(VTKPythonAlgorithmBase):
    """Whatever goes wrong, the input passes through and the log gets one message."""

    SetAvatar = _setter("Avatar")
    SetSteps = _setter("Steps")
    SetMap = _setter("Map")
    SetPatience = _setter("Patience")
    SetLevel = _setter("Level")
    SetLabels = _setter("Labels")

    def __init__(self) -> None:
        super().__init__(nInputPorts=1, nOutputPorts=2, inputType="vtkDataObject")
        self.settings: dict[str, Any] = {}
        #: Nothing is said twice, or each time step would repeat it.
        self.said: set[str] = set()

    def LabelSelection(self) -> None:
        with self._pressed():
            self.client.label()

    def UndoLabel(self) -> None:
        with self._pressed():
            self.client.undo()

    def Train(self) -> None:
        with self._pressed():
            self.client.train()

    def FillOutputPortInformation(self, port: int, information: Any) -> int:
        information.Set(vtkDataObject.DATA_TYPE_NAME(), "vtkTable" if port else "vtkDataObject")
        return 1

    def RequestDataObject(self, _request: Any, inputs: Any, outputs: Any) -> int:
        data = vtkDataObject.GetData(inputs[0])
        output = vtkDataObject.GetData(outputs)
        if output is None or output.GetClassName() != data.GetClassName():
            outputs.GetInformationObject(0).Set(vtkDataObject.DATA_OBJECT(), data.NewInstance())
        return 1

    def RequestUpdateExtent(self, _request: Any, inputs: Any, _outputs: Any) -> int:
        wanted = inputs[0].GetInformationObject(0)
        key = vtkStreamingDemandDrivenPipeline.UPDATE_TIME_STEP()
        if wanted.Has(key):
            with self._reporting():
                wanted.Set(key, self.client.time_to_ask(wanted.Get(key)))
        return 1

    def RequestData(self, _request: Any, inputs: Any, outputs: Any) -> int:
        data = vtkDataObject.GetData(inputs[0])
        output = vtkDataObject.GetData(outputs, 0)
        _pass_through(data, output)
        with self._reporting():
            self.client.annotate(data, output, vtkDataObject.GetData(outputs, 1))
        return 1

    def inform(self, text: str) -> None:
        # `paraview.print_info` fails in 5.11.
        self._say(vtkOutputWindow.GetInstance().DisplayText, f"{text}\n")

    def warn(self, text: str) -> None:
        self._say(paraview.print_warning, text)

    @cached_property
    def client(self) -> Any:
        package = _HERE.parent / "client" / "__init__.py"
        if not package.is_file():
            raise FileNotFoundError(
                f"{__file__} has been moved from its Avatar, or that is no longer installed. "
                "Load the file that `avatar paraview --path` names, or a link to it"
            )
        if _CLIENT not in sys.modules:
            spec = util.spec_from_file_location(_CLIENT, package)
            assert spec
            sys.modules[_CLIENT] = util.module_from_spec(spec)
        return import_module(f"{_CLIENT}.saliency").Saliency(self, self.settings, _command())

    def _say(self, log: Callable[[str], None], text: str) -> None:
        if text not in self.said:
            self.said.add(text)
            log(f"Avatar: {text}")

    @contextmanager
    def _pressed(self) -> Iterator[None]:
        self.said.clear()
        self.SetAbortExecute(0)
        with self._reporting():
            yield

    @contextmanager
    def _reporting(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            self._say(paraview.print_error, str(error) or repr(error))


def _command() -> list[str]:
    """How to start the Avatar that this file is part of."""
    note = _HERE / "__pycache__" / "python.txt"
    if note.is_file() and shutil.which(python := note.read_text("utf-8")):
        return [python, "-P", "-m", "avatar"]
    # From PREFIX/lib/python3.x/site-packages/avatar/paraview/plugin, or Windows's shorter way.
    prefixes = list(_HERE.parents)[3:6]
    folders = [str(prefix / name) for prefix in prefixes for name in ("bin", "Scripts")]
    for folder in (*folders, None):
        if program := shutil.which("avatar", path=folder):
            return [program]
    raise FileNotFoundError(
        "the command `avatar` is neither installed with this plugin nor on PATH. "
        "Install Avatar, run `avatar paraview`, and load the file that it names"
    )


def _pass_through(data: Any, output: Any) -> None:
    """Copy each piece, so that what is added to the output is not added to the input."""
    output.ShallowCopy(data)
    if data.IsA("vtkCompositeDataSet"):
        iterator = data.NewIterator()
        iterator.InitTraversal()
        while not iterator.IsDoneWithTraversal():
            copy = iterator.GetCurrentDataObject().NewInstance()
            copy.ShallowCopy(iterator.GetCurrentDataObject())
            output.SetDataSet(iterator, copy)
            iterator.GoToNextItem()
