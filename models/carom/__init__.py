"""Balls on a billiard table, with or without pockets."""

from .reading import OPTIONAL_PARAMETERS, read

__all__ = ["OPTIONAL_PARAMETERS", "read"]
