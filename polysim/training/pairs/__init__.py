"""The `pairs` method, which learns a sentence model from pairs of texts."""
