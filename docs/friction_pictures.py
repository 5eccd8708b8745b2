"""Draw the pictures of the friction tutorial, by running its examples."""

import re
from pathlib import Path
from typing import Any

from gallery import RESULTS, save

import stickslip

page = Path(__file__).with_name("friction-tutorial.md").read_text(encoding="utf-8")
made: dict[str, Any] = {}
exec("\n".join(re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)), made)
damper = stickslip.simulate(stickslip.load("friction-damper"), solver="event")
save(stickslip.plot(made["study"])["ranking"], RESULTS / "friction-ranking.png", dpi=110)
save(made["figure"], RESULTS / "friction-lugre.png", dpi=110)
save(stickslip.plot(damper)["friction"], RESULTS / "friction-damper.png", dpi=110)
