"""LSA and PPMI word vectors: a sparse matrix of counts, reduced by scikit-learn's randomized SVD.

With many cells, most of the time goes into products of that matrix with dense ones. Those run on all cores or a GPU.
"""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import TYPE_CHECKING, Any, TypeAlias

import numpy as np
from scipy.sparse import csr_array, vstack
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from polysim._utils.memory import SMALLER_TABLES, check_fits
from polysim._utils.types import Floats
from polysim.corpus.sparse_counts import cooccurrence_bands, distance_weights
from polysim.errors import PolysimError, has_torch
from polysim.models.lsa import LsaModel
from polysim.models.vectorizers.bag_of_words import TfidfVectorizer
from polysim.models.vectorizers.cooccurrence import positive_pmi
from polysim.models.word.model import WordModel
from polysim.models.word.word_vectors import WordVectors
from polysim.scoring.metrics import unit_rows
from polysim.training.job import Job
from polysim.training.options import Options

if TYPE_CHECKING:
    import torch

    from polysim.training.engine.vocabulary import Vocabulary

_FEWEST_CELLS_FOR_GPU = (
    20_000_000  # For fewer cells, importing torch to look for a GPU takes longer than it could save.
)
_ITERATIONS = 5  # as in TruncatedSVD
_CONTEXT_EXPONENT = 0.75  # This and the root of the singular values follow Levy, Goldberg and Dagan (2015).
_NEGLIGIBLE = 1e-5  # A singular value below this share of the first is rounding error.

Product: TypeAlias = Callable[[Floats], Floats]  # multiplies one sparse matrix by any dense one


def train_lsa(job: Job[LsaModel]) -> LsaModel:
    options = job.options
    chosen = {name: getattr(options, name) for name in ("min_count", "max_vocab_size", "sublinear_tf")}
    tfidf = TfidfVectorizer(job.tokenizer, **chosen)
    components, singular_values = _right_singular_vectors(tfidf.fit_transform(job.source.texts()), options, job.verbose)
    return LsaModel(tfidf, components, singular_values, options.recorded())


def train_ppmi(job: Job[WordModel], vocabulary: "Vocabulary") -> WordModel:
    options = job.options
    texts = vocabulary.subsampled_texts(options.sample, options.seed)
    counts = vstack(list(cooccurrence_bands(texts, len(vocabulary.words), distance_weights(options.window))), "csr")
    vectors, values = _right_singular_vectors(positive_pmi(counts, _CONTEXT_EXPONENT).T.tocsr(), options, job.verbose)
    words = WordVectors(vocabulary.words, unit_rows(vectors * np.sqrt(values)), vocabulary.counts, job.tokenizer)
    return WordModel(words, job.tokenizer, options.recorded(), [], pooling=options.pooling)


def _right_singular_vectors(matrix: csr_array, options: Options, verbose: bool | None) -> tuple[Floats, Floats]:
    """Return the first right singular vectors as columns, and their singular values. Beyond the rank, both are zero."""
    size = min(options.vector_size, *matrix.shape)
    needed = 4 * (options.vector_size * matrix.shape[1] + 3 * size * sum(matrix.shape))
    check_fits(f"Reducing {matrix.shape[1]:,} words to {options.vector_size:,} dimensions", needed, SMALLER_TABLES)
    if gpu := _choose_gpu(options, matrix.nnz, verbose):
        values, rows = svd_on_device(matrix, size, options.seed, gpu)
    else:
        # BLAS threads would spin while the sparse products run, and the dense steps are too narrow to need them.
        with ThreadPoolExecutor(options.threads) as pool, threadpool_limits(1):
            values, rows = _svd(matrix, size, options.seed, lambda side: _on_threads(side, pool, options.threads))
    rank = int(np.count_nonzero(values > _NEGLIGIBLE * values[0]))
    vectors = np.zeros((matrix.shape[1], options.vector_size), np.float32)
    vectors[:, :rank] = rows[:rank].T
    return vectors, np.pad(values[:rank], (0, options.vector_size - rank))


def _choose_gpu(options: Options, cells: int, verbose: bool | None) -> "torch.device | None":
    """Return the GPU for the sparse products, or None for the CPU, which needs no torch."""
    if options.device == "cpu" or (options.device == "auto" and (cells < _FEWEST_CELLS_FOR_GPU or not has_torch())):
        return None
    from polysim.training.loop import choose_and_report_device

    device = choose_and_report_device(options, verbose)
    return None if device.type == "cpu" else device


def _svd(matrix: csr_array, size: int, seed: int, product_of: Callable[[csr_array], Product]) -> tuple[Floats, Floats]:
    """Return the first `size` singular values, and their right singular vectors as rows."""
    forward, backward = _DelegatingMatrix(matrix), _DelegatingMatrix(matrix.T.tocsr())
    for side, other in ((forward, backward), (backward, forward)):
        side.product = product_of(csr_array(side))
        side.transposed = other
    random = np.random.RandomState(np.random.MT19937(seed))
    _, values, rows = randomized_svd(forward, size, n_iter=_ITERATIONS, random_state=random)
    return values, rows


def _on_threads(matrix: csr_array, pool: ThreadPoolExecutor, threads: int) -> Product:
    """Return a product that gives each thread bands of rows, since SciPy multiplies on only one core."""
    edges = np.union1d(matrix.indptr.searchsorted(np.linspace(0, matrix.nnz, 4 * threads)), [0, matrix.shape[0]])
    bands = [matrix[start:stop] for start, stop in pairwise(edges)]
    return lambda dense: np.vstack(list(pool.map(lambda band: band @ dense, bands)))


def svd_on_device(matrix: csr_array, size: int, seed: int, device: "torch.device") -> tuple[Floats, Floats]:
    """Return what `_svd` does, with the sparse products on a device."""
    import torch

    def on_device(side: csr_array) -> Product:
        cells = side.tocoo()
        indices = torch.from_numpy(np.stack(cells.coords))
        sparse = torch.sparse_coo_tensor(indices, cells.data, cells.shape, device=device, check_invariants=False)
        sparse = sparse.coalesce()
        return lambda dense: (sparse @ torch.from_numpy(dense).to(device)).cpu().numpy()

    try:
        return _svd(matrix, size, seed, on_device)
    except RuntimeError as error:  # The device has too little memory, or no sparse products.
        cause = str(error).partition("\n")[0][:200]
        raise PolysimError(f"The SVD failed on {device} ({cause}). Use the device cpu.") from error


class _DelegatingMatrix(csr_array):  # type: ignore[misc]
    """A sparse matrix that scikit-learn accepts, but whose products with dense matrices are done by `product`."""

    product: Product
    transposed: "_DelegatingMatrix"

    def transpose(self, axes: Any = None, copy: bool = False) -> "_DelegatingMatrix":
        return self.transposed

    def __matmul__(self, dense: Floats) -> Floats:
        return self.product(np.ascontiguousarray(dense))

    def __rmatmul__(self, dense: Floats) -> Floats:
        return (self.transposed @ dense.T).T
