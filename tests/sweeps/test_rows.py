import pandas as pd
import pytest

import stickslip
from stickslip.storage.rows import read_rows

KNOWN = ["mu_slide", "white.vx"]


def read(tmp_path, text):
    path = tmp_path / "rows.csv"
    path.write_bytes(text.encode() if isinstance(text, str) else text)
    return {name: column.tolist() for name, column in read_rows(path, KNOWN).items()}


@pytest.mark.parametrize(
    "text",
    [
        "mu_slide,white.vx\n0.2,-1.5\n0.25,2\n",
        "\ufeffmu_slide;white.vx\r\n0,2;-1,5\r\n0,25;2\r\n;\r\n",
        "MU_SLIDE\tWhite.VX\n0.2\t\u22121.5\n\n2.5E-1\t+2",
        'My runs, March\n\n"white.vx", "mu_slide"\n"-1.5", ".2"\n# faster\n2, 0.25\n',
        "Run,mu_slide,white.vx,Remarks\n1,0.2,-1.5,as built\n2,0.25,2,\nTotal,0.45,0.5,\n",
        "case,mu_slide,white.vx\nlow,0.2,-1.5\nmean,0.25,2\n",
        ",mu_slide,white.vx,\n0,0.2,-1.5,\n1,0.25,2,\n",
        "note,mu_slide,white.vx\nnew,0.2,-1.5\nworn in total,0.25,2\n",
        "mu_slide (%),white.vx (m/s)\n20,-1.5\n25,2\n",
        "mu_slide\twhite.vx\r\n0.2\t-1.5\r\n0.25\t2\r\n".encode("utf-16"),
        'mu_slide,white.vx\n"0,2","-1,5"\nmu_slide,white.vx\n"0,25",2\n',
    ],
)
def test_files_as_people_save_them(tmp_path, text):
    assert read(tmp_path, text) == {"mu_slide": [0.2, 0.25], "white.vx": [-1.5, 2]}


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("mu_slid,white.vx\n1,2\n", "line 1.*Did you mean mu_slide"),
        ("friction,white.vx\n1,2\n", "line 1: the column 'friction'"),
        ("mu_slid,white.vx\n1 or so,2\n", "line 1.*Did you mean mu_slide"),
        ("white.vx (km/h)\n36\n", "cannot be converted"),
        ("mu_slid\n1\n", "no header.*Did you mean mu_slide"),
        ("mu_slide,white.vx\n0.2,1\n0.2\n", "line 3, white.vx is empty"),
        ("mu_slide,white.vx\n0,2,1,5\n", "line 2 has more cells"),
        ('mu_slide,white.vx\n0.2,"1,500"\n', "ambiguous"),
        ("mu_slide,white.vx\n0.2,fast\n", "line 2, white.vx is .*fast"),
        ("mu_slide,white.vx\n#DIV/0!,1\n0.2,1\n", "line 2, mu_slide is .*DIV"),
        ("mu_slide,Mu_slide\n1,2\n", "two columns"),
        ("mu_slide\n", "no rows"),
        (b"PK\x03\x04\x14\x00\x06\x00\x08\x00\x00", "UTF-8"),
        ("mu_slide (furlongs a day)\n1\n", "unit 'furlongs a day'"),
    ],
)
def test_refusals(tmp_path, text, complaint):
    with pytest.raises(stickslip.ScenarioError, match=complaint):
        read(tmp_path, text)


def test_a_data_frame_gives_its_rows_and_states_have_units():
    decay = stickslip.from_equations(
        {"x": "-k*x"}, {"x": 1}, parameters={"k": 1}, units={"x": "m"}, t_end=1e-9
    )
    for columns in ({"x": [0.002, 0.003]}, {"x (mm)": [2, 3], "note": ["old", "new"]}):
        rows = pd.DataFrame({"k": [1, 2], **columns})
        runs = stickslip.sweep(decay, rows, solver="event", workers=1)["runs"]
        assert runs["x"].values == pytest.approx([0.002, 0.003])


def test_a_data_frame_keeps_its_index_and_its_durations():
    decay = stickslip.from_equations(
        {"x": "-k*x/T"}, {"x": 1}, parameters={"k": 1, "T": 1}, t_end=1
    )
    rows = pd.DataFrame({"k": [1, 2], "T": pd.to_timedelta([500, 4000], "ms")})
    for table in (
        rows,
        rows.set_index("k"),
        rows.rename(columns={"k": "k (1)"}).set_index("k (1)"),
    ):
        runs = stickslip.sweep(decay, table, workers=1)["runs"]
        assert (runs["k"] / runs["T"]).values.tolist() == [2, 0.5]
    with pytest.raises(stickslip.ScenarioError, match="rivals"):
        stickslip.sweep(decay, rows[["k", "k"]], workers=1)
