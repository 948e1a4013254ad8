"""The meshes of a series, of which only some fit in memory."""

import threading
import weakref
from collections.abc import Callable, Hashable

import numpy as np

from avatar.data.cache import Cache
from avatar.data.cells import Block
from avatar.data.geometry import Geometry
from avatar.data.mesh import Mesh

_MOST_NODES = 3_000_000


class MeshCache:
    """Keeps those used last. Equal meshes are one object for as long as anyone holds it."""

    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._in_use: weakref.WeakValueDictionary[Hashable, Mesh] = weakref.WeakValueDictionary()
        self._kept: Cache[Mesh] = Cache(_MOST_NODES, weigh=lambda mesh: mesh.size)

    def get(self, key: Hashable, build: Callable[[], Mesh]) -> Mesh:
        with self._lock:
            if (mesh := self._in_use.get(key)) is None:
                built = build()
                alike = (other for other in set(self._in_use.values()) if _equal(built, other))
                mesh = self._in_use[key] = next(alike, built)
            return self._kept.get(mesh, lambda: mesh)


def same_cells(a: Geometry, b: Geometry) -> bool:
    """Whether two geometries differ at most in where their sites lie."""
    if (a.size, a.shape, len(a.blocks)) != (b.size, b.shape, len(b.blocks)):
        return False
    sites = np.arange(a.size)
    return np.array_equal(a.ids_of(sites), b.ids_of(sites)) and all(
        map(_same_block, a.blocks, b.blocks, strict=True)
    )


def _same_block(one: Block, other: Block) -> bool:
    return one is other or (
        (one.name, one.cell_type) == (other.name, other.cell_type)
        and np.array_equal(one.offsets, other.offsets)
        and np.array_equal(one.nodes, other.nodes)
    )


def _equal(a: Mesh, b: Mesh) -> bool:
    return np.array_equal(a.points, b.points) and same_cells(a, b)
