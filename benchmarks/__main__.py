"""Run all suites, or those named, print the table and write results.json."""

import argparse
import json
import os
import tempfile
from importlib import import_module
from pathlib import Path

from benchmarks.timing import Line

SUITES = (
    "detector",
    "epoch",
    "corruptions",
    "scoring",
    "indexing",
    "startup",
    "scaling",
    "heatmaps",
    "sliders",
    "lidar",
)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=", ".join(SUITES))
    suites = parser.parse_args().suites or SUITES
    if unknown := set(suites) - set(SUITES):
        parser.error(f"unknown suite {', '.join(unknown)}; choose from {', '.join(SUITES)}")

    path = Path(__file__).with_name("results.json")
    kept = json.loads(path.read_bytes()) if path.is_file() and suites is not SUITES else []
    lines: dict[str, Line] = {line["name"]: line for line in kept}
    print(f"{'':34}{'ours':>10}{'peer':>10}{'ratio':>8}")
    with tempfile.TemporaryDirectory() as workspace:
        os.environ["CDFKD_HOME"] = workspace
        for suite in suites:
            for line in import_module(f"benchmarks.{suite}").measure():
                lines[line["name"]] = line
                path.write_text(json.dumps(list(lines.values()), indent=2) + "\n")
                print(_formatted(line), flush=True)
    print(f"Written to {path}")


def _formatted(line: Line) -> str:
    ours, peer = line["ours_s"], line["peer_s"]
    against = f"{peer * 1000:8.1f}ms{peer / ours:7.1f}x  {line['peer']}" if peer else " " * 18
    return f"{line['name']:34}{ours * 1000:8.1f}ms{against}  {line.get('note', '')}".rstrip()


if __name__ == "__main__":
    main()
