"""Other tools' files of word vectors: word2vec, GloVe, fastText, Numberbatch and TensorBoard."""
