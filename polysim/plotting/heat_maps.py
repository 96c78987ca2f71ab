"""`heat_map`: the scores of some texts against each other."""

from collections.abc import Iterable

from polysim._utils.types import Floats, StrPath
from polysim.compare.comparer import Comparer
from polysim.errors import PolysimError
from polysim.loading import ModelLike
from polysim.plotting.chart import drawing_path, writer_for
from polysim.scoring.metrics import Metric, get_metric
from polysim.tokenization.inputs import list_texts
from polysim.tokenization.tokenizer import TokenizerLike

_MOST_TEXTS = 200


def heat_map(
    texts: Iterable[str],
    file: StrPath,
    *,
    model: ModelLike | None = None,
    metric: str | None = None,
    tokenizer: TokenizerLike | None = None,
) -> Floats:
    """Draw every text's score against every other as a grid of coloured cells.

    Args:
        texts: From 1 to 200 texts.
        file: The .html, .svg or .png file to write.
        model: As for `similarity`.
        metric: Any metric of `similarity` or `distance`. The default is that of `similarity`.
        tokenizer: As for `similarity`.

    Returns:
        The matrix of scores.

    Example:
        >>> polysim.heat_map(["a cat", "a dog", "猫"], "scores.html").shape
        (3, 3)
    """
    listed = list_texts(texts)
    _check_count(listed)
    comparer = Comparer(get_metric(metric) if metric else None, model, tokenizer, lambda: listed)
    scores = comparer.score(list(listed), None, paired=False)
    draw_heat_map(listed, scores, comparer.metric, file)
    return scores


def draw_heat_map(texts: list[str], scores: Floats, metric: Metric, file: StrPath) -> None:
    """Write a heat map of the scores. Darker cells are more alike, whether the metric is a similarity or a distance."""
    _check_count(texts)
    top = scores.max() if metric.is_distance or metric.name == "dot" else 1
    shares = (scores / (top or 1)).clip(0, 1)
    darkness = 1 - shares if metric.is_distance else shares
    title = f"{metric.name.capitalize()} {'distance' if metric.is_distance else 'similarity'}"
    path = drawing_path(file)
    writer_for(path).write_heat_map(title, texts, scores, darkness, path)


def _check_count(texts: list[str]) -> None:
    if not 0 < len(texts) <= _MOST_TEXTS:
        raise PolysimError(f"A heat map shows 1 to {_MOST_TEXTS} texts, not {len(texts):,}. For more, use plot.")
