from types import SimpleNamespace

import numpy as np
import pandas as pd

from cdfkd_lib.detection.results import Results
from cdfkd_lib.detection.rows import make_rows, method_names
from cdfkd_lib.display import corrupted, findings
from cdfkd_lib.display.lidar import ablations, scores
from cdfkd_lib.display.scans.lab import open_scans
from cdfkd_lib.display.style import method_colours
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


def test_lidar_gains_by_seed_are_those_of_results_csv(many_nuscenes):
    lab = open_scans(
        "test", data=many_nuscenes, preset="smoke", min_points=1, seeds=[0, 1], ablations="size"
    )
    ablation = lab.ablations["size"]
    results = lab.run(ablation.rows)
    gains = pd.read_csv(lab.out_dir / "results.csv").query(
        "metric == 'macro_f1_gain_over_student_alone' and domain == 'test' and seed != 'all'"
    )
    assert gains["value"].any()
    wanted = {
        size: ", ".join(f"{value:+z.1f}" for value in own["value"])
        for size, own in gains.groupby("size")
    }
    cells = ablations.table(ablation, results).cells.set_index("student size")
    assert cells["on test, by seed"].to_dict() == wanted
    assert scores.findings(lab, results)[0].endswith(
        f"By seed: {wanted[lab.recipe.setting('size')]}."
    )


def test_only_a_test_of_few_scenes_is_called_too_narrow():
    assert "too narrow" in scores.about_intervals(SimpleNamespace(test_scenes=range(4)))
    assert "too narrow" not in scores.about_intervals(SimpleNamespace(test_scenes=range(5)))


def test_every_row_has_a_colour_of_its_own():
    rows = method_names(["all"])
    assert len(set(method_colours(rows))) == len(rows)
