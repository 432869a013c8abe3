"""From a key on a slider to the new picture in the browser, on a labelled street of 720x360."""

from collections.abc import Iterator
from statistics import median

import nbformat

from benchmarks import browser
from benchmarks.timing import Line, line
from cdfkd_lib.corruptions import TRAINING_CORRUPTIONS
from cdfkd_lib.runs.workspace import home

# The detectors have the standard preset's architecture, and train for one step.
CELL = """
import contextlib, io
from cdfkd_lib.display import sliders
from cdfkd_lib.display.lab import open_lab

settings = dict(short_side=360, finest_stride=4, fpn_channels=64, head_width=512, proposals=300)
with contextlib.redirect_stdout(io.StringIO()):
    lab = open_lab(
        "bench", sliders.SliderParameters, ["cdfkd"], preset="smoke",
        settings=settings | dict(epoch_size=2),
    )
    lab.runs
live = sliders.explore(lab)
live.controls["downscale"].value = 1.0
"""


def measure() -> Iterator[Line]:
    if not browser.CHROMIUM:
        print("sliders: not measured, as no Chromium is on the PATH")
        return
    cell = nbformat.v4.new_code_cell(CELL)
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=[cell], metadata=kernel), home() / "bench.ipynb")
    with browser.opened_notebook(home() / "bench.ipynb") as page:
        controls = browser.run_all(page)
        for name in ("slider", "slider_with_detectors"):
            controls.get_by_label("run the detectors").set_checked(name != "slider")
            times = {}
            for corruption in TRAINING_CORRUPTIONS:
                controls.get_by_label("corruption").select_option(corruption)
                page.wait_for_timeout(800)  # for the frame that the choice itself causes
                keys = ("ArrowRight", "ArrowLeft", "ArrowLeft", "ArrowRight")
                times[corruption] = median(
                    browser.seconds_to_picture(controls, "severity", key) for key in keys
                )
            slowest = max(times, key=times.get)
            note = f"slowest: {slowest} {times[slowest] * 1000:.0f}ms"
            yield line(name, median(times.values()), note=note)
