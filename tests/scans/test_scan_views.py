import base64

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.colors import to_rgb

from cdfkd_lib.data import street
from cdfkd_lib.data.scans.synthetic import open_street
from cdfkd_lib.display.scans import browser, figures, geometry, turning
from cdfkd_lib.display.scans.colours import point_colours
from cdfkd_lib.display.scans.lab import open_scans
from cdfkd_lib.errors import InputError

GREY, RED, BLUE = [205] * 3, [255, 0, 0], [0, 0, 255]


@given(st.integers(0, 999))
def test_a_street_frame_has_its_scenes_geometry(number):
    scene, frame = street.make_scene(number), open_street(1000).read(number)
    points = frame.points[:, :3] + scene.camera.position
    for each, own in zip(scene.objects, frame.boxes.members(frame.points), strict=True):
        assert own.tolist() == np.flatnonzero(each.contains(points)).tolist()
    positions, _ = frame.cameras[0].project(frame.points)
    seen = frame.cameras[0].sees(positions)
    np.testing.assert_allclose(positions[seen], scene.camera.project(points[seen], (768, 384))[0])


def test_colours_by_hand(kitti):
    frame = open_scans("07", data=str(kitti)).recording.read(0)
    assert point_colours(frame, "camera", ()).tolist() == [RED, BLUE, BLUE, BLUE, GREY]
    car, other = [0, 114, 178], [119] * 3
    assert point_colours(frame, "class", ["Car"]).tolist() == [car, car, GREY, other, other]


def test_ply_files_hold_the_frame(kitti):
    lab = open_scans("07", data=str(kitti), colour="camera", min_points=1)
    turning.export(lab)
    cloud = geometry.open3d.io.read_point_cloud(str(lab.out_dir / "points.ply"))
    np.testing.assert_array_equal(cloud.points, lab.frame.points[:, :3])
    np.testing.assert_array_equal(np.asarray(cloud.colors)[:2] * 255, [RED, BLUE])
    lines = geometry.open3d.io.read_line_set(str(lab.out_dir / "boxes.ply"))
    ends = np.asarray(lines.points)[np.asarray(lines.lines)]
    lengths = np.linalg.norm(ends[:12, 0] - ends[:12, 1], axis=1)
    np.testing.assert_allclose(sorted(lengths), [2] * 8 + [4] * 4)


def test_the_3d_view_keeps_colours_and_names_stay_text(kitti):
    (kitti / "training/label_2/000000.txt").write_text("<b>$x$ 0 0 0 0 0 0 0 2 2 4 0 1 11 0")
    lab = open_scans("07", data=str(kitti), colour="camera", frame="000000")
    points, box = turning.view(lab).data
    assert box.name == "&lt;b&gt;$x$"
    levels, scale = base64.b64decode(points.marker.color["bdata"]), points.marker.colorscale
    colours = {x: to_rgb(scale[level][1]) for x, level in zip(points.x, levels, strict=True)}
    assert colours == {10: (1, 0, 0), 9.5: (0, 0, 1), 11.5: (0, 0, 1)}


def test_the_browser_leafs_through_classes_and_objects(kitti):
    live = browser.explore(open_scans("07", data=str(kitti), min_points=1))
    pictures = {live.picture.value}
    for name, value in (("object", 2), ("class", 2)):
        live.controls[name].value = value
        pictures.add(live.picture.value)
    assert len(pictures) == 3


def test_a_frame_without_points_or_boxes_still_shows(kitti, capsys):
    for file in ("label_2/000000.txt", "velodyne/000000.bin"):
        (kitti / "training" / file).write_bytes(b"")
    lab = open_scans("07", data=str(kitti), frame=0)
    lab.show(lab.object_counts(), figures.from_above(lab), figures.over_the_cameras(lab))
    turning.show(lab)
    (lab.out_dir / "boxes.ply").touch()
    turning.export(lab)
    assert not (lab.out_dir / "boxes.ply").exists()
    assert "Frame 0 has no boxes." in capsys.readouterr().out
    with pytest.raises(InputError, match="Lower `min_points`"):
        browser.explore(lab)


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"frame": 7}, "from 0 to 2; the nearest is 2"),
        ({"colour": "red"}, "height, intensity, camera, class"),
        ({"classes": "Car, Vann"}, "Did you mean 'Van'"),
        ({"min_points": 0}, "`min_points` must be"),
        ({"color": "class"}, "Did you mean 'colour'"),
    ],
)
def test_a_bad_parameter_is_named(kitti, parameters, message):
    with pytest.raises(InputError, match=message):
        open_scans("07", data=str(kitti), **parameters)
