"""Balls on a billiard table, with or without pockets."""

from .reading import read

__all__ = ["read"]
