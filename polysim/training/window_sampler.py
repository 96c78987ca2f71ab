"""Samples for every method that slides a window over text: skip-gram, CBOW, subwords and doc2vec."""

from typing import Any, Literal, TypeAlias

import numpy as np

from polysim.kernels.randomness import to_thresholds
from polysim.kernels.samples import Room, Samples
from polysim.kernels.targets import Targets, draw_outputs, noise_probabilities
from polysim.kernels.windows import Contexts, Windows, draw_contexts, keep_probabilities, spell_out
from polysim.ragged import Floats, Ints, Ragged
from polysim.training.options import WindowOptions
from polysim.training.steps import Traffic
from polysim.training.trainer import FEWEST_SPANS

# What predicts what. "each": each member of a context predicts the centre. "mean": their mean does.
# "centre": the centre predicts each member, which reads a word's many n-grams only once.
Layout: TypeAlias = Literal["each", "mean", "centre"]

_SPAN_ROWS = 1 << 20  # that the samples of a span may name
_MOST_MEMBERS = 12  # whose gradients are summed stale; more would overshoot
_NO_TAGS = Ragged(np.zeros(0, np.int32), np.zeros(1, np.int64))


class WindowSampler:
    """`counts` set the subsampling, the noise and the tree. In continued training they cover earlier text too.

    The input table has a row for each word and then for each tag, or else the rows that `spellings` name.
    """

    unit = "words"
    worst_loss = 2.0  # an untrained model's is ln 2

    def __init__(
        self,
        texts: Ragged,
        counts: Ints,
        options: WindowOptions,
        layout: Layout,
        *,
        tags: Ragged = _NO_TAGS,
        tag_rows: int = 0,
        spellings: Ragged | None = None,
    ) -> None:
        self._layout, self._spellings = layout, spellings
        keep = keep_probabilities(counts, options.sample or 0)
        self._most_members = 2 * options.reach + int(tags.lengths.max(initial=0))
        self._windows = Windows(
            ids=texts.values,
            text_offsets=texts.offsets,
            keep_below=to_thresholds(keep),
            tags=(tags.values + len(counts)).astype(np.int32),
            tag_offsets=tags.offsets,
            window=options.reach,
            longest=self._most_members if layout == "mean" else _MOST_MEMBERS,
        )
        self._targets = Targets.of(counts, options.negative or 0, options.hs)
        self._most_outputs = self._targets.most_outputs()
        self._spelt_lengths = np.ones(len(counts), np.int32) if spellings is None else spellings.lengths

        occurrences = texts.counts(len(counts))
        self.epoch_samples = float((occurrences * keep).sum())
        self.traffic = self._expect_traffic(occurrences, occurrences * keep / self.epoch_samples, counts, tag_rows)
        self._edges = self._cut_into_spans(occurrences, options.epochs or 1)
        self.span_sizes: Ints = np.diff(self._edges)

    def draw(self, span: int, seed: np.uint64, room: Room) -> Samples:
        members, offsets, centres = self._draw_contexts(int(self._edges[span]), int(self._edges[span + 1]), seed, room)
        one_each = room.one_each(len(centres))
        if self._layout == "centre":
            inputs, bag_offsets, sample_bags, words, word_offsets = centres, one_each, one_each, members, offsets
        else:
            inputs, words, word_offsets = members, centres, one_each
            each = self._layout == "each"
            bag_offsets, sample_bags = (room.one_each(len(members)), offsets) if each else (offsets, one_each)

        if self._spellings is not None:
            size = int(self._spelt_lengths[inputs].sum())
            spelt = room.take("spelt", size), room.take("spelt_offsets", len(bag_offsets))
            spell_out(inputs, bag_offsets, self._spellings.values, self._spellings.offsets, *spelt)
            inputs, bag_offsets = spelt

        size = len(words) * self._most_outputs
        outputs, labels = room.take("outputs", size), room.take("labels", size, np.float32)
        sample_outputs = room.take("sample_outputs", len(centres) + 1)
        draw_outputs(self._targets, words, word_offsets, seed, outputs, labels, sample_outputs)
        end = sample_outputs[-1]
        return Samples(inputs, bag_offsets, sample_bags, outputs[:end], labels[:end], sample_outputs)

    def _draw_contexts(self, start: int, stop: int, seed: np.uint64, room: Room) -> Contexts:
        windows, words = self._windows, stop - start
        members = self._most_members - 2 * windows.window + min(2 * windows.window, words)
        most = words * -(-members // windows.longest)
        found = Contexts(
            room.take("members", words * members), room.take("offsets", most + 1), room.take("centres", most)
        )
        text = int(windows.text_offsets.searchsorted(start, "right")) - 1
        count = draw_contexts(windows, start, stop, text, seed, found)
        return Contexts(found.members[: found.offsets[count]], found.offsets[: count + 1], found.centres[:count])

    def _cut_into_spans(self, occurrences: Ints, epochs: int) -> Ints:
        """Spans are of even size whatever the lines are, and end with a line wherever one ends nearby."""
        words, text_offsets = len(self._windows.ids), self._windows.text_offsets
        spelt, members, outputs = occurrences @ self._spelt_lengths / words, self._most_members, self._most_outputs
        rows_each = spelt + members * outputs / 2 if self._layout == "centre" else members * spelt + outputs
        size = max(256, min(int(_SPAN_ROWS / rows_each), words * epochs // FEWEST_SPANS))
        even = np.arange(size, words, size)
        line_ends = text_offsets[np.searchsorted(text_offsets, even)]
        return np.unique(np.concatenate([[0, words], np.where(line_ends - even < size // 2, line_ends, even)]))

    def _expect_traffic(self, occurrences: Ints, shares: Floats, counts: Ints, tags: int) -> tuple[Traffic, Traffic]:
        window, targets = self._windows.window, self._targets
        predictions = 1 if self._layout == "mean" else window + 1  # of or by a word, each time that it occurs
        output_scores = predictions * targets.expect(shares, targets.negative * noise_probabilities(counts))
        input_scores, occurring = shares * output_scores.sum(), occurrences.astype(np.float64)
        outputs = Traffic(output_scores, targets.expect(occurring))
        if self._spellings is not None:
            rows, lengths = self._spellings.values, self._spellings.lengths
            # A row of a long bag moves the bag's mean only by its share.
            pulls = (input_scores / lengths).repeat(lengths)
            sums: list[Any] = [np.bincount(rows, by_word) for by_word in (pulls, occurring.repeat(lengths))]
            return Traffic(*sums), outputs
        # All the samples of a stretch of text have the same tags, so each tag is very busy for a while.
        tag_scores = np.full(tags, output_scores.sum() / predictions)
        return Traffic(np.append(input_scores, tag_scores), occurring * bool(window)), outputs
