"""Which parameter matters, and by how much: derivatives, global indices and uncertainty."""
