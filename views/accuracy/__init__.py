"""What the views of `compare` and `converge` share, for one problem and for a set."""
