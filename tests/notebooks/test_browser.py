"""Notebook 01's first controls, a slow and fragile corruption, and a scan, in real JupyterLab."""

import io
import os
from pathlib import Path

import nbformat
import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from benchmarks import browser
from cdfkd_lib.corruptions.draws import seeded_generator

# CI sets the variable, so that there a missing browser fails.
pytestmark = pytest.mark.skipif(
    not browser.CHROMIUM and not os.environ.get("CDFKD_TEST_BROWSER"), reason="needs Chromium"
)

SLOW = """
import time

def slow(images, severity, generator):
    if severity == 5:
        raise ValueError("<b>too</b> severe")
    with open("frames", "a") as frames:
        print(generator.initial_seed(), file=frames)
    time.sleep(0.5)
    return images

slow_controls = sliders.explore(lab, own=[slow])
"""
SCAN = """
from cdfkd_lib.display.scans import turning
from cdfkd_lib.display.scans.lab import open_scans

turning._MAX_POINTS = 4000  # WebGL runs on the CPU here
turning.show(open_scans("07", frame=0))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("lab")


@pytest.fixture(scope="module")
def page(folder, shared_workspace):
    notebook = nbformat.read(Path(__file__).parents[2] / "notebooks/01_corruptions.ipynb", 4)
    notebook.cells = [cell for cell in notebook.cells[:5] if cell.cell_type == "code"]
    notebook.cells += map(nbformat.v4.new_code_cell, (SLOW, SCAN))
    nbformat.write(notebook, folder / "01.ipynb")
    expect.set_options(timeout=60_000)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CDFKD_HOME", str(shared_workspace))
        with browser.opened_notebook(folder / "01.ipynb") as page:
            expect(browser.run_all(page)).to_have_count(2)
            yield page


@pytest.fixture
def controls(page):
    return page.locator(".cdfkd-live").first


def pixels_of(controls):
    return controls.locator("img").evaluate(
        """picture => {
            const canvas = new OffscreenCanvas(64, 16), pen = canvas.getContext("2d");
            pen.drawImage(picture, 0, 0, 64, 16);
            return [...pen.getImageData(0, 0, 64, 16).data];
        }"""
    )


def test_a_slider_changes_the_students_half_of_the_picture(controls, page):
    expect(page.locator(".jp-RenderedImage img:visible")).to_have_count(0)  # the stills are hidden
    expect(page.locator(".jp-RenderedImage img")).to_have_count(2)
    before = np.reshape(pixels_of(controls), (16, 64, 4))
    browser.seconds_to_picture(controls, "severity")
    change = np.abs(np.reshape(pixels_of(controls), before.shape) - before)
    assert change[:, :31].max() <= 2 < 20 < change[:, 33:].max()


def test_dragging_skips_frames_and_ends_on_the_last(page, folder):
    controls = page.locator(".cdfkd-live").last
    (folder / "frames").write_text("")
    seconds = browser.slider(controls, "seed").evaluate(
        """async handle => {
            const start = performance.now();
            for (let move = 0; move < 60; move++) {
                handle.dispatchEvent(new KeyboardEvent("keydown", {key: "ArrowRight"}));
                await new Promise(resume => setTimeout(resume, 10));
            }
            return (performance.now() - start) / 1000;
        }"""
    )
    last = str(seeded_generator(60, "cpu").initial_seed())
    for _ in range(600):
        if last in (frames := (folder / "frames").read_text().split()):
            break
        page.wait_for_timeout(100)
    assert frames[-1] == last
    assert len(frames) <= seconds / 0.5 + 3  # a queue would hold all 60


def test_an_error_in_a_callback_shows_as_text_and_the_controls_live_on(page):
    controls = page.locator(".cdfkd-live").last
    browser.slider(controls, "severity").press("End")
    expect(controls.get_by_role("status")).to_have_text("ValueError: <b>too</b> severe")
    browser.slider(controls, "severity").press("Home")
    expect(controls.get_by_role("status")).to_have_count(0)


def test_a_file_that_is_no_image_gets_a_message_and_a_large_photograph_loads(
    controls, page, tmp_path
):
    def upload(path):
        with page.expect_file_chooser() as chooser:
            controls.get_by_role("button", name="Your photo").click()
        chooser.value.set_files(path)

    (tmp_path / "notes.jpg").write_text("no image")
    upload(tmp_path / "notes.jpg")
    expect(controls.get_by_role("status")).to_contain_text("Cannot read the image notes.jpg")

    noise = np.random.default_rng(0).integers(256, size=(4000, 6000), dtype=np.uint8)
    Image.fromarray(noise).save(tmp_path / "a &amp; b.jpg")
    assert (tmp_path / "a &amp; b.jpg").stat().st_size > 10 * 2**20  # the server's own limit
    upload(tmp_path / "a &amp; b.jpg")
    expect(controls.get_by_label("image")).to_have_value("yours: a &amp; b.jpg")
    expect(controls.get_by_role("status")).to_have_count(0)


def test_a_scan_is_drawn_changes_its_colours_and_turns(page):
    page.evaluate("jupyterapp.shell.currentWidget.content.scrollToItem(4)")
    plot = page.locator(".jp-RenderedPlotly")
    plot.hover()
    expect(plot.locator(".gl-container canvas").first).to_be_visible()

    def colourful_once(condition):
        for _ in range(100):
            pixels = np.array(Image.open(io.BytesIO(plot.screenshot())).convert("RGB"))
            if condition(colourful := np.ptp(pixels, axis=2) > 30):
                return colourful
            page.wait_for_timeout(200)
        pytest.fail("The 3D view did not change.")

    by_height = colourful_once(lambda now: now.sum() > 3000)
    plot.locator(".updatemenu-button", has_text="class").click()
    by_class = colourful_once(lambda now: 500 < now.sum() < 0.7 * by_height.sum())
    plot.hover()
    page.mouse.down()
    page.mouse.move(plot.bounding_box()["x"] + 200, plot.bounding_box()["y"] + 300)
    page.mouse.up()
    colourful_once(lambda now: (now & by_class).sum() < by_class.sum() / 2)
