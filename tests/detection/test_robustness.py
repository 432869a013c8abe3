import numpy as np
import pytest

from cdfkd_lib import corrupt
from cdfkd_lib.detection import robustness
from cdfkd_lib.detection.inference import predict
from cdfkd_lib.detection.rows import make_experiment


def test_mpc_and_rpc_by_hand():
    scores = {
        "none": np.array([[80.0, 0.0]]),
        "fog": np.array([[60, 50, 40, 30, 20]] * 2).T,
        "snow": np.array([[20] * 5] * 2).T,
        "spatter": np.zeros((5, 2)),
    }
    means = robustness.mean_under_corruption(scores, ["fog", "snow"])
    np.testing.assert_array_equal(means["mPC"], [30, 30])
    np.testing.assert_array_equal(means["rPC"], [37.5, np.nan])


def test_each_severity_is_tested_once_on_the_corrupted_files(smoke, study, monkeypatch):
    trained, split = study.trained(make_experiment(smoke, "baseline")), study.data.test.sample(2)
    calls = []

    def recording(pixels, name, severity, seed):
        calls.append((tuple(pixels.shape), name, severity, seed))
        return corrupt(pixels, name, severity, seed)

    monkeypatch.setattr(robustness, "corrupt", recording)
    for _ in range(2):
        scores = robustness.corrupted_map50(trained, split, ["fog"])
    assert calls == [((3, 192, 384), "fog", s, image) for s in range(1, 6) for image in (0, 1)]
    assert scores["fog"].shape == (5, 21)
    np.testing.assert_array_equal(scores["none"][0], trained.scores(split)["mAP50", "all"])

    black = predict(trained.detector, split.images, alter=lambda position, pixels: pixels * 0)
    assert not np.array_equal(black.scores, trained.detections(split).scores)


def test_a_teacher_is_like_itself_on_clean_images_only(smoke, study):
    teacher = study.trained(make_experiment(smoke, "baseline"))
    cosines = robustness.similarity(teacher, teacher, study.data.test)["medium"]
    assert cosines[0, 0] == pytest.approx(100, abs=1e-2)
    assert cosines[5, 0] < cosines[1, 0] < 99.99
