"""Tokenizing, TF-IDF and cosines beside polyglot and scikit-learn, in one process."""

import logging
from functools import partial

import numpy as np
from polyglot.text import Text
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.metrics.pairwise import cosine_similarity

import polysim
from harness import WIKIPEDIA, best_time, parser, print_header, print_row, read_texts, wikipedia


def race(task: str, size: str, peer: str, ours: partial[object], theirs: partial[object]) -> None:
    our_seconds, their_seconds = best_time(ours, 2), best_time(theirs, 2)
    print_row([task, size, our_seconds, peer, their_seconds, f"{their_seconds / our_seconds:.1f}x"])


def polyglot_words(texts: list[str], language: str) -> list[object]:
    return [Text(text, hint_language_code=language).words for text in texts]


def main() -> None:
    data = parser(__doc__).parse_args().data
    logging.disable()
    print_header("Task", "Input", "Seconds", "Peer", "Its seconds", "Speed")
    for language in WIKIPEDIA:
        paragraphs = read_texts(wikipedia(data, language))
        peer_options = {} if language == "en" else {"analyzer": "char", "ngram_range": (1, 2)}
        for count in (500, 30_000):
            texts, size = paragraphs[-count:], f"{count:,} {language} paragraphs"
            ours, theirs = polysim.TfidfVectorizer(), TfidfVectorizer(**peer_options)
            race(
                "TF-IDF", size, "scikit-learn", partial(ours.fit_transform, texts), partial(theirs.fit_transform, texts)
            )
        texts = paragraphs[-5000:]
        icu = partial(polysim.get_tokenizer("icu").batch, texts)
        race("icu", f"5,000 {language} paragraphs", "polyglot", icu, partial(polyglot_words, texts, language))
    vectors = np.random.default_rng(0).normal(size=(5000, 256)).astype(np.float32)
    ours, theirs = partial(polysim.similarity_matrix, vectors), partial(cosine_similarity, vectors)
    race("All cosines", "5,000 x 256", "scikit-learn", ours, theirs)


if __name__ == "__main__":
    main()
