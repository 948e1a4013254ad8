"""The files of a reader, which VTK has no one way to tell."""

from __future__ import annotations

import pkgutil
from contextlib import suppress
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import Any

from paraview import servermanager

from .proxies import proxy_of


def files_of(reader: Any) -> list[str]:
    """As its panel shows them; or, on a remote server, as the reader's own methods give them."""
    proxy = proxy_of(reader)
    names = _in_panel(proxy) if proxy else _by_methods(reader)
    return [str(Path(name).absolute()) for name in names if name]


def current_file(reader: Any) -> str | None:
    """Of a series, the one that it has read last."""
    name = reader.GetCurrentFileName() if hasattr(reader, "GetCurrentFileName") else None
    return str(Path(name).absolute()) if name else None


@cache
def import_readers() -> None:
    """A reader has its own methods only if its module was imported before Python first met it."""
    for package in ("vtkmodules", "paraview.modules"):
        for module in pkgutil.iter_modules(import_module(package).__path__):
            if module.name.startswith(("vtkIO", "vtkPVVTKExtensionsIO")):
                with suppress(ImportError):
                    import_module(f"{package}.{module.name}")


def _in_panel(proxy: Any) -> list[str]:
    if not (name := servermanager.vtkSMCoreUtilities.GetFileNameProperty(proxy)):
        return []
    names = proxy.GetProperty(name)
    return [names.GetElement(index) for index in range(names.GetNumberOfElements())]


def _by_methods(reader: Any) -> list[str]:
    if hasattr(reader, "GetNumberOfFileNames"):
        return [reader.GetFileName(index) for index in range(reader.GetNumberOfFileNames())]
    if hasattr(reader, "GetCaseFileName"):
        return [(reader.GetFilePath() or "") + (reader.GetCaseFileName() or "")]
    return [reader.GetFileName()] if hasattr(reader, "GetFileName") else []
