"""polysim and gensim on Wikipedia: whole process, from the file to a saved model."""

import os
import tempfile
from pathlib import Path
from unittest.mock import patch

from gensim.models import KeyedVectors, Word2Vec

import polysim
from features import TOKENIZER_SCRIPT
from harness import (
    POLYSIM,
    Measurement,
    flags,
    parser,
    print_header,
    print_row,
    read_texts,
    run_process,
    run_python,
    wikipedia,
    write_english,
)
from quality import word_similarity

SETTINGS = {"window": 5, "negative": 5, "sample": 1e-3, "alpha": 0.025, "min_count": 5, "epochs": 5}
SETTINGS["workers"] = os.cpu_count()
AVX2 = {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi2"}


def quality(vectors: KeyedVectors, data: Path) -> tuple[float, float]:
    """Score either program's vectors with gensim: analogies among the top 30,000 words, and WordSim-353."""
    words = data / "dev" / "words"
    accuracy, _ = vectors.evaluate_word_analogies(str(words / "analogy.en.google.txt"), restrict_vocab=30_000)
    _, spearman, _ = vectors.evaluate_word_pairs(str(words / "sim.en.wordsim353.tsv"))
    return float(accuracy), float(spearman[0])


def train(text: Path, *more: object) -> Measurement:
    return run_process(*POLYSIM, "train", text, "-o", text.with_name("model"), "-q", *more)


def report(what: list[object], run: Measurement, peer: Measurement, *scores: float) -> None:
    speed = "" if run is peer else f"{peer.seconds / run.seconds:.1f}x"
    print_row([*what, f"{run.seconds:.1f}", speed, round(run.megabytes), *scores])


def start_up(small: Path) -> None:
    with patch.dict(os.environ, NUMBA_CACHE_DIR=str(small.parent)):
        first, later = train(small), min(train(small) for _ in range(5))
        brief = min(train(small, *flags(SETTINGS)) for _ in range(5))
    imports = min(run_python("import torch, numba") for _ in range(5)).seconds
    print(f"On 1 MB: {first.seconds:.1f} s while kernels compile. Importing torch and Numba takes {imports:.2f} s.")
    for name, run in ("defaults", later), ("gensim's settings", brief):
        print(f"Later, with {name}: {run.seconds:.2f} s, {run.seconds / imports:.2f} times that.")


def english(method: str, settings: dict[str, object], text: Path, small: Path, data: Path) -> None:
    saved = text.with_name("model")
    what = [method, settings["vector_size"]]
    keywords = settings | {"corpus_file": str(text), "sg": int(method == "skipgram")}
    theirs = run_python(f"import gensim; gensim.models.Word2Vec(**{keywords}).save({f'{saved}.gensim'!r})")
    report([*what, "gensim"], theirs, theirs, *quality(Word2Vec.load(f"{saved}.gensim").wv, data))
    options = "-t", "whitespace", "--method", method, *flags(settings)
    for program, environment in ("polysim", {}), ("polysim, AVX2", AVX2):
        with patch.dict(os.environ, environment):
            train(small, *options)  # compiles the kernels for these instructions
            ours = train(text, *options)
        polysim.export(polysim.load(saved).words, f"{saved}.bin")
        scores = quality(KeyedVectors.load_word2vec_format(f"{saved}.bin", binary=True), data)
        report([*what, program], ours, theirs, *scores)


def raw(language: str, text: Path, data: Path) -> None:
    text.write_text("\n".join(read_texts(wikipedia(data, language))), "utf-8")
    call = (
        f"gensim.models.Word2Vec(**tokenized(open({str(text)!r}, encoding='utf-8')) | {SETTINGS}, sg=1).save('gensim')"
    )
    theirs = run_python(f"language = {language!r}\n{TOKENIZER_SCRIPT}\nos.chdir({str(text.parent)!r})\n{call}")
    peer = Word2Vec.load(str(text.with_name("gensim"))).wv
    score = word_similarity(lambda words: [peer.get_mean_vector([word]) for word in words], data, language)
    report([language, "A script and gensim"], theirs, theirs, score)
    for program, more in ("polysim, the same settings", ["--no-subwords", *flags(SETTINGS)]), ("polysim, defaults", []):
        ours = train(text, *more)
        words = polysim.load(text.with_name("model")).words
        score = word_similarity(lambda asked, words=words: words.embed(asked).vectors, data, language)
        report([language, program], ours, theirs, score)


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--vector-sizes", type=int, nargs="*", default=[100, 300])
    arguments.add_argument("--raw", nargs="*", default=["ja", "ko"], help="languages to train on untokenized")
    arguments.add_argument("--hs", action="store_true", help="hierarchical softmax in place of negative sampling")
    options = arguments.parse_args()
    settings = SETTINGS | ({"hs": True, "negative": 0} if options.hs else {})
    with tempfile.TemporaryDirectory() as scratch:
        text = write_english(options.data, Path(scratch) / "text.txt")
        small = Path(scratch) / "small.txt"
        small.write_bytes(text.read_bytes()[:1_000_000].rpartition(b"\n")[0])
        start_up(small)
        print_header("Method", "Size", "Program", "Seconds", "Speed", "Peak MB", "Analogies", "WordSim-353")
        for size in options.vector_sizes:
            for method in ("skipgram", "cbow"):
                english(method, settings | {"vector_size": size}, text, small, options.data)
        print_header("Text", "Program", "Seconds", "Speed", "Peak MB", "Word similarity")
        for language in options.raw:
            raw(language, text, options.data)


if __name__ == "__main__":
    main()
