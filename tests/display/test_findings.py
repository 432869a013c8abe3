from types import SimpleNamespace

import numpy as np

from cdfkd_lib.detection.rows import method_names
from cdfkd_lib.display import findings
from cdfkd_lib.display.lidar.scores import about_intervals
from cdfkd_lib.display.style import method_colours


def test_a_gain_over_the_targets_names_the_domains_that_lose():
    gains = {
        "clear": (-9, -10, -7),
        "night": (-5, -7, -3),
        "rain": (-1, -3, 2),
        "fog": (18, 14, 19),
        "target_mean": (4, 3, 5),
    }
    split = SimpleNamespace(domain="clear", labels=np.int64([0]))
    results = SimpleNamespace(
        domains=list(gains),
        methods=["cdfkd"],
        seeds=[0],
        controls=lambda method: ["baseline"],
        gain=lambda method, control, domain: gains[domain],
        study=SimpleNamespace(data=SimpleNamespace(classes=["car"], test_splits=[split])),
    )
    assert findings.about_gains(results)[0] == (
        "Over the targets, cdfkd beats baseline: +4.0 [+3.0, +5.0] mAP50. "
        "It gains on fog. It loses on clear, night."
    )


def test_only_a_test_of_few_scenes_is_called_too_narrow():
    assert "too narrow" in about_intervals(SimpleNamespace(test_scenes=range(4)))
    assert "too narrow" not in about_intervals(SimpleNamespace(test_scenes=range(5)))


def test_every_row_has_a_colour_of_its_own():
    rows = method_names(["all"])
    assert len(set(method_colours(rows))) == len(rows)
