"""Holds a finished motion to the laws that its model declared, with no code from the solvers."""

from .examination import audit, examine
from .findings import Findings, Violation

__all__ = ["Findings", "Violation", "audit", "examine"]
