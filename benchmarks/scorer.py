"""How well the built-in model's scorer tells paraphrases from flips, and its speed beside a transformer."""

import lzma
import time
from functools import partial
from itertools import permutations
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score

import polysim
from harness import WIKIPEDIA, best_time, parser, print_header, print_row, read_sentences

PEER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
CORPORA = Path(__file__).parents[1] / "corpora"
LANGUAGES = ("en", "ja", "ko")
KINDS = ("opposite", "negation", "detail", "order")


def read(path: Path) -> list[list[str]]:
    with (lzma.open if path.suffix == ".xz" else open)(path, "rt", encoding="utf-8", newline="\n") as file:
        return [line.rstrip("\n").split("\t") for line in file]


def report_triples(model: polysim.Model, metrics: list[str]) -> None:
    """Each text is compared with the paraphrase, the flip and the one-word synonym of its row."""
    rows = {language: np.array(read(CORPORA / f"triples.{language}.tsv")[1:]) for language in LANGUAGES}
    settings = {"one language": [(a, a) for a in LANGUAGES], "across": list(permutations(LANGUAGES, 2))}
    means = ("Mean of paraphrases", "of flips", "of synonyms")
    print_header("Triples", "Metric", "Paraphrase wins, %", f"By kind: {', '.join(KINDS)}", "Flips at 0.9+, %", *means)
    for name, pairs in settings.items():
        first, second = (np.concatenate([rows[pair[side]] for pair in pairs]) for side in (0, 1))
        for metric in metrics:
            paraphrase, flip, synonym = (
                polysim.similarity(first[:, 1], second[:, column], model=model, metric=metric) for column in (2, 3, 4)
            )
            wins = paraphrase > flip
            by_kind = ", ".join(f"{100 * wins[first[:, 0] == kind].mean():.0f}" for kind in KINDS)
            scores = [f"{scores.mean():.2f}" for scores in (paraphrase, flip, synonym)]
            print_row([name, metric, f"{100 * wins.mean():.0f}", by_kind, f"{100 * (flip >= 0.9).mean():.1f}", *scores])


def report_public_sets(model: polysim.Model, dev: Path, metrics: list[str]) -> None:
    print_header("Set", "Measure", *metrics)
    for file in sorted(dev.glob("flips/*")):
        a, b, labels = zip(*read(file), strict=True)
        scores = [polysim.similarity(a, b, model=model, metric=metric) for metric in metrics]
        is_match = np.array(labels) == "1"
        if is_match.any():
            measure, results = "AUC", [roc_auc_score(is_match, found) for found in scores]
        else:
            measure, results = "Mean of flips", [found.mean() for found in scores]
        print_row([f"flips/{file.name.split('.')[0]}", measure, *(f"{result:.2f}" for result in results)])
    for file in sorted(dev.glob("triples/*")):
        texts, paraphrases, flips, _ = zip(*read(file), strict=True)
        score = partial(polysim.similarity, texts, model=model)
        wins = [(score(paraphrases, metric=metric) > score(flips, metric=metric)).mean() for metric in metrics]
        print_row([f"triples/{file.name.split('.')[0]}", "Paraphrase wins", *(f"{share:.2f}" for share in wins)])


def report_calibration(model: polysim.Model, dev: Path) -> None:
    """Among pairs with about the same value of "same", the share that really state the same thing."""
    sets = {"flips/quora": [(a, b, label == "1") for a, b, label in read(dev / "flips/quora.en.tsv.xz")]}
    sets["sts, rated 4+"] = [(a, b, float(rating) >= 4) for file in dev.glob("sts/*") for a, b, rating in read(file)]
    edges = np.array([0, 0.1, 0.3, 0.5, 0.7, 0.9])
    print_header("Share that match where same is from", *map(str, edges))
    for name, rows in sets.items():
        a, b, is_match = zip(*rows, strict=True)
        bins = edges.searchsorted(polysim.similarity(a, b, model=model, metric="same"), "right") - 1
        print_row([name, *(f"{np.array(is_match)[bins == at].mean():.2f}" for at in range(len(edges)))])


def report_speed(model: polysim.Model, data: Path) -> None:
    from sentence_transformers import SentenceTransformer

    peer = SentenceTransformer(PEER, device="cpu")
    print_header("Pairs", "Count", "polysim, a second", "MiniLM", "Ratio")
    inputs = {"dev/sts": "sts/*", "FLORES": "parallel/flores*", "Quora": "flips/quora*"}
    for name, pattern in inputs.items():
        a, b = zip(*(row[:2] for file in sorted((data / "dev").glob(pattern)) for row in read(file)), strict=True)
        ours = len(a) / best_time(partial(polysim.similarity, a, b, model=model))
        few = slice(None, None, len(a) // 400)
        peer.encode(a[:8])
        start = time.perf_counter()
        peer.similarity_pairwise(peer.encode(a[few]), peer.encode(b[few]))
        theirs = len(a[few]) / (time.perf_counter() - start)
        print_row([name, len(a), round(ours), round(theirs), f"{ours / theirs:.0f}x"])

    print_header("similarity_matrix of", "cosine, seconds", "meaning", "Ratio")
    wikipedia = [text for language in WIKIPEDIA for text in read_sentences(data, language, 100_000)[::30]]
    sts = dict.fromkeys(text for file in sorted(data.glob("dev/sts/*")) for row in read(file) for text in row[:2])
    for name, texts in {"Wikipedia": wikipedia[:10_000], "dev/sts": list(sts)[:10_000]}.items():
        cosine, meaning = (
            best_time(partial(polysim.similarity_matrix, texts, model=model, metric=metric), 2)
            for metric in ("cosine", "meaning")
        )
        print_row([f"{len(texts):,} of {name}", f"{cosine:.2f}", f"{meaning:.2f}", f"{meaning / cosine:.1f}x"])


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--model", default="builtin", help="measure another model; one without a scorer by cosine")
    arguments.add_argument("--only", choices=["quality", "triples", "speed"])
    options = arguments.parse_args()
    model = polysim.load(options.model)
    metrics = ["cosine", "meaning", "same"] if getattr(model, "scorer", None) else ["cosine"]
    if options.only != "speed":
        report_triples(model, metrics)
    if options.only in (None, "quality"):
        report_public_sets(model, options.data / "dev", metrics)
        if "same" in metrics:
            report_calibration(model, options.data / "dev")
    if options.only in (None, "speed"):
        report_speed(model, options.data)


if __name__ == "__main__":
    main()
