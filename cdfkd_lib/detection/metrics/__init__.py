"""Average precision for detectors, with a bootstrap over images. See docs/metrics.md."""

from cdfkd_lib.bootstrap import interval, ratio
from cdfkd_lib.detection.metrics.detections import Detections
from cdfkd_lib.detection.metrics.error_kinds import KINDS, Errors, errors
from cdfkd_lib.detection.metrics.image_outcomes import SHOWN_SCORE, Outcomes, outcomes
from cdfkd_lib.detection.metrics.matching import SIZES, size_masks
from cdfkd_lib.detection.metrics.scoring import RULES, map50, precision_recall, score

__all__ = [
    "KINDS",
    "RULES",
    "SHOWN_SCORE",
    "SIZES",
    "Detections",
    "Errors",
    "Outcomes",
    "errors",
    "interval",
    "map50",
    "outcomes",
    "precision_recall",
    "ratio",
    "score",
    "size_masks",
]
