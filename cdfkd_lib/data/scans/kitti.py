"""KITTI's object-detection layout."""

from pathlib import Path

import numpy as np

from cdfkd_lib.data.images import SUFFIXES
from cdfkd_lib.data.scans.records import Boxes, Camera, Frame, Recording, read_scan
from cdfkd_lib.errors import InputError

LAYOUT = "training/{velodyne, label_2, calib, image_2}"
CLASSES = ("Car", "Van", "Pedestrian", "Cyclist")
ALL_CLASSES = (*CLASSES, "Truck", "Person_sitting", "Tram", "Misc")
UNKNOWN_DRIVE = "unknown"
_SPELLING = {name.lower(): name for name in ALL_CLASSES}
_MATRICES = {"P2": (3, 4), "R0_rect": (3, 3), "Tr_velo_to_cam": (3, 4)}
# folder -> what it holds, and the files' suffixes
_PARTS = {
    "label_2": ("labels", (".txt",)),
    "calib": ("calibration", (".txt",)),
    "velodyne": ("scan", (".bin",)),
    "image_2": ("image", SUFFIXES),
}


def open_kitti(name: str, folder: Path) -> Recording:
    """`folder` holds label_2. Every frame that has labels is used."""
    parts = {part: _numbered(folder / part, suffixes) for part, (_, suffixes) in _PARTS.items()}
    numbers = sorted(parts["label_2"])
    if not numbers:
        raise InputError(f"{folder / 'label_2'} holds no labels such as 000000.txt.")
    for part, (what, _) in _PARTS.items():
        if missing := [number for number in numbers if number not in parts[part]]:
            raise InputError(
                f"Frame {missing[0]:06d} has no {what} in {folder / part}. That is so for "
                f"{len(missing):,} of the {len(numbers):,} labelled frames. Unpack all "
                f"archives into one folder, so that it holds {LAYOUT}."
            )

    def files(number: int) -> list[Path]:
        return [found[number] for found in parts.values()]

    drives = _drives(folder.parent, numbers)
    return Recording(name, CLASSES, ALL_CLASSES, drives, lambda n: _frame(*files(n)), files)


def _numbered(folder: Path, suffixes: tuple[str, ...]) -> dict[int, Path]:
    paths = sorted(folder.glob("*"))
    return {int(p.stem): p for p in paths if p.stem.isdecimal() and p.suffix.lower() in suffixes}


def _drives(root: Path, numbers: list[int]) -> dict[int, str]:
    """Without the devkit's mapping all frames are one drive, so that no split can part them."""
    mapping = next(iter([*root.glob("mapping"), *sorted(root.glob("*/mapping"))]), None)
    if mapping is None:
        return dict.fromkeys(numbers, UNKNOWN_DRIVE)
    lines = _text(mapping / "train_rand.txt").replace(",", " ").split()
    drives = _text(mapping / "train_mapping.txt").split()[1::3]  # date, drive, frame
    try:
        return {number: drives[int(lines[number]) - 1] for number in numbers}
    except (IndexError, ValueError):
        raise InputError(f"{mapping} does not give the drive of every frame.") from None


def _frame(labels: Path, calibration: Path, scan: Path, image: Path) -> Frame:
    projection, rectification, to_camera = _calibration(calibration)
    to_rectified = np.vstack([rectification @ to_camera, [0, 0, 0, 1]])
    camera = Camera.of_file("image_2", projection @ to_rectified, image)
    boxes = _boxes(labels, np.linalg.inv(to_rectified))
    return Frame(read_scan(scan, columns=4, top_intensity=1), boxes, (camera,))


def _calibration(path: Path) -> list[np.ndarray]:
    lines = (line.replace(":", " ").split() for line in _text(path).splitlines())
    given = {words[0]: words[1:] for words in lines if words}
    matrices = []
    for key, shape in _MATRICES.items():
        numbers = _numbers(given.get(key, []), shape[0] * shape[1], f"{key} in {path}")
        matrices.append(numbers.reshape(shape))
        if np.linalg.matrix_rank(matrices[-1][:, :3]) < 3:
            raise InputError(f"{key} in {path} is singular, so it is no calibration.")
    return matrices


def _boxes(path: Path, to_lidar: np.ndarray) -> Boxes:
    """Labels are in the rectified camera's frame (y down), and place a box by its floor."""
    names, rows = [], []
    for number, line in enumerate(_text(path).splitlines(), start=1):
        words, where = line.split(), f"Line {number} of {path}, after its class,"
        if words and words[0].lower() != "dontcare":
            names.append(_SPELLING.get(words[0].lower(), words[0]))
            # A detector's output has a score at the end.
            rows.append(_numbers(words[1 : 15 if len(words) == 16 else None], 14, where)[7:])
    height, width, length, x, y, z, turn = np.reshape(rows, (-1, 7)).T
    cos, sin, zero = np.cos(turn), np.sin(turn), np.zeros_like(turn)
    rotations = np.array([[cos, sin, zero], [zero, zero, zero - 1], [-sin, cos, zero]])
    return Boxes(
        tuple(names),
        np.column_stack([x, y - height / 2, z, zero + 1]) @ to_lidar[:3].T,
        np.column_stack([length, width, height]),
        to_lidar[:3, :3] @ rotations.transpose(2, 0, 1),
    )


def _numbers(words: list[str], count: int, where: str) -> np.ndarray:
    try:
        return np.asarray_chkfinite(words, float).reshape(count)
    except ValueError:
        found = repr(" ".join(words)[:200]) if words else "none"
        raise InputError(f"{where} needs {count} numbers, and has {found}.") from None


def _text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeError:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
