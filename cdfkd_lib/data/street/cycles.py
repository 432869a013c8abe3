"""Bikes and motors, facing +x. Each comes with the seat that a rider would take."""

import math
from random import Random

from .palette import BLACK, DARK, RED_LENS, STEEL, WARM_LENS, WINDOW, pick
from .people import Seat
from .shapes import Material, Model, Parts

PAINT = Material.PAINT


def bike(rng: Random) -> tuple[Parts, Seat]:
    model, colour = Model(), pick(rng)
    wheel, tyre, bar_height, lean, crossbar = rng.choice(
        (
            (0.36, 0.055, 0.98, 0.75, 0.84),  # racer
            (0.37, 0.08, 1.06, 0.5, 0.72),  # mountain bike
            (0.36, 0.065, 1.14, 0.2, 0.48),  # step-through
            (0.28, 0.07, 1.1, 0.3, 0.58),  # folding bike
        )
    )
    rear, front, crank = (-0.54, 0.0, wheel), (0.56, 0.0, wheel), (-0.08, 0.0, 0.3)
    saddle, head, stem = (-0.27, 0.0, 0.96), (0.39, 0.0, 0.86), (0.35, 0.0, bar_height)
    for x in (rear[0], front[0]):
        model.rod((x, -0.03, wheel), (x, 0.03, wheel), wheel, BLACK, hollow=1 - tyre / wheel)
        model.rod((x, -0.02, wheel), (x, 0.02, wheel), wheel - tyre, STEEL, hollow=0.92)
        model.rod((x, -0.06, wheel), (x, 0.06, wheel), 0.05, STEEL)
    joint = (-0.08 - 0.29 * (crossbar - 0.3), 0.0, crossbar)
    for start, end in ((crank, saddle), (crank, head), (joint, head), (rear, crank), (front, stem)):
        model.rod(start, end, 0.032, colour, PAINT)
    model.rod(rear, (-0.22, 0, 0.8), 0.026, colour, PAINT)
    model.rod((0.35, -0.31, bar_height), (0.35, 0.31, bar_height), 0.025, DARK)
    model.ball(saddle, (0.15, 0.09, 0.045), BLACK)
    model.rod((-0.08, -0.05, 0.3), (-0.08, -0.03, 0.3), 0.1, STEEL)
    model.ball((0.42, 0, 0.9), (0.035, 0.035, 0.035), WARM_LENS, Material.HEADLIGHT)
    model.ball((-0.29, 0, 0.84), (0.035, 0.035, 0.035), RED_LENS, Material.TAILLIGHT)
    if rng.random() < 0.25:  # a basket
        model.box((0.46, 0.72), (-0.16, 0.16), (0.78, 0.98), pick(rng))
    phase = rng.uniform(0, math.tau)
    ahead, up = 0.16 * math.cos(phase), 0.16 * math.sin(phase)
    feet = (-0.1 + ahead, 0.15, 0.36 + up), (-0.1 - ahead, -0.15, 0.36 - up)
    return model.parts(), Seat((-0.25, 0, 1.06), (0.35, 0.27, bar_height), feet, lean, 0.4)


def motor(rng: Random) -> tuple[Parts, Seat]:
    model, colour = Model(), pick(rng)
    style = rng.choice(("scooter", "scooter", "roadster", "sport", "cruiser"))
    wheel = 0.25 if style == "scooter" else 0.32
    axle = {"scooter": 0.66, "cruiser": 0.84}.get(style, 0.72)
    saddle, bar = (0.72, 1.14) if style == "cruiser" else (0.82, 1.06)
    for x in (-axle, axle):
        model.rod((x, -0.08, wheel), (x, 0.08, wheel), wheel, BLACK)
        model.rod((x, -0.09, wheel), (x, 0.09, wheel), wheel * 0.56, STEEL, hollow=0.35)
    model.ball((axle, 0, wheel * 1.8), (wheel, 0.11, 0.1), colour, PAINT)
    for sign in (-1, 1):
        model.rod((axle, sign * 0.1, wheel), (0.42, sign * 0.1, bar), 0.032, STEEL)
        model.ball((0.42, sign * 0.3, bar + 0.15), (0.03, 0.07, 0.05), DARK)
    if style == "scooter":
        model.ball((-0.48, 0, 0.56), (0.48, 0.25, 0.24), colour, PAINT)
        model.box((-0.6, -0.02), (-0.19, 0.19), (0.28, 0.78), colour, PAINT, bevel=0.12)
        model.box((-0.2, 0.45), (-0.22, 0.22), (0.2, 0.32), DARK)
        model.box((0.32, 0.58), (-0.26, 0.26), (0.26, 1.0), colour, PAINT, (0.36, 0.5), 0.3, 0.1)
        foot = (0.16, 0.18, 0.39)
    else:
        model.box((-0.35, 0.32), (-0.19, 0.19), (0.22, 0.64), (0.36, 0.36, 0.38), bevel=0.08)
        model.ball((0.14, 0, saddle), (0.33, 0.2, 0.17), colour, PAINT)
        model.ball((-0.58, 0, saddle - 0.12), (0.42, 0.19, 0.13), colour, PAINT)
        model.rod((-0.1, -0.22, 0.3), (-0.92, -0.22, 0.44), 0.06, STEEL, PAINT)
        foot = (0.25 if style == "cruiser" else -0.12, 0.26, 0.38)
    if style == "sport":
        model.ball((0.38, 0, 0.68), (0.34, 0.26, 0.34), colour, PAINT)
        model.ball((0.52, 0, 1.04), (0.1, 0.17, 0.18), WINDOW, Material.GLASS)
    model.ball((-0.36, 0, saddle - 0.01), (0.42, 0.18, 0.075), BLACK)
    model.rod((0.4, -0.37, bar), (0.4, 0.37, bar), 0.03, DARK)
    model.ball((0.57, 0, 0.92), (0.09, 0.09, 0.08), WARM_LENS, Material.HEADLIGHT)
    model.ball((-0.92, 0, saddle - 0.17), (0.07, 0.1, 0.06), RED_LENS, Material.TAILLIGHT)
    if rng.random() < 0.3:  # a top case
        model.box(
            (-1.0, -0.64), (-0.21, 0.21), (saddle, saddle + 0.3), pick(rng), PAINT, bevel=0.08
        )
    feet = foot, (foot[0], -foot[1], foot[2])
    lean = {"sport": 0.7, "roadster": 0.35}.get(style, 0.12)
    return model.parts(), Seat((-0.26, 0, saddle + 0.13), (0.4, 0.32, bar), feet, lean, 0.95)
