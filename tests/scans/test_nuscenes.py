"""Our geometry against nuscenes-devkit's."""

import shutil

import numpy as np
import pytest
from nuscenes.eval.detection.utils import category_to_detection_name
from nuscenes.nuscenes import NuScenes
from nuscenes.scripts.export_2d_annotations_as_json import post_process_coords
from nuscenes.utils.geometry_utils import BoxVisibility, points_in_box, view_points

from cdfkd_lib.data import nuscenes_images
from cdfkd_lib.data.lists import read_list
from cdfkd_lib.data.loading import load_dataset
from cdfkd_lib.data.scans.loading import load_recording
from cdfkd_lib.data.scans.nuscenes import CLASSES
from cdfkd_lib.data.scans.objects import load_objects
from cdfkd_lib.errors import InputError


@pytest.fixture(params=["written", "real"])
def both(request):
    """Our first frame, the devkit, and its record of that frame."""
    is_real = request.param == "real"
    root = request.getfixturevalue("real_data" if is_real else "nuscenes")
    root = root / "nuscenes-frame" if is_real else root
    devkit = NuScenes("v1.0-mini", str(root), verbose=False)
    return load_recording(root, 0).read(0), devkit, devkit.sample[0 if is_real else 2]


def test_each_box_holds_the_devkits_points(both):
    frame, devkit, sample = both
    _, boxes, _ = devkit.get_sample_data(sample["data"]["LIDAR_TOP"])
    members = frame.boxes.members(frame.points)
    assert sum(map(len, members)) > 50
    for box, own in zip(boxes, members, strict=True):
        assert own.tolist() == np.flatnonzero(points_in_box(box, frame.points[:, :3].T)).tolist()


def test_points_and_boxes_land_on_the_devkits_pixels(both):
    frame, devkit, sample = both
    for camera in frame.cameras:
        token = sample["data"][camera.name]
        pixels, _, _ = devkit.explorer.map_pointcloud_to_image(sample["data"]["LIDAR_TOP"], token)
        positions, depths = camera.project(frame.points)
        positions -= 0.5
        inner = ((positions > 1) & (positions < np.array(camera.size) - 1)).all(axis=1)
        # The devkit passes through the world's frame in float32.
        np.testing.assert_allclose(positions[inner & (depths > 1)], pixels[:2].T, atol=0.1)

        _, boxes, intrinsic = devkit.get_sample_data(token, BoxVisibility.ALL)
        outlines = dict(zip(sample["anns"], camera.outlines(frame.boxes), strict=True))
        for box in boxes:
            corners = view_points(box.corners(), intrinsic, normalize=True)[:2] + 0.5
            wanted = [*corners.min(axis=1), *corners.max(axis=1)]
            np.testing.assert_allclose(outlines[box.token], wanted, atol=0.5 + 1e-6, rtol=0)


def test_real_point_counts_are_the_labelled_ones(real_data):
    root = real_data / "nuscenes-frame"
    frame, devkit = load_recording(root, 0).read(0), NuScenes("v1.0-mini", str(root), verbose=False)
    labelled = [
        devkit.get("sample_annotation", t)["num_lidar_pts"] for t in devkit.sample[0]["anns"]
    ]
    # This copy keeps only each box's yaw, which changes the count of 8 of its 68 boxes.
    assert np.equal([*map(len, frame.boxes.members(frame.points))], labelled).sum() == 60


def test_scenes_classes_and_objects(nuscenes):
    recording = load_recording(nuscenes, 0)
    assert list(recording.scenes.values()) == ["scene-1", "scene-1", "scene-2", "scene-2"]
    frame = recording.read(0)
    assert frame.boxes.names == ("car", "pedestrian", "barrier", "animal")
    assert 0.99 < frame.points[:, 3].max() <= 1
    objects = load_objects(recording, range(4), recording.classes, 1)
    assert [objects.classes[label] for label in objects.labels] == ["car", "pedestrian"] * 4
    # The pedestrian is behind, so its crop is green only if it comes from the back camera.
    middles = [objects.crop(position)[56, 56] for position in (0, 1)]
    np.testing.assert_allclose(middles, [[255, 0, 0], [0, 128, 0]], atol=4)


def test_two_versions_must_be_told_apart(nuscenes):
    shutil.copytree(nuscenes / "v1.0-mini", nuscenes / "v1.0-test")
    assert len(load_recording(nuscenes, 0).scenes) == 4
    shutil.copytree(nuscenes / "v1.0-mini", nuscenes / "v1.0-trainval")
    with pytest.raises(InputError, match=r"v1.0-mini, .*v1.0-trainval"):
        load_recording(nuscenes, 0)
    assert load_recording(nuscenes / "v1.0-trainval", 0).read(3).points.shape == (5000, 4)


def test_a_missing_file_is_named(nuscenes):
    (nuscenes / "sample-0-CAM_BACK.jpg").unlink()
    recording = load_recording(nuscenes, 0)
    with pytest.raises(InputError, match=r"sample-0-CAM_BACK\.jpg"):
        load_objects(recording, range(4), recording.classes, 1)
    (nuscenes / "v1.0-mini/scene.json").write_text("[{")
    with pytest.raises(InputError, match=r"scene\.json"):
        load_recording(nuscenes, 0)
    (nuscenes / "v1.0-mini/ego_pose.json").unlink()
    with pytest.raises(InputError, match=r"ego_pose\.json"):
        load_recording(nuscenes, 0)


def test_a_missing_devkit_is_explained(nuscenes, monkeypatch):
    monkeypatch.setattr("cdfkd_lib.data.scans.nuscenes.find_spec", lambda name: None)
    for load in (load_dataset, lambda root: load_recording(root, 0)):
        with pytest.raises(InputError, match="pip install --no-deps nuscenes-devkit"):
            load(nuscenes)


def test_as_detection_data_day_is_the_source(many_nuscenes):
    data = load_dataset(many_nuscenes)
    counts = [(split.domain, split.name, len(split.images)) for split in data.splits]
    assert counts == [
        ("day", "train", 8),
        ("day", "test", 4),
        ("night", "test", 8),
        ("rain", "test", 4),
    ]
    assert data.classes == ("car", "pedestrian")
    hidden = [image.path.name for image in data.train.images if image.difficult.any()]
    assert hidden == ["sample-1-CAM_BACK.jpg", "sample-1-CAM_FRONT.jpg"]

    (many_nuscenes / "sample-0-CAM_BACK.jpg").unlink()
    for rainy in many_nuscenes.glob("sample-[89]-CAM*"):
        rainy.unlink()
    partial = load_dataset(many_nuscenes)
    assert partial.train.missing_images == 1
    assert [split.domain for split in partial.targets] == ["night"]


@pytest.mark.parametrize("source", ["many_nuscenes", "real_data"])
def test_detection_boxes_are_the_devkits(source, request):
    root = request.getfixturevalue(source)
    root = root / "nuscenes-frame" if source == "real_data" else root
    compared = 0
    for domain in nuscenes_images.find_domains(root / "v1.0-mini").values():
        tokens = sorted(set().union(*domain.lists.values()))
        table = read_list(domain, "all", set(tokens)).table
        by_image = np.split(table.corners, table.counts.cumsum()[:-1])
        for token, own, size in zip(tokens, by_image, table.sizes, strict=True):
            _, boxes, intrinsic = domain.devkit.get_sample_data(token, BoxVisibility.ANY)
            for box in boxes:
                if category_to_detection_name(box.name) in CLASSES:
                    corners = view_points(box.corners(), intrinsic, normalize=True)[:2].T + 0.5
                    wanted = post_process_coords(corners.tolist(), size)
                    assert np.abs(own - wanted).max(axis=1).min() < 1e-6
                    compared += 1
    assert compared > 20
