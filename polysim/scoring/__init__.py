"""Similarity metrics, and finding the best-scoring rows for many queries."""
