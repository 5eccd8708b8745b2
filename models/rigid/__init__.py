"""Rigid bodies in three dimensions, built from simple parts, under forces applied anywhere."""

from .reading import read

__all__ = ["read"]
