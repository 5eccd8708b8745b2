"""Scenario files, the catalogue and the studies."""
