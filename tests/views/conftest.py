import shutil
from threading import Thread

import numpy as np
import pytest

import stickslip
from stickslip.experiments.loading import from_tables
from stickslip.experiments.shot import Shot
from stickslip.views.browser.server import TableServer
from stickslip.views.browser.session import Session


@pytest.fixture(scope="session")
def shot():
    return stickslip.simulate(stickslip.load("three-cushion"), solver="event")


@pytest.fixture(scope="session")
def names():
    """Names that HTML, mathtext, TeX and spreadsheets would each take for their own."""
    return "<b>$x_1$</b>", "=1+1", "$$y$$</script>"


@pytest.fixture(scope="session")
def named_shot(names):
    """The first ball jumps, then meets the second."""
    stroke = {"speed": 3.0, "elevation_deg": 25.0}
    balls = {
        names[0]: {"position": [0.5, 0.7], "strike": stroke},
        names[1]: {"position": [2.2, 0.72]},
        names[2]: {"position": [1.0, 0.2]},
    }
    scenario = from_tables({"model": "carom", "balls": balls}, "<i>mine.toml")
    return stickslip.simulate(scenario, solver="event")


@pytest.fixture(scope="session")
def oscillator():
    """A user's own equations, without a scene. The second state is not the first one's rate."""
    tables = {
        "t_end": 6.0,
        "initial": {"state": {"x": 1.0, "heat": 0.0, "v": 0.0}},
        "modes": {"$free$": {"flow": {"x": "v", "v": "-x", "heat": "v^2"}}},
    }
    return stickslip.simulate(from_tables(tables))


@pytest.fixture(scope="session")
def sliding_box():
    """Of 2 kg, with a friction of 0.25."""
    part = {"shape": "box", "size": [0.2, 0.2, 0.1], "mass": 2}
    tables = {
        "model": "rigid",
        "t_end": 1.0,
        "walls": {"floor": {"normal": [0, 0, 1], "friction": 0.25}},
        "bodies": {"box": {"parts": [part], "position": [0, 0, 0.05], "velocity": [1, 0, 0]}},
    }
    return stickslip.simulate(from_tables(tables), solver="event")


@pytest.fixture
def session(tmp_path):
    shot = Shot.of(stickslip.load("three-cushion").with_settings(solver="event"))
    return Session(shot, tmp_path / "shot.toml")


@pytest.fixture
def server(session):
    with TableServer(session) as served:
        Thread(target=served.serve_forever, args=(0.01,)).start()
        yield served
        served.shutdown()


@pytest.fixture(scope="module")
def chromium():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on the PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program)


@pytest.fixture
def browse(chromium):
    """Opens a page, which must log no error and fetch nothing from elsewhere."""
    page, faults = chromium.new_page(viewport={"width": 1366, "height": 768}), []
    page.set_default_timeout(120_000)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: line.type == "error" and faults.append(line.text))

    def visit(address, script=None):
        page.on("request", lambda r: r.url.startswith((address, "data:")) or faults.append(r.url))
        page.goto(address)
        return User(page, script)

    yield visit
    page.close()
    assert faults == []


MISFITS = """() => {
  const parts = [...document.querySelectorAll("button, input, select, figure > canvas, table, img")]
    .filter((part) => part.checkVisibility() && !part.closest("#events"))
    .map((part) => [part.outerHTML.slice(0, 60), part.getBoundingClientRect()]);
  const meet = (a, b) => Math.min(a.right, b.right) - Math.max(a.left, b.left) > 1
    && Math.min(a.bottom, b.bottom) - Math.max(a.top, b.top) > 1;
  const stretched = [...document.querySelectorAll("canvas")].filter(
    (c) => Math.abs(c.width - c.clientWidth) > 1 || Math.abs(c.height - c.clientHeight) > 1);
  return [
    ...parts.filter(([, box]) => box.right > document.body.getBoundingClientRect().right + 1),
    ...parts.filter(([, a]) => parts.some(([, b]) => a !== b && meet(a, b) && a.height < 600)),
    ...stretched.map((canvas) => canvas.ariaLabel),
  ];
}"""


class User:
    """Someone at a page. Its main module is `script` in what they evaluate."""

    def __init__(self, page, script):
        self.page, self.script = page, script
        self._look()

    def _look(self):
        if self.script:
            self.page.evaluate(
                "async (name) => { window.script = await import(name) }", self.script
            )
        self.wait()

    def wait(self):
        """Until the server has answered, and the page is painted."""
        self.page.wait_for_function("document.body.ariaBusy !== 'true'")
        self.page.evaluate("new Promise((done) => requestAnimationFrame(() => setTimeout(done)))")

    def reload(self):
        self.page.reload()
        self._look()

    @property
    def time(self):
        return self.page.evaluate("script.player.time")

    def text(self, selector):
        return self.page.locator(selector).first.inner_text()

    def number(self, label):
        self.wait()
        return float(self.page.get_by_label(label).input_value())

    def type(self, label, text):
        self.page.get_by_label(label).fill(text)
        self.page.keyboard.press("Enter")
        self.wait()

    def press(self, label):
        self.page.get_by_role("button", name=label, exact=True).click()
        self.wait()

    def pixel(self, x, y, z=0):
        place = """(point) => {
          const {canvas, camera} = script.views[0], {left, top} = canvas.getBoundingClientRect();
          const [x, y] = camera.projection()(point);
          return [left + x, top + y];
        }"""
        return self.page.evaluate(place, [float(x), float(y), float(z)])

    def drag(self, start, end):
        self.page.evaluate("scrollTo(0, 0)")
        start, end = self.pixel(*start), self.pixel(*end)
        self.page.mouse.move(*start)
        self.page.mouse.down()
        self.page.mouse.move(*end, steps=3)
        self.page.mouse.up()
        self.wait()

    def balls(self):
        """Where each is painted now."""
        places = """async () => {
          const {itemsAt} = await import("film"), [{panel, time}] = script.views;
          return panel.sprites.filter((s) => s.form === "ball").map((s) => itemsAt(s, time)[0][0]);
        }"""
        return np.array(self.page.evaluate(places))[:, :2]

    def misfits(self, width):
        """What sticks out of a window of this width, overlaps, or is stretched."""
        self.page.set_viewport_size({"width": width, "height": 768})
        self.page.evaluate("scrollTo(0, 0)")
        self.wait()
        return self.page.evaluate(MISFITS)
