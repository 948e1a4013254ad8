"""ParaView's user interface as a filter's buttons need it: the selection, the time, the panel."""

from __future__ import annotations

from typing import Any, NamedTuple

from .connection import PluginError
from .pipeline import Reader, lineage
from .proxies import proxies, proxy_of


class Selection(NamedTuple):
    #: The algorithm on whose output it was made, that output, and the selected part of it.
    algorithm: Any
    whole: Any
    part: Any


class Interface:
    def __init__(self, algorithm: Any) -> None:
        self._proxy = proxy_of(algorithm)
        if self._proxy is None:
            raise PluginError("labelling needs ParaView's built-in server, and not a remote one")

    def typed(self, name: str) -> str:
        """What the panel shows for a property, though Apply may not have been pressed."""
        return self._proxy.GetProperty(name).GetUncheckedElement(0) or ""

    def set(self, name: str, text: str) -> None:
        self._proxy.GetProperty(name).SetElement(0, text)
        self._proxy.UpdateProperty(name)

    def selection(self, reader: Reader) -> Selection:
        """The newest one on the reader's data, at the current time."""
        selected = [
            (proxy, port)
            for proxy in proxies("sources")
            for port in range(proxy.GetNumberOfOutputPorts())
            if proxy.GetSelectionInput(port)
            and lineage(proxy.GetClientSideObject())[-1] is reader.algorithm
        ]
        if not selected:
            raise PluginError("nothing is selected in this data; select points or cells first")
        proxy, port = max(selected, key=lambda at: at[0].GetSelectionInput(at[1]).GetGlobalID())
        extraction = proxy.GetSelectionOutput(port)
        extraction.UpdatePipeline(reader.time_to_ask(self._time(reader)))
        algorithm = proxy.GetClientSideObject()
        part = extraction.GetClientSideObject().GetOutputDataObject(0)
        return Selection(algorithm, algorithm.GetOutputDataObject(port), part)

    def redraw(self) -> None:
        self._proxy.MarkModified(self._proxy)
        for view in proxies("views"):
            if view.GetProperty("Representations").GetNumberOfProxies():
                view.StillRender()

    def _time(self, reader: Reader) -> float:
        """The animation's time, unless a script has since updated the pipeline to another."""
        clock = proxies("timekeeper")[0].GetProperty("Time")
        is_newer = reader.time is not None and reader.output.GetUpdateTime() > clock.GetMTime()
        return float(reader.time if is_newer else clock.GetElement(0))
