"""The ways of stepping through time: Taylor series, SciPy, fixed steps and Moreau-Jean."""
