"""The one reader of tables is tested through the plainest of its users."""

import pytest

from stickslip.storage.points import Axis, read_points


@pytest.fixture
def read(tmp_path):
    def call(text, x="time", y="force", units=("", "")):
        (tmp_path / "a.csv").write_text(text, encoding="utf-8")
        return [
            column.tolist() for column in read_points(tmp_path / "a.csv", *map(Axis, (x, y), units))
        ]

    return call
