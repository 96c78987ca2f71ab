"""Search: quality on dev/retrieval, and speed beside bm25s and faiss, in one process."""

import time
from functools import partial
from pathlib import Path

import bm25s
import faiss
import numpy as np

import polysim
from harness import RETRIEVAL, best_time, parser, print_header, print_row, read_sentences, read_texts, retrieval_files


def quality(data: Path) -> None:
    print_header("nDCG@10", *RETRIEVAL)
    for model in ("hybrid", "bm25", "tfidf", "builtin"):
        results = [polysim.evaluate("retrieval", retrieval_files(data, language), model) for language in RETRIEVAL]
        print_row([model, *(f"{100 * result.scores['ndcg@10']:.1f}" for result in results)])


def by_words(name: str, texts: list[str], queries: list[str]) -> None:
    """Time BM25 from raw text to hits. bm25s gets polysim's tokenizer, and is timed with each of its backends."""
    tokenizer = polysim.get_tokenizer("ngram")
    repeats = 3 if len(texts) < 10_000 else 1

    def theirs(backend: str) -> None:
        peer = bm25s.BM25(backend=backend)
        peer.index(tokenizer.batch(texts), show_progress=False)
        peer.retrieve(tokenizer.batch(queries), k=10, show_progress=False, n_threads=-1 if backend == "numba" else 0)

    def ours(model: str) -> None:
        index = polysim.Index(model)
        index.add(texts)
        index.search_each(queries)

    peers = [best_time(partial(theirs, backend), repeats) for backend in ("numpy", "numba")]
    bm25, hybrid = (best_time(partial(ours, model), repeats) for model in ("bm25", "hybrid"))
    print_row([name, f"{len(texts):,}", f"{len(queries):,}", *peers, bm25, f"{min(peers) / bm25:.1f}x", hybrid])


def by_vectors(texts: list[str], queries: list[str]) -> None:
    """Time exact search. Both times include encoding the queries. Only polysim calibrates scores and returns texts."""
    model, index = polysim.load("builtin"), polysim.Index("builtin")
    index.add(texts)
    flat = faiss.IndexFlatIP(256)
    flat.add(model.encode(texts))
    for asked in (queries[:1], queries):
        theirs = best_time(lambda asked=asked: flat.search(model.encode(asked), 10))
        ours = best_time(lambda asked=asked: index.search_each(asked))
        print_row([f"{len(texts):,}", f"{len(asked):,}", theirs, ours, f"{theirs / ours:.1f}x"])


def approximately(texts: list[str], queries: list[str]) -> None:
    """Time approximate search, and measure how many of the exact hits it finds."""
    index, exact = polysim.Index("builtin", approximate=True), polysim.Index("builtin")
    index.add(texts)
    exact.add(texts)
    truth = [{hit.id for hit in hits} for hits in exact.search_each(queries)]
    times = best_time(lambda: exact.search_each(queries), 1), best_time(lambda: exact.search(queries[0]))
    print_row(["exact", 1.0, *times])
    start = time.perf_counter()
    index.search(queries[0])
    print_row(["clustering", "", time.perf_counter() - start, ""])
    for probes in (16, None, 400):
        found = index.search_each(queries, probes=probes)
        share = np.mean(
            [len(right & {hit.id for hit in hits}) / len(right) for right, hits in zip(truth, found, strict=True)]
        )
        batch = best_time(partial(index.search_each, queries, probes=probes), 1)
        single = best_time(partial(index.search, queries[0], probes=probes))
        print_row([probes or "default", share, batch, single])


def main() -> None:
    data = parser(__doc__).parse_args().data
    quality(data)
    questions = {language: read_texts(retrieval_files(data, language)[1]) for language in RETRIEVAL}
    sentences = {language: read_sentences(data, language, 340_000) for language in RETRIEVAL}

    print_header("Texts", "Rows", "Queries", "bm25s, s", "With Numba, s", "polysim, s", "Speed", "Hybrid, s")
    for language in RETRIEVAL:
        by_words(RETRIEVAL[language], read_texts(retrieval_files(data, language)[0]), questions[language])
        by_words(f"Wikipedia {language}", sentences[language][:100_000], questions[language][:1000])

    mixed = [text for row in zip(*sentences.values(), strict=False) for text in row]
    asked = [text for row in zip(*questions.values(), strict=False) for text in row][:1000]
    print_header("Rows", "Queries", "faiss, s", "polysim, s", "Speed")
    for size in (10_000, 300_000):
        by_vectors(mixed[:size], asked)
    print_header(f"Probes, {len(mixed[:1_000_000]):,} rows", "Recall@10", "1,000 queries, s", "One query, s")
    approximately(mixed[:1_000_000], asked)


if __name__ == "__main__":
    main()
