"""Draws training samples: context windows, negative samples, Huffman paths and co-occurrences."""
