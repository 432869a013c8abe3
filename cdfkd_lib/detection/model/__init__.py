"""Faster R-CNN with a feature pyramid, on a timm ResNet."""

from cdfkd_lib.detection.model.batch import Batch
from cdfkd_lib.detection.model.box_head import Found
from cdfkd_lib.detection.model.detector import Detector, Features

__all__ = ["Batch", "Detector", "Features", "Found"]
