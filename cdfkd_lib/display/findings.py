"""Sentences about outcomes. They are computed, because a notebook's prose cannot know them."""

import numpy as np

from cdfkd_lib.data.records import TARGET_MEAN
from cdfkd_lib.detection.results import Results
from cdfkd_lib.display.tables import about_seeds, verdict, with_interval


def about_gains(results: Results) -> list[str]:
    """Each method against each control, on the targets if there are any."""
    domain = results.domains[-1]
    where = "Over the targets" if domain == TARGET_MEAN else f"On {domain}"
    parts, lines = results.domains[:-1], []
    for method in results.methods:
        for control in results.controls(method):
            gain = results.gain(method, control, domain)
            how = verdict(gain, "beats", "trails", "cannot be told apart from")
            by_seed = results.by_seed(method, domain) - results.by_seed(control, domain)
            lines.append(
                f"{where}, {method} {how} {control}: {with_interval(gain, True)} mAP50."
                + about_seeds(by_seed, True)
                + about_parts({part: results.gain(method, control, part) for part in parts})
            )
    return [*lines, _caveat(results)]


def about_parts(gains: dict[str, tuple[float, float, float]]) -> str:
    """Where a gain is clear, and where a loss: a mean can owe everything to one part."""
    verdicts = {part: verdict(gain, "gains", "loses", "") for part, gain in gains.items()}
    return "".join(
        f" It {how} on {', '.join(parts)}."
        for how in ("gains", "loses")
        if (parts := [part for part, own in verdicts.items() if own == how])
    )


def about_falls(results: Results, method: str) -> list[str]:
    on_source = with_interval(results.score(method, results.source))
    by_seed = results.by_seed(method, results.source)
    lines = [f"{method} scores {on_source} mAP50 on {results.source}.{about_seeds(by_seed)}"]
    for domain in results.targets:
        fall = results.fall(method, domain)
        how = verdict(fall, "is lower", "is higher", "is not clearly different")
        change = with_interval((-fall[0], -fall[2], -fall[1]), True)
        changes = about_seeds(results.by_seed(method, domain) - by_seed, True)
        lines.append(f"On {domain} it {how}: {change} points.{changes}")
    return [*lines, _caveat(results)]


def _caveat(results: Results) -> str:
    data = results.study.data
    count, name, domain = min(
        (count, data.classes[label], split.domain)
        for split in data.test_splits
        for label, count in zip(*np.unique(split.labels, return_counts=True), strict=True)
    )
    seeds = len(results.seeds)
    return (
        f"Intervals cover the choice of test images, not the luck of training ({seeds} "
        f"seed{'s' * (seeds > 1)} here). The rarest class, {name} on {domain}, has {count} "
        f"box{'es' * int(count > 1)} and counts in mAP as much as any other."
    )
