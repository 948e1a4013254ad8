"""The proxies through which ParaView's interface sees things. A remote server has none."""

from __future__ import annotations

from typing import Any

from paraview import servermanager


def proxies(group: str) -> list[Any]:
    manager = servermanager.vtkSMProxyManager.GetProxyManager().GetActiveSessionProxyManager()
    if manager is None:
        return []
    iterator = servermanager.vtkSMProxyIterator()
    iterator.SetSessionProxyManager(manager)
    iterator.SetModeToOneGroup()
    iterator.Begin(group)
    found = []
    while not iterator.IsAtEnd():
        found.append(iterator.GetProxy())
        iterator.Next()
    return found


def proxy_of(algorithm: Any) -> Any:
    """`None` if it has none."""
    owners = (proxy for proxy in proxies("sources") if proxy.GetClientSideObject() is algorithm)
    return next(owners, None)
