"""LSA from raw text beside scikit-learn's TfidfVectorizer and TruncatedSVD, in one process."""

from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import make_pipeline

import polysim
from harness import best_time, parser, print_header, print_row, read_texts, wikipedia
from quality import class_accuracy, read_classes


def compare(language: str, texts: list[str], labels, held_out: list[str]) -> None:
    analyzer = {} if language == "en" else {"analyzer": "char_wb", "ngram_range": (1, 2)}
    peer = make_pipeline(TfidfVectorizer(sublinear_tf=True, **analyzer), TruncatedSVD(100, random_state=1))
    models = []
    repeats = 3 if len(texts) < 5000 else 1
    theirs = best_time(lambda: peer.fit(texts), repeats)
    ours = best_time(lambda: models.append(polysim.train(texts, "lsa")), repeats)
    accuracy = [class_accuracy(encode(held_out), labels) for encode in (peer.transform, models[-1].encode)]
    print_row([language, f"{len(texts):,}", f"{theirs:.2f}", f"{ours:.2f}", f"{theirs / ours:.1f}x", *accuracy])


def main() -> None:
    data = parser(__doc__).parse_args().data
    print_header("Text", "Paragraphs", "scikit-learn, s", "polysim, s", "Speed", "Accuracy: scikit-learn", "polysim")
    for language in ("en", "ja", "ko"):
        texts = read_texts(wikipedia(data, language))
        for size in (1000, 50_000):
            compare(language, texts[:size], *read_classes(data, f"sib200-{language}"))


if __name__ == "__main__":
    main()
