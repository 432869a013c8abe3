"""The built-in streets as frames."""

import numpy as np
from PIL import Image

from cdfkd_lib.data import street
from cdfkd_lib.data.scans.records import Boxes, Camera, Frame, Recording
from cdfkd_lib.data.street.shapes import turn

_SIZE = (768, 384)


def open_street(count: int) -> Recording:
    scenes = {number: f"street-{number}" for number in range(count)}
    classes = street.CLASSES
    return Recording("street", classes, classes, scenes, _frame, lambda _: [], synthetic=True)


def _frame(number: int) -> Frame:
    scene = street.make_scene(number)
    scan, objects = street.scan(scene), scene.objects
    boxes = Boxes(
        tuple(each.name for each in objects),
        np.reshape([each.centre for each in objects], (-1, 3)) - scan.origin,
        np.reshape([each.size for each in objects], (-1, 3)),
        np.reshape([turn(each.yaw).T for each in objects], (-1, 3, 3)),
    )
    focal, (x, y) = scene.camera.intrinsics(_SIZE)
    matrix = np.array([[x, focal, 0], [y, 0, focal], [1, 0, 0]]) @ scene.camera.axes
    camera = Camera(
        "front",
        np.column_stack([matrix, np.zeros(3)]),
        _SIZE,
        lambda: Image.fromarray(street.photograph(scene, street.SOURCE, _SIZE).pixels),
    )
    points = scan.points - np.append(scan.origin, 0).astype(np.float32)
    return Frame(points, boxes, (camera,))
