"""Draw the README's picture, and every catalogue entry. Run by ``make results``."""

from io import BytesIO
from pathlib import Path

from PIL import Image

import stickslip
from stickslip.experiments import catalogue
from stickslip.views.motion.panels import overview, panels
from stickslip.views.overlay import takes_of
from stickslip.views.scene import still
from stickslip.views.style import rendered

RESULTS = Path(__file__).resolve().parents[1] / "results"
GALLERY = RESULTS / "gallery"

INTRODUCTION = """# Gallery

`make results` draws these pictures. Bodies are pale where they start and solid where they end, and
small circles mark events. To watch one, use `stickslip run NAME --out run.h5` and then
`stickslip replay run.h5`."""


def draw(name: str, path: Path, width: float, dpi: int) -> None:
    """Saved with a palette, which makes the file a third of the size."""
    run = stickslip.simulate(stickslip.load(name))
    figure = still(overview(panels(takes_of([run]))), width)
    picture = Image.open(BytesIO(rendered(figure, dpi=dpi))).convert("RGB")
    small = picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE)
    small.save(path, optimize=True)


def main() -> None:
    GALLERY.mkdir(parents=True, exist_ok=True)
    draw("three-cushion", RESULTS / "three-cushion.png", width=7.0, dpi=120)
    parts = [INTRODUCTION]
    for name, path in catalogue.entries().items():
        print(name, flush=True)
        draw(name, GALLERY / f"{name}.png", width=6.0, dpi=90)
        parts += [f"## {name}", catalogue.description(path), f"![{name}]({name}.png)"]
    (GALLERY / "README.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
