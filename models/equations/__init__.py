"""Users' own equations, from a scenario file or from Python."""
