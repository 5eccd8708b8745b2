"""Each study has a notebook, whose cells run in order in an empty folder. No kernel is started."""

import json
from pathlib import Path

import pytest

from stickslip.experiments.studies import STUDIES

FOLDER = Path(__file__).parents[1] / "docs" / "notebooks"
NOTEBOOKS = sorted(FOLDER.glob("*.ipynb"))


def test_every_study_has_a_notebook():
    assert STUDIES.keys() - {notebook.stem for notebook in NOTEBOOKS} == set()


@pytest.mark.slow
@pytest.mark.parametrize("notebook", NOTEBOOKS, ids=lambda notebook: notebook.stem)
def test_a_notebook_runs_and_is_kept_without_outputs(notebook, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells, namespace = json.loads(notebook.read_bytes())["cells"], {"__name__": "__main__"}
    assert not any(cell.get("outputs") for cell in cells), "clear the outputs before committing"
    for number, cell in enumerate(cells, 1):
        if cell["cell_type"] == "code":
            code = "".join(cell["source"])
            exec(compile(code, f"{notebook.name}, cell {number}", "exec"), namespace)
    made = [getattr(value, "attrs", {}).get("kind") for value in namespace.values()]
    assert notebook.stem in made or notebook.stem not in STUDIES
