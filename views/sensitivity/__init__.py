"""The view of a sensitivity study."""

from .charts import figures
from .parts import sections
from .ranking import folded, ranked, shown, tables
from .words import findings

__all__ = ["figures", "findings", "folded", "ranked", "sections", "shown", "tables"]
