"""Cars on level ground: a chassis, four spinning wheels and an engine, among walls and others."""

from .reading import read

__all__ = ["read"]
