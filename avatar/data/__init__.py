"""Datasets: sites × steps × named fields, with a geometry that knows where the sites are."""

from avatar.data.cache import Cache
from avatar.data.cells import Block
from avatar.data.dataset import Dataset, Field, Former
from avatar.data.elements import ElementDataset
from avatar.data.geometry import Geometry, Window
from avatar.data.grid import Grid, Tile
from avatar.data.groups import Group
from avatar.data.mesh import Mesh
from avatar.data.steps import Steps, describe_steps, select_steps

__all__ = [
    "Block",
    "Cache",
    "Dataset",
    "ElementDataset",
    "Field",
    "Former",
    "Geometry",
    "Grid",
    "Group",
    "Mesh",
    "Steps",
    "Tile",
    "Window",
    "describe_steps",
    "select_steps",
]
