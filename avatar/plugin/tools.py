"""For selection tools."""

from avatar.viewer.model.selection import Gesture, View

__all__ = ["Gesture", "View"]
