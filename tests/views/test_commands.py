"""plot, replay and report, from stored files."""

import csv
import re
from html import escape
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from PIL import Image

import stickslip
from stickslip.cli.app import main
from stickslip.views import style


@pytest.fixture(scope="module")
def stored(named_shot, tmp_path_factory):
    path = tmp_path_factory.mktemp("stored") / "run.h5"
    named_shot.save(path)
    return str(path)


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def svg_texts(content):
    return {"".join(node.itertext()).strip() for node in ElementTree.fromstring(content).iter()}


def test_a_stored_run_gives_the_same_picture_as_a_computed_one(named_shot, stored, tmp_path):
    assert main(["plot", stored]) == 0
    expected = style.rendered(stickslip.plot(named_shot)["motion"])
    assert (tmp_path / "results/run-plot.png").read_bytes() == expected


def test_a_report_and_its_exports_keep_names_as_text(stored, names, tmp_path):
    assert main(["report", stored, "--out", "page.html", "--export", "paper"]) == 0
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert all(f">{escape(name)}</td>" in page for name in names)
    assert not re.search("<b>|<i>|<script|(src|href)=.(?!data:)", page)
    assert "mu_slide = 0.2" in page
    assert (tmp_path / "paper/run-motion.pdf").read_bytes().startswith(b"%PDF")
    assert {"x (m)", "energy (J)", *names} <= svg_texts(Path("paper/run-motion.svg").read_bytes())
    with open("paper/run-states.csv", encoding="utf-8-sig", newline="") as file:
        assert {row["body"] for row in csv.DictReader(file)} == {names[0], "'=1+1", names[2]}


def test_figures_keep_names_as_text(names):
    canvas, (axes,) = style.subplots()
    for name in (*names, "_hidden"):
        axes.plot([0, 1], label=style.literal(name))
    axes.legend()
    texts = {
        text.lstrip("\N{ZERO WIDTH SPACE}") for text in svg_texts(style.rendered(canvas, "svg"))
    }
    assert {*names, "_hidden"} <= texts


def test_a_table_keeps_its_numbers_and_its_index():
    table = pd.DataFrame({"@x": [-0.1, 1 / 3]}, index=pd.Index(["-a", "b"], name="name"))
    lines = style.csv(table).decode("utf-8-sig").splitlines()
    assert lines == ["name,'@x", "'-a,-0.1", f"b,{1 / 3!r}"]


def test_overlaid_runs_are_labelled_by_what_differs(oscillator):
    runs = [stickslip.simulate(oscillator.scenario, solver="euler", step=h) for h in (0.1, 0.2)]
    (legend,) = stickslip.plot(oscillator, *runs)["motion"].legends
    labels = [text.get_text() for text in legend.get_texts()]
    assert labels == ["rk45, tolerance 1e-9", "euler, step 0.1", "euler, step 0.2", "end of trust"]


def test_a_gif_moves_in_true_time():
    run = stickslip.simulate(stickslip.load("bouncing-ball", {"t_end": 2.0}))
    run.save("ball.h5")
    assert main(["replay", "ball.h5", "--gif", "--out", "ball.gif"]) == 0
    heights, milliseconds = [], 0
    with Image.open("ball.gif") as film:
        for frame in range(film.n_frames):
            film.seek(frame)
            milliseconds += film.info["duration"]
            pixels = np.asarray(film.convert("RGB"))[: film.height // 2].astype(int)
            ball = np.abs(pixels - [0, 114, 178]).max(axis=2) < 30
            heights.append(ball.sum(axis=1).argmax())
    assert milliseconds == pytest.approx(2000, abs=50)
    assert heights[0] < heights[3] < heights[6]


def test_jupyter_gets_pictures_and_pages(oscillator):
    assert stickslip.plot(oscillator)._repr_html_().startswith('<img alt="motion"')
    assert stickslip.plot(oscillator)["motion"]._repr_png_().startswith(b"\x89PNG")
    page = stickslip.report(oscillator)
    assert ElementTree.fromstring(page._repr_html_()).get("srcdoc").split() == page.html.split()


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        (["plot", "missing.h5"], "no such file"),
        (["report", "taken.png"], "not an HDF5 file"),
        (["plot", "RUN", "--out", "taken.png"], "exists"),
        (["plot", "RUN", "--out", "a.bmp"], ".png, .svg or .pdf"),
        (["replay", "RUN", "--gif", "--out", "a.html"], "end the name in .gif"),
        (["replay", "RUN", "--out", "taken.png/a.html"], "cannot be written"),
        (["play", "pendulum"], 'model = "carom"'),
        (["aim", "three-cushion", "--game", "karom"], "Did you mean carom?"),
        (["aim", "three-cushion", "--samples", "0"], "from 1 to 1,000,000"),
    ],
)
def test_bad_input_gets_one_line(words, complaint, stored, tmp_path, capsys):
    (tmp_path / "taken.png").write_text("mine")
    assert main([stored if word == "RUN" else word for word in words]) == 2
    (line,) = capsys.readouterr().err.splitlines()
    assert complaint in line
    assert (tmp_path / "taken.png").read_text() == "mine"
