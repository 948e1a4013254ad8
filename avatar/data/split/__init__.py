"""Meshes that processors wrote in pieces, worked on without joining them."""

from avatar.data.split.dataset import SplitDataset
from avatar.data.split.mesh import PIECEWISE_NODES, SplitMesh
from avatar.data.split.sections import Section

__all__ = ["PIECEWISE_NODES", "Section", "SplitDataset", "SplitMesh"]
