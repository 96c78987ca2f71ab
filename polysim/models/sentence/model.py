"""A model of sentences in which languages share one space: the built-in model, and what `pairs` trains."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np

from polysim._utils.hashing import GOLDEN, mix
from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats
from polysim.corpus.token_ids import Text, TokenIds
from polysim.errors import DamageError
from polysim.languages import Script, link_name
from polysim.models.base import Model
from polysim.models.pooling import Table, damp_repeats, gather, weighted_sums
from polysim.models.quantization import PackedTable
from polysim.models.sentence.letters import Letters
from polysim.models.sentence.lexicon import Lexicon, Spelling, token_hashes
from polysim.models.sentence.scorer import Scorer
from polysim.models.word.word_vectors import WordVectors
from polysim.persistence import Saved
from polysim.persistence.json_values import get, get_list, get_number
from polysim.scoring.metrics import unit_rows
from polysim.tokenization.inputs import as_many
from polysim.tokenization.serialization import restore_tokenizer, with_tokenizer
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike

if TYPE_CHECKING:
    from polysim.models.sentence.compiled_encoder import CompiledEncoder

_COMPILE_AFTER = 5_000_000  # by this many characters, the kernel would have saved the time that loading Numba takes
_FEWEST_FOR_KERNEL = 1000  # a call with fewer characters does not repay starting a thread
_FINE_UNIT = 2.0**-20  # the rounding unit of fingerprints when the table is float32 and has no unit of its own
_BATCH_TOKENS = 1 << 17  # bounds the working memory
_CODE_VARIANCE = (16**2 - 1) / 12  # the variance of a random four-bit code
_LEAST_FINGERPRINT = 0.15  # the share of `unknown_length` that a token keeps even if n-grams cover all of it


@dataclass(eq=False, repr=False)
class SentenceModel(Model):
    """Encodes a text as the sum of its tokens' vectors, scaled to length 1. The built-in model is one of these.

    A token without a row of its own is the sum of its n-grams' rows and a fingerprint, which is a pseudo-random
    vector made from its spelling. The less of the token its n-grams cover, the longer the fingerprint is. So two
    texts that differ only in unknown tokens still get different vectors.

    Attributes:
        lexicon: The words and n-grams that have rows in `table`.
        table: Their vectors, in float32 or in four bits a number.
        tokenizer: Splits texts into tokens.
        unknown_length: The length of the fingerprint of a token that no n-gram covers.
        linked_scripts: Groups of scripts that were trained into one space.
        options: The options that it was trained with, by name.
        losses: The mean loss of each epoch.
        translation_cosines: The usual cosine of a text and its translation, for each measured pair of scripts.
        scorer: The network behind the metrics "meaning" and "same", if the model was trained on labels or ratings.
        letters: The n-grams by which it reads names and typos, if it was taught names. Their rows end `table`.
        folds_words: False, since `compose` tokenizes, and so normalises, the words that it is given.

    Example:
        >>> cat, neko, train = polysim.load("builtin").encode(["cat", "猫", "train"])
        >>> bool(cat @ neko > cat @ train)
        True
    """

    kind: ClassVar[str] = "sentences"
    ignores_unknown_tokens: ClassVar[bool] = False
    folds_words: ClassVar[bool] = False

    lexicon: Lexicon
    table: Table
    tokenizer: Tokenizer
    unknown_length: float
    linked_scripts: list[list[Script]]
    options: dict[str, Any]
    losses: list[float]
    translation_cosines: dict[str, float] = field(default_factory=dict)
    scorer: Scorer | None = None
    letters: Letters | None = field(default=None, kw_only=True)
    _characters_seen: int = field(default=0, init=False)

    def __repr__(self) -> str:
        rows, dimensions = self.table.shape
        return f"<SentenceModel: {rows:,} words and n-grams x {dimensions}, {self.tokenizer.label}>"

    def encode(self, texts: Iterable[Text]) -> Floats:
        texts = list(as_many(texts))
        if self._worth_compiling(texts):
            return unit_rows(self._compiled_encoder.sums(texts, self.tokenizer))  # type: ignore[no-any-return, arg-type]
        return self._encode_ids(self.token_ids(texts))

    def _encode_ids(self, corpus: TokenIds) -> Floats:
        vectors = np.empty((len(corpus.rows), self.table.shape[1]), np.float32)
        for span, batch in corpus.batches(_BATCH_TOKENS):
            vectors[span] = unit_rows(self._sum(batch.tokens, batch.rows, damp_repeats(batch.rows)))
        return vectors

    def token_vectors(self, tokens: list[str]) -> Floats:
        """Look up or build the vector of each token.

        Args:
            tokens: Tokens as the model's tokenizer gives them.

        Returns:
            A row for each token, not scaled. A token with a longer row counts for more in a text.

        Example:
            >>> len(polysim.load("builtin").token_vectors(["cat", "xqzwyk"]))
            2
        """
        return self._sum(tokens, Ragged.one_each(np.arange(len(tokens))), np.ones(len(tokens), np.float32))

    def word_parts(self, text: str) -> tuple[list[str], Floats]:
        corpus = self.token_ids([text])
        by_token = Ragged.from_lengths(np.sort(corpus.rows.values), corpus.counts())
        return corpus.tokens, self._sum(corpus.tokens, by_token, damp_repeats(by_token))

    def coverage(self, texts: Iterable[Text]) -> Floats:
        """Measure how much of each text the model knows.

        Args:
            texts: Strings or token lists.

        Returns:
            For each text, the share of its tokens that the model has learnt. A token without a row of its own counts
            for the share of it that known n-grams cover.

        Example:
            >>> polysim.load("builtin").coverage(["the cat", ""]).tolist()
            [1.0, 0.0]
        """
        corpus = self.token_ids(texts)
        return corpus.mean_of(self._spell_out(corpus.tokens).covered)

    @cached_property
    def words(self) -> WordVectors:
        """The vectors of the words that have rows of their own.

        Returns:
            Word vectors that build any other word from its n-grams when it is looked up.

        Example:
            >>> words = polysim.load("builtin").words
            >>> words.similarity("cat", "猫") > words.similarity("cat", "train")
            True
        """
        vectors = gather(self.table, np.arange(len(self.lexicon.words)))
        return WordVectors(self.lexicon.words, vectors, None, self.tokenizer, self)

    def compose(self, words: list[str]) -> tuple[Floats, Floats]:
        """Build vectors for words that have no row of their own. `WordVectors` calls this to look them up.

        Args:
            words: Any strings. One that the tokenizer splits is the sum of its tokens.

        Returns:
            A vector for each word, and the share of each word that the model knows.

        Example:
            >>> vectors, shares = polysim.load("builtin").compose(["black cat"])
            >>> len(vectors), shares.tolist()
            (1, [1.0])
        """
        vectors = [self.token_vectors(self.tokens(word)).sum(axis=0) for word in words]
        return np.array(vectors), self.coverage(words)

    def shares_space(self, a: Script, b: Script) -> bool:
        return a == b or any(a in group and b in group for group in self.linked_scripts)

    def translation_cosine(self, a: Script, b: Script) -> float:
        return self.translation_cosines.get(link_name(a, b), 1.0)

    def fitted_tokenizer(self) -> Tokenizer:
        return self.tokenizer

    @classmethod
    def from_saved(cls, saved: Saved, tokenizer: TokenizerLike | None) -> Self:
        settings = saved.settings
        tokenizer = restore_tokenizer(saved, tokenizer)
        lexicon = Lexicon(get_list(saved.strings, "words", str), saved.array("ngrams", "uint64", (None,)))
        letters = Letters.from_saved(saved, lexicon) if "letters" in saved.arrays else None
        rows = len(letters.votes if letters else lexicon)
        table: Table
        if "codes" in saved.arrays:
            table = PackedTable(
                saved.array("codes", "uint8", (rows, None)),
                saved.array("scales", "float32", (rows,)),
                float(saved.array("unit", "float64", (1,))[0]),
            )
            if not 0 < table.unit < math.inf:
                raise DamageError("the unit of its table is out of range")
        else:
            table = saved.array("vectors", "float32", (rows, None))
        if not table.shape[1]:
            raise DamageError("its table is empty")
        length = get_number(settings, "unknown_length", 0, math.inf)
        linked = get_list(settings, "linked_scripts", list)
        measured = get(settings, "translation_cosines", dict)
        cosines = {link: get(measured, link, int, float) for link in measured}
        options, losses = get(settings, "options", dict), get(settings, "losses", list)
        scorer = Scorer.from_saved(saved.part("scorer"), table.shape[1]) if "parts" in settings else None
        return cls(lexicon, table, tokenizer, length, linked, options, losses, cosines, scorer, letters=letters)

    def to_saved(self) -> Saved:
        names = ("options", "unknown_length", "linked_scripts", "translation_cosines", "losses")
        saved = Saved(self.kind, {name: getattr(self, name) for name in names}, {"words": self.lexicon.words})
        if isinstance(self.table, PackedTable):
            saved.arrays = {"codes": self.table.codes, "scales": self.table.scales, "unit": np.array([self.table.unit])}
        else:
            saved.arrays = {"vectors": self.table}
        saved.arrays["ngrams"] = self.lexicon.ngrams
        saved.arrays |= self.letters.to_arrays() if self.letters else {}
        if self.scorer:
            saved.add_part("scorer", self.scorer.to_saved())
        return with_tokenizer(saved, self.tokenizer)

    def _spell_out(self, tokens: list[str]) -> Spelling:
        return self.letters.spell_out(self.lexicon, tokens) if self.letters else self.lexicon.spell_out(tokens)

    def _sum(self, tokens: list[str], texts: Ragged, weights: Floats) -> Floats:
        """Return each text's weighted sum of token vectors.

        `texts` holds positions in `tokens`, and `weights` has an entry for each of those positions. The kernel in
        `kernels/sentence_encoding.py` computes the same, so a change here needs the same change there.
        """
        rows, covered, unknown, row_weights = self._spell_out(tokens)
        terms = texts.expand(Ragged(np.arange(len(rows.values)), rows.offsets))
        term_weights = weights.repeat(rows.lengths[texts.values])
        if row_weights is not None:
            term_weights *= row_weights.take(terms.values)
        sums = weighted_sums(self.table, Ragged(rows.values.take(terms.values), terms.offsets), term_weights)
        if len(unknown):
            shares = np.maximum(1 - covered[unknown], _LEAST_FINGERPRINT)
            fingerprints = self._fingerprints([tokens[at] for at in unknown.tolist()], shares)
            fingerprint_rows = np.full(len(tokens), -1)
            fingerprint_rows[unknown] = np.arange(len(unknown))
            is_unknown = fingerprint_rows[texts.values] >= 0
            added = weighted_sums(fingerprints, texts.renumber(fingerprint_rows), weights[is_unknown])
            sums += added[:, : sums.shape[1]]  # fingerprints are padded to a multiple of 16 columns
        return sums

    def _fingerprints(self, tokens: list[str], shares: Floats) -> PackedTable:
        """Make a pseudo-random row for each token, whose length is about its share of `unknown_length`.

        The token's hash is mixed with a counter, and each 64-bit result supplies 16 four-bit codes.
        """
        counters = np.arange(1, 1 + math.ceil(self.table.shape[1] / 16), dtype=np.uint64)
        codes = mix(token_hashes(tokens)[:, None] + counters * GOLDEN).astype("<u8", copy=False).view(np.uint8)
        unit = self.table.unit if isinstance(self.table, PackedTable) else _FINE_UNIT
        return PackedTable(codes, (np.rint(self._fingerprint_scale / unit * shares) * unit).astype(np.float32), unit)

    @property
    def _fingerprint_scale(self) -> float:
        """The scale at which a row of random codes has the length `unknown_length`."""
        return self.unknown_length / math.sqrt(_CODE_VARIANCE * self.table.shape[1])

    def _worth_compiling(self, texts: list[Text]) -> bool:
        """Count these texts' characters, and tell whether the compiled encoder can and should encode them."""
        if not isinstance(self.table, PackedTable) or self.table.shape[1] % 32 or set(map(type, texts)) != {str}:
            return False
        characters = sum(map(len, texts))
        self._characters_seen += characters
        return self._characters_seen >= _COMPILE_AFTER and characters >= _FEWEST_FOR_KERNEL

    @cached_property
    def _compiled_encoder(self) -> "CompiledEncoder":
        from polysim.models.sentence.compiled_encoder import CompiledEncoder

        assert isinstance(self.table, PackedTable)
        letters = self.letters or Letters.none(len(self.lexicon))
        return CompiledEncoder(self.lexicon, letters, self.table, self._fingerprint_scale, _LEAST_FINGERPRINT)
