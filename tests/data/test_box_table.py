from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cdfkd_lib.data.box_table import WrittenBoxes, make_split, tabulate
from cdfkd_lib.errors import InputError

CLASSES = ("car", "bus")


def split_of(*images):
    """An image is (width, height, [(corners, name, difficult), ...])."""
    written = [
        WrittenBoxes(
            width,
            height,
            [value for corners, _, _ in boxes for value in corners],
            [name for _, name, _ in boxes],
            [difficult for _, _, difficult in boxes],
        )
        for width, height, boxes in images
    ]
    paths = [Path(f"{i}.jpg") for i in range(len(images))]
    return make_split("day", "train", paths, tabulate(written), CLASSES)


def test_worked_example():
    boxes = [
        ((-5, 10, 70, 50), "bus", False),  # clipped
        ((3.1, 0, 4.1, 1), "car", True),  # exactly a pixel
        ((30, 40, 10, 20), "car", False),  # drawn from the bottom right
        ((10, 10, 10.5, 20), "car", False),  # too thin
        ((63.5, 0, 80, 10), "car", False),  # too thin once clipped
        ((1, 1, 9, 9), "tram", False),
    ]
    split = split_of((64, 48, boxes))
    (image,) = split.images
    expected = np.float32([[0, 10, 64, 48], [3.1, 0, 4.1, 1], [10, 20, 30, 40]])
    np.testing.assert_array_equal(image.boxes, expected, strict=True)
    assert (image.labels.tolist(), image.difficult.tolist()) == ([1, 0, 0], [False, True, False])
    assert (split.clipped_boxes, split.dropped_boxes, split.unknown_classes) == (2, 3, ("tram",))


def test_widths_in_place_of_right_edges_are_refused():
    with pytest.raises(InputError, match=r"10 of the 10 .*1\.jpg.*widths and heights"):
        split_of((64, 48, []), (64, 48, [((40, 30, 8, 6), "car", False)] * 10))


# Quarters are exact in floating point, and often land on a limit.
edge = st.integers(-8, 48).map(lambda quarters: quarters / 4)
box = st.tuples(st.tuples(*[edge] * 4), st.sampled_from([*CLASSES, "tram"]), st.booleans())
image = st.tuples(st.integers(1, 10), st.integers(1, 10), st.lists(box, max_size=3))


@settings(derandomize=True, deadline=None, database=None, max_examples=150)
@given(st.lists(image, min_size=1, max_size=3))
def test_columns_agree_with_one_box_at_a_time(images):
    split = split_of(*images)
    clipped = dropped = 0
    for (width, height, boxes), result in zip(images, split.images, strict=True):
        expected = []
        for corners, name, difficult in boxes:
            left, right = sorted(min(max(x, 0), width) for x in corners[::2])
            top, bottom = sorted(min(max(y, 0), height) for y in corners[1::2])
            if name in CLASSES and right - left >= 1 and bottom - top >= 1:
                expected.append(([left, top, right, bottom], CLASSES.index(name), difficult))
                clipped += (left, top, right, bottom) != corners
            else:
                dropped += 1
        columns = result.boxes.tolist(), result.labels.tolist(), result.difficult.tolist()
        assert list(zip(*columns, strict=True)) == expected
    assert (split.clipped_boxes, split.dropped_boxes) == (clipped, dropped)
