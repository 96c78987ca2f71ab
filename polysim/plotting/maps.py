"""`plot`: lays texts out in two dimensions."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from polysim._utils.cores import limited_threads
from polysim._utils.progress import Progress
from polysim._utils.types import Floats, StrPath
from polysim.errors import PolysimError, check_choice, check_count, excerpt, notify
from polysim.languages import SAVED_SCRIPTS, SCRIPT_NAMES
from polysim.loading import ModelLike, default_model, resolve
from polysim.models.calibration import scripts_of
from polysim.plotting.chart import Chart, colour_by, drawing_path, writer_for
from polysim.scoring.metrics import Rows, unit_rows
from polysim.search.dense import DenseVectors
from polysim.tokenization.inputs import list_texts
from polysim.tokenization.tokenizer import TokenizerLike

METHODS = ("tsne", "pca")

_SCRIPT_LABELS = SCRIPT_NAMES | {"other": "Latin or other", None: "No letters"}
_CAPTIONS = {
    "tsne": "t-SNE: near points are alike, but distances between groups mean little",
    "pca": "the first two principal components",
}
_FEWEST_FOR_TSNE = 12  # distinct points
_TSNE_DIMENSIONS = 50


def plot(
    texts: Iterable[str],
    file: StrPath,
    *,
    labels: Iterable[object] | None = None,
    ids: Iterable[object] | None = None,
    model: ModelLike | None = None,
    tokenizer: TokenizerLike | None = None,
    vectors: Rows | None = None,
    method: str = "tsne",
    title: str = "Map",
    seed: int = 1,
    progress: bool | None = None,
) -> Floats:
    """Draw texts or words as points on a map, with similar ones near each other.

    Args:
        texts: The texts or words.
        file: The .html page to explore, or the .svg or .png picture, to write.
        labels: A label for each text, to colour it by. By default points are coloured by script.
        ids: An id for each text, which a page shows.
        model: The model that encodes the texts; by default, the built-in one.
        tokenizer: The tokenizer for the models "bow" and "tfidf".
        vectors: A vector for each text, in place of a model.
        method: "tsne" or "pca". PCA is also used when there are too few distinct points for t-SNE.
        title: The heading of the map.
        seed: The seed of the layout's random numbers.
        progress: Whether to report on standard error; by default, only if that is a terminal.

    Returns:
        The x and y of each text, between -1 and 1.

    Example:
        >>> polysim.plot(["a cat", "a dog", "猫"], "map.html", method="pca").shape
        (3, 2)
    """
    check_choice("method", method, METHODS)
    check_count("seed", seed, 0)
    path, listed = drawing_path(file), list_texts(texts)
    if not listed:
        raise PolysimError("There are no texts to draw. Give at least one.")
    if labels is None:
        labels = [_SCRIPT_LABELS[SAVED_SCRIPTS[script]] for script in scripts_of(listed)]
    names = _one_string_each("labels", labels, listed)
    shown_ids = [] if ids is None else _one_string_each("ids", ids, listed)
    with Progress("encoding", "texts", len(listed), verbose=progress) as bar:
        rows = _encode(listed, model, tokenizer, bar) if vectors is None else _unit_vectors(vectors, listed)
        if method == "tsne" and len(listed) > 5000:
            bar.say(f"laying out {len(listed):,} points by t-SNE, which takes a while; the method pca is instant")
    points, method = _lay_out(rows, method, seed % 2**32)
    caption = f"{len(listed):,} points, by {_CAPTIONS[method]}"
    chart = Chart(str(title), caption, points, listed, names, shown_ids, *colour_by(names))
    writer_for(path).write_map(chart, path)
    return points


def _one_string_each(name: str, values: Iterable[object], texts: list[str]) -> list[str]:
    listed = [] if isinstance(values, str) else ["" if value is None else str(value) for value in values]
    if len(listed) != len(texts):
        raise PolysimError(
            f"There are {len(texts):,} texts and {len(listed):,} {name}. Give a list with one for each text."
        )
    return listed


def _encode(texts: list[str], model: ModelLike | None, tokenizer: TokenizerLike | None, bar: Progress) -> Rows:
    resolved = resolve(model or default_model(tokenizer), tokenizer, lambda: texts)
    encoded = DenseVectors.of(resolved, texts, bar.advance)
    encoded.script_pairs(encoded).check_shared(resolved.shares_space)
    if len(blank := encoded.blank()):
        notify(f"{len(blank):,} texts, such as {excerpt(texts[blank[0]])}, have no known tokens to be placed by.")
    return encoded.rows


def _unit_vectors(vectors: Any, texts: list[str]) -> Rows:
    rows = vectors.tocsr().astype(np.float32) if hasattr(vectors, "tocsr") else np.asarray(vectors, np.float32)
    if rows.ndim != 2 or rows.shape[0] != len(texts) or not np.isfinite(rows.sum()):
        raise PolysimError(f"vectors must have a row of finite numbers for each of the {len(texts):,} texts.")
    return unit_rows(rows)


def _lay_out(rows: Rows, method: str, seed: int) -> tuple[Floats, str]:
    """Return the points, and the method that was used, which is PCA if there are too few for t-SNE."""
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE

    size = min(2 if method == "pca" else _TSNE_DIMENSIONS, *rows.shape)
    if not isinstance(rows, np.ndarray) and size == min(rows.shape):
        rows = rows.toarray()  # the sparse solver cannot give every component
    points = np.zeros((rows.shape[0], max(size, 2)), np.float32)
    if size and abs(rows[1:] - rows[:-1]).sum():  # PCA is undefined if all rows are equal
        with limited_threads():
            points[:, :size] = PCA(size, random_state=seed).fit_transform(rows)
    # Copies are laid out once, since they would fill each other's lists of neighbours.
    distinct, places = np.unique(points.round(5), axis=0, return_inverse=True)
    if method == "tsne" and len(distinct) >= _FEWEST_FOR_TSNE:
        quicker = {"max_iter": 500, "angle": 0.8} if len(distinct) > 2000 else {}
        layout = TSNE(perplexity=min(30, len(distinct) / 4), random_state=seed, **quicker)
        with limited_threads():
            points = layout.fit_transform(distinct)[places.ravel()]
    else:
        points, method = points[:, :2], "pca"
    points = points - (points.min(axis=0) + points.max(axis=0)) / 2
    return points / (np.abs(points).max() or 1), method
