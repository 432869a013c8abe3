from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import timm
import torch
from safetensors.torch import save_file

from cdfkd_lib.lidar import frozen, training
from cdfkd_lib.lidar.code import code_version
from cdfkd_lib.lidar.config import RECIPE_VERSION
from cdfkd_lib.lidar.results import Outcome, Results
from cdfkd_lib.lidar.rows import METHODS, Row
from cdfkd_lib.lidar.splits import WITHHELD
from cdfkd_lib.runs import journal
from cdfkd_lib.runs.store import RunStore

# When training changes on purpose: raise RECIPE_VERSION, and put its losses here.
GOLDEN_LOSSES = {1: [0.7338, 0.8625]}


def stage(study, method, recipe, seed=0):
    return Row(method, recipe).stages(study, seed)[0][0]


def results(study, methods, recipe):
    rows = [Row(method, recipe) for method in methods]
    return Results(study, {row: [Outcome(0, row.stages(study, 0), 20)] for row in rows})


def elsewhere(study, folder, **columns):
    pairs = replace(study.pairs, objects=replace(study.pairs.objects, **columns))
    return replace(study, pairs=pairs, store=RunStore(folder))


def test_training_is_that_of_the_recipe_version(lidar_study, recipe, monkeypatch):
    monkeypatch.setattr(training, "compute_dtype", lambda device: torch.float32)
    student = stage(lidar_study, "student_distilled", recipe)
    student.finish()
    totals = pd.read_csv(student.run.losses)["total"].tolist()
    assert totals == pytest.approx(GOLDEN_LOSSES[RECIPE_VERSION], rel=2e-3)


def test_only_a_long_run_shows_its_steps(lidar_study, recipe, tmp_path, monkeypatch, capsys):
    for seconds, is_shown in ((3600, False), (0, True)):
        monkeypatch.setattr(journal, "QUIET_SECONDS", seconds)
        stage(elsewhere(lidar_study, tmp_path / str(seconds)), "student_alone", recipe).finish()
        assert ("2/2 steps" in capsys.readouterr().out) == is_shown


def test_one_point_objects_and_absent_classes_give_no_nan(lidar_study, recipe):
    own = results(lidar_study, METHODS, recipe.changed(adversarial_weight=0.1))
    own.train()
    assert all(each.logits.isfinite().all() for each in own.stages())
    frame = own.measurements([]).frame()
    assert set(frame["method"]) == set(METHODS)
    assert not frame.isna().any().any()


def test_every_stage_learns(lidar_study, recipe):
    methods = ("teacher", "student_alone", "fused", "student_distilled")
    longer = recipe.changed(epoch_steps=50, batch_size=16, distiller_epochs=3, soft_weight=1)
    own = results(lidar_study, methods, longer)
    assert min(own.score(row, "accuracy")[0] for row in own.outcomes) > 85


def test_the_soft_targets_come_from_the_right_picture(lidar_study, recipe):
    given = recipe.changed(epoch_steps=50, batch_size=16, soft_weight=1, feature_weight=0)
    true, shuffled = (
        results(lidar_study, ["student_logits"], given.changed(shuffled=own))
        for own in (False, True)
    )
    assert true.score(*true.outcomes, "accuracy")[0] > 85
    assert shuffled.score(*shuffled.outcomes, "accuracy")[0] < 75


def test_no_stage_sees_a_withheld_label(lidar_study, recipe, tmp_path):
    student = stage(lidar_study, "student_distilled", recipe.changed(label_share=0.2))
    lesson = student.lesson
    assert (lesson.labels == WITHHELD).sum() > 80
    for each in student.with_ancestors():
        assert set(each.lesson.train[each.lesson.labels >= 0]) <= set(
            lesson.train[lesson.labels >= 0]
        )
    without_labels = elsewhere(lidar_study, tmp_path / "other", labels=np.full(160, 99))
    assert torch.equal(replace(student, study=without_labels).logits, student.logits)


def test_the_distiller_reads_logits_of_models_that_never_saw_the_scene(lidar_study, recipe):
    distiller, scenes = stage(lidar_study, "fused", recipe), lidar_study.pairs.scenes
    for position in distiller.lesson.train[distiller.lesson.labels < 2][::7]:
        strangers = [p for p in distiller.parents if scenes[position] not in scenes[p.lesson.train]]
        wanted = torch.stack([parent.logits[position] for parent in strangers])
        assert torch.equal(distiller.inputs(position, None), wanted)


@pytest.mark.parametrize("informed", [0, 1])
def test_the_distiller_follows_whichever_model_knows(informed, lidar_study, recipe):
    distiller = stage(
        lidar_study, "fused", recipe.changed(width=512, epoch_steps=30, batch_size=32)
    )
    labels = torch.from_numpy(lidar_study.pairs.objects.labels)
    both = torch.randn(160, 2, 4, generator=torch.Generator().manual_seed(0))
    both[:, informed] += 5 * torch.eye(4)[labels]
    vars(distiller).update(parents=[], _both_logits=both)
    assert (distiller.logits.argmax(dim=1) == labels).float().mean() > 0.9


def test_no_inner_model_judges_a_class_that_it_never_saw(lidar_study, recipe):
    distiller = stage(lidar_study, "fused", recipe.changed(label_share=0.001))
    known = distiller.lesson.train[distiller.lesson.labels != WITHHELD]  # one of each class
    assert len(distiller.parents) > 2
    full = torch.stack([parent.logits[known] for parent in distiller.parents[:2]], dim=1)
    assert torch.equal(distiller.inputs(known, None), full)


def test_a_change_trains_only_the_stages_that_read_it(lidar_study, recipe):
    def names(**changes):
        own = stage(lidar_study, "student_distilled", recipe.changed(**changes))
        return {each.run.name: each.kind for each in own.with_ancestors()}

    def new(**changes):
        return {kind for name, kind in names(**changes).items() if name not in names()}

    assert new(soft_weight=0.9) == {"distilled student"}
    assert new(heads=4) == {"distiller", "distilled student"}
    assert new(size="large") == {"point network", "distiller", "distilled student"}
    assert new(crop_side=40) == {"teacher", "distiller", "distilled student"}
    assert names(soft_weight=0, feature_weight=0).keys() == {
        stage(lidar_study, "student_alone", recipe).run.name
    }


def test_changed_points_give_another_run_or_other_predictions(lidar_study, recipe):
    ((before, split),) = Row("student_alone", recipe).stages(lidar_study, 0)
    objects, old = lidar_study.pairs.objects, before.logits
    for position, is_same_run in ((split.test[1], True), (split.labelled[0], False)):
        points = objects.all_points.copy()
        points[slice(*objects.point_bounds[position : position + 2])] *= 3
        study = elsewhere(lidar_study, lidar_study.store.root, all_points=points)
        after = stage(study, "student_alone", recipe)
        assert (after.run == before.run) == is_same_run
        assert not torch.equal(after.logits[position], old[position])


def test_a_resumed_run_ends_as_an_unbroken_one(lidar_study, recipe, tmp_path, monkeypatch):
    monkeypatch.setattr(journal, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(training, "MIN_VALIDATION", 1)
    given = recipe.changed(epochs=4, adversarial_weight=0.1)
    unbroken = stage(elsewhere(lidar_study, tmp_path / "other"), "student_distilled", given)
    broken = stage(lidar_study, "student_distilled", given)
    for parent in broken.parents:
        parent.finish()
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        usual = training.rate_factor
        patch.setattr(
            training, "rate_factor", lambda step, n: usual(step, n) if step < 5 else 1 / 0
        )
        broken.finish()
    assert broken.run.record()["step"] == 5
    assert torch.equal(broken.logits, unbroken.logits)
    assert broken.run.losses.read_text() == unbroken.run.losses.read_text()


def test_a_run_does_not_depend_on_what_was_stored_before(lidar_study, recipe, tmp_path):
    given, cold = recipe.changed(feature_weight=1), elsewhere(lidar_study, tmp_path / "other")
    assert stage(lidar_study, "fused", given).logits.isfinite().all()
    both = [stage(study, "student_distilled", given).logits for study in (lidar_study, cold)]
    assert torch.equal(*both)


def test_logits_that_are_first_needed_in_mixed_precision_are_the_runs_own(
    lidar_study, recipe, monkeypatch
):
    monkeypatch.setattr(training, "compute_dtype", lambda device: torch.bfloat16)
    distiller = stage(lidar_study, "fused", recipe)
    distiller.finish()
    for parent in distiller.parents:
        wanted = training.outputs(parent.load(), parent.inputs, np.arange(160))
        assert torch.equal(parent.logits, wanted)


def test_validation_scores_use_no_withheld_label_and_no_test_object(lidar_study, recipe):
    (few,), (folded,) = (
        next(iter(results(lidar_study, ["student_alone"], recipe.changed(**own)).outcomes.values()))
        for own in ({"label_share": 0.1}, {"folds": 2})
    )
    assert few.predictions("val")[0].tolist() == few.folds[0][0].lesson.val.tolist()
    assert list(folded.scores) == ["test"]


def test_training_stops_after_ten_worse_epochs_and_keeps_the_best(lidar_study, recipe, monkeypatch):
    losses, seen = iter([3, 1, *[2] * 30]), []

    def validate(network, *_):
        seen.append(network.head.classify[1].bias.clone())
        return next(losses)

    monkeypatch.setattr(training, "_validation_loss", validate)
    network = stage(lidar_study, "student_alone", recipe.changed(epochs=30)).load()
    assert len(seen) == 12
    assert torch.equal(network.head.classify[1].bias, seen[1])


def test_a_frozen_teacher_sees_each_crop_once(lidar_study, recipe, tmp_path, monkeypatch):
    save_file(timm.create_model("resnet10t").state_dict(), tmp_path / "own.safetensors")
    given = recipe.changed(teacher="resnet10t", weights=tmp_path / "own.safetensors")
    stage(lidar_study, "teacher", given).finish()
    monkeypatch.setattr(frozen, "Encoder", None)
    later = replace(lidar_study, embeddings={})
    assert stage(later, "fused", given, seed=1).logits.isfinite().all()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
@pytest.mark.parametrize("method", METHODS)
def test_cuda_trains_and_agrees_with_the_cpu(method, lidar_study, recipe, monkeypatch):
    on_gpu = replace(lidar_study, device=torch.device("cuda"))
    stage(on_gpu, method, recipe.changed(adversarial_weight=0.1)).finish()
    monkeypatch.setattr(training, "compute_dtype", lambda device: torch.float32)
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    both = [stage(s, method, recipe.changed(adversarial_weight=0.1)) for s in (lidar_study, on_gpu)]
    wanted, own = (training.outputs(s.load(), s.inputs, np.arange(160)) for s in both)
    assert ((own - wanted).abs() < 1e-3).float().mean() > 0.95  # rounding can tip a neighbour


def test_the_first_releases_teachers_keep_their_names():
    # After an edit, map the new fingerprints in lidar/code.py, or raise RECIPE_VERSION.
    assert [code_version(job) for job in ("encoder", "teacher")] == ["25321c", "36013a"]
