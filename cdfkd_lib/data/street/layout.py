"""Turns a scene id into a street with its traffic."""

import math
from numbers import Integral
from random import Random
from typing import NamedTuple

import numpy as np

from cdfkd_lib.errors import InputError

from . import cycles, people, scenery, vehicles
from .scene import CLASSES, DEFAULT_SIZE, LANE_WIDTH, Camera, Scene, SceneObject, Street
from .shapes import Model, Parts

VEHICLES = {"bus": vehicles.bus, "truck": vehicles.truck, "car": vehicles.car}
CYCLES = {"motor": cycles.motor, "bike": cycles.bike}
# Largest first, since they are the hardest to fit. Each number is the chance of one more.
CAST = {
    "bus": (0.85, 0.15),
    "truck": (0.8, 0.15),
    "car": (1.0, 0.8, 0.5, 0.3),
    "motor": (0.8, 0.35),
    "bike": (0.8, 0.35),
    "person": (0.85, 0.5, 0.25),
}
APPARENT_SIZE = (24, 92)  # pixels on the longer side at the default size, the same for every class
MOST_HIDDEN = 0.45  # share of an object's rectangle that nearer objects may cover
FARTHEST = 48.0  # metres; beyond it, fog and darkness would leave nothing to recognise
ATTEMPTS = 60

Rectangle = tuple[float, float, float, float]  # low, low, high, high


class Spot(NamedTuple):
    x: float
    y: float
    yaw: float
    ground: Rectangle
    screen: Rectangle
    depth: float


def make_scene(scene_id: int) -> Scene:
    """The scene with this id, which is its only seed."""
    if not isinstance(scene_id, Integral) or scene_id < 0:
        raise InputError(f"A scene id is a whole number from 0 up, not {scene_id!r}.")
    rng = Random(int(scene_id))
    lanes, crossing = rng.choice((1, 2, 2)), rng.uniform(11, 34)
    street = Street(
        middle=(rng.randrange(lanes) + 0.5) * LANE_WIDTH + rng.uniform(-0.5, 0.5),
        lanes=lanes,
        pavement=rng.uniform(3.4, 5.0),
        crossing=(crossing, crossing + rng.uniform(9, 14)),
    )
    camera = Camera(
        height=rng.uniform(1.7, 2.3),
        yaw=rng.uniform(-0.2, 0.3),
        focal=rng.uniform(0.74, 0.9),
        horizon=rng.uniform(0.44, 0.53),
    )
    model, furniture = Model(), scenery.furniture(street, rng)
    scenery.add_buildings(model, street, rng)
    for item in furniture:
        scenery.add_furniture(model, *item, rng)
    occupied = [(x - 0.9, y - 0.45, x + 0.9, y + 0.45) for x, y, _, _ in furniture]
    occupied.append((-3.0, -1.0, 3.0, 1.0))  # the car that carries the sensors
    objects, parts = _traffic(street, camera, occupied, rng)
    return Scene(int(scene_id), tuple(objects), camera, street, Parts.join([model.parts(), *parts]))


def _traffic(
    street: Street, camera: Camera, occupied: list[Rectangle], rng: Random
) -> tuple[list[SceneObject], list[Parts]]:
    objects: list[SceneObject] = []
    parts: list[Parts] = []
    spots: list[Spot] = []
    for kind in [kind for kind, chances in CAST.items() for c in chances if rng.random() < c]:
        group = _build(kind, rng)
        extents = [member.extent() for member in group.values()]
        half = np.abs(extents).max(axis=(0, 1)).tolist()  # half length, half width, full height
        on_road = kind in VEHICLES or "rider" in group
        for _ in range(ATTEMPTS):
            spot = _propose(kind, on_road, half, street, camera, rng)
            if spot and _fits(spot, spots, occupied):
                break
        else:
            continue
        spots.append(spot)
        occupied.append(spot.ground)
        cos, sin = math.cos(spot.yaw), math.sin(spot.yaw)
        for (name, member), (low, high) in zip(group.items(), extents, strict=True):
            x, y, z = ((low + high) / 2).tolist()
            centre = (spot.x + x * cos - y * sin, spot.y + x * sin + y * cos, z)
            parts.append(member.placed(spot.x, spot.y, spot.yaw, owner=len(objects)))
            size = tuple((high - low).tolist())
            objects.append(SceneObject(CLASSES.index(name), centre, size, spot.yaw))
    return objects, parts


def _build(kind: str, rng: Random) -> dict[str, Parts]:
    """The objects that move as one, by class: a single one, or a cycle and its rider."""
    if kind in VEHICLES:
        return {kind: VEHICLES[kind](rng)}
    if kind == "person":
        return {kind: people.person(rng)}
    cycle, seat = CYCLES[kind](rng)
    return {kind: cycle, "rider": people.rider(seat, rng)} if rng.random() < 0.55 else {kind: cycle}


def _propose(
    kind: str, on_road: bool, half: list[float], street: Street, camera: Camera, rng: Random
) -> Spot | None:
    """A place in view, at the distance that gives a random apparent size, if the plan allows it."""
    length, width, height = half
    focal = camera.focal * DEFAULT_SIZE[0]
    apparent = math.exp(rng.uniform(*map(math.log, APPARENT_SIZE)))
    depth = max(height, length * 1.3) * focal / apparent
    left = depth * rng.uniform(-0.48, 0.48) / camera.focal
    ahead, aside = math.cos(camera.yaw), math.sin(camera.yaw)
    x, y = depth * ahead - left * aside, depth * aside + left * ahead
    pose = _pose(kind, on_road, x, y, street, rng)
    if pose is None or depth > FARTHEST:
        return None
    y, yaw = pose
    cos, sin = math.cos(yaw), math.sin(yaw)
    xs, ys, columns, depths = [], [], [], []
    for a, b in ((length, width), (length, -width), (-length, width), (-length, -width)):
        xs.append(x + a * cos - b * sin)
        ys.append(y + a * sin + b * cos)
        depths.append(xs[-1] * ahead + ys[-1] * aside)
        columns.append(focal * (xs[-1] * aside - ys[-1] * ahead) / max(depths[-1], 0.1))
    nearest = min(depths)
    if nearest < camera.height * 3.2 or max(columns) - min(columns) > APPARENT_SIZE[1] * 1.25:
        return None
    if abs(max(columns) + min(columns)) > DEFAULT_SIZE[0] * 0.96:
        return None
    top = min(focal * (camera.height - height) / corner for corner in depths)
    ground = (min(xs) - 0.15, min(ys) - 0.15, max(xs) + 0.15, max(ys) + 0.15)
    screen = (min(columns), top, max(columns), focal * camera.height / nearest)
    return Spot(x, y, math.remainder(yaw, math.tau), ground, screen, x * ahead + y * aside)


def _pose(
    kind: str, on_road: bool, x: float, y: float, street: Street, rng: Random
) -> tuple[float, float] | None:
    """The y and the heading that suit this part of the street, or None where it has no business."""
    offset, side = abs(y - street.middle), math.copysign(1, y - street.middle)
    any_way, with_traffic = rng.uniform(0, math.tau), math.pi * (side > 0)
    if street.in_crossing(x, -1.6) and offset < street.kerb + 9:
        if not on_road:
            return (y, any_way) if kind == "person" else None
        across = math.pi / 2 * (1 if x > sum(street.crossing) / 2 else -1)
        turning = offset < street.kerb - 2 and rng.random() < 0.5
        return y, any_way if turning else across + rng.uniform(-0.08, 0.08)
    if kind in VEHICLES:
        if offset > street.kerb:
            return None
        lane = min((offset // LANE_WIDTH + 0.5) * LANE_WIDTH, street.kerb - 1.2)
        y = street.middle + side * lane + rng.uniform(-0.25, 0.25)
        return y, with_traffic + rng.uniform(-0.06, 0.06)
    if on_road:  # riders weave, which also shows them from the side
        swerve = rng.choice((-1, 1)) * rng.uniform(0.2, 1.2)
        return (y, with_traffic + swerve) if offset < street.kerb - 0.8 else None
    if offset > street.kerb + street.pavement - 1.1:
        return None
    if kind == "person":
        return (y, any_way) if offset > street.kerb - 2 or rng.random() < 0.2 else None
    parked = rng.choice((-1, 1)) * math.pi / 2 + rng.uniform(-0.9, 0.9)
    return (y, parked) if offset > street.kerb - 2 else None


def _fits(spot: Spot, others: list[Spot], occupied: list[Rectangle]) -> bool:
    if any(_overlap(spot.ground, ground) for ground in occupied):
        return False
    everyone = [spot, *others]
    return all(
        sum(_overlap(far.screen, near.screen) for near in everyone if near.depth < far.depth)
        <= MOST_HIDDEN * _overlap(far.screen, far.screen)
        for far in everyone
        if _overlap(far.screen, spot.screen)
    )


def _overlap(a: Rectangle, b: Rectangle) -> float:
    if a[0] >= b[2] or b[0] >= a[2] or a[1] >= b[3] or b[1] >= a[3]:
        return 0.0
    return (min(a[2], b[2]) - max(a[0], b[0])) * (min(a[3], b[3]) - max(a[1], b[1]))
