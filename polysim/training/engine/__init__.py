"""The training loop that word2vec, doc2vec and GloVe share, on one device or many."""
