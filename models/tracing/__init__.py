"""From a Python function to SymPy, by calling it with symbols in place of numbers."""
