"""Encodes many texts with a four-bit table: one thread tokenizes while another runs the compiled sums."""

from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import numpy as np

from polysim._utils.types import Floats
from polysim.kernels.sentence_encoding import Encoder, add_up, hash_table
from polysim.models.quantization import PackedTable
from polysim.models.sentence.lexicon import Lexicon, join_tokens, token_hashes
from polysim.tokenization.tokenizer import Tokenizer

_TEXTS_AT_A_TIME = 256


class CompiledEncoder:
    """The fast path of `SentenceModel.encode`, which gives the same bits as the NumPy path there."""

    def __init__(
        self, lexicon: Lexicon, table: PackedTable, fingerprint_scale: float, least_fingerprint: float
    ) -> None:
        self._table = table
        self._codes = np.array(table.codes)  # a copy can use huge memory pages, which a mapped file cannot
        self._encoder = Encoder(
            word_slots=hash_table(token_hashes(lexicon.words), 0),
            ngram_slots=hash_table(np.array(lexicon.ngrams), len(lexicon.words)),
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
                token_lists = tokenizer._split(texts[span])
                tokens = tokenizer._finish(chain.from_iterable(token_lists))
                units = np.frombuffer(join_tokens(tokens, "le"), "<u2")
                lengths = np.array(list(map(len, token_lists)))
                jobs.append(pool.submit(add_up, self._encoder, self._codes, units, lengths, sums[span]))
            for job in jobs:
                job.result()
        sums *= self._table.unit
        return sums
