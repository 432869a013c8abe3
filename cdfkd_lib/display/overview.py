"""The tables that come before training: the data, and the plan."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from cdfkd_lib.data.diverse_weather import published_counts
from cdfkd_lib.data.records import Dataset
from cdfkd_lib.detection.plan import Job
from cdfkd_lib.display.tables import Table
from cdfkd_lib.runs.progress import duration


def data_counts(data: Dataset) -> Table:
    published = published_counts(data)
    lines = [
        {
            "domain": split.domain,
            "role": "target" if split in data.targets else f"source, {split.name}",
            "images": f"{len(split.images):,}",
            **(
                {"in the paper": f"{published[split]:,}" if split in published else "-"}
                if published
                else {}
            ),
            "boxes": f"{len(split.labels):,}",
            "difficult": f"{sum(image.difficult.sum() for image in split.images):,}",
            "clipped": f"{split.clipped_boxes:,}",
            "dropped": f"{split.dropped_boxes:,}",
            "missing images": f"{split.missing_images:,}",
            "copies": f"{split.copied_images:,}",
        }
        for split in data.splits
    ]
    note = (
        "Boxes are put in order and clipped to the image, and dropped if under a pixel wide or "
        "high. Difficult boxes are neither trained on nor scored. Copies of training images are "
        "left out of the other lists."
    )
    if unknown := sorted({name for split in data.splits for name in split.unknown_classes}):
        note += f" Also dropped, as the training list lacks them: {', '.join(unknown)}."
    return Table("data", "Images and boxes", pd.DataFrame(lines), note)


def class_counts(data: Dataset) -> Table:
    lines = [
        [
            split.domain,
            split.name,
            *(f"{n:,}" for n in np.bincount(split.labels, minlength=len(data.classes))),
        ]
        for split in data.splits
    ]
    return Table(
        "classes", "Boxes by class", pd.DataFrame(lines, columns=["domain", "list", *data.classes])
    )


def plan_table(jobs: Sequence[Job], tests: bool) -> Table:
    lines = [
        {
            "method": job.row.method,
            "seed": job.row.experiment.seed,
            "action": job.action,
            "steps to go": f"{job.steps:,}",
            "about": duration(job.seconds) if job.seconds else "-",
            "run": job.run,
        }
        for job in jobs
    ]
    seconds = sum(job.seconds for job in jobs)
    note = (
        f"About {duration(seconds)} of training{' and testing' * tests}, from a few timed steps."
        if seconds
        else "Every run is reused."
    )
    note += "" if tests else " This notebook's own measurements come on top."
    return Table("plan", "Plan", pd.DataFrame(lines), note)
