"""Measures a model against labelled files."""
