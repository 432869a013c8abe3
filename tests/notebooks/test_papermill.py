"""Every notebook, run as users run it."""

import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import nbformat
import pandas as pd
import pytest

from cdfkd_lib import merge_results

NOTEBOOKS = Path(__file__).parents[2] / "notebooks"
COLUMNS = ["method", "domain", "class", "metric", "value", "low", "high", "seed", "run"]
# name -> further parameters, and files that it must leave
CASES = {
    "02_teacher": ([], "results.csv examples.png losses.png domains.pdf mistakes.png"),
    "03_distillation": (["train_own", "true"], "views.png cosines.md changed-*/results.csv"),
    "04_ablation": (["alpha", "1"], "radar.png mistakes.pdf table_[1-8].tex table_8_published.md"),
    "01_corruptions": (["train_own", "true"], "corruptions.png sliders.jpg changed-*/results.csv"),
    "05_gradcam": ([], "results.csv heatmaps.png heatmap_controls.jpg focus_eigencam.md"),
    "06_robustness": (
        ["images", "1"],
        "results.csv corruption_grid.png confusion.png detections/coco.json",
    ),
    "07_lidar_views": ([], "objects.md scan.png from_above.pdf object.jpg points.ply boxes.ply"),
    "08_lidar_distillation": ([], "results.csv methods.tex attention.png predicted_scan.pdf"),
    "09_lidar_ablation": (["heads", "8"], "results.csv components.md folds.png label_share.tex"),
}


def papermill(notebook, folder, *pairs):
    given = [word for pair in zip(pairs[::2], pairs[1::2], strict=True) for word in ("-p", *pair)]
    command = [sys.executable, "-m", "papermill", notebook, "out.ipynb", "-p", "preset", "smoke"]
    return subprocess.run([*command, *given], cwd=folder, capture_output=True, encoding="utf-8")


def test_each_notebook_has_a_case_and_no_outputs():
    paths = list(NOTEBOOKS.glob("[0-9]*.ipynb"))
    assert {path.stem for path in paths} == set(CASES)
    for path in paths:
        assert not any(cell.get("outputs") for cell in json.loads(path.read_bytes())["cells"])


@pytest.mark.parametrize("name", CASES)
def test_a_notebook_runs_at_smoke(name, tmp_path, workspace):
    parameters, files = CASES[name]
    done = papermill(NOTEBOOKS / f"{name}.ipynb", tmp_path, *parameters)
    assert done.returncode == 0, done.stderr
    out_dir = Path(re.findall("^Saved in (.+)", done.stderr, re.MULTILINE)[-1])
    assert out_dir.parent == workspace / "figures" / name
    for pattern in files.split():
        assert list(out_dir.glob(pattern)), pattern
    for table in out_dir.glob("*.md"):
        assert ("synthetic" in table.read_text()) != table.stem.endswith("published"), table
    for path in out_dir.rglob("results.csv"):
        results = pd.read_csv(path)
        assert list(results.columns[: len(COLUMNS)]) == COLUMNS
        assert not results.duplicated(
            [c for c in results if c not in ("value", "low", "high")]
        ).any()

    cells = nbformat.read(tmp_path / "out.ipynb", 4).cells
    assert not [o.text for c in cells for o in c.get("outputs", ()) if o.get("name") == "stderr"]
    for cell in (cell for cell in cells if ".explore(" in cell.source):
        assert "image/jpeg" in cell.outputs[-1].data  # the still, for readers without a kernel
    if name == "04_ablation":
        assert "Table VI. Ablation" in done.stderr
        assert list(results["method"].unique()) == [
            "baseline",
            "baseline_longer",
            "corrupt_down",
            "cdfkd",
            "cdfkd_plus",
        ]


def test_a_misspelt_parameter_stops_the_notebook(tmp_path):
    done = papermill(NOTEBOOKS / "04_ablation.ipynb", tmp_path, "alhpa", "1.0")
    assert done.returncode == 1
    assert "Unknown parameter 'alhpa'. Did you mean 'alpha'?" in done.stderr


def test_an_error_in_a_callback_fails_a_headless_run(tmp_path):
    notebook = nbformat.read(NOTEBOOKS / "01_corruptions.ipynb", 4)
    source = (
        "def fragile(images, severity, generator):\n"
        "    return images // (5 - severity)\n"
        "live = sliders.explore(lab, own=[fragile])\n"
        "live.controls['severity'].value = 5"
    )
    notebook.cells[3:] = [nbformat.v4.new_code_cell(source)]
    nbformat.write(notebook, tmp_path / "fragile.ipynb")
    done = papermill("fragile.ipynb", tmp_path)
    assert done.returncode == 1
    assert "ZeroDivisionError" in done.stderr


def test_a_sweep_trains_its_teacher_once_and_merges(tmp_path, monkeypatch):
    monkeypatch.setenv("CDFKD_HOME", str(workspace := tmp_path / "empty"))

    def job(alpha):
        (folder := tmp_path / alpha).mkdir()
        return papermill(
            NOTEBOOKS / "04_ablation.ipynb", folder, "alpha", alpha, "rows", "baseline cdfkd"
        )

    with ThreadPoolExecutor() as pool:
        jobs = list(pool.map(job, ["0.5", "2"]))
    assert [done.returncode for done in jobs] == [0, 0], jobs
    assert sum("Training baseline" in done.stderr for done in jobs) == 1
    table = merge_results(workspace / "figures")
    scores = table.query("metric == 'mAP50' and domain == 'target_mean' and seed == '0'")
    scores = scores[scores["class"] == "all"]
    assert sorted(zip(scores["method"], scores["alpha"], strict=True)) == [
        ("baseline", 0),
        ("cdfkd", 0.5),
        ("cdfkd", 2),
    ]
