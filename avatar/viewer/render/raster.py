"""OpenGL's part: which triangle is in front at each pixel.

Colours are added afterwards, so a stroke or a new prediction never draws the mesh again.
"""

import os
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any

import numpy as np

from avatar.errors import AvatarError

MAX_TRIANGLES = 2**24 - 1
_WINDOW_CLASS = "VTK_DEFAULT_OPENGL_WINDOW"
_PROBE = """
import vtkmodules.vtkRenderingOpenGL2
from vtkmodules.vtkRenderingCore import vtkRenderWindow
window = vtkRenderWindow()
window.SetOffScreenRendering(True)
window.Render()
print(window.GetClassName() if window.SupportsOpenGL() else "")
"""
_NUMBER_AS_COLOUR = """
//VTK::Light::Impl
int number = gl_PrimitiveID + 1;
gl_FragData[0] = vec4(number & 255, (number >> 8) & 255, number >> 16, 255) / 255.0;
"""


@cache
def probe() -> Future[str]:
    """Start to find VTK's kind of window here, in another process: without GL, VTK segfaults."""

    def run() -> str:
        command = [sys.executable, "-P", "-c", _PROBE]
        for choice in ({}, {_WINDOW_CLASS: "vtkEGLRenderWindow"}):  # a forwarded X may lack GL
            done = subprocess.run(command, env=os.environ | choice, capture_output=True, text=True)
            if not done.returncode and done.stdout.strip():
                return done.stdout.split()[-1]
        return ""

    return ThreadPoolExecutor(1).submit(run)


def require_gl() -> str:
    if window_class := probe().result():
        return window_class
    raise AvatarError(
        "the viewer needs OpenGL to draw a mesh, and found none. No GPU or X server is needed. "
        "On Debian or Ubuntu: apt install libegl1 libegl-mesa0 libgl1-mesa-dri. "
        "On Fedora or RHEL: dnf install mesa-libEGL mesa-dri-drivers"
    )


class Raster:
    """An off-screen window, made on first use. Use it from one thread only.

    It is VTK's own, since importing PyVista's `Plotter` would delay the first picture.
    """

    def __init__(self) -> None:
        self._window: Any = None
        self._triangles: np.ndarray | None = None

    def __call__(
        self, vertices: np.ndarray, triangles: np.ndarray, size: tuple[int, int]
    ) -> np.ndarray:
        """The index of the nearest triangle at each pixel, or -1. Vertices are in pixels."""
        import pyvista as pv
        from vtkmodules.vtkCommonCore import vtkUnsignedCharArray

        width, height = size
        if not len(triangles):
            return np.full((height, width), -1, np.int32)
        if len(triangles) > MAX_TRIANGLES:
            raise AvatarError(f"the surface has over {MAX_TRIANGLES:,} triangles; hide some blocks")
        if self._window is None:
            self._open()
        if triangles is not self._triangles:
            self._triangles = triangles
            self._shape = pv.PolyData.from_regular_faces(vertices, triangles)
            self._mapper.SetInputData(self._shape)
        self._shape.SetPoints(pv.vtk_points(vertices, deep=False))
        reach = 2 * float(np.abs(vertices[:, 2]).max()) + 10
        self._camera.SetPosition(width / 2, height / 2, reach)
        self._camera.SetFocalPoint(width / 2, height / 2, 0)
        self._camera.SetParallelScale(height / 2)
        self._camera.SetClippingRange(reach * 0.4, reach * 1.6)
        self._window.SetSize(width, height)
        self._window.Render()
        pixels = vtkUnsignedCharArray()
        self._window.GetRGBACharPixelData(0, 0, width - 1, height - 1, 1, pixels, 0)
        return (pv.convert_array(pixels).view("<i4").reshape(height, width) & 0xFFFFFF) - 1

    def close(self) -> None:
        if self._window is not None:
            self._window.Finalize()
            self._window = self._triangles = None

    def _open(self) -> None:
        os.environ[_WINDOW_CLASS] = require_gl()
        import vtkmodules.vtkRenderingOpenGL2  # noqa: F401
        from vtkmodules import vtkRenderingCore as vtk

        self._mapper, actor, renderer = vtk.vtkPolyDataMapper(), vtk.vtkActor(), vtk.vtkRenderer()
        actor.SetMapper(self._mapper)
        actor.GetProperty().LightingOff()
        actor.GetShaderProperty().AddFragmentShaderReplacement(
            "//VTK::Light::Impl", True, _NUMBER_AS_COLOUR, False
        )
        renderer.AddActor(actor)
        self._camera = renderer.GetActiveCamera()
        self._camera.ParallelProjectionOn()
        self._window = vtk.vtkRenderWindow()
        self._window.SetOffScreenRendering(True)
        self._window.SetMultiSamples(0)  # it would blend the numbers of triangles
        self._window.AddRenderer(renderer)
