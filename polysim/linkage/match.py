"""`match`: pairs the rows of two collections."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from polysim.errors import PolysimError, check_count, check_number
from polysim.linkage.differences import contradict, difference
from polysim.linkage.margins import NEIGHBOURS, Candidate, find_candidates
from polysim.loading import ModelLike, default_model, resolve
from polysim.tokenization.inputs import list_texts
from polysim.tokenization.tokenizer import TokenizerLike

THRESHOLD, MARGIN = 0.5, 1.1

_SPARE_CANDIDATES = 7


class Match(NamedTuple):
    """A text of the first collection and its partner in the second.

    Attributes:
        a: The position of the text in `texts_a`.
        b: The position of its partner in `texts_b`.
        score: Their similarity.
        margin: That similarity, divided by the mean similarity of the two texts to their nearest neighbours.
        differs: A detail to check, which is "code", "number", "negation" or "order", or else None.

    Example:
        >>> pair = polysim.match(["green tea"], ["coffee", "green tea"]).matches[0]
        >>> pair.a, pair.b
        (0, 1)
    """

    a: int
    b: int
    score: float
    margin: float
    differs: str | None


@dataclass(frozen=True)
class Matching:
    """What `match` returns.

    Attributes:
        matches: The pairs, in the order of `texts_a`. A text's best partner comes first.
        unmatched_a: The positions in `texts_a` that have no partner.
        unmatched_b: The same for `texts_b`.

    Example:
        >>> polysim.match(["green tea"], ["coffee", "green tea"]).unmatched_b
        [0]
    """

    matches: list[Match]
    unmatched_a: list[int]
    unmatched_b: list[int]

    def __repr__(self) -> str:
        unmatched = f"{len(self.unmatched_a):,} and {len(self.unmatched_b):,} unmatched"
        return f"<Matching: {len(self.matches):,} matches; {unmatched}>"


def match(
    texts_a: Iterable[str],
    texts_b: Iterable[str],
    k: int = 1,
    *,
    one_to_one: bool = False,
    threshold: float = THRESHOLD,
    margin: float | None = None,
    model: ModelLike | None = None,
    tokenizer: TokenizerLike | None = None,
    review: bool = True,
    progress: bool | None = None,
) -> Matching:
    """Find for each text of one collection its partners in another, such as translations or the same products.

    Args:
        texts_a: The texts to find partners for.
        texts_b: The texts to find them among.
        k: The most partners for a text of `texts_a`.
        one_to_one: Use no text of `texts_b` twice.
        threshold: The least similarity of partners.
        margin: The least ratio of that similarity to the two texts' mean similarity to their nearest neighbours. By
            default it is 1.1 if `k` is 1, and otherwise 0, since several good partners leave each other no margin.
        model: The model that scores the texts; by default, the built-in one.
        tokenizer: The tokenizer for the models "bow" and "tfidf".
        review: Never pair texts whose numbers or codes contradict each other, and note smaller differences.
        progress: Whether to report on standard error; by default, only if that is a terminal.

    Returns:
        The pairs, and the positions in each collection that were left without a partner.

    Example:
        >>> result = polysim.match(["I like cats.", "It is raining."], ["雨が降っています。", "猫が好きです。"])
        >>> [(pair.a, pair.b) for pair in result.matches]
        [(0, 1), (1, 0)]
    """
    check_count("k", k)
    check_number("threshold", threshold, 0, 1)
    margin = (MARGIN if k == 1 else 0) if margin is None else margin
    check_number("margin", margin, 0, NEIGHBOURS)
    if one_to_one and k > 1:
        raise PolysimError("With one_to_one a text has one partner, so k cannot be more. Leave one of them out.")
    a, b = _Side(list_texts(texts_a)), _Side(list_texts(texts_b))
    matches: list[Match] = []
    if a.texts and b.texts:
        resolved = resolve(model or default_model(tokenizer), tokenizer, lambda: a.texts + b.texts)
        found = find_candidates(a.texts, b.texts, resolved, k + _SPARE_CANDIDATES, threshold, margin, progress)
        pairs = _ranked(found, a.texts, b.texts, margin, review)
        matches = _one_to_one(pairs, a, b) if one_to_one else _best_of_each(pairs, a, b, k)
    return Matching(matches, a.others(one.a for one in matches), b.others(one.b for one in matches))


class _Side:
    """The distinct texts of one collection, and the positions at which each of them stands.

    Copies of a text are scored once, because as each other's nearest neighbours they would leave no margin.
    """

    def __init__(self, texts: list[str]) -> None:
        places: dict[str, list[int]] = {}
        for place, text in enumerate(texts):
            places.setdefault(text, []).append(place)
        self.texts, self.places, self._size = list(places), list(places.values()), len(texts)

    def others(self, places: Iterable[int]) -> list[int]:
        return sorted(set(range(self._size)).difference(places))


def _ranked(found: list[Candidate], a: list[str], b: list[str], least_margin: float, review: bool) -> list[Match]:
    """Return the candidates that pass, the surest first.

    Near copies come before pairs with a high margin, so that the same words in another order cannot win.
    """
    sure, likely = [], []
    for row, other, score, margin, needs_no_margin in found:
        differs = difference(a[row], b[other]) if review and a[row] != b[other] else None
        if needs_no_margin and not differs:
            sure.append(Match(row, other, score, margin, None))
        elif margin >= least_margin and not (differs and contradict(a[row], b[other])):
            likely.append(Match(row, other, score, margin, differs))
    return sorted(sure, key=lambda pair: -pair.score) + sorted(likely, key=lambda pair: -pair.margin)


def _best_of_each(pairs: list[Match], a: _Side, b: _Side, k: int) -> list[Match]:
    partners: dict[int, list[Match]] = {}
    for pair in pairs:
        chosen = partners.setdefault(pair.a, [])
        chosen += (pair._replace(b=place) for place in islice(b.places[pair.b], k - len(chosen)))
    placed = (
        pair._replace(a=place) for text, chosen in partners.items() for place in a.places[text] for pair in chosen
    )
    return sorted(placed, key=lambda pair: pair.a)


def _one_to_one(pairs: list[Match], a: _Side, b: _Side) -> list[Match]:
    free_a, free_b = ([places[::-1] for places in side.places] for side in (a, b))
    matches = []
    for pair in pairs:
        while free_a[pair.a] and free_b[pair.b]:
            matches.append(pair._replace(a=free_a[pair.a].pop(), b=free_b[pair.b].pop()))
    return sorted(matches)
