"""Figures as printed in Lee, Shin, Lee and Lee, "CD-FKD: Cross-Domain Feature Knowledge
Distillation for Robust Single-Domain Generalization in Object Detection". None was measured here.

They are mAP50 in percent, for ResNet-101 on the whole Diverse Weather Dataset. The paper's baseline
differs between Table I and Tables II-V, and stands here as printed in each.
"""

import pandas as pd

TARGETS = ("Night-Clear", "Dusk-Rainy", "Night-Rainy", "Daytime-Foggy")
_DOMAINS = ["Daytime-Clear", *TARGETS, "Average"]
_CLASSES = ["bus", "bike", "car", "motor", "person", "rider", "truck", "mAP50"]
_BASELINE = [54.9, 36.6, 27.9, 12.1, 32.1, 27.2]
_CDFKD = [62.7, 47.3, 42.3, 23.4, 40.2, 38.3]


def _table(columns: list[str], rows: dict[str, list[float]], index: str = "method") -> pd.DataFrame:
    return pd.DataFrame(list(rows.values()), pd.Index(list(rows), name=index), columns)


def _by_class(baseline: list[float], cdfkd: list[float]) -> pd.DataFrame:
    return _table(_CLASSES, {"Faster R-CNN": baseline, "CD-FKD": cdfkd})


TABLES = {
    "I": _table(
        _DOMAINS,
        {
            "Faster R-CNN": _BASELINE,
            "IBN-Net": [49.7, 32.1, 26.1, 14.3, 29.6, 25.5],
            "SW": [50.6, 33.4, 26.3, 13.7, 30.8, 26.1],
            "IterNorm": [43.9, 29.6, 22.8, 12.6, 28.4, 23.4],
            "ISW": [51.3, 33.2, 25.9, 14.1, 31.8, 26.3],
            "S-DGOD": [56.1, 36.6, 28.2, 16.6, 33.5, 28.7],
            "CLIP-Gap": [51.3, 36.9, 32.3, 18.7, 38.5, 31.6],
            "G-NAS": [58.4, 45.0, 35.1, 17.4, 36.4, 33.5],
            "PDDOC": [53.6, 38.5, 33.7, 19.2, 39.1, 32.6],
            "DivAlign": [52.8, 42.5, 38.1, 24.1, 37.2, 35.5],
            "UFR": [58.6, 40.8, 33.2, 19.2, 39.6, 33.2],
            "CD-FKD": _CDFKD,
        },
    ),
    "II": _by_class(
        [37.5, 36.6, 62.0, 14.0, 43.6, 28.8, 41.6, 37.7],
        [47.8, 40.1, 71.8, 27.2, 55.2, 38.8, 50.1, 47.3],
    ),
    "III": _by_class(
        [34.6, 22.3, 63.6, 7.9, 24.2, 13.2, 39.4, 29.3],
        [50.3, 30.9, 75.7, 19.6, 40.4, 26.4, 52.9, 42.3],
    ),
    "IV": _by_class(
        [19.8, 8.6, 30.2, 0.3, 0.9, 4.8, 16.6, 12.8],
        [34.3, 14.2, 49.6, 2.1, 17.2, 15.6, 30.6, 23.4],
    ),
    "V": _by_class(
        [30.2, 26.6, 54.9, 27.2, 35.1, 37.6, 19.4, 33.0],
        [36.6, 33.2, 62.6, 34.6, 42.9, 44.2, 27.5, 40.2],
    ),
    "VI": _table(
        _DOMAINS,
        {
            "baseline": _BASELINE,
            "corrupt_down": [58.8, 41.1, 33.9, 14.9, 34.0, 30.9],
            "global_only": [62.0, 46.3, 41.7, 21.4, 39.5, 37.2],
            "instance_only": [62.5, 46.7, 42.1, 21.9, 39.7, 37.6],
            "cdfkd": _CDFKD,
        },
    ),
    "VII": _table(
        ["mAP", "mAP50", "mAP_small", "mAP_medium", "mAP_large"],
        {
            "baseline": [29.5, 54.9, 8.2, 32.4, 54.6],
            "cdfkd_no_downscale": [34.5, 62.1, 13.2, 37.7, 57.6],
            "cdfkd": [34.8, 62.7, 13.6, 38.0, 57.6],
        },
    ),
    "VIII": _table(
        _DOMAINS,
        {
            "0.5 / 1.5": [62.5, 46.8, 42.1, 23.1, 40.1, 38.0],
            "1 / 1": _CDFKD,
            "1.5 / 0.5": [62.1, 46.7, 41.8, 22.9, 40.1, 37.9],
        },
        index="alpha / beta",
    ),
}
CLASS_TABLES = dict(zip(("II", "III", "IV", "V"), TARGETS, strict=True))


def class_table_for(domain: str) -> str | None:
    """The number of the table on the weather that a folder's name gives, if the paper has one."""
    spelt = domain.lower().replace("_", "-").replace("sunny", "clear")
    return next((number for number, name in CLASS_TABLES.items() if name.lower() == spelt), None)
