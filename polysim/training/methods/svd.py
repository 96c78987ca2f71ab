"""LSA and PPMI word vectors: a sparse matrix of counts, reduced by a library's randomized SVD."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from polysim._utils.memory import SMALLER_TABLES, check_fits
from polysim._utils.types import Floats
from polysim.corpus.sparse_counts import cooccurrence_bands, nearness
from polysim.corpus.token_ids import Text
from polysim.errors import PolysimError, has_torch
from polysim.models.lsa import LsaModel
from polysim.models.vectorizers.bag_of_words import TfidfVectorizer
from polysim.models.vectorizers.cooccurrence import positive_pmi
from polysim.models.word.model import WordModel
from polysim.models.word.word_vectors import WordVectors
from polysim.scoring.metrics import unit_rows
from polysim.tokenization.tokenizer import Tokenizer
from polysim.training.options import LsaOptions, PpmiOptions

if TYPE_CHECKING:
    import torch

    from polysim.training.engine.vocabulary import Vocabulary

_GPU_FROM = 20_000_000  # cells; for fewer, importing torch to look for a GPU takes longer than it could save
_SPARE_DIMENSIONS = 10
_ITERATIONS = 5  # as in TruncatedSVD
_CONTEXT_EXPONENT = 0.75  # this and the root of the singular values follow Levy, Goldberg and Dagan (2015)
_NEGLIGIBLE = 1e-5  # of the first singular value


def train_lsa(texts: Iterable[Text], tokenizer: Tokenizer, options: LsaOptions, verbose: bool | None) -> LsaModel:
    chosen = {name: getattr(options, name) for name in ("min_count", "max_vocab_size", "sublinear_tf")}
    tfidf = TfidfVectorizer(tokenizer, **chosen)
    components, singular_values = _right_singular_vectors(tfidf.fit_transform(texts), options, verbose)
    return LsaModel(tfidf, components, singular_values, options.recorded())


def train_ppmi(vocabulary: "Vocabulary", tokenizer: Tokenizer, options: PpmiOptions, verbose: bool | None) -> WordModel:
    texts = vocabulary.thinned_texts(options.sample or 0, options.seed)
    counts = vstack(list(cooccurrence_bands(texts, len(vocabulary.words), nearness(options.window))), "csr")
    vectors, singular_values = _right_singular_vectors(
        positive_pmi(counts, _CONTEXT_EXPONENT).T.tocsr(), options, verbose
    )
    words = WordVectors(vocabulary.words, unit_rows(vectors * np.sqrt(singular_values)), vocabulary.counts, tokenizer)
    return WordModel(words, tokenizer, options.recorded(), [], pooling=options.pooling)


def _right_singular_vectors(
    matrix: csr_array, options: LsaOptions | PpmiOptions, verbose: bool | None
) -> tuple[Floats, Floats]:
    """As columns, with their singular values. Dimensions beyond the matrix's rank are zero."""
    size = min(options.vector_size, *matrix.shape)
    needed = 4 * (options.vector_size * matrix.shape[1] + 3 * size * sum(matrix.shape))
    check_fits(f"Reducing {matrix.shape[1]:,} words to {options.vector_size:,} dimensions", needed, SMALLER_TABLES)
    if gpu := _choose_gpu(options, matrix.nnz, verbose):
        values, rows = svd_in_torch(matrix, size, options.seed, gpu)
    else:
        # BLAS threads would spin while the sparse products run, and the dense steps are too narrow to need them.
        with ThreadPoolExecutor(options.threads) as pool, threadpool_limits(1):
            threaded, seed = (
                _Threaded.of(matrix, pool, options.threads),
                np.random.RandomState(np.random.MT19937(options.seed)),
            )
            _, values, rows = randomized_svd(threaded, size, n_iter=_ITERATIONS, random_state=seed)
    rank = int(np.count_nonzero(values > _NEGLIGIBLE * values[0]))
    vectors = np.zeros((matrix.shape[1], options.vector_size), np.float32)
    vectors[:, :rank] = rows[:rank].T
    return vectors, np.pad(values[:rank], (0, options.vector_size - rank))


def _choose_gpu(options: LsaOptions | PpmiOptions, cells: int, verbose: bool | None) -> "torch.device | None":
    """The GPU for the SVD, or None for the CPU, which needs no torch."""
    if options.device == "cpu" or (options.device == "auto" and (cells < _GPU_FROM or not has_torch())):
        return None
    from polysim._utils.devices import report_training_on, training_device

    device = training_device(options.device, options.workers)
    report_training_on(device, verbose)
    return None if device.type == "cpu" else device


def svd_in_torch(matrix: csr_array, size: int, seed: int, device: "torch.device") -> tuple[Floats, Floats]:
    import torch

    cells = matrix.tocoo()
    try:
        sparse = torch.sparse_coo_tensor(
            torch.from_numpy(np.stack(cells.coords)), cells.data, cells.shape, device=device, check_invariants=False
        )
        with torch.random.fork_rng([device] if device.type == "cuda" else []):
            torch.manual_seed(seed)
            _, values, columns = torch.svd_lowrank(
                sparse.coalesce(), min(size + _SPARE_DIMENSIONS, *matrix.shape), _ITERATIONS
            )
    except RuntimeError as error:  # too little memory, or no sparse products on this device
        cause = str(error).partition("\n")[0][:200]
        raise PolysimError(f"The SVD failed on {device} ({cause}). Use the device cpu.") from error
    return values[:size].cpu().numpy(), columns[:, :size].T.cpu().numpy()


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
