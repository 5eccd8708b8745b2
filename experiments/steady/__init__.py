"""Rest and steady sliding: Newton's method on what a model declares, with no run."""
