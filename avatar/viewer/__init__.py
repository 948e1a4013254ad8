"""The viewer: browse, paint, and watch the avatar learn."""

from avatar.viewer.launch import view

__all__ = ["view"]
