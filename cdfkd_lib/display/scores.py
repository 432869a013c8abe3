"""The paper's Tables I-VIII from measured results, each followed by the published one."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cdfkd_lib.data.records import ALL, TARGET_MEAN, Split
from cdfkd_lib.detection import published
from cdfkd_lib.detection.config import Method
from cdfkd_lib.detection.metrics import RULES
from cdfkd_lib.detection.results import Results
from cdfkd_lib.detection.rows import PAPER_PAIRS
from cdfkd_lib.display.tables import Table, with_interval

_INTERVALS = "Percent, with 95% bootstrap intervals over images."
_NUMERALS = list(published.TABLES)


def by_domain(results: Results, name: str = "scores", title: str = "Scores by domain") -> Table:
    """Three rules side by side: COCO's, VOC07's, and one that rare classes cannot swing."""
    metrics = ("mAP50", "mAP50_voc07", "weighted_AP50")
    lines = [
        [method, metric, *_across_domains(results, method, metric)]
        for metric in metrics
        for method in results.methods
    ]
    cells = pd.DataFrame(lines, columns=["method", "metric", *results.domains])
    return Table(name, title, cells, _note(results, metrics))


def by_class(results: Results, split: Split, name: str, title: str) -> Table:
    classes = results.study.data.classes
    counts = [
        *np.bincount(split.labels, minlength=len(classes)),
        len(split.labels),
        len(split.labels),
    ]
    figures = [("mAP50", each, each) for each in classes]
    figures += [("mAP50", ALL, "mAP50"), ("weighted_AP50", ALL, "weighted_AP50")]
    lines = [
        [
            label,
            f"{count:,}",
            *(with_interval(results.score(m, split.domain, metric, each)) for m in results.methods),
        ]
        for (metric, each, label), count in zip(figures, counts, strict=True)
    ]
    cells = pd.DataFrame(lines, columns=["class", "boxes", *results.methods])
    return Table(name, title, cells, f"{_INTERVALS} {RULES['mAP50']}.")


def gains(results: Results, metric: str = "mAP50") -> Table:
    lines = [
        [
            method,
            control,
            *(
                with_interval(results.gain(method, control, d, metric), True)
                for d in results.domains
            ),
        ]
        for method in results.methods
        for control in results.controls(method)
    ]
    cells = pd.DataFrame(lines, columns=["method", "over", *results.domains])
    note = f"Points, with paired 95% bootstrap intervals over images. {RULES[metric]}."
    return Table(f"gains_{metric}", f"Gains in {metric}", cells, note)


def table_1(results: Results) -> list[Table]:
    return [by_domain(results, "table_1", "Table I. Source and target domains"), _published("I")]


def tables_2_to_5(results: Results) -> list[Table]:
    """One for each target. Published tables on weather that the data lacks come last."""
    tables, remaining = [], dict(published.CLASS_TABLES)
    for split in results.study.data.targets:
        number = published.class_table_for(split.domain)
        if number in remaining:
            title = f"Table {number}. AP50 by class on {split.domain}"
            tables.append(by_class(results, split, _file_name(number), title))
            tables.append(_published(number, f"AP50 by class on {remaining.pop(number)}"))
        else:
            title = f"AP50 by class on {split.domain}"
            tables.append(by_class(results, split, f"classes_{split.domain}", title))
    return tables + [
        _published(number, f"AP50 by class on {name}") for number, name in remaining.items()
    ]


def ablation(results: Results) -> Table:
    """Table VI, with every row that was run."""
    lines = []
    for name in results.methods:
        method = results.row(name).experiment.method
        weights = f"{method.alpha:g} / {method.beta:g}"
        lines.append([name, _view(method), weights, *_across_domains(results, name, "mAP50")])
    cells = pd.DataFrame(lines, columns=["method", "view", "alpha / beta", *results.domains])
    note = _note(results, ["mAP50"]) + _missing(results, published.TABLES["VI"].index)
    return Table("table_6", "Table VI. Ablation, mAP50", cells, note)


def table_6(results: Results) -> list[Table]:
    return [ablation(results), _published("VI")]


def table_7(results: Results) -> list[Table]:
    metrics = list(published.TABLES["VII"].columns)
    lines = [
        [
            method,
            *(with_interval(results.score(method, results.source, metric)) for metric in metrics),
        ]
        for method in results.methods
    ]
    note = f"{_INTERVALS} {_rules(metrics)} A dash is a size without boxes."
    note += _missing(results, published.TABLES["VII"].index)
    title = f"Table VII. Object sizes on {results.source}"
    cells = pd.DataFrame(lines, columns=["method", *metrics])
    return [
        Table("table_7", title, cells, note),
        _published("VII", "object sizes on Daytime-Clear"),
    ]


def table_8(results: Results) -> list[Table]:
    lines = []
    for name in [name for name in results.methods if name == "cdfkd" or name.startswith("cdfkd_a")]:
        method = results.row(name).experiment.method
        lines.append(
            [f"{method.alpha:g} / {method.beta:g}", name, *_across_domains(results, name, "mAP50")]
        )
    cells = pd.DataFrame(sorted(lines), columns=["alpha / beta", "method", *results.domains])
    note = _note(results, ["mAP50"]) + _missing(results, ["cdfkd", *PAPER_PAIRS])
    return [Table("table_8", "Table VIII. Loss weights, mAP50", cells, note), _published("VIII")]


def _published(number: str, subject: str = "mAP50") -> Table:
    cells = published.TABLES[number].map("{:.1f}".format).reset_index()
    note = (
        "As published by Lee et al., not measured here: ResNet-101 on the whole Diverse Weather "
        "Dataset. Compare the order of the rows, not their level."
    )
    return Table(
        f"{_file_name(number)}_published", f"Published Table {number}: {subject}", cells, note, True
    )


def _view(method: Method) -> str:
    top = f" (to severity {max(method.severities)})" * (max(method.severities) < 5)
    shares = {
        f"corrupt{top}": method.corrupts,
        "relight": method.relit_share,
        "down": method.min_scale < 1,
        "up": method.max_scale > 1,
    }
    parts = [name + f" {share:.0%}" * (share < 1) for name, share in shares.items() if share]
    return (" + ".join(parts) or "clean") + "; hard regions" * method.hard_regions


def _file_name(number: str) -> str:
    return f"table_{_NUMERALS.index(number) + 1}"


def _across_domains(results: Results, method: str, metric: str) -> list[str]:
    return [with_interval(results.score(method, domain, metric)) for domain in results.domains]


def _note(results: Results, metrics: Sequence[str]) -> str:
    splits = results.study.data.test_splits
    boxes = ", ".join(f"{split.domain} {len(split.labels):,}" for split in splits)
    mean = f" {TARGET_MEAN} leaves out the source, {results.source}." if results.targets else ""
    return f"{_INTERVALS} {_rules(metrics)} Boxes: {boxes}.{mean}"


def _rules(metrics: Sequence[str]) -> str:
    return " ".join(f"{metric}: {RULES[metric]}." for metric in metrics)


def _missing(results: Results, wanted: Sequence[str]) -> str:
    missing = [method for method in wanted if method not in results.methods]
    return f" Not run (add them with the parameter rows): {', '.join(missing)}." if missing else ""
