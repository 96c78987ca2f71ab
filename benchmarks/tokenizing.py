"""Every tokenizer's speed, its scores under TF-IDF and BM25, and how well it finds words."""

import lzma
import re
import warnings
from collections import Counter
from itertools import accumulate
from pathlib import Path

import polysim
from harness import RETRIEVAL, STS, best_time, parser, print_header, print_row, read_sentences, retrieval_files

TREEBANKS = {"en": "en_ewt", "ja": "ja_gsd", "ko": "ko_gsd"}
FOR_ALL_LANGUAGES = ["whitespace", "ngram", "icu", "polyglot", "phrases", "pieces", "hf:FacebookAI/xlm-roberta-base"]
FOR_ONE_LANGUAGE = {
    "en": ["icu:stop_words=en"],
    "ja": ["sudachi", "sudachi:lemmas=true", "sudachi:lemmas=true,pos=content"],
    "ko": ["kiwi", "kiwi:lemmas=true", "kiwi:lemmas=true,pos=content"],
}
NOT_SEGMENTS = re.compile("ngram|lemmas|stop_words|pieces")  # their tokens are not comparable with a treebank's words


def spans(words: list[str]) -> Counter[tuple[int, int]]:
    """Return each word's end and length. Only letters and digits count, so punctuation and spaces play no part."""
    lengths = [length for word in words if (length := sum(map(str.isalnum, word)))]
    return Counter(zip(accumulate(lengths), lengths, strict=True))


def segmentation_f1(tokenizer: polysim.Tokenizer, file: Path) -> float:
    right = found = gold = 0
    for sentence in filter(str.strip, lzma.decompress(file.read_bytes()).decode().split("\n\n")):
        words = spans(list(map(tokenizer._fold, re.findall(r"^\d+\t([^\t]+)", sentence, re.MULTILINE))))
        tokens = spans(tokenizer(re.search(r"^# text = (.*)", sentence, re.MULTILINE)[1]))
        right += (words & tokens).total()
        found += tokens.total()
        gold += words.total()
    return 2 * right / (found + gold)


def measure(name: str, language: str, texts: list[str], data: Path) -> None:
    dev = data / "dev"
    tokenizer = polysim.get_tokenizer(name).fit(texts)
    tokenizer.batch(texts[:9])  # loads any dictionary before the timing starts
    speed = len("".join(texts).encode()) / 1e6 / best_time(lambda: tokenizer.batch(texts), 1)
    similarity = polysim.evaluate("sts", dev / "sts" / STS[language], "tfidf", tokenizer=tokenizer).scores["spearman"]
    ndcg = polysim.evaluate("retrieval", retrieval_files(data, language), "bm25", tokenizer=tokenizer).scores["ndcg@10"]
    treebank = dev / "segmentation" / f"{TREEBANKS[language]}.conllu.xz"
    f1 = "" if NOT_SEGMENTS.search(name) else f"{100 * segmentation_f1(tokenizer, treebank):.1f}"
    print_row([language, f"`{name}`", f"{speed:.1f}", f"{100 * similarity:.1f}", f"{100 * ndcg:.1f}", f1])


def main() -> None:
    data = parser(__doc__).parse_args().data
    warnings.simplefilter("ignore", polysim.PolysimWarning)
    print_header("Text", "Tokenizer", "MB/s", "Similarity", "Retrieval", "Segmentation F1")
    for language in RETRIEVAL:
        texts = read_sentences(data, language, 10_000)
        for name in FOR_ALL_LANGUAGES + FOR_ONE_LANGUAGE[language]:
            measure(name, language, texts, data)


if __name__ == "__main__":
    main()
