"""The kernel's data, and what teaches numba to read them.

The kernel is the functions marked ``@kernel``, which numba compiles once for all models. It
allocates nothing and knows no model: it works on the state of a run (`world`) and on `tables` that
point to a model's generated functions. Only the process that compiles them imports those functions.
"""
