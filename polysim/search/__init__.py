"""Indexes, and the ways in which they rank texts for a query."""
