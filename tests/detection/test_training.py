import copy
import math
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import torch
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from cdfkd_lib.detection import training
from cdfkd_lib.detection.config import RECIPE_VERSION, Schedule
from cdfkd_lib.detection.model.examples import draw_examples
from cdfkd_lib.detection.presets import choose_preset
from cdfkd_lib.detection.rows import make_experiment
from cdfkd_lib.detection.sampling import CleanBatches
from cdfkd_lib.detection.step import Updater, new_detector, rate_factor, step_losses
from cdfkd_lib.detection.views import student_views
from cdfkd_lib.errors import InputError
from cdfkd_lib.runs import journal
from cdfkd_lib.runs.checkpoints import load_tensors
from cdfkd_lib.runs.store import RunStore

# When training changes on purpose: raise RECIPE_VERSION, and put its losses here.
GOLDEN_LOSSES = {1: [4.1499, 3.9229, 3.8869]}


def take_steps(experiment, data, count, device="cpu"):
    """The student, its teacher (which starts from other weights), and each step's losses."""
    student = new_detector(experiment, data).to(device)
    teacher = new_detector(replace(experiment, seed=9), data).to(device).eval()
    batches = CleanBatches(experiment, data)
    updater = Updater(student, experiment.schedule, len(batches))
    losses = []
    for step in range(count):
        terms = step_losses(student, teacher, batches[step].to(device), experiment, step)
        updater.update(terms["total"], step)
        losses.append({name: term.item() for name, term in terms.items()})
    return student, teacher, losses


def same_weights(first, second):
    return first.keys() == second.keys() and all(torch.equal(first[n], second[n]) for n in first)


def test_training_is_that_of_the_recipe_version(smoke, street, float32):
    experiment = make_experiment(smoke.changed(short_side=96, crop=(64, 96)), "cdfkd")
    *_, losses = take_steps(experiment, street, 3)
    totals = [terms["total"] for terms in losses]
    assert totals == pytest.approx(GOLDEN_LOSSES[RECIPE_VERSION], rel=2e-3)


def test_the_total_is_equation_3(smoke, street):
    *_, (terms,) = take_steps(make_experiment(smoke, "cdfkd", alpha=0.5, beta=3), street, 1)
    detection = sum(value for name, value in terms.items() if name.startswith(("rpn", "roi")))
    assert min(terms["global"], terms["instance"]) > 0.01
    assert terms["total"] == pytest.approx(detection + terms["global"] / 2 + 3 * terms["instance"])


@pytest.mark.parametrize(
    ("row", "wanted"), [("baseline_longer", (16, 0.25)), ("baseline_hard_regions", (21, 0.5))]
)
def test_hard_regions_are_more_and_may_be_half_objects(row, wanted, smoke, street, monkeypatch):
    asked = []

    def noted(positive, negative, count, share, rng):
        asked.append((count, share))
        return draw_examples(positive, negative, count, share, rng)

    monkeypatch.setattr("cdfkd_lib.detection.model.box_head.draw_examples", noted)
    take_steps(make_experiment(smoke, row), street, 1)
    assert asked == [wanted]


def test_the_teacher_never_changes(smoke, study):
    experiment = make_experiment(smoke, "cdfkd")
    teacher, student = (
        study.trained(experiment.teacher).detector,
        study.starting_detector(experiment),
    )
    before, start = copy.deepcopy(teacher.state_dict()), copy.deepcopy(student.state_dict())
    assert same_weights(start, load_tensors(study.locate(experiment.teacher).weights))
    run = study.locate(experiment)
    run.update_record(label="student")
    training.train(student, teacher, experiment, study.data, run)
    assert same_weights(teacher.state_dict(), before)  # BatchNorm's statistics too
    assert not same_weights(student.state_dict(), start)


def test_the_students_features_are_smaller(smoke, street):
    class Smallest:
        def uniform(self, low, high):
            return low

    experiment = make_experiment(smoke.changed(short_side=160, corruptions=[]), "cdfkd")
    model, clean = new_detector(experiment, street), CleanBatches(experiment, street)[0]
    seen = student_views(clean, experiment.method, Smallest())
    (wanted,), (_, (own,)) = model.features(clean), model(seen, np.random.default_rng(0))
    assert wanted.maps.shape[1:] == (512, 5, 10)
    assert own.maps.shape[1:] == (512, 3, 6)


def test_zero_weights_are_corrupt_down(smoke, street):
    plain = make_experiment(smoke, "corrupt_down")
    assert make_experiment(smoke, "cdfkd", alpha=0, beta=0) == plain

    # And the sharing is sound: with a teacher at zero weight, the weights move as without one.
    with_teacher, *_ = take_steps(plain, street, 2)
    alone, batches = new_detector(plain, street), CleanBatches(plain, street)
    updater = Updater(alone, plain.schedule, len(batches))
    for step in range(2):
        updater.update(step_losses(alone, None, batches[step], plain, step)["total"], step)
    assert same_weights(with_teacher.state_dict(), alone.state_dict())


def test_the_detector_learns(smoke, street):
    preset = smoke.changed(epochs=10, lr=2e-3, backbone_lr_factor=1)
    *_, losses = take_steps(make_experiment(preset, "baseline"), street, 30)
    assert sum(terms["roi_class"] + terms["rpn_objectness"] for terms in losses[-5:]) / 5 < 0.6 * (
        losses[0]["roi_class"] + losses[0]["rpn_objectness"]
    )


def test_paper_is_the_papers_recipe_and_trains(street):
    paper = make_experiment(choose_preset("paper"), "cdfkd")
    schedule, method = paper.schedule, paper.method
    assert paper.architecture.backbone.startswith("resnet101")
    assert (schedule.optimizer, schedule.lr, schedule.momentum) == ("sgd", 0.01, 0.9)
    assert (schedule.weight_decay, schedule.batch_size) == (1e-4, 4)
    assert (method.alpha, method.beta, len(method.corruptions)) == (1, 1, 15)
    assert not paper.starts_from_teacher

    small = choose_preset("paper", {"weights": None, "short_side": 64, "batch_size": 2})
    student, _, losses = take_steps(make_experiment(small, "cdfkd"), street, 3)
    assert sum(p.numel() for p in student.parameters()) == pytest.approx(60.3e6, rel=0.01)
    assert all(math.isfinite(value) for terms in losses for value in terms.values())


def test_the_papers_schedule():
    factors = [rate_factor(Schedule(), step, 12_000) for step in (0, 249, 499, 7999, 8000, 11_000)]
    assert factors == pytest.approx([1 / 500, 0.5, 1, 1, 0.1, 0.01])


@pytest.mark.parametrize("optimizer", ["sgd", "adamw"])
def test_a_resumed_run_ends_with_the_weights_of_an_unbroken_one(
    optimizer, smoke, study, tmp_path, monkeypatch
):
    experiment = make_experiment(smoke.changed(optimizer=optimizer), "baseline")
    unbroken = replace(study, store=RunStore(tmp_path / "other")).trained(experiment).run

    taken = []

    def interrupted_once(student, teacher, clean, experiment, step):
        taken.append(step)
        if taken == [0, 1, 2]:
            raise KeyboardInterrupt
        return step_losses(student, teacher, clean, experiment, step)

    monkeypatch.setattr(journal, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(training, "step_losses", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        study.trained(experiment)
    resumed = study.trained(experiment).run
    assert taken == [0, 1, 2, 2, 3]
    assert same_weights(load_tensors(resumed.weights), load_tensors(unbroken.weights))
    assert resumed.losses.read_text() == unbroken.losses.read_text()
    assert not resumed.checkpoint.exists()


def test_a_non_finite_loss_names_its_step_and_terms_and_keeps_the_checkpoint(
    smoke, study, monkeypatch
):
    def failing(student, teacher, clean, experiment, step):
        terms = step_losses(student, teacher, clean, experiment, step)
        return terms | {"roi_box": torch.tensor(math.nan)} if step == 2 else terms

    monkeypatch.setattr(journal, "CHECKPOINT_SECONDS", 0)
    monkeypatch.setattr(training, "step_losses", failing)
    experiment = make_experiment(smoke, "baseline")
    with pytest.raises(FloatingPointError, match=r"step 2: rpn_objectness = 0\..*roi_box = nan"):
        study.trained(experiment)
    run = study.locate(experiment)
    assert not run.finished
    assert len(load_tensors(run.checkpoint)["history/total"]) == 2


def test_a_rate_that_diverges_stops_with_that_error(smoke, study):
    with pytest.raises(FloatingPointError, match="lower `lr`"):
        study.trained(make_experiment(smoke.changed(optimizer="sgd", lr=1e18), "baseline"))


def test_losses_reach_tensorboard(smoke, study):
    run = study.trained(make_experiment(smoke, "cdfkd")).run
    board = EventAccumulator(str(run.folder / "tensorboard")).Reload()
    first = pd.read_csv(run.losses).iloc[0]
    for name in ("total", "global", "instance", "roi_class"):
        assert board.Scalars(f"loss/{name}")[0].value == pytest.approx(first[name], rel=1e-4)


def test_weights_that_cannot_be_had_stop_with_the_ways_out(smoke, street, tmp_path):
    never_cached = smoke.changed(backbone="resnet18.gluon_in1k", weights="imagenet")
    with pytest.raises(InputError, match=r"download.*-p weights FILE.*-p weights none"):
        new_detector(make_experiment(never_cached, "baseline"), street)

    (tmp_path / "model.safetensors").write_text("<html>404</html>")
    broken = smoke.changed(weights=tmp_path / "model.safetensors")
    with pytest.raises(InputError, match=r"Cannot load .*model\.safetensors"):
        new_detector(make_experiment(broken, "baseline"), street)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
class TestCuda:
    @pytest.fixture(autouse=True)
    def exact_convolutions(self, monkeypatch):
        monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)

    def test_losses_match_the_cpus(self, smoke, street, float32):
        experiment = make_experiment(smoke, "cdfkd")
        on_cpu, on_gpu = (take_steps(experiment, street, 1, d)[2][0] for d in ("cpu", "cuda"))
        assert on_gpu == pytest.approx(on_cpu, rel=0.03, abs=0.01)

    def test_detections_match_the_cpus(self, smoke, street, float32):
        experiment = make_experiment(smoke, "baseline")
        model, batch = (
            take_steps(experiment, street, 3)[0].eval(),
            CleanBatches(experiment, street)[0],
        )
        on_cpu, on_gpu = model.detect(batch), model.cuda().detect(batch.to("cuda"))
        for wanted, own in zip(on_cpu, on_gpu, strict=True):
            torch.testing.assert_close(own.scores[:10].cpu(), wanted.scores[:10], atol=1e-3, rtol=0)

    def test_a_study_trains_and_scores_in_mixed_precision(self, smoke, study):
        on_gpu = replace(study, device=torch.device("cuda"))
        scores = on_gpu.trained(make_experiment(smoke, "cdfkd")).scores(study.data.test)
        assert 0 <= scores["mAP50", "all"][0] <= 100
