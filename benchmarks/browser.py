"""How soon the table's path follows a change, and how large a replay is.

Run: python benchmarks/browser.py
"""

import asyncio
import shutil
import tempfile
import threading
import time
from pathlib import Path
from queue import Queue

import numpy as np
from bokeh.document import Document
from bokeh.protocol import Protocol
from playwright.sync_api import sync_playwright

import stickslip
from stickslip.experiments.shot import Shot
from stickslip.views.browser.server import serve
from stickslip.views.browser.table import Table

DIRECTIONS = np.random.default_rng(0).uniform(0, 360, 100).round(1).tolist()

ROUND_TRIP = """async (direction) => {
  const model = (name) => Bokeh.documents[0].get_model_by_name(name);
  const arrived = new Promise((done) => model("scene paths").properties.data.change.connect(done));
  const start = performance.now();
  model("direction_deg").value = direction;
  await arrived;
  return performance.now() - start;
}"""


def server_times(shot: Shot, out: Path) -> list[float]:
    """CPU milliseconds to read the changed shot, solve it, draw it and encode the messages."""
    document, changes, times = Document(), [], []
    table = Table(document, shot, out)
    document.on_change(lambda event: changes.append(event))
    for direction in DIRECTIONS:
        changes.clear()
        start = time.process_time()
        table.session.change(table.session.now.struck(direction_deg=direction))
        table.show()
        for change in changes:
            assert Protocol().create("PATCH-DOC", [change]).content_json
        times.append(1e3 * (time.process_time() - start))
    return times


def browser_times(shot: Shot, out: Path) -> list[float]:
    """Milliseconds by the browser's clock, from a change of aim to the arrival of the new path."""
    addresses: Queue[str] = Queue()
    server = serve(shot, out, 0, addresses.put)
    threading.Thread(target=asyncio.run, args=(server,), daemon=True).start()
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(addresses.get())
        page.wait_for_function("window.Bokeh?.documents?.[0]?.is_idle")
        times = []
        for direction in DIRECTIONS:
            times.append(page.evaluate(ROUND_TRIP, direction))
            page.wait_for_timeout(150)
    return times


def main() -> None:
    scenario = stickslip.load("three-cushion").with_settings(solver="event")
    size = len(stickslip.replay(stickslip.simulate(scenario)).html.encode())
    print(f"replay of three-cushion: {size / 1e6:.2f} MB (target: under 3)")
    measures = {"recomputed, CPU time": server_times}
    if shutil.which("chromium"):
        measures["back in Chromium, wall time"] = browser_times
    with tempfile.TemporaryDirectory() as folder:
        for name, measure in measures.items():
            times = measure(Shot.of(scenario), Path(folder, "shot.toml"))
            median, slow = np.percentile(times, [50, 95])
            print(f"path {name}: median {median:.0f} ms, 95% within {slow:.0f} ms (target: 50)")


if __name__ == "__main__":
    main()
