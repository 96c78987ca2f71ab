"""`heat_map`: the scores of some texts against each other."""

from collections.abc import Iterable
from pathlib import Path

from polysim._utils.types import Floats, StrPath
from polysim.compare.similarity import Comparer
from polysim.errors import PolysimError
from polysim.loading import ModelLike
from polysim.plotting.chart import drawing_path, is_page
from polysim.scoring.metrics import Metric, get_metric
from polysim.tokenization.inputs import list_texts
from polysim.tokenization.tokenizer import TokenizerLike

_MOST_TEXTS = 200


def heat_map(
    texts: Iterable[str],
    file: StrPath,
    *,
    model: ModelLike | None = None,
    metric: str = "cosine",
    tokenizer: TokenizerLike | None = None,
) -> Floats:
    """Draw every text's score against every other to an .html, .svg or .png file, and return the scores."""
    listed, chosen = list_texts(texts), get_metric(metric)
    _check(listed)
    scores = Comparer(chosen, model, tokenizer, lambda: listed).score(list(listed), None, paired=False)
    draw_heat_map(listed, scores, chosen, drawing_path(file))
    return scores


def draw_heat_map(texts: list[str], scores: Floats, metric: Metric, path: Path) -> None:
    """Darker is more alike, for a distance too."""
    _check(texts)
    top = scores.max() if metric.is_distance or metric.name == "dot" else 1
    shares = (scores / (top or 1)).clip(0, 1)
    darkness = 1 - shares if metric.is_distance else shares
    title = f"{metric.name.capitalize()} {'distance' if metric.is_distance else 'similarity'}"
    if is_page(drawing_path(path)):
        from polysim.plotting.pages import write_heat_page

        write_heat_page(title, texts, scores, darkness, path)
    else:
        from polysim.plotting.pictures import write_heat_picture

        write_heat_picture(title, texts, scores, darkness, path)


def _check(texts: list[str]) -> None:
    if not 0 < len(texts) <= _MOST_TEXTS:
        raise PolysimError(f"A heat map shows 1 to {_MOST_TEXTS} texts, not {len(texts):,}. For more, use plot.")
