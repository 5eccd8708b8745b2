"""``python -m stickslip.cli``."""

from .app import main

raise SystemExit(main())
