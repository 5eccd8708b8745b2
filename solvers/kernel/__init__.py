"""The event loop that every solver shares, compiled by numba once for all models.

The kernel allocates nothing and knows no model: it works on the state of a run (`layout`) and on
`tables` that point to a model's generated functions. A running program imports only those two,
`terms` and `library`; the other modules are read by the process that compiles them (see `build`).
"""
