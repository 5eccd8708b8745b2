"""Balls on a billiard table without pockets."""

from .reading import read

__all__ = ["read"]
