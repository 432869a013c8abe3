"""Controls that redraw a picture.

A frame is drawn inside the callback. While the kernel is busy, the browser keeps only a control's
newest value, so dragging skips frames and queues none.
"""

import html
from collections.abc import Callable
from pathlib import Path

import ipywidgets as widgets
from IPython.display import Image, display

from cdfkd_lib.errors import InputError
from cdfkd_lib.runs.files import write_atomically

# While the controls show, they hide the still picture that follows them.
_STYLE = "<style>.jp-OutputArea-child:has(.cdfkd-live) + * {display: none !important}</style>"


class Live:
    """Set `controls[name].value` in a cell to move a control from code."""

    def __init__(self, controls: dict[str, widgets.ValueWidget], draw: Callable[[], bytes]) -> None:
        """`draw` returns a JPEG. It may change controls, which then draws nothing more."""
        self.controls, self._draw, self._drawing = controls, draw, False
        self.picture = widgets.Image(format="jpeg", layout={"max_width": "100%", "margin": "0"})
        self.message = widgets.HTML()
        for control in controls.values():
            control.observe(self._redraw, "value")

    def say(self, text: str, is_error: bool = False) -> None:
        colour = "var(--jp-error-color1, #c00)" if is_error else "inherit"
        self.message.value = f'<p role="status" style="color: {colour}">{html.escape(text)}</p>'

    def show(self, still: Path) -> "Live":
        """The controls, and their picture for readers without a kernel, also saved as `still`."""
        self.refresh()
        bar = widgets.HBox(list(self.controls.values()), layout={"flex_flow": "row wrap"})
        box = widgets.VBox(
            [bar, self.message, widgets.Box([self.picture]), widgets.HTML(_STYLE)]
        ).add_class("cdfkd-live")
        text = {"text/plain": "Run this cell in JupyterLab for its controls."}
        display(box._repr_mimebundle_() | text, raw=True)
        write_atomically(still, bytes(self.picture.value))
        display(Image(bytes(self.picture.value), format="jpeg"))
        return self

    def refresh(self) -> None:
        self._drawing = True
        try:
            self.message.value = ""
            self.picture.value = self._draw()
        except Exception as error:
            # JupyterLab sends a callback's error only to its log, so say it here too.
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            self.say(f"{kind}{error}", is_error=True)
            raise
        finally:
            self._drawing = False

    def _redraw(self, change: object) -> None:
        if not self._drawing:
            self.refresh()
