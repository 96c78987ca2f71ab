"""Samples for every method that slides a window over text: skip-gram, CBOW, subwords and doc2vec."""

import math
from typing import Any, Literal, TypeAlias

import numpy as np

from polysim._utils.ragged import Ragged
from polysim._utils.types import Floats, Ints
from polysim.kernels.rng import to_thresholds
from polysim.kernels.sampling.device import DeviceTargets, DeviceWindows, Groups, generator
from polysim.kernels.sampling.targets import Targets, draw_outputs, noise_probabilities
from polysim.kernels.sampling.windows import Contexts, Windows, draw_contexts, keep_probabilities, spell_out
from polysim.kernels.sgd.samples import Buffers, DeviceSamples, Samples
from polysim.training.engine.runtime import Runtime
from polysim.training.engine.sgd import RowLoad
from polysim.training.engine.vocabulary import Vocabulary
from polysim.training.options import Options

# What predicts what. "each": each member of a context predicts the centre. "mean": their mean does.
# "centre": the centre predicts each member, which reads a word's many n-grams only once.
Layout: TypeAlias = Literal["each", "mean", "centre"]

# The members of one sample are all scored before any of them is updated, so more than this would overshoot.
_MOST_MEMBERS = 12
_NO_TAGS = Ragged(np.zeros(0, np.int32), np.zeros(1, np.int64))


class WindowSampler:
    """Draws the samples of a span of text on the CPU.

    The input table has a row for each word and then for each tag, or else the rows that `spellings` name.

    Args:
        texts: The word ids of each text.
        counts: The counts that set the subsampling, the noise and the Huffman tree. In continued training they
            cover earlier text too.
        options: The options of the run.
        layout: What predicts what.
        run: The runtime, which says how many spans are needed.
        tags: For doc2vec, the tag ids of each text.
        tag_rows: The number of distinct tags.
        spellings: With subwords, the input rows that make up each word.
    """

    unit = "words"
    span_rows = 1 << 21  # the most rows that the samples of one span may name
    worst_loss = 2.0  # An untrained model's loss is ln 2.

    def __init__(
        self,
        texts: Ragged,
        counts: Ints,
        options: Options,
        layout: Layout,
        run: Runtime,
        *,
        tags: Ragged = _NO_TAGS,
        tag_rows: int = 0,
        spellings: Ragged | None = None,
    ) -> None:
        self._layout, self._spellings = layout, spellings
        keep = keep_probabilities(counts, options.sample)
        self._most_members = 2 * options.window + int(tags.lengths.max(initial=0))
        self._windows = Windows(
            ids=texts.values,
            text_offsets=texts.offsets,
            keep_below=to_thresholds(keep),
            tags=(tags.values + len(counts)).astype(np.int32),
            tag_offsets=tags.offsets,
            window=options.window,
            longest=self._most_members if layout == "mean" else _MOST_MEMBERS,
        )
        self._targets = Targets.of(counts, options.negative, options.hs)
        self._most_outputs = self._targets.most_outputs()
        self._spelt_lengths = np.ones(len(counts), np.int32) if spellings is None else spellings.lengths

        occurrences = texts.counts(len(counts))
        self.epoch_samples = float((occurrences * keep).sum())
        self._edges = self._cut_into_spans(occurrences, run.fewest_spans(options.threads) / options.epochs)
        self.span_sizes: Ints = np.diff(self._edges)
        tag_words = np.bincount(tags.values, texts.lengths.repeat(tags.lengths), tag_rows) if tag_rows else np.zeros(0)
        tag_shares = np.minimum(1, tag_words / self.span_sizes.mean())  # the share of its span that each tag covers
        self.loads = self._expected_loads(occurrences, occurrences * keep / self.epoch_samples, counts, tag_shares)

    def draw(self, span: int, seed: np.uint64, buffers: Buffers) -> Samples | DeviceSamples:
        members, offsets, centres = self._draw_contexts(span, seed, buffers)
        # A sample has bags of input rows, and the mean of each bag predicts each of the sample's words.
        one_each = buffers.one_each(len(centres))
        if self._layout == "centre":
            inputs, bag_offsets, sample_bags = centres, one_each, one_each
        elif self._layout == "each":
            inputs, bag_offsets, sample_bags = members, buffers.one_each(len(members)), offsets
        else:
            inputs, bag_offsets, sample_bags = members, offsets, one_each
        words, word_offsets = (members, offsets) if self._layout == "centre" else (centres, one_each)

        if self._spellings is not None:
            size = int(self._spelt_lengths[inputs].sum())
            spelt = buffers.take("spelt", size), buffers.take("spelt_offsets", len(bag_offsets))
            spell_out(inputs, bag_offsets, self._spellings.values, self._spellings.offsets, *spelt)
            inputs, bag_offsets = spelt

        size = len(words) * self._most_outputs
        outputs, labels = buffers.take("outputs", size), buffers.take("labels", size, np.float32)
        sample_outputs = buffers.take("sample_outputs", len(centres) + 1)
        draw_outputs(self._targets, words, word_offsets, seed, outputs, labels, sample_outputs)
        end = sample_outputs[-1]
        return Samples(inputs, bag_offsets, sample_bags, outputs[:end], labels[:end], sample_outputs)

    def _draw_contexts(self, span: int, seed: np.uint64, buffers: Buffers) -> Contexts:
        """Subsample the words of a span, and return each centre word with the members of its context."""
        start, stop = self._edges[span : span + 2].tolist()
        windows, words = self._windows, stop - start
        members = self._most_members - 2 * windows.window + min(2 * windows.window, words)
        most = words * math.ceil(members / windows.longest)  # A long context is cut into several.
        found = Contexts(
            buffers.take("members", words * members), buffers.take("offsets", most + 1), buffers.take("centres", most)
        )
        text = int(windows.text_offsets.searchsorted(start, "right")) - 1
        count = draw_contexts(windows, start, stop, text, seed, found)
        return Contexts(found.members[: found.offsets[count]], found.offsets[: count + 1], found.centres[:count])

    def _cut_into_spans(self, occurrences: Ints, fewest: float) -> Ints:
        """Return the edges of the spans, which are of even size but end with a text wherever one ends nearby."""
        words, text_offsets = len(self._windows.ids), self._windows.text_offsets
        spelt = occurrences @ self._spelt_lengths / words  # the input rows of an average word
        members, outputs = self._most_members, self._most_outputs
        rows_each = spelt + members * outputs / 2 if self._layout == "centre" else members * spelt + outputs
        size = max(256, min(int(self.span_rows / rows_each), int(words / fewest)))
        even = np.arange(size, words, size)
        line_ends = text_offsets[np.searchsorted(text_offsets, even)]
        return np.unique(np.concatenate([[0, words], np.where(line_ends - even < size // 2, line_ends, even)]))

    def _expected_loads(
        self, occurrences: Ints, shares: Floats, counts: Ints, tag_shares: Floats
    ) -> tuple[RowLoad, RowLoad]:
        """Return how busy the input rows and the output rows will be, given each word's share of the samples."""
        window, targets = self._windows.window, self._targets
        predictions = 1 if self._layout == "mean" else window + 1  # that a word is part of, each time it occurs
        output_scores = predictions * targets.expect(shares, targets.negative * noise_probabilities(counts))
        input_scores = shares * output_scores.sum() * bool(window)  # With no window, only tags are inputs.
        occurring = occurrences.astype(np.float64)
        outputs = RowLoad(output_scores, targets.expect(occurring))
        if self._spellings is not None:
            rows, lengths = self._spellings.values, self._spellings.lengths
            # A row of a long bag moves the bag's mean only by its share.
            pulls = (input_scores / lengths).repeat(lengths)
            sums: list[Any] = [np.bincount(rows, by_word) for by_word in (pulls, occurring.repeat(lengths))]
            return RowLoad(*sums), outputs
        tag_scores = tag_shares * output_scores.sum() / predictions
        return RowLoad(np.append(input_scores, tag_scores), occurring * bool(window)), outputs


class DeviceWindowSampler(WindowSampler):
    """The same samples, drawn on the run's device. The host only says where a span starts and stops."""

    span_rows = 1 << 25

    def __init__(
        self, texts: Ragged, counts: Ints, options: Options, layout: Layout, run: Runtime, **more: Any
    ) -> None:
        super().__init__(texts, counts, options, layout, run, **more)
        self._device = run.device
        self._device_windows = DeviceWindows(self._windows, run.device)
        self._device_targets = DeviceTargets(self._targets, run.device)
        rows = self._spellings
        self._device_spellings = None if rows is None else Groups.of(rows.values, rows.offsets, run.device)

    def draw(self, span: int, seed: np.uint64, buffers: Buffers) -> DeviceSamples:
        random = generator(seed, self._device)
        members, centres = self._device_windows.draw(int(self._edges[span]), int(self._edges[span + 1]), random)
        one_each = Groups.one_each(centres)
        bags, sample_bags, words = {
            "each": (Groups.one_each(members.values), members.offsets, one_each),
            "mean": (members, one_each.offsets, one_each),
            "centre": (one_each, one_each.offsets, members),
        }[self._layout]
        bags = bags.expand(self._device_spellings) if self._device_spellings else bags
        return DeviceSamples(*bags, sample_bags, *self._device_targets.draw(words, random))


def window_sampler(
    vocabulary: Vocabulary, options: Options, layout: Layout, run: Runtime, **more: Any
) -> WindowSampler:
    """Return the sampler for the run's device."""
    sampler_class = DeviceWindowSampler if run.on_device else WindowSampler
    return sampler_class(vocabulary.texts, vocabulary.counts, options, layout, run, **more)
