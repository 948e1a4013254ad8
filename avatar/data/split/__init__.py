"""Meshes that processors wrote in pieces, worked on without joining them."""

from avatar.data.split.dataset import SplitDataset
from avatar.data.split.mesh import SplitMesh
from avatar.data.split.sections import Section

__all__ = ["Section", "SplitDataset", "SplitMesh"]
