"""For selection tools."""

from avatar.viewer.selection import Gesture, View

__all__ = ["Gesture", "View"]
