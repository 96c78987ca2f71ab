"""Models made of word vectors, and the queries on those vectors."""
