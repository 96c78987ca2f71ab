"""Dense vectors for words and sentences. Using them needs only NumPy."""
