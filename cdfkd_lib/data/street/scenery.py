"""Everything without a label: buildings, trees, lamps, signs and clutter."""

from random import Random

from .palette import BLACK, DARK, LEAVES, STEEL, WALLS, WARM_LENS, WHITE, pick
from .scene import Street
from .shapes import Material, Model, Span

STREET_START, STREET_END = -35.0, 95.0
STOREY = 3.2
POLE = (0.3, 0.33, 0.34)


def add_buildings(model: Model, street: Street, rng: Random) -> None:
    """Two blocks on each side, and what closes the view along both roads."""
    storeys = rng.choice((2, 3, 3, 4))
    before, after = street.crossing[0] - street.pavement, street.crossing[1] + street.pavement
    for side in (-1, 1):
        front = street.middle + side * (street.kerb + street.pavement)
        for x, end in ((STREET_START, before), (after, STREET_END)):
            while x < end:
                width = rng.uniform(8, 15) + abs(x) * 0.15
                stop = end if x + width > end - 6 else x + width
                face = front + side * rng.uniform(0, 1.2)
                if rng.random() < 0.14:
                    _garden(model, (x, stop), face, side, rng)
                else:
                    _house(model, (x, stop), face, side, storeys + rng.randint(-1, 1), rng)
                x = stop
        height = (0, STOREY * rng.randint(2, 4) + 0.5)
        for near, far in ((11.5, 25), (25, 60)):
            span = (front + side * near, front + side * far)
            model.box((after, after + 9), span, height, pick(rng, WALLS), Material.FACADE)
    for offset in (-7.5, -2.5, 2.5, 7.5):
        _tree(model, STREET_END + 2, street.middle + offset, rng)
    for y in range(-60, 60, 15):
        x, height = STREET_END + rng.uniform(8, 60), (0, STOREY * rng.randint(3, 8) + 0.5)
        model.box((x, x + 12), (y, y + 15), height, pick(rng, WALLS), Material.FACADE)


def _house(model: Model, x: Span, face: float, side: int, storeys: int, rng: Random) -> None:
    roof, colour, back = storeys * STOREY + 0.7, pick(rng, WALLS), face + side * 10
    model.box(x, (face, back), (0, roof), colour, Material.FACADE)
    eaves, depth = (x[0] - 0.2, x[1] + 0.2), (face - side * 0.3, back)
    if storeys < 4 and rng.random() < 0.5:
        tiles, ridge = rng.choice(((0.55, 0.3, 0.23), (0.32, 0.33, 0.37))), (x[0] + 2, x[1] - 2)
        model.box(eaves, depth, (roof, roof + 2.6), tiles, top=ridge, narrow=0.9)
    else:
        model.box(eaves, depth, (roof, roof + 0.35), rng.choice((WHITE, STEEL, colour)))
    if x[0] < 50 and rng.random() < 0.5:  # an awning
        start = rng.uniform(x[0], max(x[0], x[1] - 5))
        reach = (face - 1.1, face + 1.1)
        model.box((start, start + 4.5), reach, (2.5, 3.1), pick(rng), narrow=0.9)


def _garden(model: Model, x: Span, face: float, side: int, rng: Random) -> None:
    model.box(x, (face, face + side * 0.3), (0, rng.uniform(0.7, 1.5)), pick(rng, WALLS))
    for _ in range(3):
        _tree(model, rng.uniform(*x), face + side * rng.uniform(2, 7), rng)


def _tree(model: Model, x: float, y: float, rng: Random) -> None:
    trunk, crown, colour = rng.uniform(2.9, 3.8), rng.uniform(1.1, 1.7), pick(rng, LEAVES)
    model.rod((x, y, 0), (x, y, trunk + 1), rng.uniform(0.1, 0.17), (0.36, 0.28, 0.21))
    for index in range(5):
        spread, radius = (
            (0.7 * crown, crown * rng.uniform(0.6, 0.85)) if index else (0, crown * 1.1)
        )
        dx, dy, dz = (rng.uniform(-spread, spread) for _ in range(3))
        centre = (x + dx, y + dy, trunk + crown + dz)
        model.ball(centre, (radius, radius, radius * 0.9), colour, Material.LEAVES)


def furniture(street: Street, rng: Random) -> list[tuple[float, float, int, str]]:
    """What stands along the kerbs: x, y, side of the street, and kind."""
    leafy, plan = rng.choice((0.1, 0.3, 0.5)), []
    for side in (-1, 1):
        y = street.middle + side * (street.kerb + 0.5)
        first_lamp, start = rng.randrange(4), rng.uniform(-22, -17)
        for slot in range(18):
            x, kind = start + slot * 5.5, "tree" if rng.random() < leafy else "clutter"
            kind = "lamp" if slot % 4 == first_lamp else kind
            if street.in_crossing(x, 1.5) or (kind == "clutter" and (x > 45 or rng.random() < 0.4)):
                continue
            plan.append((x, y + side * rng.choice((0, 2)) * (kind == "clutter"), side, kind))
        plan.append((street.crossing[side > 0] + side * 0.8, y, side, "signal"))
    return plan


def add_furniture(model: Model, x: float, y: float, side: int, kind: str, rng: Random) -> None:
    if kind == "tree":
        _tree(model, x, y, rng)
    elif kind == "lamp":
        over_road = y - side * 1.9
        model.rod((x, y, 0), (x, y, 5.6), 0.07, POLE)
        model.rod((x, y, 5.55), (x, over_road, 6.0), 0.05, POLE)
        model.ball((x, over_road, 5.9), (0.2, 0.38, 0.12), WARM_LENS, Material.LAMP)
    elif kind == "signal":
        model.rod((x, y, 0), (x, y, 3.0), 0.06, POLE)
        model.box((x - 0.12, x + 0.12), (y - 0.17, y + 0.17), (2.8, 3.75), BLACK)
        z, colour = rng.choice(((3.55, (1.0, 0.2, 0.12)), (3.0, (0.15, 0.95, 0.55))))
        model.ball((x - 0.1, y, z), (0.08, 0.12, 0.12), colour, Material.SIGNAL)
    else:
        _clutter(model, x, y, rng)


def _clutter(model: Model, x: float, y: float, rng: Random) -> None:
    """Things of a person's or a motor's size and colour, which a detector must learn to ignore."""
    colour = pick(rng)
    kind = rng.choice(("sign", "sign", "bin", "hydrant", "bench", "cabinet", "planter", "bollards"))
    if kind == "sign":
        model.rod((x, y, 0), (x, y, 2.7), 0.04, STEEL)
        model.rod((x - 0.06, y, 2.6), (x - 0.04, y, 2.6), 0.34, colour)
        model.rod((x - 0.08, y, 2.6), (x - 0.06, y, 2.6), 0.22, WHITE)
    elif kind == "bin":
        model.rod((x, y, 0), (x, y, 0.9), 0.28, colour, Material.PAINT)
        model.ball((x, y, 0.9), (0.3, 0.3, 0.13), DARK)
    elif kind == "hydrant":
        model.rod((x, y, 0), (x, y, 0.7), 0.12, colour, Material.PAINT)
        model.rod((x, y - 0.21, 0.52), (x, y + 0.21, 0.52), 0.06, colour)
        model.ball((x, y, 0.7), (0.14, 0.14, 0.14), colour, Material.PAINT)
    elif kind == "bench":
        model.box((x - 0.8, x + 0.8), (y - 0.25, y + 0.25), (0.4, 0.48), colour)
        model.box((x - 0.8, x + 0.8), (y + 0.2, y + 0.26), (0.56, 0.9), colour)
        for leg in (x - 0.7, x + 0.64):
            model.box((leg, leg + 0.06), (y - 0.22, y + 0.26), (0, 0.6), DARK)
    elif kind == "cabinet":
        height = rng.uniform(1.1, 1.9)
        model.box((x - 0.25, x + 0.25), (y - 0.35, y + 0.35), (0, height), colour, Material.PAINT)
        model.box((x - 0.26, x), (y - 0.25, y + 0.25), (height * 0.5, height - 0.12), pick(rng))
    elif kind == "planter":
        model.box((x - 0.4, x + 0.4), (y - 0.4, y + 0.4), (0, 0.45), pick(rng, WALLS))
        model.ball((x, y, 0.85), (0.55, 0.55, 0.6), pick(rng, LEAVES), Material.LEAVES)
    else:
        for post in (x - 0.8, x, x + 0.8):
            model.rod((post, y, 0), (post, y, 0.85), 0.06, colour)
