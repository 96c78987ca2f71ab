"""The methods that learn from plain text, each in a file of its own."""
