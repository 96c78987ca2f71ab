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
from polysim.corpus.token_ids import Text
from polysim.errors import DamageError
from polysim.languages import Script, link_name
from polysim.models.base import Model
from polysim.models.pooling import Table, gather, weighted_sums
from polysim.models.quantization import PackedTable
from polysim.models.sentence.lexicon import Lexicon, token_hashes
from polysim.models.word.word_vectors import WordVectors
from polysim.persistence import Saved
from polysim.persistence.validation import get, get_list, get_number
from polysim.scoring.metrics import Rows, unit_rows
from polysim.tokenization.inputs import as_many
from polysim.tokenization.serialization import restore_tokenizer, with_tokenizer
from polysim.tokenization.tokenizer import Tokenizer, TokenizerLike

if TYPE_CHECKING:
    from polysim.models.sentence.compiled_encoder import CompiledEncoder

_COMPILE_AFTER = 5_000_000  # characters, on which the kernel saves about the time that loading Numba takes
_FEWEST_FOR_KERNEL = 1000  # characters, to repay starting a thread
_FINE_UNIT = 2.0**-20
_BATCH_TOKENS = 1 << 17  # bounds the working memory
_CODE_VARIANCE = (16**2 - 1) / 12  # of a random four-bit code
_LEAST_FINGERPRINT = 0.15  # of `unknown_length`, for a token that n-grams spell in full


@dataclass(eq=False, repr=False)
class SentenceModel(Model):
    """A text's vector is the sum of its tokens' vectors, scaled to length 1.

    A token without a row of its own is the sum of its n-grams' rows and a fingerprint: a pseudo-random vector
    made from its spelling, the longer the less of it the n-grams cover. So no token vanishes.
    """

    kind: ClassVar[str] = "sentences"
    ignores_unknown_tokens: ClassVar[bool] = False
    folds_words: ClassVar[bool] = False

    lexicon: Lexicon
    table: Table
    tokenizer: Tokenizer
    unknown_length: float
    linked_scripts: list[list[Script]]  # groups of scripts that were trained into one space
    options: dict[str, Any]
    losses: list[float]
    translation_cosines: dict[str, float] = field(default_factory=dict)  # by `link_name`
    _characters_seen: int = field(default=0, init=False)

    def __repr__(self) -> str:
        rows, dimensions = self.table.shape
        return f"<SentenceModel: {rows:,} words and n-grams x {dimensions}, {self.tokenizer.label}>"

    def encode(self, texts: Iterable[Text]) -> Floats:
        texts = list(as_many(texts))
        if strings := self._worth_compiling(texts):
            return unit_rows(self._bulk_encoder.sums(strings, self.tokenizer))  # type: ignore[no-any-return]
        corpus = self.token_ids(texts)
        vectors = np.empty((len(corpus.rows), self.table.shape[1]), np.float32)
        for span, batch in corpus.batches(_BATCH_TOKENS):
            vectors[span] = unit_rows(self._sum(batch.tokens, batch.rows, _damp_repeats(batch.rows)))
        return vectors

    def token_vectors(self, tokens: list[str]) -> Floats:
        return self._sum(tokens, Ragged.one_each(np.arange(len(tokens))), np.ones(len(tokens), np.float32))

    def word_parts(self, text: str) -> tuple[list[str], Rows]:
        corpus = self.token_ids([text])
        by_token = Ragged.from_lengths(np.sort(corpus.rows.values), corpus.counts())
        return corpus.tokens, self._sum(corpus.tokens, by_token, _damp_repeats(by_token))

    def coverage(self, texts: Iterable[Text]) -> Floats:
        """A token without a row of its own counts for the share of it that known n-grams cover."""
        corpus = self.token_ids(texts)
        return corpus.mean_of(self.lexicon.spell_out(corpus.tokens).covered)

    @cached_property
    def words(self) -> WordVectors:
        """The words with rows of their own. Any other is built from its parts when it is looked up."""
        vectors = gather(self.table, np.arange(len(self.lexicon.words)))
        return WordVectors(self.lexicon.words, vectors, None, self.tokenizer, self)

    def compose(self, words: list[str]) -> tuple[Floats, Floats]:
        return np.array([self.token_vectors(self.tokens(word)).sum(axis=0) for word in words]), self.coverage(words)

    def shares_space(self, a: Script, b: Script) -> bool:
        return a == b or any(a in group and b in group for group in self.linked_scripts)

    def translation_cosine(self, a: Script, b: Script) -> float:
        return self.translation_cosines.get(link_name(a, b), 1.0)

    def fitted_tokenizer(self) -> Tokenizer:
        return self.tokenizer

    @classmethod
    def from_saved(cls, saved: Saved, tokenizer: TokenizerLike | None) -> Self:
        settings, tokenizer = saved.settings, restore_tokenizer(saved, tokenizer)
        lexicon = Lexicon(get_list(saved.strings, "words", str), saved.array("ngrams", "uint64", (None,)))
        table: Table
        if "codes" in saved.arrays:
            table = PackedTable(
                saved.array("codes", "uint8", (len(lexicon), None)),
                saved.array("scales", "float32", (len(lexicon),)),
                float(saved.array("unit", "float64", (1,))[0]),
            )
            if not 0 < table.unit < math.inf:
                raise DamageError("the unit of its table is out of range")
        else:
            table = saved.array("vectors", "float32", (len(lexicon), None))
        if not table.shape[1]:
            raise DamageError("its table is empty")
        length = get_number(settings, "unknown_length", 0, math.inf)
        linked = get_list(settings, "linked_scripts", list)
        measured = get(settings, "translation_cosines", dict)
        cosines = {link: get(measured, link, int, float) for link in measured}
        options, losses = get(settings, "options", dict), get(settings, "losses", list)
        return cls(lexicon, table, tokenizer, length, linked, options, losses, cosines)

    def to_saved(self) -> Saved:
        settings = {
            name: getattr(self, name)
            for name in ("options", "unknown_length", "linked_scripts", "translation_cosines", "losses")
        }
        table = self.table
        arrays: dict[str, Any] = (
            {"codes": table.codes, "scales": table.scales, "unit": np.array([table.unit])}
            if isinstance(table, PackedTable)
            else {"vectors": table}
        )
        saved = Saved(self.kind, settings, {"words": self.lexicon.words}, arrays | {"ngrams": self.lexicon.ngrams})
        return with_tokenizer(saved, self.tokenizer)

    def _sum(self, tokens: list[str], texts: Ragged, weights: Floats) -> Floats:
        rows, covered, unknown = self.lexicon.spell_out(tokens)
        sums = weighted_sums(self.table, texts.expand(rows), weights.repeat(rows.lengths[texts.values]))
        if len(unknown):
            shares = np.maximum(1 - covered[unknown], _LEAST_FINGERPRINT)
            prints = self._fingerprints([tokens[at] for at in unknown.tolist()], shares)
            numbers = np.full(len(tokens), -1)
            numbers[unknown] = np.arange(len(unknown))
            printed = weighted_sums(prints, texts.renumber(numbers), weights[numbers[texts.values] >= 0])
            sums += printed[:, : sums.shape[1]]
        return sums

    def _fingerprints(self, tokens: list[str], shares: Floats) -> PackedTable:
        """A row of random codes for each token, about its share of `unknown_length` long."""
        words = np.arange(1, 1 + -(-self.table.shape[1] // 16), dtype=np.uint64)
        codes = mix(token_hashes(tokens)[:, None] + words * GOLDEN).astype("<u8", copy=False).view(np.uint8)
        unit = self.table.unit if isinstance(self.table, PackedTable) else _FINE_UNIT
        return PackedTable(codes, (np.rint(self._fingerprint_scale / unit * shares) * unit).astype(np.float32), unit)

    @property
    def _fingerprint_scale(self) -> float:
        return self.unknown_length / math.sqrt(_CODE_VARIANCE * self.table.shape[1])

    def _worth_compiling(self, texts: list[Any]) -> list[str] | None:
        """The texts, once this model has been given so much that loading the kernel costs less than it saves."""
        if not isinstance(self.table, PackedTable) or self.table.shape[1] % 32 or set(map(type, texts)) != {str}:
            return None
        characters = sum(map(len, texts))
        self._characters_seen += characters
        return texts if self._characters_seen >= _COMPILE_AFTER and characters >= _FEWEST_FOR_KERNEL else None

    @cached_property
    def _bulk_encoder(self) -> "CompiledEncoder":
        from polysim.models.sentence.compiled_encoder import CompiledEncoder

        assert isinstance(self.table, PackedTable)
        return CompiledEncoder(self.lexicon, self.table, self._fingerprint_scale, _LEAST_FINGERPRINT)


def _damp_repeats(rows: Ragged) -> Floats:
    """Weights by which a token that a text has n times counts the root of n."""
    keys = rows.row_numbers() << 32 | rows.values
    _, places, counts = np.unique(keys, return_inverse=True, return_counts=True)
    return (1 / np.sqrt(counts.astype(np.float32)))[places]
