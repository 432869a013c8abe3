"""Which code each stored result depends on. An edit to it gives that result a new name."""

from cdfkd_lib.fingerprint import code_fingerprint
from cdfkd_lib.runs.store import CodeChangedError

_SEEING = ("detection/model", "detection/views.py", "data/images.py")
_CODE = {
    "training": (
        *_SEEING,
        "corruptions",
        "detection/config.py",  # keys leave out the settings that are at its defaults
        "detection/losses.py",
        "detection/sampling.py",
        "detection/step.py",
    ),
    "inference": (*_SEEING, "detection/inference.py"),
    "metrics": ("detection/metrics",),
    "robustness": ("corruptions", "detection/losses.py", "detection/robustness.py"),
    "heatmaps": ("detection/heatmaps.py", "detection/focus.py"),
}
_AS_IMPORTED = {job: code_fingerprint(places) for job, places in _CODE.items()}


def code_version(job: str) -> str:
    if code_fingerprint(_CODE[job]) != _AS_IMPORTED[job]:
        raise CodeChangedError(
            f"The {job} code was edited after it was imported. Restart the kernel."
        )
    return _AS_IMPORTED[job]
