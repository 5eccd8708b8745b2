"""Cars on level ground: a chassis, four spinning wheels and an engine, among walls and others."""

from .reading import KEYS, read

__all__ = ["KEYS", "read"]
