"""A model of sentences in which languages share one space: the built-in model, and what `pairs` trains."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np

from polysim.corpus.token_ids import Text
from polysim.embeddings.pooling import Table, gather, weighted_sums
from polysim.embeddings.quantizing import PackedTable
from polysim.embeddings.subwords import Lexicon
from polysim.embeddings.words import WordVectors
from polysim.metrics import Rows, unit_rows
from polysim.model import Model, check_shape
from polysim.ragged import Floats, Ragged
from polysim.store import Saved
from polysim.text import Script
from polysim.tokenization.saving import restore_tokenizer, with_tokenizer
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike

_BATCH_TOKENS = 1 << 17  # bounds the memory for token vectors
_LEAST_FINGERPRINT = 0.15  # of `unknown_length`, for a token that n-grams spell in full


@dataclass(eq=False, repr=False)
class SentenceModel(Model):
    """A text's vector is the sum of its tokens' vectors, scaled to length 1.

    A token without a row of its own is the sum of its n-grams' rows and a fingerprint: a pseudo-random vector
    made from its spelling, the longer the less of it the n-grams cover. So no token vanishes.
    """

    kind: ClassVar[str] = "sentences"

    lexicon: Lexicon
    table: Table
    tokenizer: Tokenizer
    unknown_length: float
    linked_scripts: list[list[Script]]  # groups of scripts that were trained into one space
    options: dict[str, Any]
    losses: list[float]

    def __repr__(self) -> str:
        rows, dimensions = self.table.shape
        return f"<SentenceModel: {rows:,} words and n-grams x {dimensions}, {self.tokenizer.label}>"

    def encode(self, texts: Iterable[Text]) -> Floats:
        corpus = self.token_ids(texts)
        vectors = np.empty((len(corpus.rows), self.table.shape[1]), np.float32)
        for span, batch in corpus.batches(_BATCH_TOKENS):
            sums = weighted_sums(self.token_vectors(batch.tokens), batch.rows, _damp_repeats(batch.rows))
            vectors[span] = unit_rows(sums)
        return vectors

    def token_vectors(self, tokens: list[str]) -> Floats:
        rows = self.lexicon.word_rows(tokens)
        unknown = np.flatnonzero(rows < 0)
        if not len(unknown):
            return gather(self.table, rows)
        vectors = np.empty((len(tokens), self.table.shape[1]), np.float32)
        vectors[rows >= 0] = gather(self.table, rows[rows >= 0])
        vectors[unknown] = self._spell_out([tokens[at] for at in unknown.tolist()])
        return vectors

    def word_parts(self, text: str) -> tuple[list[str], Rows]:
        corpus = self.token_ids([text])
        return corpus.tokens, self.token_vectors(corpus.tokens) * np.sqrt(corpus.counts())[:, None]

    def coverage(self, texts: Iterable[Text]) -> Floats:
        """A token without a row of its own counts for the share of it that known n-grams cover."""
        corpus = self.token_ids(texts)
        spelt = _covered(corpus.tokens, self.lexicon.ngram_rows(corpus.tokens))
        shares = np.where(self.lexicon.word_rows(corpus.tokens) >= 0, 1, spelt)
        totals = np.bincount(corpus.rows.row_numbers(), shares[corpus.rows.values], len(corpus.rows))
        return totals / np.maximum(corpus.rows.lengths, 1)

    @cached_property
    def words(self) -> WordVectors:
        """The words with rows of their own. Any other is built from its parts when it is looked up."""
        vectors = gather(self.table, np.arange(len(self.lexicon.words)))
        return WordVectors(self.lexicon.words, vectors, None, self.tokenizer, compose=self._compose)

    def shares_space(self, a: Script, b: Script) -> bool:
        return a == b or any(a in group and b in group for group in self.linked_scripts)

    def fitted_tokenizer(self) -> Tokenizer:
        return self.tokenizer

    @classmethod
    def from_saved(cls, saved: Saved, tokenizer: TokenizerLike | None) -> Self:
        arrays, settings, tokenizer = saved.arrays, saved.settings, restore_tokenizer(saved, tokenizer)
        lexicon = Lexicon(saved.strings["words"], arrays["ngrams"])
        table: Table = (
            PackedTable(arrays["codes"], arrays["scales"]) if "codes" in arrays else arrays["vectors"]
        )
        check_shape("the table", table, (len(lexicon), table.shape[-1]))
        if isinstance(table, PackedTable):
            check_shape("scales", table.scales, (len(lexicon),))
        length, linked = float(settings["unknown_length"]), settings["linked_scripts"]
        return cls(lexicon, table, tokenizer, length, linked, settings["options"], settings["losses"])

    def to_saved(self) -> Saved:
        settings = {
            name: getattr(self, name) for name in ("options", "unknown_length", "linked_scripts", "losses")
        }
        arrays = vars(self.table) if isinstance(self.table, PackedTable) else {"vectors": self.table}
        saved = Saved(
            self.kind, settings, {"words": self.lexicon.words}, arrays | {"ngrams": self.lexicon.ngrams}
        )
        return with_tokenizer(saved, self.tokenizer)

    def _spell_out(self, tokens: list[str]) -> Floats:
        rows = self.lexicon.ngram_rows(tokens)
        lengths = self.unknown_length * np.maximum(1 - _covered(tokens, rows), _LEAST_FINGERPRINT)
        vectors = weighted_sums(self.table, rows)
        vectors += fingerprints(tokens, lengths, self.table.shape[1])
        return vectors

    def _compose(self, word: str) -> Floats | None:
        tokens = self.tokens(word)
        return self.token_vectors(tokens).sum(axis=0) if self.coverage([tokens])[0] else None


def fingerprints(tokens: list[str], lengths: Floats, size: int) -> Floats:
    """Vectors of the given lengths, whose signs are the bits of each token's hash."""
    width = -(-size // 8)
    digests = b"".join(
        [hashlib.shake_128(token.encode(errors="surrogatepass")).digest(width) for token in tokens]
    )
    bits = np.unpackbits(np.frombuffer(digests, np.uint8).reshape(-1, width), axis=1, count=size)
    vectors = (bits + bits - np.uint8(1)).view(np.int8).astype(np.float32)
    vectors *= (lengths / size**0.5).astype(np.float32)[:, None]
    return vectors


def _covered(tokens: list[str], ngram_rows: Ragged) -> Floats:
    lengths = np.fromiter(map(len, tokens), np.int64, len(tokens))
    return np.minimum(ngram_rows.lengths / np.maximum(lengths, 1), 1)


def _damp_repeats(rows: Ragged) -> Floats:
    """Weights by which a token that a text has n times counts the root of n."""
    keys = rows.row_numbers() << 32 | rows.values
    _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return (counts.astype(np.float32) ** -0.5)[places]
