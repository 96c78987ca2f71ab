"""polysim and gensim on lower-cased English Wikipedia: whole process, from the file to a saved model."""

import os
import tempfile
from pathlib import Path

from gensim.models import KeyedVectors, Word2Vec

import polysim
from harness import POLYSIM, flags, parser, print_header, print_row, run_process, run_python, write_english

SETTINGS = {"window": 5, "negative": 5, "sample": 1e-3, "alpha": 0.025, "min_count": 5, "epochs": 5}


def quality(vectors: KeyedVectors, data: Path) -> tuple[float, float]:
    """gensim judges both: analogies among the top 30,000 words, and WordSim-353."""
    words = data / "dev" / "words"
    accuracy, _ = vectors.evaluate_word_analogies(str(words / "analogy.en.google.txt"), restrict_vocab=30_000)
    _, spearman, _ = vectors.evaluate_word_pairs(str(words / "sim.en.wordsim353.tsv"))
    return float(accuracy), float(spearman[0])


def compare(method: str, settings: dict[str, object], text: Path, data: Path) -> None:
    saved = text.parent / method
    keywords = settings | {"corpus_file": str(text), "sg": int(method == "skipgram")}
    code = f"import gensim; gensim.models.Word2Vec(**{keywords}).save({f'{saved}.gensim'!r})"
    theirs = run_python(code)
    their_quality = quality(Word2Vec.load(f"{saved}.gensim").wv, data)
    print_row([method, "gensim", f"{theirs.seconds:.1f}", "", round(theirs.megabytes), *their_quality])

    ours = run_process(
        *POLYSIM, "train", text, "-o", saved, "-q", "-t", "whitespace", "--method", method, *flags(settings)
    )
    polysim.export(polysim.load(saved).words, f"{saved}.bin")
    our_quality = quality(KeyedVectors.load_word2vec_format(f"{saved}.bin", binary=True), data)
    ratio = f"{theirs.seconds / ours.seconds:.1f}x"
    print_row([method, "polysim", f"{ours.seconds:.1f}", ratio, round(ours.megabytes), *our_quality])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--vector-size", type=int, default=100)
    arguments.add_argument("--methods", nargs="+", default=["skipgram", "cbow"])
    arguments.add_argument("--hs", action="store_true", help="hierarchical softmax in place of negative sampling")
    options = arguments.parse_args()
    settings = SETTINGS | {"vector_size": options.vector_size, "workers": os.cpu_count()}
    settings |= {"hs": True, "negative": 0} if options.hs else {}
    with tempfile.TemporaryDirectory() as scratch:
        text, small = write_english(options.data, Path(scratch) / "text.txt"), Path(scratch) / "small.txt"
        small.write_bytes(b"\n".join(text.read_bytes().splitlines()[:2000]))

        os.environ["NUMBA_CACHE_DIR"] = scratch
        first, second = (run_process(*POLYSIM, "train", small, "-o", f"{small}.model", "-q") for _ in range(2))
        print(f"On 1 MB: {first.seconds:.1f} s while kernels compile, and {second.seconds:.1f} s after.")
        print_header("Method", "Program", "Seconds", "Speed", "Peak MB", "Analogies", "WordSim-353")
        for method in options.methods:
            compare(method, settings, text, options.data)


if __name__ == "__main__":
    main()
