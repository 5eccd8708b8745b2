"""Mass-spring networks: ropes, cloths and jellies, with dampers, pins and a rough floor."""

from .reading import KEYS, read

__all__ = ["KEYS", "read"]
