"""Models turn texts into vectors. Using one, other than a transformer, needs no torch."""
