"""Runs and studies in HDF5, and recorded tracks."""
