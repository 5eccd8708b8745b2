"""The event loop that every solver shares, compiled by numba once for all models.

The kernel allocates nothing and knows no model: it works on the structures in `layout`, which
point to a model's generated functions. Only `layout` and `library` are imported by a running
program; the other modules are read by the process that compiles them (see `build`).
"""
