"""Numerics. Knows no model."""
