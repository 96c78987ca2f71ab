"""Encodes many texts with a four-bit table: one thread tokenizes while another runs the compiled sums."""

from concurrent.futures import ThreadPoolExecutor
from itertools import chain

import numpy as np

from polysim._utils.types import Floats
from polysim.kernels import sentence_encoding
from polysim.models.quantization import PackedTable
from polysim.models.sentence.lexicon import Lexicon, join_tokens, token_hashes
from polysim.tokenization.tokenizer import Tokenizer

_TEXTS_AT_A_TIME = 256


class CompiledEncoder:
    def __init__(
        self, lexicon: Lexicon, table: PackedTable, fingerprint_scale: float, least_fingerprint: float
    ) -> None:
        self._table, self._codes = (table, np.array(table.codes))  # a copy gets huge pages, unlike a mapped file
        self._encoder = sentence_encoding.Encoder(
            word_slots=sentence_encoding.hash_table(token_hashes(lexicon.words), 0),
            ngram_slots=sentence_encoding.hash_table(np.array(lexicon.ngrams), len(lexicon.words)),
            steps=table.scales / table.unit,
            fingerprint_steps=fingerprint_scale / table.unit,
            least_fingerprint=least_fingerprint,
        )

    def sums(self, texts: list[str], tokenizer: Tokenizer) -> Floats:
        sums = np.zeros((len(texts), self._table.shape[1]), np.float32)
        with ThreadPoolExecutor(1) as pool:
            jobs = []
            for start in range(0, len(texts), _TEXTS_AT_A_TIME):
                span = slice(start, start + _TEXTS_AT_A_TIME)
                rows = tokenizer._split(texts[span])
                units = np.frombuffer(join_tokens(tokenizer._finish(chain.from_iterable(rows)), "le"), "<u2")
                jobs.append(
                    pool.submit(
                        sentence_encoding.add_up,
                        self._encoder,
                        self._codes,
                        units,
                        np.array(list(map(len, rows))),
                        sums[span],
                    )
                )
            for job in jobs:
                job.result()
        sums *= self._table.unit
        return sums
