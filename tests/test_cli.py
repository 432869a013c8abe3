import subprocess
import sys
from pathlib import Path

import pytest

from cdfkd_lib.cli import main

NOTEBOOKS = Path(__file__).parents[1] / "notebooks"


def test_notebooks_are_copied_and_an_edited_one_is_kept(tmp_path, capsys):
    folder = tmp_path / "my study"
    main(["notebooks", str(folder)])
    assert {p.name for p in folder.iterdir()} == {p.name for p in NOTEBOOKS.glob("[0-9]*.ipynb")}

    (folder / "04_ablation.ipynb").write_text("edited")
    (folder / "02_teacher.ipynb").unlink()
    main(["notebooks", str(folder)])
    assert (folder / "04_ablation.ipynb").read_text() == "edited"
    assert (folder / "02_teacher.ipynb").read_bytes() == (
        NOTEBOOKS / "02_teacher.ipynb"
    ).read_bytes()
    assert f"kept       {folder / '04_ablation.ipynb'}" in capsys.readouterr().out


def test_a_file_in_place_of_the_folder_gets_one_line(tmp_path):
    (tmp_path / "taken").touch()
    with pytest.raises(SystemExit, match=r"cdfkd: .*taken"):
        main(["notebooks", str(tmp_path / "taken")])


@pytest.mark.parametrize(
    ("imported", "absent"),
    [
        ("cdfkd_lib.cli", {"torch", "numpy"}),
        ("cdfkd_lib.data.inspection, cdfkd_lib.runs.listing", {"torch"}),
        (
            "cdfkd_lib.train, cdfkd_lib.lidar.results",
            {"IPython", "ipywidgets", "matplotlib", "cv2", "open3d", "nuscenes"},
        ),
    ],
)
def test_imports_stay_light(imported, absent):
    code = f"import sys, {imported}; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, check=True, text=True
    )
    assert not absent & set(loaded.stdout.split())
