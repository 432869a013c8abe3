"""People on foot and in the saddle, facing +x."""

import math
from random import Random
from typing import NamedTuple

from .palette import BLACK, DARK, HAIR, SKIN, WHITE, WINDOW, pick
from .shapes import Material, Model, Parts, Vector

Limb = tuple[Vector, Vector]  # knee and foot, or elbow and hand


class Seat(NamedTuple):
    """Where a bike or a motor puts its rider."""

    hip: Vector
    grip: Vector  # the left one
    feet: tuple[Vector, Vector]  # left, right
    lean: float  # radians forward
    helmet: float  # the chance of wearing one


def person(rng: Random) -> Parts:
    model = Model()
    stride = rng.choice((-1, 1)) * rng.choice((0.05, 0.2, 0.3, 0.38)) * rng.uniform(0.8, 1.1)
    hip = (0.0, 0.0, 0.08 + math.sqrt(0.85**2 - stride**2))
    legs, arms = [], []
    for sign in (1, -1):
        step = sign * stride
        legs.append(((step / 2 + 0.06, sign * 0.105, 0.5), (step, sign * 0.12, 0.07)))
        elbow = (-step * 0.4 - 0.02, sign * 0.26, hip[2] + 0.2)
        hand = (0.07 - step * 0.75, sign * 0.28, hip[2] - 0.06)
        if rng.random() < 0.15:  # holding a phone
            hand = (elbow[0] + 0.25, sign * 0.14, elbow[2] + 0.16)
        arms.append((elbow, hand))
    _body(model, hip, rng.uniform(0, 0.1), legs, arms, False, rng)
    if rng.random() < 0.3:  # a coat or a skirt
        hem = (rng.uniform(0.48, 0.66), hip[2] + 0.1)
        model.box((-0.19, 0.21), (-0.24, 0.24), hem, pick(rng), top=(-0.12, 0.13), narrow=0.25)
    if rng.random() < 0.2:
        x, y, z = arms[0][1]
        model.box((x - 0.17, x + 0.17), (y - 0.04, y + 0.07), (z - 0.34, z - 0.04), pick(rng))
    return model.parts(rng.uniform(0.7, 0.85) if rng.random() < 0.1 else rng.uniform(0.92, 1.1))


def rider(seat: Seat, rng: Random) -> Parts:
    model, (x, _, z) = Model(), seat.hip
    shoulder_x, shoulder_z = x + 0.5 * math.sin(seat.lean), z + 0.5 * math.cos(seat.lean)
    legs, arms = [], []
    for sign, foot in zip((1, -1), seat.feet, strict=True):
        run, drop = foot[0] - x, z - foot[2]
        reach = math.hypot(run, drop)
        bend = (
            math.sqrt(max(0.44**2 - reach**2 / 4, 0.0)) / reach
        )  # thigh and shin keep their length
        legs.append(((x + run / 2 + drop * bend, foot[1] * 1.15, z - drop / 2 + run * bend), foot))
        hand = (seat.grip[0], sign * seat.grip[1], seat.grip[2])
        arms.append(
            (((shoulder_x + hand[0]) / 2, sign * 0.3, (shoulder_z + hand[2]) / 2 - 0.05), hand)
        )
    _body(model, seat.hip, seat.lean, legs, arms, rng.random() < seat.helmet, rng)
    return model.parts()


def _body(
    model: Model,
    hip: Vector,
    lean: float,
    legs: list[Limb],
    arms: list[Limb],
    helmet: bool,
    rng: Random,
) -> None:
    def spine(height: float, forward: float = 0.0, left: float = 0.0) -> Vector:
        return hip[0] + height * math.sin(lean) + forward, left, hip[2] + height * math.cos(lean)

    skin, shirt, trousers, build = pick(rng, SKIN), pick(rng), pick(rng), rng.uniform(0.95, 1.2)
    trousers = rng.choice((trousers, (0.2, 0.27, 0.42), DARK))
    shin, forearm = rng.choice((trousers,) * 4 + (skin,)), rng.choice((shirt, shirt, skin))
    shoes = rng.choice((BLACK, DARK, WHITE))
    model.ball(hip, (0.135 * build, 0.18 * build, 0.15), trousers)
    model.ball(spine(0.44), (0.125 * build, 0.235 * build, 0.125), shirt)
    model.ball(spine(0.28), (0.15 * build, 0.17 * build, 0.28), shirt)
    for sign, (knee, foot), (elbow, hand) in zip((1, -1), legs, arms, strict=True):
        model.rod(spine(0.04, 0, sign * 0.05), spine(0.45, 0, sign * 0.075), 0.12 * build, shirt)
        model.rod(spine(0, 0, sign * 0.09), knee, 0.082 * build, trousers)
        model.ball(knee, (0.078, 0.078, 0.078), trousers)
        model.rod(knee, foot, 0.063 * build, shin)
        model.ball((foot[0] + 0.05, foot[1], foot[2] - 0.01), (0.14, 0.06, 0.06), shoes)
        model.rod(spine(0.48, 0, sign * 0.2 * build), elbow, 0.055 * build, shirt)
        model.ball(elbow, (0.055, 0.055, 0.055), shirt)
        model.rod(elbow, hand, 0.046 * build, forearm)
        model.ball(hand, (0.052, 0.052, 0.056), skin)
    model.rod(spine(0.5), spine(0.64), 0.052, skin)
    x, _, z = spine(0.7)
    model.ball((x + 0.015, 0, z), (0.11, 0.098, 0.128), skin)
    if helmet:
        model.ball((x - 0.01, 0, z + 0.035), (0.15, 0.135, 0.135), pick(rng), Material.PAINT)
        model.ball((x + 0.07, 0, z + 0.01), (0.09, 0.105, 0.06), WINDOW, Material.GLASS)
    else:
        length = rng.choice((0.0, 0.0, 0.06))
        crown = (x - 0.025 - length / 3, 0, z + 0.04 - length)
        model.ball(crown, (0.115, 0.11, 0.105 + length * 1.2), pick(rng, HAIR))
    if rng.random() < 0.25:
        model.ball(spine(0.33, -0.16), (0.12, 0.16, 0.21), pick(rng))
