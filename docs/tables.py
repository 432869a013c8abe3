"""`make docs`: the tables of results.md, from the files in results/.

A table stands after a line such as `<!-- street scores -->`, which names its file and its kind.
"""

import re
from collections.abc import Sequence
from itertools import compress
from pathlib import Path

import pandas as pd

from cdfkd_lib.detection.results import related
from cdfkd_lib.display.tables import with_interval
from cdfkd_lib.lidar.ablations import make_ablation
from cdfkd_lib.lidar.presets import PRESETS
from cdfkd_lib.runs.merging import merge_results

PAGE = Path(__file__).with_name("results.md")
_TABLE = re.compile(r"(<!-- (\S+) (\w+)([\w. ]*) -->\n)(?:\|.*\n)*")
_BUILDS_ON = {"baseline_longer": ("baseline",), "cdfkd": ("corrupt_down",)}
_RANGE = "{:.1f} ({:.1f} to {:.1f})"
_LIDAR_GAIN = "macro_f1_gain_over_student_alone"

Lines = list[list[str]]


def _figure(frame: pd.DataFrame, method: str, domain: str, metric: str) -> str:
    own = frame.query("method == @method and domain == @domain and metric == @metric")
    if own.empty:
        return "-"
    (figure,) = own[["value", "low", "high"]].drop_duplicates().itertuples(index=False)
    return with_interval(figure, signed="_gain_" in metric)


def scores(frame: pd.DataFrame, names: Sequence[str]) -> Lines:
    """Of every method, or of those named."""
    domains = frame["domain"].unique()
    return [["method", "seed", *domains]] + [
        [method, seed, *(_figure(own, method, domain, "mAP50") for domain in domains)]
        for method in names or frame["method"].unique()
        for seed, own in frame[frame["method"] == method].groupby("seed")
    ]


def means(frame: pd.DataFrame, _: Sequence[str]) -> Lines:
    """The mean over the seeds, and their range, of each method that has every seed."""
    domains, lines = frame["domain"].unique(), []
    for method, own in frame[frame["metric"] == "mAP50"].groupby("method", sort=False):
        if own["seed"].nunique() == frame["seed"].nunique():
            values = own.groupby("domain")["value"].agg(["mean", "min", "max"]).loc[domains]
            lines.append([method, *(_RANGE.format(*row) for row in values.to_numpy())])
    return [["method", *domains], *lines]


def gains(frame: pd.DataFrame, names: Sequence[str]) -> Lines:
    """Every method, or those named, over the fair control and the rows that it adds to."""
    domains, lines = frame["domain"].unique(), []
    for method in names or frame["method"].unique():
        for control in ("baseline_longer", *_BUILDS_ON.get(method, ()), *related(method)):
            metric = f"mAP50_gain_over_{control}"
            paired = frame[(frame["method"] == method) & (frame["metric"] == metric)]
            lines += [
                [method, control, seed, *(_figure(own, method, d, metric) for d in domains)]
                for seed, own in paired.groupby("seed")
            ]
    return [["method", "over", "seed", *domains], *lines]


def methods(frame: pd.DataFrame, _: Sequence[str]) -> Lines:
    metrics = ("macro_f1", "accuracy", "mean_accuracy", "mAP", _LIDAR_GAIN)
    return [["method", *metrics[:-1], "gain over student_alone"]] + [
        [method, *(_figure(frame, method, "test", metric) for metric in metrics)]
        for method in frame["method"].unique()
    ]


def ablations(frame: pd.DataFrame, names: Sequence[str]) -> Lines:
    recipe, teachers = PRESETS["standard"].recipe, frame["teacher"].unique()
    settings = frame.columns.intersection(list(recipe.owners()))
    chosen = [make_ablation(name, recipe, teachers, label_folds=5) for name in names]
    shown = chosen[0].methods
    lines = [["what varies", "value", *shown, "gain on test", "gain on val"]]
    for ablation in chosen:
        for label, variant in ablation.variants.items():
            own = frame
            for name in settings:
                value = variant.setting(name)
                own = own[own[name].isna() if value is None else own[name] == value]
            figures = [
                _figure(own, method, "test", "macro_f1")
                if ablation.reports(method, variant)
                else "-"
                for method in shown
            ]
            figures += [_figure(own, shown[-1], part, _LIDAR_GAIN) for part in ("test", "val")]
            lines.append([ablation.name, label, *figures])
    return lines


def _table(match: re.Match[str]) -> str:
    marker, file, kind, arguments = match.groups()
    frame = merge_results(PAGE.with_name("results") / f"{file}.csv")
    frame = frame.query("`class` == 'all' and seed != 'all'")
    make = {own.__name__: own for own in (scores, means, gains, methods, ablations)}[kind]
    header, *body = make(frame, arguments.split())
    shown = [name != "seed" or frame["seed"].nunique() > 1 for name in header]
    lines = (header, ["---"] * len(header), *body)
    return marker + "".join(f"| {' | '.join(compress(line, shown))} |\n" for line in lines)


def with_tables(text: str) -> str:
    return _TABLE.sub(_table, text)


if __name__ == "__main__":
    PAGE.write_text(with_tables(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
