"""A frame as Open3D geometry. This is the one module that imports Open3D."""

import ctypes
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import libusb_package
import numpy as np
from matplotlib.colors import to_rgb

from cdfkd_lib.data.scans.records import EDGES, Frame
from cdfkd_lib.display.scans.colours import Colouring, box_colours, point_colours
from cdfkd_lib.runs.files import write_atomically

# In Jupyter, importing Open3D would otherwise start a WebRTC server.
os.environ["OPEN3D_DISABLE_WEB_VISUALIZER"] = "true"
# Open3D links to libusb, which a fresh Linux lacks. Where this copy fails, the import tells why.
with suppress(OSError):
    ctypes.CDLL(str(libusb_package.get_library_path()))
try:
    import open3d
except ImportError as error:
    error.add_note("On Linux, Open3D needs libGL and libEGL: apt install libgl1 libegl1")
    raise


def point_cloud(frame: Frame, colouring: Colouring, classes: Sequence[str]) -> Any:
    cloud = open3d.geometry.PointCloud(_vectors(frame.points[:, :3]))
    cloud.colors = _vectors(point_colours(frame, colouring, classes) / 255)
    return cloud


def box_lines(frame: Frame, classes: Sequence[str]) -> Any:
    """One LineSet, with twelve lines a box."""
    boxes = frame.boxes
    ends = 8 * np.arange(len(boxes.names))[:, None, None] + EDGES
    lines = open3d.geometry.LineSet(
        _vectors(boxes.corners), open3d.utility.Vector2iVector(ends.reshape(-1, 2).astype(np.int32))
    )
    colours = [to_rgb(colour) for colour in box_colours(boxes.names, classes)]
    lines.colors = _vectors(np.repeat(colours, len(EDGES), axis=0))
    return lines


def write_ply(path: Path, geometry: Any) -> None:
    """A point cloud or a line set that is not empty."""
    is_cloud = isinstance(geometry, open3d.geometry.PointCloud)
    write = open3d.io.write_point_cloud if is_cloud else open3d.io.write_line_set
    with TemporaryDirectory() as folder:
        whole = Path(folder) / "whole.ply"
        if not write(whole, geometry):
            raise OSError(f"Open3D could not write {path.name}.")
        write_atomically(path, whole.read_bytes())


def _vectors(values: np.ndarray) -> Any:
    return open3d.utility.Vector3dVector(np.array(values, np.float64, order="C").reshape(-1, 3))
