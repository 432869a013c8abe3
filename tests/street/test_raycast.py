import math

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cdfkd_lib.data.street import make_scene
from cdfkd_lib.data.street.intersect import HIT
from cdfkd_lib.data.street.raycast import NOTHING, Rays, cast
from cdfkd_lib.data.street.shapes import Model, Shape
from cdfkd_lib.data.street.surfaces import Surfaces

GREY = (0.5, 0.5, 0.5)
ALONG_X = np.array([[1.0, 0, 0], [0, -1, 0], [0, 0, -1]])
MISS = math.inf


def hit(shape, origin, direction, form):
    with np.errstate(all="ignore"):
        return HIT[shape](*(np.asarray(v, dtype=np.float32) for v in (origin, direction, form)))


def one_ray(origin):
    return Rays(np.array(origin, dtype=float), ALONG_X, np.zeros(1), np.zeros(1))


@pytest.mark.parametrize(
    ("shape", "origin", "direction", "form", "expected"),
    [
        (Shape.BOX, (-5, 0, 0), (1, 0, 0), (0, 0), 4),
        (Shape.BOX, (-5, 0, 0), (2, 0, 0), (0, 0), 2),
        (Shape.BOX, (-3, -4, 0), (1, 1, 0), (0, 0), 3),  # in through y = -1, at x = 0
        (Shape.BOX, (-5, 1.1, 0), (1, 0, 0), (0, 0), MISS),
        (Shape.BOX, (-5, 0, 0), (-1, 0, 0), (0, 0), MISS),
        (Shape.BOX, (-5, 1, 0), (1, -0.1, 0), (0, 0), 4),  # starts in the plane of a face
        (Shape.BOX, (-5, 0, 0), (1, 0, 0), (0.25, 0), 4.25),  # half-width 0.75 at mid-height
        (Shape.BOX, (-5, 0.8, 0), (1, 0, 0), (0, 0.25), MISS),
        (Shape.BALL, (-5, 0.6, 0), (1, 0, 0), (0, 0), 4.2),  # a 0.6, 0.8, 1 triangle
        (Shape.BALL, (-5, 0.8, 0.8), (1, 0, 0), (0, 0), MISS),
        (Shape.BALL, (5, 0, 0), (1, 0, 0), (0, 0), MISS),
        (Shape.ROD, (-5, 0.6, 0.9), (1, 0, 0), (0, 0), 4.2),
        (Shape.ROD, (-5, 0, 1.1), (1, 0, 0), (0, 0), MISS),
        (Shape.ROD, (0.3, 0, 4), (0, 0, -1), (0, 0), 3),  # the cap
        (Shape.ROD, (0.3, 0, 4), (0, 0, -1), (0.5, 0), MISS),  # down the bore
        (Shape.ROD, (0.7, 0, 4), (0, 0, -1), (0.5, 0), 3),  # the rim
        (Shape.ROD, (-1, 0, 2), (1, 0, -1), (0.5, 0), 1.5),  # the bore's wall
        (Shape.FOLIAGE, (-5, 0, 0), (1, 0, 0), (0, 0), 5 - math.sqrt(0.75)),
    ],
)
def test_unit_shapes_against_worked_values(shape, origin, direction, form, expected):
    (t,) = hit(shape, *(np.array(v)[:, None] for v in (origin, direction, form)))
    assert t == pytest.approx(expected, abs=1e-5)


def test_the_nearest_solid_wins_and_hidden_ones_count_as_covered():
    model = Model()
    model.box((10, 12), (-1, 1), (0, 2), GREY)
    model.ball((6, 0, 1), (0.5, 2, 2), GREY)
    parts = model.parts()
    parts.owner[:] = 0, 1
    hits = cast(parts, one_ray((0, 0, 1)), objects=2)
    assert (hits.part.item(), hits.depth.item()) == (1, pytest.approx(5.5))
    assert hits.coverage.tolist() == [1, 1]
    assert cast(parts, one_ray((0, 0, 5))).part.item() == NOTHING


def test_a_thin_far_rod_survives_float32():
    model = Model()
    model.rod((400, 0, 0), (400, 0, 5), 0.05, GREY)
    assert cast(model.parts(), one_ray((0, 0.03, 1))).depth.item() == pytest.approx(
        399.96, abs=1e-3
    )


def test_a_sloping_face_has_its_own_normal():
    model = Model()
    model.box((4, 8), (-1, 1), (0, 2), GREY, top=(6, 8))  # a windscreen at 45 degrees
    parts = model.parts()
    assert cast(parts, one_ray((0, 0, 1))).depth.item() == pytest.approx(5)
    normal = Surfaces(parts).at(np.array([0]), np.float32([[5], [0], [1]])).normal
    assert normal.ravel() == pytest.approx([-math.sqrt(0.5), 0, math.sqrt(0.5)], abs=1e-4)


@settings(derandomize=True, deadline=None, max_examples=30)
@given(st.floats(-math.pi, math.pi), st.floats(-0.9, 0.9), st.floats(0.05, 2))
def test_a_turned_box_is_hit_on_its_surface(yaw, sideways, height):
    model = Model()
    model.box((-2, 2), (-1, 1), (0, 2.1), GREY)
    depth = cast(model.parts().placed(9, 0, yaw), one_ray((0, sideways, height))).depth.item()
    x, cos, sin = depth - 9, math.cos(yaw), math.sin(yaw)
    along, across = x * cos + sideways * sin, sideways * cos - x * sin
    assert max(abs(along) / 2, abs(across)) == pytest.approx(1, abs=1e-4)
    assert x < 0


@settings(derandomize=True, deadline=None, max_examples=5)
@given(st.integers(0, 10**8), st.booleans())
def test_culling_loses_no_hit(scene_id, sweep):
    scene = make_scene(scene_id)
    parts, camera = scene.parts, scene.camera
    grid = np.linspace(-1, 1, 43), np.linspace(-0.3, 0.2, 19)
    rays = Rays(camera.position, camera.axes, *grid, sweep)
    origin = np.einsum("pij,pj->ip", parts.to_unit, rays.origin - parts.centre)[:, None]
    direction = np.einsum("pij,jn->inp", parts.to_unit, rays.directions().reshape(3, -1))
    every_pair = [
        hit(shape, origin[..., chosen], direction[..., chosen], parts.form[chosen].T)
        for shape in Shape
        if (chosen := parts.shape == shape).any()
    ]
    expected = np.hstack(every_pair).min(axis=1)
    np.testing.assert_allclose(cast(parts, rays).depth.ravel(), expected, rtol=1e-3)
