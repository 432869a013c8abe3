import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as sk

from cdfkd_lib.bootstrap import interval, resample_counts
from cdfkd_lib.lidar.metrics import alignment, confusion, score


@given(seed=st.integers(0, 999))
def test_scores_and_resamples_are_scikit_learns(seed):
    rng = np.random.default_rng(seed)
    labels, scenes = np.arange(90) % 3, np.arange(90) // 9
    probabilities = (rng.random((90, 3)) + 0.4 * np.eye(3)[labels]).round(1)  # with ties
    scores = score(labels, probabilities, scenes, ("a", "b", "c"), draws=2)
    predicted = probabilities.argmax(axis=1)
    assert (confusion(labels, predicted, 3) == sk.confusion_matrix(labels, predicted)).all()
    for draw, counts in enumerate(next(resample_counts(10, 2, seed=0)).T):
        given = {"sample_weight": counts[scenes]}
        *by_class, _ = sk.precision_recall_fscore_support(labels, predicted, average=None, **given)
        wanted = {
            ("accuracy", "all"): sk.accuracy_score(labels, predicted, **given),
            ("mean_accuracy", "all"): sk.balanced_accuracy_score(labels, predicted, **given),
            ("macro_f1", "all"): sk.f1_score(labels, predicted, average="macro", **given),
            ("mAP", "all"): sk.average_precision_score(np.eye(3)[labels], probabilities, **given),
        } | {
            (n, "b"): own[1] for n, own in zip(("precision", "recall", "f1"), by_class, strict=True)
        }
        assert {key: scores[key][draw] / 100 for key in wanted} == pytest.approx(wanted, abs=1e-6)


def test_an_absent_class_is_left_out_and_an_unpredicted_one_scores_zero():
    scores = score(np.array([0, 0, 1]), np.eye(3)[[0, 0, 2]], np.arange(3), ("a", "b", "c"), 50)
    assert scores["macro_f1", "all"][0] == 50
    assert scores["precision", "b"][0] == 0
    assert all(np.isfinite(own).all() for (_, name), own in scores.items() if name == "all")


def test_one_scene_gives_no_false_certainty():
    labels = np.arange(40) % 2
    scores = score(labels, np.eye(2)[labels * (np.arange(40) < 20)], np.zeros(40), ("a", "b"), 200)
    value, low, high = interval(scores["accuracy", "all"])
    assert low < 70 < value < 80 < high


def test_alignment_ignores_turns_and_scales():
    own, other = torch.randn(2, 500, 4, generator=torch.Generator().manual_seed(0))
    assert alignment(own, 3 * own @ torch.linalg.qr(other[:4]).Q + 1) == pytest.approx(1)
    assert alignment(own, other) < 0.05
