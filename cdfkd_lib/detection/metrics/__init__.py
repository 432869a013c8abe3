"""Average precision for detectors, with a bootstrap over images. See docs/metrics.md."""

from cdfkd_lib.detection.metrics.bootstrap import interval
from cdfkd_lib.detection.metrics.detections import Detections
from cdfkd_lib.detection.metrics.image_outcomes import Outcomes, outcomes
from cdfkd_lib.detection.metrics.scoring import RULES, score

__all__ = ["RULES", "Detections", "Outcomes", "interval", "outcomes", "score"]
