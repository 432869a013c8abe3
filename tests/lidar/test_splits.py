import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from cdfkd_lib.errors import InputError
from cdfkd_lib.lidar.splits import WITHHELD, Lesson, make_split, with_few_labels


def uneven(seed, scenes):
    rng = np.random.default_rng(seed)
    owners = np.repeat(np.arange(scenes), rng.geometric(0.05, scenes))
    return owners.astype(str), rng.choice(4, len(owners), p=(0.7, 0.2, 0.09, 0.01))


@given(seed=st.integers(0, 999), spare=st.integers(0, 30), folds=st.integers(1, 6))
def test_no_scene_is_on_two_sides_and_folds_test_each_object_once(seed, spare, folds):
    scenes, labels = uneven(seed, max(folds + 1, 4) + spare)
    splits = [make_split(scenes, labels, folds, fold) for fold in range(folds)]
    for split in splits:
        parts = [split.labelled, split.val, split.test]
        assert sorted(np.concatenate(parts)) == list(range(len(labels)))
        assert all(map(len, parts))
        assert sum(len(set(scenes[part])) for part in parts) == len(set(scenes))
    if folds > 1:
        assert sorted(np.concatenate([split.test for split in splits])) == list(range(len(labels)))


def test_one_fold_is_70_15_15_in_each_common_class():
    scenes, labels = uneven(0, 200)
    split = make_split(scenes, labels, 1, 0)
    for part, share in ((split.labelled, 0.7), (split.val, 0.15), (split.test, 0.15)):
        shares = np.bincount(labels[part], minlength=4) / np.bincount(labels)
        np.testing.assert_allclose(shares[:3], share, atol=0.02)


@pytest.mark.parametrize(("folds", "scenes"), [(5, 4), (1, 2), (2, 3)])
def test_too_few_scenes_are_refused(folds, scenes):
    with pytest.raises(InputError, match=f"or more scenes, and there are {scenes}"):
        make_split(*uneven(0, scenes), folds, 0)


def test_a_fold_without_validation_is_refused():
    scenes = np.repeat(list("abcd"), (100, 20, 20, 20))
    with pytest.raises(InputError, match="leaves one scene"):
        [make_split(scenes, np.arange(160) % 2, 2, fold) for fold in range(2)]


def test_few_labels_are_nested_keep_every_class_and_thin_validation_too():
    scenes, labels = uneven(0, 200)
    split = make_split(scenes, labels, 1, 0)
    few, more = (with_few_labels(split, labels, share, seed=3) for share in (0.01, 0.1))
    assert set(few.labelled) < set(more.labelled)
    assert set(labels[few.labelled]) == {0, 1, 2, 3}
    assert len(more.labelled) == pytest.approx(len(split.labelled) / 10, abs=2)
    assert len(more.val) == pytest.approx(len(split.val) / 10, abs=2)
    lesson = Lesson.of(more, labels)
    assert sorted(lesson.train) == sorted(split.labelled)
    assert (lesson.labels != WITHHELD).sum() == len(more.labelled)
