"""How soon the table's path follows a change, and how large a replay is.

Run: python benchmarks/browser.py
"""

import json
import shutil
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from playwright.sync_api import sync_playwright

import stickslip
from stickslip.experiments.shot import Shot
from stickslip.views.browser.server import TableServer
from stickslip.views.browser.session import Session

DIRECTIONS = np.random.default_rng(0).uniform(0, 360, 100).round(1).tolist()

ROUND_TRIP = """async (direction) => {
  const field = document.getElementById("field-direction_deg"), start = performance.now();
  field.value = direction;
  field.dispatchEvent(new Event("change"));
  const busy = {attributeFilter: ["aria-busy"]};
  await new Promise((done) => new MutationObserver(done).observe(document.body, busy));
  return performance.now() - start;
}"""


def server_times(shot: Shot, out: Path) -> list[float]:
    """CPU milliseconds to read the changed shot, solve it, draw it and encode the answer."""
    session, times = Session(shot, out), []
    for direction in DIRECTIONS:
        start = time.process_time()
        session.strike({"direction_deg": direction})
        json.dumps(session.state())
        times.append(1e3 * (time.process_time() - start))
    return times


def browser_times(shot: Shot, out: Path) -> list[float]:
    """Milliseconds by the browser's clock, from a change of aim until the new path is drawn."""
    server = TableServer(Session(shot, out))
    threading.Thread(target=server.serve_forever, daemon=True).start()
    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        page.goto(server.address)
        page.get_by_label("Aim").wait_for()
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
