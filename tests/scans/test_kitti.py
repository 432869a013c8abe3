"""The frame of conftest.py, worked by hand."""

import shutil

import numpy as np
import pytest

from cdfkd_lib.data.scans.loading import load_recording
from cdfkd_lib.data.scans.objects import load_objects
from cdfkd_lib.errors import InputError


def first_frame(root):
    return load_recording(root, 0).read(0)


def objects_of(root, min_points=1):
    recording = load_recording(root, 0)
    return load_objects(recording, list(recording.scenes), recording.classes, min_points)


def test_boxes_points_and_pixels(kitti):
    frame = first_frame(kitti)
    boxes, (camera,) = frame.boxes, frame.cameras
    assert boxes.names == ("Car", "Pedestrian", "Van", "Tram")
    np.testing.assert_allclose(boxes.centres[:2], [[10, 0, 0], [20, -5, 0]])
    np.testing.assert_allclose(boxes.rotations[0], [[0, 1, 0], [-1, 0, 0], [0, 0, 1]])
    assert [own.tolist() for own in boxes.members(frame.points)] == [[0, 1], [3], [4], []]
    positions, depths = camera.project(frame.points)
    np.testing.assert_allclose([*positions[0], depths[0]], [100 - 150 / 11, 50, 11])
    assert camera.sees(positions).tolist() == [True, True, True, True, False]
    np.testing.assert_allclose(camera.outlines(boxes)[[0, 2]], [[80, 40, 120, 60], [0, 0, 0, 0]])


def test_a_box_that_reaches_behind_the_camera_runs_to_the_images_edge(kitti):
    # 2 to 4 m to the right, from 5 m behind the camera to 5 m before it.
    (kitti / "training/label_2/000000.txt").write_text("Car 0 0 0 0 0 0 0 2 10 2 3 1 0 0")
    frame = first_frame(kitti)
    np.testing.assert_allclose(frame.cameras[0].outlines(frame.boxes), [[140, 0, 200, 100]])


def test_objects_and_why_others_are_dropped(kitti):
    objects = objects_of(kitti)
    assert objects.fates.tolist() == [[2, 0, 0], [0, 0, 2], [2, 0, 0], [0, 0, 0]]
    assert (objects.labels.tolist(), objects.frames.tolist()) == ([0, 2, 0, 2], [0, 0, 2, 2])
    assert objects.points(3).tolist() == [[20, -5, 0, 1]]
    car = objects.crop(0)
    np.testing.assert_allclose([car[56, 48], car[56, 64]], [[255, 0, 0], [0, 0, 255]], atol=6)
    assert objects_of(kitti, 2).fates.tolist() == [[2, 0, 0], [0, 2, 0], [0, 2, 0], [0, 0, 0]]
    assert len(objects_of(kitti, 3)) == 0


def test_an_object_with_only_a_corner_in_the_image_has_no_camera(kitti):
    # The image ends 11 m to the right at this depth. The car spans 10.5 to 14.5 m.
    (kitti / "training/label_2/000000.txt").write_text("Car 0 0 0 0 0 0 0 2 2 4 12.5 1 11 0")
    points = [[10, -right, 0, 0] for right in (10.6, 12, 13, 14, 14.4)]
    np.float32(points).tofile(kitti / "training/velodyne/000000.bin")
    assert objects_of(kitti).fates[0].tolist() == [1, 0, 1]


def test_objects_are_extracted_once_and_again_after_an_edit(kitti, capsys):
    first = objects_of(kitti)
    assert "Extracting" in capsys.readouterr().out
    np.testing.assert_array_equal(objects_of(kitti).crop(1), first.crop(1))
    assert not capsys.readouterr().out
    (kitti / "training/label_2/000002.txt").write_text("")
    assert objects_of(kitti).frames.tolist() == [0, 0]


def test_files_as_people_save_them(kitti, tmp_path):
    clean = objects_of(kitti)
    for path in kitti.glob("training/*/*.txt"):
        text = path.read_text().replace("Car", "car").replace(" ", "\t").replace("\n", " \r\n\r\n")
        path.write_bytes(text.encode("utf-8-sig"))
    image = kitti / "training/image_2/000000.png"
    image.rename(image.with_suffix(".PNG"))
    (kitti / "training/label_2/._000000.txt").write_bytes(b"\0\5")
    with (kitti / "training/velodyne/000000.bin").open("ab") as scan:
        scan.write(np.full(4, np.nan, np.float32).tobytes())
    for root in (tmp_path, kitti, kitti / "training"):
        for name, column in vars(objects_of(root)).items():
            np.testing.assert_array_equal(column, getattr(clean, name))


def test_drives_come_from_the_mapping_and_are_one_without_it(kitti):
    assert len(set(load_recording(kitti, 0).scenes.values())) == 1
    (kitti / "mapping").mkdir()
    (kitti / "mapping/train_mapping.txt").write_text("day a 01\nday b 02\nday c 03\n")
    (kitti / "mapping/train_rand.txt").write_text("3,2,1")
    assert load_recording(kitti, 0).scenes == {0: "c", 2: "a"}
    (kitti / "devkit_object").mkdir()
    shutil.move(kitti / "mapping", kitti / "devkit_object")
    assert load_recording(kitti, 0).scenes == {0: "c", 2: "a"}


@pytest.mark.parametrize(
    ("file", "content", "message"),
    [
        ("velodyne/000002.bin", b"0" * 30, r"000002.bin is truncated"),
        ("calib/000002.txt", None, r"Frame 000002 has no calibration"),
        ("calib/000002.txt", b"P2: 1 0 0 0 0 1 0 0 0 0 1 0", r"R0_rect in .*000002.txt needs 9"),
        ("calib/000002.txt", b"P2:" + b" 0" * 12, r"P2 in .*000002.txt is singular"),
        ("label_2/000002.txt", b"\nCar 0 0 1,5", r"Line 2 of .*000002.txt.* needs 14 numbers"),
        ("label_2/000002.txt", "Car".encode("utf-16"), r"000002.txt is not UTF-8"),
        ("image_2/000002.png", b"text", r"Cannot read the image .*000002.png"),
    ],
)
def test_a_bad_file_is_named(kitti, file, content, message):
    path = kitti / "training" / file
    path.write_bytes(content) if content else path.unlink()
    with pytest.raises(InputError, match=message):
        objects_of(kitti)


def test_a_wrong_root_shows_what_is_expected_and_what_is_there(kitti, tmp_path):
    with pytest.raises(InputError, match=r"training/\{velodyne.*v1.0-mini.* holds 000000.txt"):
        load_recording(kitti / "training/calib", 0)
    shutil.copytree(kitti, tmp_path / "copy")
    with pytest.raises(InputError, match="holds 2 data sets"):
        load_recording(tmp_path, 0)


def test_real_boxes_project_onto_their_labelled_outlines(real_data):
    recording, gaps = load_recording(real_data / "kitti-objects", 0), []
    assert (len(recording.scenes), len(set(recording.scenes.values()))) == (607, 54)
    for number in list(recording.scenes)[:60]:
        frame, text = recording.read(number), recording.files(number)[0].read_text()
        lines = [line.split() for line in text.splitlines() if not line.startswith("DontCare")]
        for words, own in zip(lines, frame.cameras[0].outlines(frame.boxes), strict=True):
            if words[0] == "Car" and float(words[1]) == 0:
                gaps.append(np.abs(own - 0.5 - np.array(words[4:8], float)).max())
    assert len(gaps) > 100
    assert np.median(gaps) < 1
