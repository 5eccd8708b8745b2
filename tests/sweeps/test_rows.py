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
        ("mu_slide\n0.2\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_refusals(tmp_path, text, complaint):
    with pytest.raises(stickslip.ScenarioError, match=complaint):
        read(tmp_path, text)
