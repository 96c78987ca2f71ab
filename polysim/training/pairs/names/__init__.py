"""The option `names` of the `pairs` method, which teaches a sentence model to read names by their letters."""
