"""Chooses which tokens a model keeps."""

import numpy as np

from polysim._utils.types import Floats, Ints
from polysim.corpus.token_ids import TokenIds
from polysim.errors import PolysimError


class NoTokensError(PolysimError):
    """There are texts, but none has a token."""


def check_has_tokens(corpus: TokenIds) -> None:
    check_sizes(len(corpus.rows), len(corpus.rows.values))


def check_sizes(texts: int, tokens: int) -> None:
    """Refuse a corpus that has no texts, or no tokens."""
    if not texts:
        raise PolysimError("There are no texts to learn from. If they came from a generator, it may be used up.")
    if not tokens:
        raise NoTokensError(
            "The texts have no tokens: they are blank, or the punctuation filter and stop words removed "
            "everything. To keep punctuation, give the tokenizer the option drop_punctuation=false."
        )


def check_min_count(counts: Ints, min_count: int) -> None:
    """Refuse a `min_count` that no token reaches."""
    if (highest := counts.max()) < min_count:
        raise PolysimError(
            f"min_count={min_count} removed every word: the most frequent has a count of {highest}. "
            "Lower min_count or add text."
        )


def most_frequent(corpus: TokenIds, min_count: int, max_vocab_size: int | None) -> Ints:
    """The ids of the tokens to keep. Among equals, the first seen stay."""
    check_has_tokens(corpus)
    if min_count == 1 and max_vocab_size is None:
        return np.arange(len(corpus.tokens))
    counts = corpus.counts()
    check_min_count(counts, min_count)
    return ranked(counts, min_count)[:max_vocab_size]


def ranked(counts: Ints | Floats, at_least: int) -> Ints:
    """Return the positions of the counts of `at_least` or more, highest first. Equal counts keep their order."""
    return np.argsort(-counts, kind="stable")[: np.count_nonzero(counts >= at_least)]


def keep_only(corpus: TokenIds, kept: Ints) -> TokenIds:
    """Number the `kept` tokens in the order given, and drop the others."""
    numbers = np.full(len(corpus.tokens), -1, np.int32)
    numbers[kept] = np.arange(len(kept))
    return TokenIds(np.array(corpus.tokens, object).take(kept).tolist(), corpus.rows.renumber(numbers))


def alphabetical(corpus: TokenIds, ids: Ints) -> Ints:
    """Return `ids` in the order of their tokens' spellings."""
    # NumPy sorts by the first three letters, packed into one number, which leaves little for Python's sort to do.
    letters = np.array(corpus.tokens, "U3").view(np.uint32).reshape(-1, 3).take(ids, axis=0).astype(np.int64)
    nearly_sorted = ids.take(np.argsort(letters[:, 0] << 42 | letters[:, 1] << 21 | letters[:, 2]))
    return np.array(sorted(nearly_sorted.tolist(), key=corpus.tokens.__getitem__), np.int64)
