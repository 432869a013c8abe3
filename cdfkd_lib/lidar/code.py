"""Which code each stage depends on. An edit to it gives that stage's runs new names."""

from cdfkd_lib.runs.store import code_versions

_TRAINING = ("lidar/training.py", "lidar/stages.py")
_POINTS = (*_TRAINING, "lidar/networks", "lidar/clouds.py")
_SEEING = ("lidar/backbones.py", "lidar/teachers.py")
code_version = code_versions(
    {
        "encoder": _SEEING,
        "teacher": (*_TRAINING, *_SEEING),
        "point network": _POINTS,
        "distiller": (*_TRAINING, "lidar/distiller.py"),
        "distilled student": (*_POINTS, "lidar/losses.py"),
    },
    released_as={"b5f2e7": "25321c", "36b834": "36013a"},
)
