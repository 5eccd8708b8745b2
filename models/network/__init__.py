"""Mass-spring networks: ropes, cloths and jellies, with dampers, pins and a rough floor."""

from .reading import read

__all__ = ["read"]
