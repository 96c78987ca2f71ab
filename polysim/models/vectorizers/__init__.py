"""Sparse vectors from counts, with scikit-learn's interface."""
