"""Which code each stored result depends on. An edit to it gives that result a new name."""

from cdfkd_lib.runs.store import code_versions

_SEEING = ("detection/model", "detection/views.py", "data/images.py")
_CODE = {
    "training": (
        *_SEEING,
        "corruptions",
        "detection/config.py",  # keys leave out the settings that are at its defaults
        "detection/lighting.py",
        "detection/losses.py",
        "detection/sampling.py",
        "detection/step.py",
    ),
    "inference": (*_SEEING, "detection/inference.py"),
    "metrics": ("detection/metrics", "bootstrap.py"),
    "robustness": ("corruptions", "detection/losses.py", "detection/robustness.py"),
    "heatmaps": ("detection/heatmaps.py", "detection/focus.py"),
}
# This code gives the results of an earlier release's, so what that one stored is still found.
_RELEASED_AS = {"eabb4e": "a95ab3", "c16af8": "3cd6b7"}
code_version = code_versions(_CODE, _RELEASED_AS)
