"""The limit on the size of vectors, which training, importing and loading share."""

MOST_DIMENSIONS = 65_536
