import pytest

import stickslip
from stickslip.audit import examine


@pytest.fixture(scope="session")
def judged():
    """What the audit finds in the motion of one scenario, by the laws of another."""

    def judge(laws, moved=None, edit=None, **settings):
        settings = {"solver": "rk45", "rtol": 1e-9, "atol": 1e-12} | settings
        run = stickslip.simulate(moved or laws, check=False, **settings)
        return examine(laws, edit(run.motion) if edit else run.motion, run.settings)

    return judge
