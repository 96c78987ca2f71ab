"""Scores texts against each other, and explains a score."""
