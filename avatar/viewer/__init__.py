"""The viewer: browse, paint, and watch the avatar learn."""

from avatar.viewer.handle import Viewer
from avatar.viewer.launch import view

__all__ = ["Viewer", "view"]
