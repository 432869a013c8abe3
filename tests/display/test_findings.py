from types import SimpleNamespace

import numpy as np

from cdfkd_lib.detection.results import Results
from cdfkd_lib.detection.rows import make_rows, method_names
from cdfkd_lib.display import corrupted, findings
from cdfkd_lib.display.lidar import ablations, scores
from cdfkd_lib.display.style import method_colours
from cdfkd_lib.lidar.ablations import Ablation
from cdfkd_lib.lidar.presets import PRESETS
from cdfkd_lib.lidar.results import Results as LidarResults
from cdfkd_lib.lidar.rows import Row
from cdfkd_lib.runs.measurements import Measurements


def test_a_gain_over_the_targets_names_the_domains_that_lose():
    gains = {
        "clear": (-9, -10, -7),
        "night": (-5, -7, -3),
        "rain": (-1, -3, 2),
        "fog": (18, 14, 19),
        "target_mean": (4, 3, 5),
    }
    split = SimpleNamespace(domain="clear", labels=np.int64([0]))
    results = SimpleNamespace(
        domains=list(gains),
        methods=["cdfkd"],
        seeds=[0],
        by_seed=lambda method, domain: np.zeros(1),
        controls=lambda method: ["baseline"],
        gain=lambda method, control, domain: gains[domain],
        study=SimpleNamespace(data=SimpleNamespace(classes=["car"], test_splits=[split])),
    )
    assert findings.about_gains(results)[0] == (
        "Over the targets, cdfkd beats baseline: +4.0 [+3.0, +5.0] mAP50. "
        "It gains on fog. It loses on clear, night."
    )


def test_a_seed_that_loses_shows_beside_a_mean_that_gains(smoke, study, monkeypatch):
    def made_up(self, experiment, label=None):
        seed = experiment.seed

        def scored(split):
            level = 50 + seed - 10 * seed * (split.domain != study.data.test.domain)
            level += (-1, 7)[seed] * experiment.method.alpha
            return {(m, "all"): np.full(4, level) for m in ("mAP50", "weighted_AP50", "mAP_small")}

        return SimpleNamespace(run_name=self.locate(experiment).name, seed=seed, scores=scored)

    monkeypatch.setattr(type(study), "trained", made_up)
    results = Results(study, make_rows(smoke, ["baseline", "cdfkd"], seeds=[0, 1]))
    assert "+3.0 [+3.0, +3.0] mAP50. By seed: -1.0, +7.0." in findings.about_gains(results)[0]
    on_source, fall, *_ = findings.about_falls(results, "baseline")
    assert on_source.endswith("By seed: 50.0, 51.0.")
    assert fall.endswith("-5.0 [-5.0, -5.0] points. By seed: +0.0, -10.0.")


def test_a_stored_run_is_compared_with_each_seed_under_corruption(study, monkeypatch):
    def made_up(trained, split, corruptions):
        by_severity = trained.level - np.arange(5.0)[:, None] * np.ones(4)
        return dict.fromkeys([corrupted.CLEAN, *corruptions], by_severity)

    def run(seed, level):
        return SimpleNamespace(seed=seed, run_name=str(level), level=level, settings={})

    monkeypatch.setattr(corrupted, "corrupted_map50", made_up)
    lab = SimpleNamespace(
        study=study,
        parameters=SimpleNamespace(images=2),
        measured=Measurements(),
        runs={"stored": [run(0, 30)], "cdfkd": [run(0, 28), run(1, 40)]},
    )
    line = corrupted.UnderCorruption(lab).findings()[0]
    assert "cdfkd beats stored: +4.0 [+4.0, +4.0] mPC. By seed: -2.0, +10.0." in line


def test_lidar_tables_and_verdicts_give_each_seeds_gain():
    def outcome(level):
        folds = [(None, SimpleNamespace(test=np.arange(5)))]
        return SimpleNamespace(
            folds=folds, scores={"test": {("macro_f1", "all"): np.full(4, level)}}
        )

    recipe = PRESETS["smoke"].recipe.changed(folds=5)
    ablation = Ablation("folds", {"as set": recipe})
    alone, distilled = ablation.rows
    results = LidarResults(
        SimpleNamespace(pairs=SimpleNamespace(scenes=np.arange(5))),
        {alone: [outcome(60.0), outcome(80.0)], distilled: [outcome(69.0), outcome(77.0)]},
    )
    assert ablations.table(ablation, results).cells["on test, by seed"].tolist() == ["+9.0, -3.0"]
    lab = SimpleNamespace(row=lambda method: Row(method, recipe))
    assert scores.findings(lab, results)[0] == (
        "student_distilled beats student_alone: +3.0 [+3.0, +3.0] macro-F1. By seed: +9.0, -3.0."
    )


def test_only_a_test_of_few_scenes_is_called_too_narrow():
    assert "too narrow" in scores.about_intervals(SimpleNamespace(test_scenes=range(4)))
    assert "too narrow" not in scores.about_intervals(SimpleNamespace(test_scenes=range(5)))


def test_every_row_has_a_colour_of_its_own():
    rows = method_names(["all"])
    assert len(set(method_colours(rows))) == len(rows)
