"""A VOC folder written out again as COCO and as YOLO."""

import json
import shutil
from pathlib import Path

import yaml

from cdfkd_lib.data.finding import find_domains


def written_lists(root):
    """domain -> list -> (image, boxes as written), straight from a VOC folder."""
    return {
        name: {
            part: [(e.image, domain.read(e)) for e in domain.locate(sorted(ids))]
            for part, ids in domain.lists.items()
        }
        for name, domain in find_domains(root).items()
    }


def objects(boxes):
    return [(name, boxes.corners[4 * i : 4 * i + 4]) for i, name in enumerate(boxes.names)]


def place(image, folder):
    folder.mkdir(parents=True, exist_ok=True)
    copy = folder / Path(image).name
    shutil.copyfile(image, copy)
    return copy


def class_names(lists):
    """Not sorted, and each domain's own."""
    return sorted({n for own in lists.values() for _, b in own for n in b.names}, reverse=True)


def as_coco(voc, root):
    for domain, lists in written_lists(voc).items():
        names = class_names(lists)
        (root / domain / "annotations").mkdir(parents=True)
        for part, own in lists.items():
            images, annotations = [], []
            for number, (image, boxes) in enumerate(own):
                name = place(image, root / domain / f"{part}2017").name
                images.append(
                    {
                        "id": 7 * number,
                        "file_name": name,
                        "width": boxes.width,
                        "height": boxes.height,
                    }
                )
                annotations += [
                    {
                        "image_id": 7 * number,
                        "category_id": 3 * names.index(n),
                        "bbox": [x, y, r - x, b - y],
                    }
                    for n, (x, y, r, b) in objects(boxes)
                ]
            categories = [{"id": 3 * i, "name": name} for i, name in enumerate(names)]
            content = {"images": images, "annotations": annotations, "categories": categories}
            (root / domain / f"annotations/instances_{part}2017.json").write_text(
                json.dumps(content)
            )
    return root


def as_yolo(voc, root):
    for domain, lists in written_lists(voc).items():
        names = class_names(lists)
        for part, own in lists.items():
            (root / domain / "labels" / part).mkdir(parents=True)
            for image, boxes in own:
                stem, (w, h) = place(image, root / domain / "images" / part).stem, boxes[:2]
                lines = [
                    f"{names.index(n)} {(x + r) / 2 / w:.6f} {(y + b) / 2 / h:.6f} "
                    f"{(r - x) / w:.6f} {(b - y) / h:.6f}\n"
                    for n, (x, y, r, b) in objects(boxes)
                ]
                (root / domain / f"labels/{part}/{stem}.txt").write_text("".join(lines))
        config = {part: f"images/{part}" for part in lists} | {"names": dict(enumerate(names))}
        (root / domain / "data.yaml").write_text(yaml.safe_dump(config))
    return root
