"""Rigid bodies in three dimensions, built from simple parts, under forces applied anywhere."""

from .reading import KEYS, read

__all__ = ["KEYS", "read"]
