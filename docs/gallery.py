"""Draw the README's pictures, and every catalogue entry. Run by ``make results``."""

from io import BytesIO
from pathlib import Path

from matplotlib.figure import Figure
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


def draw(name: str | Path, path: Path, width: float, dpi: int) -> None:
    run = stickslip.simulate(stickslip.load(name))
    save(still(overview(panels(takes_of([run]))), width), path, dpi)


def save(figure: Figure, path: Path, dpi: int) -> None:
    """With a palette, which makes the file a third of the size."""
    picture = Image.open(BytesIO(rendered(figure, dpi=dpi))).convert("RGB")
    small = picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE)
    small.save(path, optimize=True)


def draw_diagram(path: Path) -> None:
    """The tutorial's picture."""
    rattle = stickslip.load("impact-oscillator")
    diagram = stickslip.bifurcate(rattle, "omega=2.5:3.4:1000", period="2*pi/omega")
    save(stickslip.plot(diagram)["x"], path, dpi=130)


def draw_squeal() -> None:
    """The pictures of the tutorial on squeal."""
    brake, friction = stickslip.load("brake"), "mu=0.2:0.6:41"
    for name, study, shown in (
        ("modes", stickslip.equilibrium(brake, friction), "stability"),
        ("map", stickslip.equilibrium(brake, ["kx=3e7:6e7:31", "mu=0.2:0.7:26"]), "map"),
        ("cycle", stickslip.bifurcate(brake, friction), "x"),
    ):
        save(stickslip.plot(study)[shown], RESULTS / f"squeal-{name}.png", dpi=110)


def main() -> None:
    GALLERY.mkdir(parents=True, exist_ok=True)
    draw("three-cushion", RESULTS / "three-cushion.png", width=7.0, dpi=120)
    draw(Path(__file__).with_name("toss.toml"), RESULTS / "toss.png", width=7.0, dpi=120)
    draw_diagram(RESULTS / "bifurcation.png")
    draw_squeal()
    parts = [INTRODUCTION]
    for name, path in catalogue.entries().items():
        print(name, flush=True)
        draw(name, GALLERY / f"{name}.png", width=6.0, dpi=90)
        parts += [f"## {name}", catalogue.description(path), f"![{name}]({name}.png)"]
    (GALLERY / "README.md").write_text("\n\n".join(parts) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
