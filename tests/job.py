"""A training job in a process of its own: python job.py STUDY [FAULT]."""

import os
import sys
from itertools import count

from cdfkd_lib.runs import journal


def detection():
    from cdfkd_lib.display.lab import open_lab

    lab = open_lab("job", preset="smoke", rows="cdfkd", device="cpu")
    return lab.study.trained(lab.experiment("cdfkd")).run


def lidar():
    from cdfkd_lib.display.scans.lab import open_scans

    lab = open_scans("job", data=os.environ["SCANS"], preset="smoke", min_points=1, device="cpu")
    return lab.first_fold("student_distilled")[0].run


def hang_at(call, function):
    """So that the test kills the job at a known point."""
    calls = count(1)

    def wrapped(*arguments):
        if next(calls) == call:
            print("hanging", flush=True)
            sys.stdin.read()
        return function(*arguments)

    return wrapped


if __name__ == "__main__":
    journal.CHECKPOINT_SECONDS = 0
    if sys.argv[2:] == ["step"]:
        journal.Journal.end_step = hang_at(2, journal.Journal.end_step)
    elif sys.argv[2:] == ["save"]:  # between writing a checkpoint and giving it its name
        usual = journal.save_checkpoint

        def save_and_hang(*arguments):
            if (
                "distil" in (arguments[0].parent / "run.json").read_text()
                or "global" in arguments[3]
            ):
                os.fsync = hang_at(1, os.fsync) if arguments[0].is_file() else os.fsync
            usual(*arguments)

        journal.save_checkpoint = save_and_hang
    globals()[sys.argv[1]]()
