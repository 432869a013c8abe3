"""Cars, buses and trucks, each facing +x with its middle at the origin."""

from random import Random
from typing import NamedTuple

from .palette import BLACK, DARK, RED_LENS, STEEL, WARM_LENS, WHITE, WINDOW, pick
from .shapes import Colour, Material, Model, Parts, Span

PAINT = Material.PAINT


class CarStyle(NamedTuple):
    length: float
    waist: float  # height of the windows' lower edge
    roof: float
    wheel: float
    cabin: Span  # where the glass meets the body, in half-lengths
    lid: Span  # where it meets the roof


CAR_STYLES = (
    CarStyle(4.6, 0.92, 1.42, 0.33, (-0.72, 0.5), (-0.42, 0.14)),  # saloon
    CarStyle(3.9, 0.93, 1.48, 0.31, (-0.95, 0.52), (-0.7, 0.12)),  # hatchback
    CarStyle(4.7, 0.93, 1.48, 0.33, (-0.96, 0.48), (-0.82, 0.14)),  # estate
    CarStyle(4.6, 1.12, 1.74, 0.39, (-0.96, 0.46), (-0.85, 0.18)),  # off-roader
    CarStyle(4.3, 0.83, 1.26, 0.33, (-0.8, 0.42), (-0.34, 0.04)),  # coupe
    CarStyle(4.7, 1.05, 1.78, 0.34, (-0.97, 0.68), (-0.87, 0.28)),  # people carrier
    CarStyle(3.1, 0.92, 1.52, 0.29, (-0.95, 0.62), (-0.76, 0.18)),  # city car
)


def car(rng: Random) -> Parts:
    model, style, colour = Model(), rng.choice(CAR_STYLES), pick(rng)
    end, side, waist = style.length / 2, rng.uniform(0.84, 0.93), style.waist
    sill, belt = style.wheel * 0.7, waist - 0.2
    model.box((-end, end), (-side, side), (sill, belt), colour, PAINT, bevel=0.14)
    shoulder = (-end + 0.05, end - 0.3)
    model.box((-end, end), (-side, side), (belt, waist), colour, PAINT, shoulder, 0.06, 0.07)
    foot, lid = ((end * back, end * front) for back, front in (style.cabin, style.lid))
    roof_colour = BLACK if rng.random() < 0.12 else colour
    _cabin(model, foot, lid, side * 0.93, (waist, style.roof), roof_colour)
    _wheels(model, (-end * 0.6, end * 0.62), side, style.wheel, rng)
    _ends(model, (-end, end), side, sill, belt - 0.03)
    _mirrors(model, foot[1] - 0.3, side, waist, 0.11, colour)
    if rng.random() < 0.12:  # a roof box or a taxi's sign
        middle, reach = sum(lid) / 2, rng.choice((0.1, 0.6))
        height = (style.roof, style.roof + 0.18)
        model.box((middle - reach, middle + reach), (-0.3, 0.3), height, pick(rng), PAINT)
    return model.parts(rng.uniform(0.94, 1.06))


def bus(rng: Random) -> Parts:
    model, colour, trim = Model(), pick(rng), pick(rng)
    length, roof, sills = rng.choice(
        (
            (11.0, 3.0, (1.35,)),  # city bus
            (9.5, 2.95, (1.3,)),  # midibus
            (11.5, 3.5, (1.95,)),  # coach
            (10.0, 4.2, (1.3, 2.9)),  # double-decker
            (7.0, 2.75, (1.35,)),  # minibus
        )
    )
    end, side = length / 2, 1.25 if length > 8 else 1.08
    model.box((-end, end), (-side, side), (0.35, roof - 0.2), colour, PAINT, bevel=0.16)
    cap, lid = rng.choice((colour, WHITE)), (-end + 0.12, end - 0.2)
    model.box((-end, end), (-side, side), (roof - 0.2, roof), cap, PAINT, lid, 0.12, 0.08)
    model.box((-end * 0.5, 0.3), (-0.7, 0.7), (roof, roof + 0.2), WHITE, narrow=0.2)
    band, through = (sills[0] - 0.42, sills[0] - 0.14), (-side - 0.02, side + 0.02)
    model.box((-end - 0.01, end - 0.3), (-side - 0.01, side + 0.01), band, trim, PAINT)
    panes, pane = round(length / 1.5), Material.BUS_WINDOW
    pitch, inset = (length - 0.5) / panes, (-side + 0.16, side - 0.16)
    for sill in sills:
        for left in (-end + 0.3 + pitch * index for index in range(panes)):
            model.box((left, left + pitch - 0.14), through, (sill, sill + 1.0), WINDOW, pane)
        model.box((-end - 0.02, -end + 0.1), inset, (sill + 0.25, sill + 1.0), WINDOW, pane)
        model.box((end - 0.1, end + 0.02), inset, (sill - 0.2, sill + 1.0), WINDOW, pane)
    for door in (end - 1.4, -0.6):
        model.box((door, door + 1.0), (-side - 0.03, -side + 0.1), (0.45, 2.3), WINDOW, pane)
    sign = (sills[0] + 1.06, sills[0] + 1.22)
    model.box((end - 0.1, end + 0.03), (-0.6, 0.6), sign, (0.9, 0.6, 0.15), Material.SIGNAL)
    _wheels(model, (-end * 0.52, end * 0.56), side + 0.02, 0.48, rng)
    _ends(model, (-end, end), side, 0.35, 0.88)
    _mirrors(model, end - 0.15, side, 2.0, 0.4, BLACK)
    return model.parts(rng.uniform(0.92, 1.04))


def truck(rng: Random) -> Parts:
    model, colour, load = Model(), pick(rng), pick(rng)
    end, side = rng.uniform(2.7, 4.3), rng.uniform(1.02, 1.22)
    bonnet = rng.choice((0.0, 0.0, 1.0))
    waist, width = rng.uniform(1.45, 1.75), (-side, side)
    back = end - 1.7 - bonnet
    model.box((-end, end - 0.2), (-side * 0.7, side * 0.7), (0.5, 1.05), BLACK)
    model.box((back, end), width, (0.5, waist), colour, PAINT, (back, end - 0.06), 0.03, 0.12)
    foot, lid = (back, end - 0.08 - bonnet), (back + 0.02, end - 0.35 - bonnet)
    _cabin(model, foot, lid, side * 0.96, (waist, waist + 0.8), colour)
    model.box((back - 0.02, back + 0.6), width, (waist, waist + 0.8), colour, PAINT, narrow=0.16)
    _cargo(model, (-end, back - 0.18), side + 0.05, load, rng)
    axles = (-end + 1.1, -end + 2.15) if end > 3.6 else (-end + 1.3,)
    _wheels(model, (*axles, end - 1.0), side, 0.48, rng)
    _ends(model, (-end, end), side, 0.45, 0.92)
    model.box((end - 0.1, end + 0.02), (-0.55, 0.55), (0.95, waist - 0.2), DARK)
    _mirrors(model, foot[1] - 0.3, side, waist + 0.1, 0.36, BLACK)
    return model.parts(rng.uniform(0.92, 1.06))


def _cargo(model: Model, bed: Span, side: float, colour: Colour, rng: Random) -> None:
    back, front = bed
    width, style = (-side, side), rng.choice(("box", "box", "tank", "tipper", "flatbed"))
    model.box(bed, width, (1.02, 1.16), DARK)
    if style == "box":
        roof = rng.uniform(2.9, 3.6)
        model.box(bed, width, (1.16, roof), rng.choice((colour, WHITE)), bevel=0.04)
        advert = (back + 0.5, front - rng.uniform(0.4, 1.4))
        model.box(advert, (-side - 0.01, side + 0.01), (1.9, rng.uniform(2.2, 2.7)), pick(rng))
        for y in (-0.35, 0.0, 0.35):  # the doors' gap and locking bars
            model.rod((back, y, 1.2), (back, y, roof - 0.05), 0.03, STEEL if y else DARK)
    elif style == "tank":
        radius, height = side * 0.85, 1.16 + side * 0.85
        model.rod((back + 0.35, 0, height), (front - 0.3, 0, height), radius, colour, PAINT)
        for x in (back + 0.35, front - 0.3):
            model.ball((x, 0, height), (0.35, radius, radius), colour, PAINT)
        model.box((back + 1, front - 1), (-0.3, 0.3), (height, height + radius + 0.12), STEEL)
    elif style == "tipper":
        model.box(bed, width, (1.16, 2.3), colour)
        model.ball(((back + front) / 2, 0, 2.25), ((front - back) * 0.45, side * 0.9, 0.45), DARK)
        for x in (back + (front - back) * rib / 4 for rib in range(5)):
            model.box((x - 0.05, x + 0.05), (-side - 0.06, side + 0.06), (1.16, 2.36), colour)
    else:
        model.box(bed, width, (1.16, 1.55), colour)
        step = (front - back) / 3
        for x in (back + 0.08, back + step, back + 2 * step):
            crate = (1.55, rng.uniform(1.7, 2.7))
            model.box((x, x + step - 0.15), (-side + 0.15, side - 0.15), crate, pick(rng))


def _cabin(model: Model, foot: Span, lid: Span, side: float, z: Span, colour: Colour) -> None:
    """Glass all round, under a roof on six pillars."""
    waist, eaves, top_side = z[0], z[1] - 0.06, side * 0.83
    model.box(foot, (-side, side), (waist, eaves), WINDOW, Material.GLASS, lid, 0.17, 0.1)
    roof = (lid[0] - 0.03, lid[1] + 0.03)
    crown, width = (lid[0] + 0.1, lid[1] - 0.14), (-top_side - 0.03, top_side + 0.03)
    model.box(roof, width, (eaves - 0.01, z[1]), colour, PAINT, crown, 0.12)
    middle = sum(lid) / 2
    for low, high in ((foot[0], lid[0]), (middle, middle), (foot[1], lid[1])):
        for sign in (-1, 1):
            start, end = (low, sign * (side - 0.02), waist), (high, sign * top_side, eaves)
            model.rod(start, end, 0.042, colour, PAINT)


def _wheels(
    model: Model, axles: tuple[float, ...], side: float, radius: float, rng: Random
) -> None:
    hub = rng.choice((STEEL, STEEL, WHITE, (0.4, 0.4, 0.42)))
    for x in axles:
        for sign in (-1, 1):
            inner, outer = (x, sign * (side - 0.26), radius), (x, sign * (side + 0.02), radius)
            model.rod(inner, outer, radius, BLACK)
            model.rod(outer, (x, sign * (side + 0.03), radius), radius * 0.6, hub, hollow=0.25)


def _ends(model: Model, x: Span, side: float, sill: float, lights: float) -> None:
    """Bumpers, number plates, lights and the grille."""
    lenses = (RED_LENS, Material.TAILLIGHT), (WARM_LENS, Material.HEADLIGHT)
    for end, (colour, material) in zip(x, lenses, strict=True):
        face, proud = (end - 0.08, end + 0.03), (end - 0.05, end + 0.05)
        if end < 0:
            face = (end - 0.03, end + 0.08)
        model.box(face, (-side + 0.03, side - 0.03), (sill - 0.02, sill + 0.15), DARK)
        model.box(proud, (-0.22, 0.22), (sill + 0.16, sill + 0.28), WHITE)
        for sign in (-1, 1):
            span = (sign * (side - 0.36), sign * (side + 0.005))
            model.box(face, span, (lights - 0.07, lights + 0.07), colour, material)
    model.box((x[1] - 0.1, x[1] + 0.02), (-0.4, 0.4), (lights - 0.12, lights + 0.04), BLACK)


def _mirrors(model: Model, x: float, side: float, z: float, height: float, colour: Colour) -> None:
    for sign in (-1, 1):
        model.box(
            (x, x + 0.1), (sign * (side - 0.08), sign * (side + 0.13)), (z, z + height), colour
        )
