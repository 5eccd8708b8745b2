"""How a run checks itself: its error, its audit, and the solver that follows from them."""
