"""What particles, networks, rigid bodies and cars have in common."""
