"""Users' own mechanisms: Lagrange's or Kane's equations, with declared contacts and constraints."""
