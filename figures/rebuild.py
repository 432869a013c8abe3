"""`make figures`: the committed figures, all from the synthetic `street` scenes.

It trains the `quick` preset's default rows with three seeds, if the store lacks them.
"""

import io
from contextlib import redirect_stdout
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image

from cdfkd_lib.data import street
from cdfkd_lib.display import canvas, heat, pictures, plots, sliders
from cdfkd_lib.display.lab import open_lab
from cdfkd_lib.display.style import grid, render, styled

FOLDER = Path(__file__).parent
SCENE = 7


@styled
def contact_sheet() -> Figure:
    domains, size = (street.SOURCE, *street.TARGETS, street.DEVELOPMENT[0]), (768, 384)
    figure, panels = grid("street", "", 2, 3, size[::-1])
    for axes, domain in zip(panels.flat, domains, strict=True):
        photo = street.photograph(street.make_scene(SCENE), domain, size)
        pictures.draw(axes, photo.pixels, domain)
    return figure


def save(figure: Figure, footer: str) -> None:
    picture = Image.open(io.BytesIO(render(figure, footer, "png"))).convert("RGB")
    (FOLDER / f"{figure.get_label()}.jpg").write_bytes(canvas.jpeg(picture))


def main() -> None:
    save(contact_sheet(), "One synthetic street in six kinds of weather.")
    lab = open_lab("readme", seeds=[0, 1, 2])
    (FOLDER / "domains.png").write_bytes(render(plots.domain_bars(lab.run()), lab.origin, "png"))
    heated = open_lab("readme", heat.HeatParameters, runs="baseline, cdfkd")
    save(heat.across_domains(heated), heated.origin)
    with redirect_stdout(io.StringIO()):  # outside Jupyter, a widget prints its description
        live = sliders.explore(open_lab("readme", sliders.SliderParameters), detect=True)
    (FOLDER / "sliders.jpg").write_bytes(live.picture.value)


if __name__ == "__main__":
    main()
