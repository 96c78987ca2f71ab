"""What `everything.py` times: each feature as a command, as a call, and in its best peer.

Code runs in a new process, in a folder that has `texts.txt`, `others.txt`, `pairs.tsv`, `queries.txt`, `questions.txt`,
`relations.tsv`, `vectors.bin`, `model/` and `static/`. It is given `texts`, `others`, `queries` and `language`.
"""

from typing import NamedTuple

from harness import flags


class Feature(NamedTuple):
    command: str  # several are joined by &&
    call: str
    peer: str = ""
    peer_setup: str = ""
    peer_call: str = ""
    large: int = 50_000  # the number of sentences in the large run


# What gensim's users write: MeCab for Japanese and, as the quickest way for the others, a regular expression.
TOKENIZER_SCRIPT = """
import os, re, gensim
split = re.compile(r"\\w+").findall
if language == "ja":
    import fugashi
    split = lambda text, tag=fugashi.Tagger("-Owakati").parse: tag(text).split()
def tokenized(texts):
    with open("tokens.txt", "w", encoding="utf-8") as file:
        file.writelines(" ".join(split(text.lower())) + "\\n" for text in texts)
    return {"corpus_file": "tokens.txt", "workers": os.cpu_count()}
"""
_TFIDF = """
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
tfidf = TfidfVectorizer(**({} if language == "en" else {"analyzer": "char", "ngram_range": (1, 2)}))
"""
_STATIC = "import numpy, model2vec; static = model2vec.StaticModel.from_pretrained('static')"
_SEMHASH = f"{_STATIC}; from semhash import SemHash"
_VECTORS = "import gensim; load = lambda: gensim.models.KeyedVectors.load_word2vec_format('vectors.bin', binary=True)"
_BM25S = """
import bm25s
bigrams = {} if language == "en" else {"token_pattern": r"(?=(\\w\\w?))"}
split = lambda texts: bm25s.tokenize(texts, show_progress=False, **bigrams)
"""


def _training(method: str, peer_call: str = "", **options: object) -> Feature:
    """Describe a training method. If it has a peer in gensim, both run with gensim's defaults."""
    if peer_call:
        options = {"sample": 1e-3, "alpha": 0.025, "min_count": 5, "epochs": 5} | options
    command = f"train texts.txt -o out -q -t icu --method {method} {' '.join(flags(options))}"
    call = f"polysim.train(texts, {method!r}, tokenizer='icu', **{options}).save('out')"
    if not peer_call:
        return Feature(command, call)
    return Feature(command, call, "gensim", TOKENIZER_SCRIPT, f"gensim.models.{peer_call}.save('out.gensim')")


def _searching(model: str, *peer: str) -> Feature:
    return Feature(
        f"index texts.txt -o index -q -m {model} && search index --queries queries.txt -o out.jsonl",
        f"index = polysim.Index({model!r}); index.add(texts); index.search_each(queries)",
        *peer,
    )


FEATURES = {
    "icu": Feature(
        "tokenize --file texts.txt -t icu",
        "polysim.get_tokenizer('icu').batch(texts)",
        "polyglot",
        "import logging; logging.disable(); from polyglot.text import Text",
        "[Text(text).words for text in texts]",
    ),
    "tfidf": Feature(
        "train texts.txt -o out -q --method tfidf",
        "polysim.TfidfVectorizer().fit_transform(texts)",
        "scikit-learn",
        _TFIDF,
        "tfidf.fit_transform(texts)",
    ),
    "lsa": Feature(
        "train texts.txt -o out -q --method lsa",
        "polysim.train(texts, 'lsa')",
        "scikit-learn",
        _TFIDF,
        "TruncatedSVD(100).fit(tfidf.fit_transform(texts))",
    ),
    "compare": Feature(
        "compare --metric cosine --pairs pairs.tsv",
        "polysim.similarity(texts, others, metric='cosine')",
        "model2vec",
        _STATIC,
        "(static.encode(texts) * static.encode(others)).sum(axis=1)",
    ),
    "matrix": Feature(
        "",
        "polysim.similarity_matrix(texts, metric='cosine')",
        "model2vec",
        f"{_STATIC}; from sklearn.metrics.pairwise import cosine_similarity",
        "cosine_similarity(static.encode(texts))",
        large=10_000,
    ),
    "bm25": _searching(
        "bm25",
        "bm25s",
        _BM25S,
        "peer = bm25s.BM25(); peer.index(split(texts), show_progress=False)\n"
        "peer.retrieve(split(queries), k=10, show_progress=False)",
    ),
    "dense": _searching(
        "builtin",
        "model2vec, faiss",
        f"{_STATIC}; import faiss",
        "flat = faiss.IndexFlatIP(256); flat.add(static.encode(texts)); flat.search(static.encode(queries), 10)",
    ),
    "hybrid": _searching("hybrid"),
    "dedupe": Feature(
        "dedupe texts.txt -q -o out.txt",
        "polysim.dedupe(texts)",
        "semhash",
        _SEMHASH,
        "SemHash.from_records(texts, model=static).self_deduplicate(threshold=0.9)",
        large=20_000,
    ),
    "match": Feature(
        "match texts.txt others.txt -q -o out.jsonl",
        "polysim.match(texts, others)",
        "semhash",
        _SEMHASH,
        "SemHash.from_records(others, model=static).deduplicate(texts, threshold=0.5)",
        large=20_000,
    ),
    "plot": Feature(
        "plot texts.txt -q -o out.html",
        "polysim.plot(texts, 'out.html')",
        "model2vec, scikit-learn",
        f"{_STATIC}; from sklearn.manifold import TSNE",
        "TSNE(n_jobs=-1).fit_transform(static.encode(texts))",
        large=3000,
    ),
    "neighbors": Feature(
        "neighbors -m vectors.bin --each {words}",
        "words = polysim.load('vectors.bin').words; words.most_similar_each(words.keys[:100])",
        "gensim",
        _VECTORS,
        "words = load(); [words.most_similar(word) for word in words.index_to_key[:100]]",
    ),
    "evaluate": Feature(
        "evaluate analogies questions.txt -m vectors.bin",
        "polysim.evaluate('analogies', 'questions.txt', 'vectors.bin')",
        "gensim",
        _VECTORS,
        "load().evaluate_word_analogies('questions.txt')",
    ),
    "export": Feature(
        "export -m vectors.bin -o out.txt",
        "polysim.export(polysim.load('vectors.bin'), 'out.txt')",
        "gensim",
        _VECTORS,
        "load().save_word2vec_format('out.txt')",
    ),
    "skipgram": _training("skipgram", "Word2Vec(**tokenized(texts), sg=1)", subwords=False),
    "cbow": _training("cbow", "Word2Vec(**tokenized(texts))", subwords=False),
    "subwords": _training("skipgram", "FastText(**tokenized(texts), sg=1)", subwords=True),
    "doc2vec": _training("pv-dbow", "Doc2Vec(**tokenized(texts), dm=0, epochs=10)", epochs=10),
    "glove": _training("glove"),
    "ppmi": _training("ppmi"),
    "pairs": Feature(
        "train pairs.tsv -o out -q --method pairs --epochs 3",
        "polysim.train(zip(texts, others), 'pairs', epochs=3).save('out')",
        large=10_000,
    ),
    "retrofit": Feature("retrofit relations.tsv -m model -o out -q", "polysim.retrofit('model', 'relations.tsv')"),
    "align": Feature(
        "align relations.tsv -m model -m model --languages a,b -o out",
        "polysim.align({'a': 'model', 'b': 'model'}, 'relations.tsv')",
    ),
}
