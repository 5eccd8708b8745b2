"""Python's side of the kernel: it builds and caches it, fills its memory, and reads its results."""
