"""The constants by which a sentence model reads names and typos, both in NumPy and in its kernel."""

import numpy as np

VOTE_STEPS = 32  # an n-gram's vote is a whole number of these parts of 1
SHORTEST_TYPO, LONGEST_TYPO = 5, 20  # letters; a shorter word is too often one letter away from another
TYPO_REST = 0.5  # the weight of a typo's own n-grams, beside the word that it is taken for
ROW_BITS = np.uint64(20)  # the low bits of a typo key, which hold the word's row
