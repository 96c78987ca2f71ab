"""How well a search finds the texts that are known to answer some queries."""

from pathlib import Path

import numpy as np

from polysim.errors import PolysimError, excerpt
from polysim.evaluation.result import Evaluation
from polysim.io.collection import Collection, read_collection
from polysim.io.column_names import fold_name
from polysim.io.read_options import ReadOptions
from polysim.loading import ModelLike
from polysim.search.index import Index
from polysim.tokenization.tokenizer import TokenizerLike

# A queries file is searched for these from the left, since its "id" may be the query's own; a corpus from the right.
_ID_NAMES = ("relevant", "relevant_id", "doc_id", "docid", "document_id", "corpus_id", "id")


def evaluate_retrieval(
    corpus_file: Path,
    queries_file: Path,
    model: ModelLike,
    tokenizer: TokenizerLike | None,
    column: str | int | None,
    read_options: ReadOptions,
    k: int,
) -> Evaluation:
    """Search the corpus for each query, and return the mean nDCG and recall of the first `k` hits.

    Both files have an id and a text in each row. A query that is repeated has several relevant texts.
    """
    corpus, queries = (read_collection(file, column, read_options=read_options) for file in (corpus_file, queries_file))
    ids = _ids(corpus, _ID_NAMES[::-1])
    relevant: dict[str, set[str]] = {}
    known = set(ids)
    for record, id in zip(queries.records, _ids(queries, _ID_NAMES), strict=True):
        if id not in known:
            raise PolysimError(
                f"{queries_file}, line {record.line}: the id {excerpt(id)} is not in {corpus_file}. Give the corpus "
                "first and the queries second, each with an id and a text in every row."
            )
        relevant.setdefault(record.text, set()).add(id)
    if len(known) < len(ids):
        raise PolysimError(f"{corpus_file} repeats some ids. Give the corpus first and the queries second.")

    index = Index(model, tokenizer=tokenizer)
    index.add(corpus.texts, ids)
    results = index.search_each(list(relevant), k)
    discounts = 1 / np.log2(np.arange(min(k, len(ids))) + 2)
    ndcg, recall = [], []
    for wanted, hits in zip(relevant.values(), results, strict=True):
        ranks = [rank for rank, hit in enumerate(hits) if hit.id in wanted]
        ndcg.append(discounts[ranks].sum() / discounts[: len(wanted)].sum())
        recall.append(len(ranks) / len(wanted))
    scores: dict[str, float | None] = {f"ndcg@{k}": float(np.mean(ndcg)), f"recall@{k}": float(np.mean(recall))}
    return Evaluation(scores, sum(map(bool, results)) / len(results), len(results))


def _ids(collection: Collection, usual_names: tuple[str, ...]) -> list[str]:
    """Return the id column: the first that has one of the usual names, or else the one of two that is not the text."""
    table = collection.files[0].table
    names = list(map(fold_name, table.names)) if table else []
    for name in usual_names:
        if name in names:
            return collection.column(name)
    if len(names) != 2:
        raise PolysimError(
            f"{collection.path} must be a table of two columns, an id and a text, or have a column named id."
        )
    first, second = collection.column(1), collection.column(2)
    return second if first == collection.texts else first
