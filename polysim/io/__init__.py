"""Reads users' files as texts and tables, and writes results to them."""
