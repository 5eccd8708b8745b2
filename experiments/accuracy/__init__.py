"""What `compare` and `converge` share: a reference, runs measured against it, and their orders."""
