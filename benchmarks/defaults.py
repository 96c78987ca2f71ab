"""The measurements behind word2vec's defaults: each language's Wikipedia under a few settings."""

from pathlib import Path

import numpy as np

import polysim
from harness import STS, parser, print_header, print_row, wikipedia

SETTINGS: dict[str, dict[str, object]] = {
    "skipgram, defaults": {},
    "skipgram, gensim's": {"alpha": 0.025, "sample": 1e-3},
    "cbow, defaults": {"method": "cbow"},
    "cbow, gensim's": {"method": "cbow", "alpha": 0.025, "sample": 1e-3},
}


def measure(model: polysim.WordModel, language: str, dev: Path) -> list[object]:
    words = [polysim.evaluate("words", file, model) for file in dev.glob(f"words/sim.{language}.*")]
    row: list[object] = [float(np.mean([result.scores["spearman"] for result in words]))]
    for pooling in ("sif", "mean"):
        model.pooling = pooling
        row.append(polysim.evaluate("sts", dev / "sts" / STS[language], model).scores["spearman"])
    return row


def main() -> None:
    data = parser(__doc__).parse_args().data
    print_header("Text", "Settings", "Word similarity", "Sentences, SIF", "Sentences, mean")
    for language in STS:
        for name, options in SETTINGS.items():
            model = polysim.train(wikipedia(data, language), subwords=False, progress=False, **options)
            print_row([language, name, *measure(model, language, data / "dev")])


if __name__ == "__main__":
    main()
