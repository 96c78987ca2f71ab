"""Doc2vec's document vectors, and inferring them for new texts."""
