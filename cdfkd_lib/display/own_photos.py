"""Notebook 06: a detector on the user's unlabelled photographs."""

import json

import pandas as pd

from cdfkd_lib.data.images import read_pixels
from cdfkd_lib.detection.inference import predict
from cdfkd_lib.detection.photos import as_coco, photo_files, read_photos
from cdfkd_lib.display import canvas, pictures
from cdfkd_lib.display.corrupted import RobustnessParameters
from cdfkd_lib.display.lab import Lab
from cdfkd_lib.display.marks import named_marks
from cdfkd_lib.display.style import grid, styled
from cdfkd_lib.display.tables import Table
from cdfkd_lib.runs.files import write_atomically
from cdfkd_lib.runs.progress import progress_bar, say

_SHOWN = 4
_MAX_SIDE = 1920  # of a saved picture


@styled
def detect_photos(lab: Lab[RobustnessParameters]) -> None:
    """With the last of the runs. Without `photos`, a few test images stand in."""
    name, (trained, *_) = list(lab.runs.items())[-1]
    stand_ins = [image.path for image in lab.study.data.test_splits[-1].sample(_SHOWN).images]
    folder = lab.parameters.photos
    photos = read_photos(stand_ins if folder is None else photo_files(folder))
    images, out_dir = photos.images, lab.out_dir / "detections"
    with progress_bar(f"Detecting with {name}", len(images), "images") as bar:
        found = predict(trained.detector, images, bar.update)
    credit = f"Model-labelled by {name} (seed {trained.seed}), in a study of {lab.data_label}."
    coco = {"info": {"description": credit}} | as_coco(photos, found, trained.classes)
    write_atomically(out_dir / "coco.json", json.dumps(coco))

    count, shape = min(len(images), _SHOWN), (images[0].height, images[0].width)
    title = f"Model-labelled by {name}"
    figure, panels = grid("photos", title, -(-count // 2), 2, shape)
    for position, own in enumerate(found.by_image(len(images))):
        path, pixels = images[position].path, read_pixels(images[position].path)
        zoom = min(canvas.zoom_for(pixels), _MAX_SIDE / max(pixels.shape))
        picture = canvas.marked(pixels, named_marks(*own, trained.classes), zoom)
        # With its old suffix too, so that a.png and a.jpg do not share a name.
        write_atomically(
            out_dir / f"{path.name}.jpg", canvas.sheet([[(path.name, picture)]], credit)
        )
        if position < count:
            pictures.draw(panels.flat[position], picture, path.name)
    lab.show(figure)
    if photos.skipped:
        cells = pd.DataFrame(photos.skipped.items(), columns=["file", "why"])
        lab.show(Table("skipped_photos", "Files that were left out", cells), in_terminal=True)
    say(f"{len(images)} pictures and coco.json: {out_dir}")
