"""Encodes many texts with a four-bit table: one thread tokenizes while another runs the compiled sums."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np

from polysim._utils.spelling_constants import ROW_BITS
from polysim._utils.types import Floats
from polysim.corpus.token_ids import to_token_ids
from polysim.kernels.sentence_encoding import Encoder, add_up, hash_table, pack_ngrams
from polysim.models.quantization import PackedTable
from polysim.models.sentence.letters import Letters, typo_rows
from polysim.models.sentence.lexicon import Lexicon, join_tokens, token_hashes
from polysim.tokenization.tokenizer import Tokenizer

_TEXTS_AT_A_TIME = 8192


class CompiledEncoder:
    """The fast path of `SentenceModel.encode`, which gives the same bits as the NumPy path there."""

    def __init__(
        self, lexicon: Lexicon, letters: Letters, table: PackedTable, fingerprint_scale: float, least_fingerprint: float
    ) -> None:
        self._table = table
        self._codes = np.array(table.codes)  # a copy can use huge memory pages, which a mapped file cannot
        # The longest match among the n-grams of both kinds determines the longest match of each kind.
        keys = np.union1d(lexicon.ngrams, letters.ngrams.ngrams)
        meaning_rows, letter_rows = lexicon.longest_matches(keys), letters.ngrams.longest_matches(keys)
        letter_rows[letter_rows >= 0] += len(lexicon)
        votes = np.append(letters.votes.astype(np.int64), 0)  # so that the row -1 has no vote
        ngrams = pack_ngrams(meaning_rows, letter_rows, votes[meaning_rows] + votes[letter_rows])
        self._encoder = Encoder(
            word_slots=hash_table(token_hashes(lexicon.words), np.arange(len(lexicon.words))),
            ngram_slots=hash_table(keys, ngrams),
            typo_slots=hash_table(letters.typo_keys >> ROW_BITS, typo_rows(letters.typo_keys)),
            steps=table.scales / table.unit,
            fingerprint_steps=fingerprint_scale / table.unit,
            least_fingerprint=least_fingerprint,
        )

    def sums(self, texts: list[str], tokenizer: Tokenizer) -> Floats:
        """Return the sum of each text's token vectors, not yet scaled to length 1."""
        sums = np.zeros((len(texts), self._table.shape[1]), np.float32)
        with ThreadPoolExecutor(1) as pool:
            jobs = []
            for start in range(0, len(texts), _TEXTS_AT_A_TIME):
                span = slice(start, start + _TEXTS_AT_A_TIME)
                corpus = to_token_ids(texts[span], tokenizer)
                units = np.frombuffer(join_tokens(corpus.tokens, "le"), "<u2")
                tokens = len(corpus.tokens)
                jobs.append(pool.submit(add_up, self._encoder, self._codes, units, tokens, corpus.rows, sums[span]))
            for job in jobs:
                job.result()
        sums *= self._table.unit
        return sums
