"""Learns vectors for new documents with the trainer's own samples and step, while the model stays as it is."""

import numpy as np

from polysim._utils.hashing import GOLDEN
from polysim._utils.types import Floats
from polysim.kernels.jit import kernel, mix
from polysim.kernels.sampling.targets import Targets, draw_outputs
from polysim.kernels.sampling.windows import Contexts, Windows, draw_contexts
from polysim.kernels.sgd import cpu
from polysim.kernels.sgd.samples import Samples

_SPAN = 1000  # a long document is sampled this many words at a time


def infer(windows: Windows, targets: Targets, tables: tuple[Floats, Floats], rates: Floats, vectors: Floats) -> None:
    """Learn a vector for each text into `vectors`, with one pass over the text at each of the learning `rates`.

    Every text has one tag, which is the same spare input row. Only that row changes, and it is cleared between texts.
    """
    words = min(_SPAN, int(np.diff(windows.text_offsets).max()))
    members, outputs = words * (1 + min(2 * windows.window, words)), words * targets.most_outputs()
    contexts = Contexts(*(np.zeros(size, np.int32) for size in (members, words + 1, words)))
    buffers = Samples(
        inputs=contexts.members,
        bag_offsets=contexts.offsets,
        sample_bags=np.arange(words + 1, dtype=np.int32),
        outputs=np.zeros(outputs, np.int32),
        labels=np.zeros(outputs, np.float32),
        sample_outputs=np.zeros(words + 1, np.int32),
    )
    width, scratch = cpu.Width.of(vectors.shape[1]), cpu.Scratch.of(1, tables[0].shape[1])
    _infer(windows, targets, tables, width, rates, contexts, buffers, scratch, vectors)


@kernel
def _infer(
    windows: Windows,
    targets: Targets,
    tables: tuple[Floats, Floats],
    width: cpu.Width,
    rates: Floats,
    contexts: Contexts,
    buffers: Samples,
    scratch: cpu.Scratch,
    vectors: Floats,
) -> None:
    size = vectors.shape[1]
    spare, no_loss = int(np.int64(windows.tags[0])), 0 * size  # a literal 0 would compile the step a second time
    learnt = tables[0][spare]
    for text in range(len(vectors)):
        first, last = windows.text_offsets[text], windows.text_offsets[text + 1]
        seed = GOLDEN  # the same for every text, so that texts that differ little get similar vectors
        for rate in rates:
            for start in range(first, last, _SPAN):
                seed = mix(seed)
                count = draw_contexts(windows, start, min(start + _SPAN, last), text, seed, contexts)
                one_each = buffers.sample_bags[: count + 1]
                draw_outputs(
                    targets, contexts.centres, one_each, seed, buffers.outputs, buffers.labels, buffers.sample_outputs
                )
                cpu.update_in_turn(tables, width, buffers, count, rate, no_loss, spare, scratch)
        for column in range(size):
            vectors[text, column], learnt[column] = learnt[column], 0
