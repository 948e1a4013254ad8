"""Avatar inside ParaView.

`plugin/` and `client/` run in ParaView's own Python, which may be as old as 3.9 and has only NumPy
and VTK. They start `server` as a child process, and it does all the reading, learning and
searching.
"""

import sys
from contextlib import suppress
from pathlib import Path

from avatar.errors import AvatarError
from avatar.files import write_text

PLUGIN = Path(__file__).resolve().parent / "plugin" / "AvatarPlugin.py"


def introduce_python() -> None:
    """Tell the plugin which Python to start, where its own place does not, as in a checkout."""
    if not {"site-packages", "dist-packages"}.intersection(PLUGIN.parts):
        with suppress(AvatarError, OSError):  # the plugin then looks on PATH
            write_text(PLUGIN.parent / "__pycache__" / "python.txt", sys.executable)
