"""Turns the texts that a model is given into token ids, vocabularies, counts and labelled pairs."""
