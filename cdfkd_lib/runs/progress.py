"""Messages and progress bars that show in a notebook and, under papermill, in the terminal too."""

import os
import sys
from typing import Any

from tqdm import tqdm

_BAR = "{desc} |{bar:20}| {n_fmt}/{total_fmt} {unit} in {elapsed}, {remaining} left{postfix}"


class _Output:
    """Standard output, and a terminal's file descriptor once there is one to mirror to."""

    terminal: int | None = None

    def write(self, text: str) -> None:
        sys.stdout.write(text)
        self.write_terminal(text)

    def write_terminal(self, text: str) -> None:
        if self.terminal is not None:
            # Wipe papermill's own bar from the line; in a log file, start a new line.
            restart = "\r\x1b[K" if os.isatty(self.terminal) else "\n"
            os.write(self.terminal, text.replace("\r", restart).encode())

    def flush(self) -> None:
        sys.stdout.flush()


_OUTPUT = _Output()


def mirror_to(terminal: int) -> None:
    _OUTPUT.terminal = terminal


def say(text: str) -> None:
    if _is_follower():
        return
    print(text, flush=True)
    say_in_terminal(text)


def say_in_terminal(text: str) -> None:
    _OUTPUT.write_terminal(f"\r{text}\n")


def progress_bar(label: str, total: int, unit: str, done: int = 0, delay: float = 0) -> Any:
    """A text bar, because a widget bar stays at 0% in a saved notebook.

    Work that ends within `delay` seconds shows none.
    """
    interval = 0.5 if _OUTPUT.terminal is None and "RANK" not in os.environ else 10
    return tqdm(
        desc=label,
        total=total,
        unit=unit,
        initial=done,
        delay=delay,
        file=_OUTPUT,
        position=0,  # a nested bar would move the cursor up, which a notebook prints as text
        bar_format=_BAR,
        mininterval=interval,
        maxinterval=60,
        smoothing=0.1,
        disable=_is_follower(),
    )


def _is_follower() -> bool:
    """Under torchrun, the first process speaks for all."""
    return "TORCHELASTIC_RUN_ID" in os.environ and os.environ["RANK"] != "0"


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(seconds, 1):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
