"""The replay and the table, used with the mouse in headless Chromium."""

import asyncio
import shutil
import threading
from contextlib import contextmanager, suppress
from queue import Queue

import numpy as np
import pytest

import stickslip
from stickslip.experiments.shot import Shot
from stickslip.views.browser.server import serve

playwright = pytest.importorskip("playwright.sync_api")
CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
pytestmark = pytest.mark.skipif(not CHROMIUM, reason="there is no chromium on the PATH")

HELPERS = """
window.model = (name) => Bokeh.documents[0].get_model_by_name(name);
window.paths = () => JSON.stringify(model("scene paths").data.x.map((xs) => [...xs]));
window.pixel = (name, x, y) => {
  const view = Bokeh.index.find_one(model(name)), corner = view.el.getBoundingClientRect();
  const {x_scale, y_scale} = view.frame;
  return [corner.left + x_scale.compute(x), corner.top + y_scale.compute(y)];
};
"""


@contextmanager
def visit(address):
    """The page, which must log no error and fetch nothing from elsewhere."""
    faults = []
    own = (address, "data:", "blob:")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=CHROMIUM)
        page = browser.new_page(viewport={"width": 1300, "height": 1100})
        page.set_default_timeout(40_000)
        page.add_init_script(HELPERS)
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: line.type == "error" and faults.append(line.text))
        page.on("request", lambda r: r.url.startswith(own) or faults.append(r.url))
        page.goto(address)
        page.wait_for_function("window.Bokeh?.documents?.[0]?.is_idle")
        yield page
        browser.close()
    assert faults == []


@pytest.fixture
def table(tmp_path):
    """The address of a table that is served on loopback."""
    shot = Shot.of(stickslip.load("three-cushion").with_settings(solver="event"))
    started = Queue()

    def ready(address):
        started.put((address, asyncio.get_running_loop(), asyncio.current_task()))

    def run():
        with suppress(asyncio.CancelledError):
            asyncio.run(serve(shot, tmp_path / "shot.toml", 0, ready))

    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    address, loop, task = started.get(timeout=240)
    yield address
    loop.call_soon_threadsafe(task.cancel)
    thread.join()


def press(page, label):
    page.get_by_role("button", name=label, exact=True).click()


def discs(page):
    return np.array(page.evaluate("['x', 'y'].map((axis) => [...model('scene disc').data[axis]])"))


def pixel(page, plot, x, y):
    return page.evaluate("(place) => pixel(...place)", [plot, float(x), float(y)])


def drag(page, start, end):
    page.mouse.move(*pixel(page, "scene", *start))
    page.mouse.down()
    page.mouse.move(*pixel(page, "scene", *end), steps=3)
    page.mouse.up()


def wait_for(page, name, value, within=0.0):
    page.wait_for_function(f"Math.abs(model('{name}').value - {value}) <= {within}")


def test_the_replay(named_shot, names, tmp_path):
    named_shot.save(tmp_path / "run.h5")
    stickslip.replay(tmp_path / "run.h5").save(tmp_path / "run.html")
    events = named_shot.summary()["events"]
    with visit((tmp_path / "run.html").as_uri()) as page:
        assert page.locator("h1").inner_text() == "<i>mine.toml"
        assert f"ball_hit: {names[0]}, {names[1]}" in "".join(
            page.locator("option").all_inner_texts()
        )
        assert page.evaluate("[...model('scene name').data.text]") == [*names]

        press(page, "Play")
        page.wait_for_function("model('time').value > 0.2")
        press(page, "Pause")
        balls = named_shot.at(page.evaluate("model('time').value")).isel(time=0)
        assert discs(page)[:, :3] == pytest.approx(np.array([balls.x, balls.y]), abs=1e-3)

        hit = next(event["t"] for event in events if event["name"] == "ball_hit")
        option = page.locator("option", has_text="ball_hit").first.inner_text()
        page.get_by_label("Jump to event").select_option(option)
        wait_for(page, "time", hit)
        assert np.hypot(*np.diff(discs(page)[:, :2])) <= 2 * 0.03075 + 1e-5
        press(page, "Next")
        wait_for(page, "time", min(event["t"] for event in events if event["t"] > hit))

        page.mouse.move(*pixel(page, "scene", 1.4, 0.4))
        page.mouse.wheel(0, -300)
        page.wait_for_function("model('scene').x_range.end - model('scene').x_range.start < 2.8")


def test_the_table(table, tmp_path):
    assert table.startswith("http://127.0.0.1:")
    with visit(table) as page:
        first = page.evaluate("paths()")
        white = (page.evaluate("model('x').value"), page.evaluate("model('y').value"))
        drag(page, white, (0.5, 0.25))
        wait_for(page, "x", 0.5, within=0.01)
        assert page.evaluate("paths()") != first
        press(page, "Undo")
        page.wait_for_function("(first) => paths() == first", arg=first)

        page.mouse.click(*pixel(page, "scene", white[0] + 0.2, white[1] + 0.2))
        wait_for(page, "direction_deg", 45, within=2)
        page.mouse.click(*pixel(page, "tip", -0.3, 0.0))
        wait_for(page, "side", -0.3, within=0.03)
        page.get_by_label("Rolling friction").fill("-1")
        page.keyboard.press("Enter")
        page.get_by_text("Not done: mu_roll is -1").wait_for()
        wait_for(page, "mu_roll", 0.01)
        page.get_by_label("Rolling friction").fill("0.02")
        page.keyboard.press("Enter")

        press(page, "Find a shot")
        page.get_by_text("1. Scores").wait_for()
        page.get_by_text("Scores in three-cushion").wait_for()
        press(page, "Save scenario")
        page.get_by_text("Saved.").wait_for()
        saved = stickslip.simulate(stickslip.load(tmp_path / "shot.toml"))
        assert saved.summary()["three_cushion"]
        assert saved.scenario.parameters["mu_roll"] == 0.02

        start = discs(page)[:, 0]
        press(page, "Play")
        page.wait_for_function("model('time').value > 0.1")
        assert np.hypot(*discs(page)[:, 0] - start) > 0.02
        press(page, "Play on from rest")
        wait_for(page, "x", saved.summary()["state"]["white.x"], within=1e-6)
        wait_for(page, "time", 0)
