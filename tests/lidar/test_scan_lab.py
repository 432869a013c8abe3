import shutil

import numpy as np
import pandas as pd
import pytest

from cdfkd_lib.data.scans.records import read_scan
from cdfkd_lib.display.scans import browser
from cdfkd_lib.display.scans.lab import open_scans
from cdfkd_lib.errors import InputError
from cdfkd_lib.lidar.inference import Classifier


def test_one_class_and_too_many_folds_are_refused(nuscenes, many_nuscenes):
    cases = {
        "needs two `classes`": {"data": many_nuscenes, "classes": "car"},
        "7 folds need objects from 7": {"data": many_nuscenes, "settings": "{folds: 7}"},
        "3 or more scenes, and there are 2": {"data": nuscenes},
    }
    for message, given in cases.items():
        lab = open_scans("test", preset="smoke", min_points=1, **given)
        with pytest.raises(InputError, match=message):
            lab.plan(lab.rows)


def test_nuscenes_trains_and_its_student_needs_no_image(many_nuscenes):
    lab = open_scans("test", data=many_nuscenes, preset="smoke", min_points=1)
    lab.run([lab.row("student_distilled")])
    assert (pd.read_csv(lab.out_dir / "results.csv")["domain"] == "test").any()
    student, split = lab.first_fold("student_distilled")
    position = split.test[0]
    number = int(lab.objects.frames[position])
    boxes, files = lab.recording.read(number).boxes, lab.recording.files(number)
    with_images = student.logits[position].softmax(dim=0)

    for image in many_nuscenes.glob("*.jpg"):
        image.unlink()
    shutil.rmtree(lab.study.store.root.parent / "cache")
    scan = read_scan(next(path for path in files if path.suffix == ".bin"), 5, 255)
    classifier = Classifier.load(student.run.folder)
    without = classifier.probabilities(scan, boxes)[lab.objects.boxes[position]]
    np.testing.assert_allclose(without, with_images, atol=2e-3)
    np.testing.assert_allclose(classifier.probabilities(scan[:0], boxes), 1 / 6)
    with pytest.raises(InputError, match="no finished run of a point network"):
        Classifier.load(student.parents[0].run.folder)


def test_the_browser_shows_finished_runs_and_trains_nothing(many_nuscenes):
    lab = open_scans("test", data=many_nuscenes, preset="smoke", min_points=1)
    assert browser._predictions(lab)(0) == "Run notebook 08 for predictions."
    assert not lab.study.store.runs()
    student, split = lab.first_fold("student_alone")
    describe, name = (
        browser._predictions(lab),
        lab.objects.classes[student.logits[split.test[0]].argmax()],
    )
    assert describe(split.test[0]).startswith(f"A test object. student_alone: {name} ")
    assert describe(split.labelled[0]).startswith("Trained or validated on.")
