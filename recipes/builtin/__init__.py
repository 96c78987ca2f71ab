"""The recipe of the built-in model, with a module for each stage."""
