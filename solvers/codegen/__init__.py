"""From SymPy expressions to machine code: graphs, their calculus, and LLVM."""
