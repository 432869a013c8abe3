"""The ImageNet-C corruptions (Hendrycks and Dietterich, 2019) as seeded tensor functions."""

from cdfkd_lib.corruptions.apply import corrupt
from cdfkd_lib.corruptions.catalogue import (
    CORRUPTIONS,
    HELD_OUT_CORRUPTIONS,
    SEVERITIES,
    TRAINING_CORRUPTIONS,
    Corruption,
)

__all__ = [
    "CORRUPTIONS",
    "HELD_OUT_CORRUPTIONS",
    "SEVERITIES",
    "TRAINING_CORRUPTIONS",
    "Corruption",
    "corrupt",
]
