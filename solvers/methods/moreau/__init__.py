"""Moreau-Jean time stepping: contacts act by impulses over whole steps, and no event is located."""

from .driver import solve

__all__ = ["solve"]
