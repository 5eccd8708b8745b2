"""Runs and studies in HDF5, and users' tables."""
