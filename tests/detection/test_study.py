"""What is reused, what is trained again, and that the scores are true."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from coco_oracle import pycocotools_scores

from cdfkd_lib.data.loading import load_dataset
from cdfkd_lib.detection import study as study_module
from cdfkd_lib.detection.code import code_version
from cdfkd_lib.detection.inference import predict
from cdfkd_lib.detection.model import Found
from cdfkd_lib.detection.plan import plan
from cdfkd_lib.detection.results import Results
from cdfkd_lib.detection.rows import make_experiment, make_rows, method_names
from cdfkd_lib.errors import InputError


def actions(study, rows):
    return {job.row.method: job.action for job in plan(study, rows)}


def with_train_images(study, images):
    train = replace(study.data.train, images=tuple(images))
    return replace(study, data=replace(study.data, train=train))


def test_another_alpha_trains_only_its_row_and_a_rerun_nothing(smoke, study, monkeypatch):
    rows = make_rows(smoke, ["default"], alpha=1.0)
    assert set(actions(study, rows).values()) == {"train"}
    first = Results(study, rows).frame()
    assert actions(study, make_rows(smoke, ["default"], alpha=0.5)) == {
        "baseline": "reuse",
        "baseline_longer": "reuse",
        "corrupt_down": "reuse",
        "cdfkd": "train",
        "cdfkd_plus": "reuse",
    }

    for slow in ("study.train", "trained.predict", "trained.score"):
        monkeypatch.setattr(f"cdfkd_lib.detection.{slow}", None)
    assert Results(study, make_rows(smoke, ["default"], alpha=1)).frame().equals(first)


def test_a_key_follows_the_training_data_and_not_its_place_or_the_targets(smoke, study, tmp_path):
    experiment = make_experiment(smoke, "cdfkd")
    name = study.locate(experiment).name
    first, *rest = study.data.train.images

    moved = replace(first, path=shutil.copy(first.path, tmp_path / "moved.jpg"))
    assert with_train_images(study, [moved, *rest]).locate(experiment).name == name
    no_targets = replace(study, data=replace(study.data, targets=()))
    assert no_targets.locate(experiment).name == name

    changes = [{"boxes": first.boxes + 1}, {"labels": first.labels * 0}, {"path": rest[0].path}]
    for change in changes:
        changed = with_train_images(study, [replace(first, **change), *rest])
        assert changed.locate(experiment).name != name


def test_a_key_follows_seed_settings_parent_and_recipe(smoke, study, monkeypatch):
    experiments = [
        make_experiment(smoke, "cdfkd"),
        make_experiment(smoke, "cdfkd", seed=1),
        make_experiment(smoke.changed(min_scale=0.7), "cdfkd"),
        make_experiment(smoke.changed(epochs=2), "cdfkd"),  # changes the teacher alone
    ]
    names = {study.locate(experiment).name for experiment in experiments}
    monkeypatch.setattr(study_module, "RECIPE_VERSION", 0)
    assert len(names | {study.locate(experiments[0]).name}) == 5


def test_in_paper_the_two_baselines_are_one_run(smoke):
    from_imagenet = smoke.changed(student_start="imagenet", student_epochs=None)
    longer, plain = (make_experiment(from_imagenet, n) for n in ("baseline_longer", "baseline"))
    assert longer == plain


def test_rows_by_name(smoke):
    assert method_names(["cdfkd_a2_b0.5", "cdfkd", "baseline"]) == [
        "baseline",
        "cdfkd",
        "cdfkd_a2_b0.5",
    ]
    methods = {row.method: row.experiment.method for row in make_rows(smoke, ["all"], alpha=2)}
    assert {name: (m.alpha, m.beta, m.min_scale) for name, m in methods.items()} == {
        "baseline": (0, 0, 1),
        "baseline_longer": (0, 0, 1),
        "baseline_hard_regions": (0, 0, 1),
        "corrupt_down": (0, 0, 0.6),
        "global_only": (2, 0, 0.6),
        "instance_only": (0, 1, 0.6),
        "cdfkd": (2, 1, 0.6),
        "cdfkd_no_downscale": (2, 1, 1),
        "cdfkd_plus": (1, 1, 0.8),
        "cdfkd_plus_no_rescaling": (1, 1, 0.6),
        "cdfkd_plus_no_sparing": (1, 1, 0.8),
        "cdfkd_plus_no_mildness": (1, 1, 0.8),
        "cdfkd_plus_no_lighting": (1, 1, 0.8),
        "cdfkd_plus_no_hard_regions": (1, 1, 0.8),
        "cdfkd_a0.5_b1.5": (0.5, 1.5, 0.6),
        "cdfkd_a1.5_b0.5": (1.5, 0.5, 0.6),
    }
    with pytest.raises(InputError, match="Did you mean 'cdfkd'"):
        method_names(["cdfdk"])


def test_cdfkd_plus_differs_from_cdfkd_in_its_method_alone(smoke):
    paper, plus = (make_experiment(smoke, name) for name in ("cdfkd", "cdfkd_plus"))
    assert plus != paper
    assert replace(plus, method=paper.method) == paper


def test_each_ingredient_has_a_row_that_lacks_it_alone(smoke):
    paper = vars(make_experiment(smoke, "cdfkd").method)
    _, plus, *others = make_rows(smoke.changed(relit_share=0.5), ["ingredients"])
    whole = vars(plus.experiment.method)
    taken_back = []
    for row in others:
        changed = {n: v for n, v in vars(row.experiment.method).items() if v != whole[n]}
        assert changed and changed.items() <= paper.items()
        taken_back += changed
    assert sorted(taken_back) == sorted(name for name in paper if paper[name] != whole[name])


def test_the_first_releases_runs_and_predictions_keep_their_names():
    # After an edit, map the new fingerprints in detection/code.py, or raise RECIPE_VERSION.
    assert [code_version(job) for job in ("training", "inference")] == ["a95ab3", "3cd6b7"]


def test_detections_are_in_the_original_images_pixels(smoke, study, monkeypatch):
    model = study.trained(make_experiment(smoke, "baseline")).detector
    monkeypatch.setattr(
        model,
        "detect",
        lambda batch: [
            Found(b, b[:, 0] * 0 + 1, n, b) for b, n in zip(batch.boxes, batch.labels, strict=True)
        ],
    )
    images = study.data.train.images
    found = predict(model, images)
    wanted = np.concatenate([image.boxes[~image.difficult] for image in images])
    np.testing.assert_allclose(found.boxes, wanted, atol=1e-3)


def test_means_and_gains_are_those_of_their_parts(smoke, study, monkeypatch):
    def made_up(self, experiment, label=None):
        def scores(split):
            level = 10 * len(split.domain) + experiment.seed + 3 * experiment.method.alpha
            return {
                (m, "all"): level + np.arange(4.0) for m in ("mAP50", "weighted_AP50", "mAP_small")
            }

        return SimpleNamespace(
            run_name=self.locate(experiment).name, seed=experiment.seed, scores=scores
        )

    monkeypatch.setattr(type(study), "trained", made_up)
    frame = Results(study, make_rows(smoke, ["baseline", "cdfkd"], seeds=[0, 1])).frame()
    figures = frame.set_index(["method", "domain", "metric", "seed"])[["value", "low", "high"]]
    targets = np.mean([10 * len(split.domain) for split in study.data.targets])
    assert figures.loc["cdfkd", "target_mean", "mAP50", "all"]["value"] == targets + 0.5 + 3
    # The resamples move both methods alike, so the paired interval is a point.
    assert figures.loc["cdfkd", "target_mean", "mAP50_gain_over_baseline", "1"].tolist() == [3] * 3


def test_ap_on_real_photographs_is_pycocotools(smoke, study, bdd_weather):
    data = load_dataset(bdd_weather, max_images=16)
    real = replace(study, data=data)
    preset = smoke.changed(short_side=192, crop=(96, 128), epochs=15, lr=2e-3, proposals=100)
    trained = real.trained(make_experiment(preset, "baseline"))
    ours = trained.scores(data.train)
    theirs = pycocotools_scores(data.train.images, trained.detections(data.train), data.classes)
    assert theirs["mAP50", "car"] > 0
    assert {key: ours[key][0] for key in theirs} == pytest.approx(theirs, abs=1e-6, nan_ok=True)
