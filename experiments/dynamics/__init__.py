"""What a system does in the long run: periodic orbits, bifurcations and chaos."""
