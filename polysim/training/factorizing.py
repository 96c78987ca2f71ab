"""LSA and PPMI word vectors: a sparse matrix of counts, reduced by scikit-learn's randomized SVD."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import Any

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from polysim.corpus.counting import cooccurrence_bands, nearness
from polysim.corpus.token_ids import Text, TokenIds
from polysim.embeddings.lsa_model import LsaModel
from polysim.embeddings.word_model import WordModel
from polysim.embeddings.words import WordVectors
from polysim.metrics import unit_rows
from polysim.ragged import Floats
from polysim.tokenization.tokenizer import Tokenizer
from polysim.training.options import LsaOptions, PpmiOptions
from polysim.vectorizers.cooccurrence import positive_pmi
from polysim.vectorizers.counts import TfidfVectorizer

_ITERATIONS = 5  # as in TruncatedSVD
_CONTEXT_EXPONENT = 0.75  # this and the root of the singular values follow Levy, Goldberg and Dagan (2015)
_NEGLIGIBLE = 1e-5  # of the first singular value


def train_lsa(texts: Iterable[Text], tokenizer: Tokenizer, options: LsaOptions) -> LsaModel:
    chosen = {name: getattr(options, name) for name in ("min_count", "max_vocab_size", "sublinear_tf")}
    tfidf = TfidfVectorizer(tokenizer, **chosen)
    components, singular_values = _right_singular_vectors(tfidf.fit_transform(texts), options)
    return LsaModel(tfidf, components, singular_values, options.recorded())


def train_ppmi(corpus: TokenIds, tokenizer: Tokenizer, options: PpmiOptions) -> WordModel:
    from polysim.training.vocabulary import Vocabulary  # which brings Numba

    options = options.suited_to(len(corpus.rows.values))
    vocabulary = Vocabulary.of(corpus, options)
    vocabulary.check_has_neighbours()
    texts = vocabulary.thinned_texts(options.sample or 0, options.seed)
    counts = vstack(list(cooccurrence_bands(texts, len(vocabulary.words), nearness(options.window))), "csr")
    vectors, singular_values = _right_singular_vectors(positive_pmi(counts, _CONTEXT_EXPONENT).T.tocsr(), options)
    words = WordVectors(vocabulary.words, unit_rows(vectors * np.sqrt(singular_values)), vocabulary.counts, tokenizer)
    return WordModel(words, tokenizer, options.recorded(), [], pooling=options.pooling)


def _right_singular_vectors(matrix: csr_array, options: LsaOptions | PpmiOptions) -> tuple[Floats, Floats]:
    """As columns, with their singular values. Dimensions beyond the matrix's rank are zero."""
    size, seed = min(options.vector_size, *matrix.shape), np.random.RandomState(np.random.MT19937(options.seed))
    # BLAS threads would spin while the sparse products run, and the dense steps are too narrow to need them.
    with ThreadPoolExecutor(options.threads) as pool, threadpool_limits(1):
        threaded = _Threaded.of(matrix, pool, options.threads)
        _, values, rows = randomized_svd(threaded, size, n_iter=_ITERATIONS, random_state=seed)
    rank = int(np.count_nonzero(values > _NEGLIGIBLE * values[0]))
    vectors = np.zeros((matrix.shape[1], options.vector_size), np.float32)
    vectors[:, :rank] = rows[:rank].T
    return vectors, np.pad(values[:rank], (0, options.vector_size - rank))


class _Threaded(csr_array):  # type: ignore[misc]
    """SciPy multiplies on one core, and those products are most of the SVD's time."""

    _bands: list[csr_array]
    _pool: ThreadPoolExecutor
    _other: "_Threaded"

    @classmethod
    def of(cls, matrix: csr_array, pool: ThreadPoolExecutor, threads: int) -> "_Threaded":
        both = []
        for plain in (matrix, matrix.T.tocsr()):
            edges = np.union1d(plain.indptr.searchsorted(np.linspace(0, plain.nnz, 4 * threads)), [0, plain.shape[0]])
            both.append(cls(plain))
            both[-1]._bands, both[-1]._pool = [plain[start:stop] for start, stop in pairwise(edges)], pool
        both[0]._other, both[1]._other = both[1], both[0]
        return both[0]

    def transpose(self, axes: Any = None, copy: bool = False) -> "_Threaded":
        return self._other

    def __matmul__(self, dense: Floats) -> Floats:
        dense = np.ascontiguousarray(dense)
        return np.vstack(list(self._pool.map(lambda band: band @ dense, self._bands)))

    def __rmatmul__(self, dense: Floats) -> Floats:
        return (self._other @ dense.T).T
