"""The view of a sensitivity study."""

from .charts import figures
from .ranking import ranked, shown, tables
from .words import findings, sections

__all__ = ["figures", "findings", "ranked", "sections", "shown", "tables"]
