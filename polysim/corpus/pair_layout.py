"""Works out which columns of a table of pairs are texts that match, which are negatives, and which is the label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from polysim.corpus.labels import are_binary, is_missing, label_value
from polysim.errors import PolysimError, excerpt, notify
from polysim.io.column_names import fold_name
from polysim.io.columns import example_columns
from polysim.io.delimited import parse_number
from polysim.io.tables import Table
from polysim.languages import main_script

_RATING_NAME = re.compile(r"(\w+_)?(scores?|ratings?|similarity|sim|relatedness)|スコア|類似度|점수|유사도")
_LABEL_NAME = re.compile(
    r"(\w+_)?(labels?|judge?ment)|gold|(is_)?(duplicate|match|paraphrase|similar|same)|ラベル|라벨|레이블"
)
_NEGATIVE_NAME = re.compile(r"(\w+_)?(neg|negatives?|contradiction)(_\w+|\d+)?|負例|오답")
_POSITIVE_NAME = re.compile(r"(\w+_)?(pos|positives?|entailment)(_\w+|\d+)?|正例|정답")
_ANCHOR_NAME = re.compile(r"anchor|query|question1?|premise|(sent|sentence|text)_?[01a]?")
_ID_NAME = re.compile(r"(\w+_|[gpqsu]|uu|gu|pair)?(id|idx|index)_?\d*|no\.?|番号|번호")
_LANGUAGE_NAME = re.compile(
    r"(en|ja|jp|ko|kr|zh|fr|de|es|it|pt|ru|nl|vi|th|ar|hi)(_\w+)?|eng|jpn|kor"
    r"|english|japanese|korean|chinese|french|german|spanish|\w+[語어]"
)
_SAMPLE_ROWS = 500
_MOST_CATEGORIES = 30
_LONGEST_CATEGORY = 24  # characters


@dataclass(frozen=True, eq=False)
class Column:
    """A column of a file, or one position or key of Python rows. `name` is its number if there is no header."""

    at: int
    name: str
    cells: Sequence[str]
    holds_strings: bool = True

    def is_named(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.fullmatch(re.sub(r"[ -]", "_", fold_name(self.name))))

    @property
    def has_name(self) -> bool:
        return not self.name.isdigit()

    @cached_property
    def sample(self) -> Sequence[str]:
        """Cells from the whole length of the column, since a file may be sorted by its label."""
        return self.cells[:: 1 + len(self.cells) // _SAMPLE_ROWS]

    @cached_property
    def filled(self) -> list[str]:
        """The cells of the sample that are not blank."""
        return [cell for cell in self.sample if not is_missing(cell)]

    @cached_property
    def distinct(self) -> set[str]:
        return {cell for cell in set(self.cells) if not is_missing(cell)}

    @cached_property
    def numbers(self) -> set[float]:
        return {number for number in map(parse_number, self.distinct) if number is not None}

    @cached_property
    def has_label_values(self) -> bool:
        """Whether at least half of its values are numbers or words such as "yes", or some are not texts at all."""
        known = sum(label_value(cell) is not None for cell in self.filled)
        return not self.holds_strings or 0 < len(self.filled) <= 2 * known

    @property
    def is_category(self) -> bool:
        """Whether it repeats a few short values, as topics and labels of the user's own do."""
        values = set(self.filled)
        is_repetitive = 0 < len(values) <= min(_MOST_CATEGORIES, len(self.filled) // 2)
        return is_repetitive and all(len(value) <= _LONGEST_CATEGORY and value.count(" ") < 2 for value in values)

    @property
    def is_named_as_label(self) -> bool:
        # A column called "paraphrase" or "match" may as well hold the second text.
        is_unambiguous = self.is_named(_RATING_NAME) or bool(
            re.search("label|ラベル|라벨|레이블", self.name.casefold())
        )
        is_named = self.is_named(_RATING_NAME) or self.is_named(_LABEL_NAME)
        return is_named and (is_unambiguous or self.has_label_values or self.is_category)

    @property
    def may_be_id(self) -> bool:
        """Whether it has a different whole number in every row."""
        is_unique = 1 < len(self.cells) == len(self.numbers)
        return is_unique and all(number.is_integer() for number in self.numbers) and not are_binary(self.distinct)


@dataclass(frozen=True)
class Layout:
    """The positions of the columns. The first of `texts` is the anchor, from which each of `negatives` differs."""

    texts: list[int]
    negatives: tuple[int, ...] = ()
    label: int | None = None
    has_ratings: bool = False


@dataclass
class LayoutFinder:
    """Finds the layout of some rows. Where it has to assume something, it says so or refuses.

    Attributes:
        columns: Every column of the rows.
        chosen: The positions of the columns that the user named, if any.
        labels: One of `LABEL_KINDS` if the user has said what the rows hold.
        table: The file that the rows come from, or None for rows from Python.
    """

    columns: list[Column]
    chosen: list[int]
    labels: str | None
    table: Table | None

    def find(self) -> Layout:
        if self.chosen:
            columns = [self.columns[at] for at in self.chosen]
        else:
            columns = self.columns
            if self.table:  # a blank column of labels says that the rows have none yet, and not that they all match
                columns = [column for column in columns if any(column.cells) or column.is_named_as_label]
            if len(columns) > 2:
                columns = [column for column in columns if not column.is_named(_ID_NAME)]
        layout = self._find_among(columns) if len(columns) > 2 else self._plain_pair(columns)
        if self.labels in ("binary", "ratings") and layout.label is None:
            raise PolysimError(
                f"{self._option(self.labels)} needs two texts and a label in each row, and {self._source} has no "
                f"such column. {self._choose_columns('1,2,3')}, or leave that option out."
            )
        return layout

    def _plain_pair(self, columns: list[Column]) -> Layout:
        """Return the layout of at most two columns, which leave no room for a label."""
        if self.labels != "none" and len(columns) == 2:
            if columns[1].is_named(_NEGATIVE_NAME):
                return Layout([columns[0].at], (columns[1].at,))
            for column in columns:
                if column.is_named_as_label or (column.has_label_values and column.is_category):
                    raise PolysimError(
                        f"Column {column.name} of {self._source} holds labels, and a label needs two texts beside "
                        f"it. Add the second text or, if these are texts, give {self._option('none')}."
                    )
            self._tell_of_unchosen_label()
        if self.table and not self.chosen:
            return Layout(example_columns(self.table))
        return Layout([column.at for column in columns])

    def _find_among(self, columns: list[Column]) -> Layout:
        """Return the layout of three or more columns: with named negatives, with a label, or with neither."""
        negatives = [column for column in columns if column.is_named(_NEGATIVE_NAME)]
        negatives = [column for column in negatives if not (column.has_label_values and column.filled)]
        others = [column for column in columns if column not in negatives]
        candidates = [column for column in others if column.is_named_as_label or column.has_label_values]
        texts = [column for column in others if column not in candidates]
        if negatives and texts:
            return Layout(self._anchor_and_positives(texts), tuple(column.at for column in negatives))
        if len(texts) < 2:
            if self.table and not self.chosen and not any(column.is_named_as_label for column in candidates):
                return Layout(example_columns(self.table))
            raise self._unclear(columns)
        if self.labels == "triplets":
            return Layout([column.at for column in texts[:2]], tuple(column.at for column in texts[2:]))
        label = None if self.labels == "none" else self._choose_label(candidates, texts)
        if label:
            positions = self._labelled_texts(texts)
            return Layout(positions, label=label.at, has_ratings=self._has_ratings(label, texts))
        return self._unlabelled(texts)

    def _anchor_and_positives(self, texts: list[Column]) -> list[int]:
        """Return the positions of the texts that match, the anchor first."""
        positives = [column for column in texts if column.is_named(_POSITIVE_NAME)]
        anchors = [column for column in texts if column not in positives]
        if positives and len(anchors) > 1:
            anchors = [column for column in anchors if column.is_named(_ANCHOR_NAME)]
        if (positives and len(anchors) != 1) or len(anchors) > 2:
            raise self._unclear(texts)
        return [column.at for column in anchors + positives]

    def _choose_label(self, candidates: list[Column], texts: list[Column]) -> Column | None:
        """Return the one of `candidates` that is the label, or None if none is."""
        named = [column for column in candidates if column.is_named_as_label]
        is_settled = bool(self.chosen or self.labels)
        if not named and not (is_settled and len(candidates) == 1):
            candidates = [column for column in candidates if not self._is_passed_over(column, texts)]
        if len(named or candidates) > 1:
            raise self._unclear(self.columns)
        if named:
            return named[0]
        if not candidates:
            return None
        (label,) = candidates
        if label.has_name and not self.labels and label_value(fold_name(label.name).removeprefix("is")) == 0:
            raise PolysimError(
                f"Column {label.name} of {self._source} seems to mark the pairs that differ, but 1 or true must mean "
                f"a match. Swap its values and call it label or, if they are right, give {self._option('binary')}."
            )
        follows_a_text = label.at > texts[0].at
        if is_settled or (follows_a_text and not label.has_name and not label.may_be_id):
            return label
        if label.has_name and not are_binary(label.distinct):
            raise self._ratings_or_not(label)
        notify(
            f"Column {label.name} of {self._source} is taken to say how alike the texts are, more being more alike. "
            f"Give {self._option('binary' if are_binary(label.distinct) else 'ratings')} if it does, or "
            f"{self._option('none')} if every row is a match."
        )
        return label

    def _is_passed_over(self, column: Column, texts: list[Column]) -> bool:
        """Whether a column of numbers is an id, a year or the like. Only row numbers are passed over in silence."""
        is_beyond_ratings = max(column.numbers, default=0) > 10
        if column.may_be_id and column.at < texts[0].at:
            numbers = [parse_number(cell) or 0 for cell in column.cells]
            if numbers == sorted(numbers) and (is_beyond_ratings or numbers[-1] - numbers[0] == len(numbers) - 1):
                return True
        if not (is_beyond_ratings and (column.may_be_id or column.has_name)):
            return False
        notify(
            f"Column {column.name} of {self._source} is not taken for ratings, and is left out. Give "
            f"{self._option('ratings')} if it holds them, or {self._option('none')} if every row is a match."
        )
        return True

    def _has_ratings(self, label: Column, texts: list[Column]) -> bool:
        """Whether the label is a rating on a scale, as opposed to a yes or a no."""
        is_binary = are_binary(label.distinct)
        if self.labels == "binary" and not is_binary:
            raise PolysimError(
                f"Column {label.name} of {self._source} runs from {min(label.numbers):g} to {max(label.numbers):g}, "
                f"but binary labels are 0 and 1, or -1 and 1. Mend it, or give {self._option('ratings')}."
            )
        if self.labels:
            return self.labels == "ratings"
        if is_binary:
            if label.numbers and any(column.name.casefold() == "hypothesis" for column in texts):
                notify(
                    f"In {self._source}, 1 is taken for a match and 0 for none, though some NLI data has 0 for "
                    f"entailment. Give {self._option('binary')} if that is right, or write the labels as words."
                )
            return False
        if not label.is_named(_RATING_NAME):
            if label.numbers <= {-1, 0, 1, 2}:
                raise PolysimError(
                    f"Column {label.name} of {self._source} may number classes, as NLI data does with 0 for "
                    "entailment and 2 for contradiction. Write them as those words or, if a higher number means more "
                    f"alike, give {self._option('ratings')}."
                )
            if max(label.numbers) > 10:
                raise self._ratings_or_not(label)
        return True

    def _labelled_texts(self, texts: list[Column]) -> list[int]:
        """Return the positions of the texts that the label is about."""
        if len(texts) > 2 and not self.chosen:
            texts = [column for column in texts if not column.is_category]
        if len(texts) == 2 or (len(texts) > 2 and _are_translations(texts)):
            return [column.at for column in texts]
        if self.table and self.table.has_header and not self.chosen:
            positions = example_columns(self.table)
            if len(positions) == 2 and set(positions) <= {column.at for column in texts}:
                return positions
        raise self._unclear(self.columns)

    def _unlabelled(self, texts: list[Column]) -> Layout:
        """Return the layout of rows without a label: texts that all match, or an anchor, a match and a negative."""
        categories = [column for column in texts if column.is_category]
        if self.labels == "none":
            is_dropping = not self.chosen and len(texts) - len(categories) >= 2
            return Layout([column.at for column in texts if not (is_dropping and column in categories)])
        if len(texts) == 2 or _are_translations(texts):
            self._tell_of_unchosen_label()
            return Layout([column.at for column in texts])
        # A header such as `source, target, comment` says more than the order of the columns does.
        has_names = len({column.name.rstrip("0123456789") for column in texts}) > 1
        may_leave_out = self.table is not None and not self.chosen
        # An anchor may well be repeated, and so may whole rows.
        if categories not in ([], texts, texts[:1]) and not (may_leave_out and has_names):
            raise PolysimError(
                f"Column {categories[-1].name} of {self._source} looks like labels, but "
                f"{excerpt(categories[-1].filled[0])} is not a known one. Write 1 for a match and 0 for none. "
                f"Or, if every row is a match: {self._choose_columns('1,2')}."
            )
        is_triplet = len(texts) == 3 and _share_in_one_script(texts[1], texts[2]) >= 0.5
        if is_triplet and not (may_leave_out and has_names) and not _has_links(texts):
            notify(
                f"The three texts in each row of {self._source} are taken for an anchor, a match and a negative. "
                f"Give {self._option('triplets')} if they are, or {self._option('none')} if all three mean the same."
            )
            return Layout([texts[0].at, texts[1].at], (texts[2].at,))
        if self.table is None or self.chosen:
            raise PolysimError(
                f"It is not clear whether the {len(texts)} texts in each row of {self._source} mean the same. Give "
                f"{self._option('none')} if they do, or {self._option('triplets')} if those after the second are "
                "negatives."
            )
        positions = example_columns(self.table)
        if len(positions) > 2:
            raise self._unclear(texts)
        for column in texts:
            if column.at not in positions and len(column.distinct) > 1 and (column.is_category or _is_short(column)):
                self._tell_of_left_out(column)
        return Layout(positions)

    def _tell_of_unchosen_label(self) -> None:
        """Warn if the columns that the user named leave out one that looks like labels."""
        if not self.chosen:
            return
        for column in self.columns:
            looks_binary = column.has_label_values and are_binary(column.distinct)
            if column.at not in self.chosen and (column.is_named_as_label or looks_binary):
                self._tell_of_left_out(column)

    def _tell_of_left_out(self, column: Column) -> None:
        notify(
            f"Column {column.name} of {self._source} is left out, so every row is taken for a match. If it is the "
            f"label, name it after the two texts in --columns; if not, give {self._option('none')}."
        )

    def _ratings_or_not(self, column: Column) -> PolysimError:
        return PolysimError(
            f"It is not clear whether column {column.name} of {self._source}, which runs from "
            f"{min(column.numbers):g} to {max(column.numbers):g}, says how alike the texts are. Give "
            f"{self._option('ratings')} if it does, or {self._option('none')} if every row is a match."
        )

    def _unclear(self, columns: list[Column]) -> PolysimError:
        names = ", ".join(column.name for column in columns)
        return PolysimError(
            f"It is not clear which columns of {self._source} ({names}) are the two texts and the label or the "
            f"negative, if any. {self._choose_columns('1,2,3')}."
        )

    @property
    def _source(self) -> str:
        return str(self.table.path) if self.table else "the corpus"

    def _option(self, value: str) -> str:
        """Spell a value of the option `labels` for a message: as a flag for a file, and as in Python for rows."""
        return f"--labels {value}" if self.table else f'labels="{value}"'

    def _choose_columns(self, example: str) -> str:
        if self.table:
            return f"Name the columns to use, as in --columns {example}"
        return "Put only the items to use in each row"


def _are_translations(texts: list[Column]) -> bool:
    """Whether each column is in a language of its own, by its name or by its script."""
    if all(column.is_named(_LANGUAGE_NAME) for column in texts):
        return True
    if len({main_script(column.filled) for column in texts}) < len(texts):
        return False
    # Labels, ids and remarks are much less text than a translation is.
    sizes = [len("".join(set(column.filled)).encode(errors="replace")) for column in texts]
    is_even = 6 * min(sizes) >= max(sizes) and len({column.is_category for column in texts}) == 1
    return is_even and not _has_links(texts) and _share_in_one_script(texts[-2], texts[-1]) < 0.25


def _is_short(column: Column) -> bool:
    """Whether a column's values are single short words, as labels are even in a file too small to repeat them."""
    return all(len(cell) <= _LONGEST_CATEGORY and cell.isalpha() for cell in column.filled)


def _share_in_one_script(first: Column, second: Column) -> float:
    """Of the rows with two different texts in these columns, the share in which both are in the same script."""
    rows = [(a, b) for a, b in zip(first.sample, second.sample, strict=True) if a and b and a != b]
    return sum(main_script(a) == main_script(b) for a, b in rows) / max(1, len(rows))


def _has_links(texts: list[Column]) -> bool:
    """Whether a column is of web addresses or codes such as T-17, which are no texts to learn from."""
    for column in texts:
        links = [cell for cell in column.filled if cell.isascii() and " " not in cell and re.search(r"://|\d", cell)]
        if 2 * len(links) > len(column.filled):
            return True
    return False
