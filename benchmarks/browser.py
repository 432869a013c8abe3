"""Real JupyterLab on loopback, in a headless Chromium. The browser tests use it too."""

import json
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import Locator, Page, sync_playwright

CHROMIUM = next(
    filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None
)
PATIENCE_S = 180
_SERVER_OPTIONS = (
    "--no-browser",
    "--allow-root",
    "--ip=127.0.0.1",
    "--port=0",
    "--expose-app-in-browser",
    # Nothing may leave this machine.
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
    "--LabApp.extension_manager=readonly",
    "--LabApp.news_url=None",
)
# Milliseconds from `act` until the picture that it causes has loaded and is about to be painted.
_TIME_TO_PICTURE = """([box, act]) => new Promise(done => {
    const picture = box.querySelector("img"), start = performance.now();
    const loaded = () => requestAnimationFrame(() => done(performance.now() - start));
    picture.addEventListener("load", loaded, {once: true});
    setTimeout(() => done(null), 60000);
    act();
})"""


@contextmanager
def opened_notebook(path: Path) -> Iterator[Page]:
    """The page of a new server, with the notebook open and its kernel idle."""
    with TemporaryDirectory() as private, sync_playwright() as playwright:
        folders = ("JUPYTER_RUNTIME_DIR", "JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR")
        with (Path(private) / "log").open("w") as log:
            server = subprocess.Popen(
                [sys.executable, "-m", "jupyterlab", *_SERVER_OPTIONS],
                cwd=path.parent,
                env=os.environ | dict.fromkeys(folders, private),
                stdout=log,
                stderr=log,
            )
        try:
            address = _address(server, Path(private))
            browser = playwright.chromium.launch(executable_path=CHROMIUM)
            page = browser.new_page(viewport={"width": 1400, "height": 2400})
            page.set_default_timeout(PATIENCE_S * 1000)
            page.goto(f"{address['url']}doc/tree/{path.name}?token={address['token']}")
            session = "window.jupyterapp?.shell.currentWidget?.sessionContext"
            page.wait_for_function(f"{session}?.kernelDisplayStatus == 'idle'")
            yield page
        finally:
            server.terminate()
            server.wait()


def run_all(page: Page) -> Locator:
    """Run every cell, and return the sets of controls that appear."""
    page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
    if errors := page.locator(
        "[data-mime-type='application/vnd.jupyter.stderr']"
    ).all_inner_texts():
        raise RuntimeError("\n".join(errors))
    return page.locator(".cdfkd-live")


def slider(controls: Locator, name: str) -> Locator:
    return controls.locator(".widget-slider", has_text=name).locator(".noUi-handle")


def seconds_to_picture(controls: Locator, name: str, key: str = "ArrowRight") -> float:
    """Press a key on a slider, and time it in the page until the new picture is there."""
    milliseconds = controls.evaluate(
        f"""(box, [handle, key]) => ({_TIME_TO_PICTURE})(
            [box, () => handle.dispatchEvent(new KeyboardEvent("keydown", {{key}}))])""",
        [slider(controls, name).element_handle(), key],
    )
    if milliseconds is None:
        raise TimeoutError(f"Moving {name} changed no picture.")
    return milliseconds / 1000


def _address(server: subprocess.Popen, folder: Path) -> dict[str, str]:
    deadline = time.monotonic() + PATIENCE_S
    while server.poll() is None and time.monotonic() < deadline:
        # The page that opens the browser is written after the server's details.
        if any(folder.glob("jpserver-*-open.html")):
            return json.loads(next(folder.glob("jpserver-*.json")).read_text())
        time.sleep(0.1)
    raise RuntimeError(f"JupyterLab did not start:\n{(folder / 'log').read_text()}")
