"""Physics, in SymPy. No numerics."""
