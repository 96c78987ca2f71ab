"""Tokenizes a corpus in segments, on several processes once it has proved long enough to repay starting them."""

import functools
import os
import pickle
import signal
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass, replace
from itertools import islice
from typing import Any, NamedTuple

from polysim._utils.ragged import Ragged
from polysim.errors import PolysimError
from polysim.tokenization.id_encoder import IdEncoder, PartNumbering, Text, batches
from polysim.tokenization.tokenizer import Tokenizer

_HELP_AFTER = 1.5  # seconds of tokenizing, after which helper processes are started
_BATCHES_PER_SEGMENT = 2
_MOST_WAITING = 8  # segments for each process that may wait for an earlier one to finish
_IDLE_SECONDS = 10  # after which a helper ends, even if the run was killed


class Segment(NamedTuple):
    """The token ids of some consecutive texts.

    Each process numbers tokens in its own way. It starts again from 0 whenever it has too many, so that no process
    holds all the tokens of a corpus.

    Attributes:
        producer: The id of the process that tokenized the texts.
        known: How many tokens that process had numbered in its earlier segments.
        new_tokens: The tokens whose ids come after those.
        rows: The ids of each text.
    """

    producer: int
    known: int
    new_tokens: list[str]
    rows: Ragged


@dataclass
class SegmentTokenizer:
    """Makes the segments of one process, and starts its ids anew once it has more than `max_tokens` of them."""

    tokenizer: Tokenizer
    numbering: Callable[[], PartNumbering]
    max_tokens: int
    _encoder: IdEncoder | None = None

    def tokenize(self, group: list[list[Text]]) -> Segment:
        if self._encoder is None or len(self._encoder) > self.max_tokens:
            self._encoder = IdEncoder(self.tokenizer, self.numbering)
        known = len(self._encoder)
        rows = self._encoder.encode(group)
        return Segment(os.getpid(), known, self._encoder.tokens(known), rows)


def tokenize_in_segments(texts: Iterable[Text], producer: SegmentTokenizer, processes: int) -> Iterator[Segment]:
    """Yield the segments in the order of the texts. This process tokenizes those that no helper has room for."""
    started = time.perf_counter()
    helpers = None
    waiting: deque[Future[Segment] | Segment] = deque()
    remaining = batches(texts)
    try:
        while group := list(islice(remaining, _BATCHES_PER_SEGMENT)):
            if helpers is None and processes > 1 and time.perf_counter() - started >= _HELP_AFTER:
                helpers = _Helpers(producer, processes - 1)
            busy = sum(not _is_ready(job) for job in waiting)
            handed_over = helpers.offer(group, busy) if helpers else None
            waiting.append(handed_over or producer.tokenize(group))
            while waiting and (_is_ready(waiting[0]) or len(waiting) > _MOST_WAITING * processes):
                yield _result(waiting.popleft())
        yield from map(_result, waiting)
    finally:
        if helpers:
            helpers.stop()


class _Helpers:
    """A pool of processes that tokenize. It is loky's, which neither forks nor runs the user's script again.

    Work goes to them only after a trial has come back, so a tokenizer that cannot be sent to another process is simply
    run in this one. So is everything, in a process that cannot start others.
    """

    def __init__(self, producer: SegmentTokenizer, count: int) -> None:
        import multiprocessing

        import cloudpickle
        import loky

        self._count = count
        self._pool = self._trial = None
        if multiprocessing.current_process().daemon:  # a worker of a multiprocessing.Pool may have no children
            return
        try:
            self._packed = cloudpickle.dumps(replace(producer, _encoder=None))
        except Exception:  # whatever the tokenizer's engine raises
            return
        try:
            self._pool = loky.ProcessPoolExecutor(count, timeout=_IDLE_SECONDS, initializer=_ignore_interrupts)
        except (OSError, NotImplementedError):  # its semaphores need a writable /dev/shm, which AWS Lambda lacks
            return
        self._trial = self._pool.submit(_tokenize_in_helper, self._packed, None)

    def offer(self, group: list[list[Text]], busy: int) -> "Future[Segment] | None":
        """Give a group to a helper, unless they are not ready or `busy` groups already keep them occupied."""
        if self._pool and self._trial and self._trial.done() and not self._trial.exception() and busy < 2 * self._count:
            return self._pool.submit(_tokenize_in_helper, self._packed, group)  # type: ignore[no-any-return]
        return None

    def stop(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and the first one deals with it


def _tokenize_in_helper(packed: bytes, group: list[list[Text]] | None) -> Any:
    """Return the segment of a group of batches. Without a group it is the trial, which loads the kernel."""
    producer = _unpack(packed)
    return producer.numbering().number([""]) if group is None else producer.tokenize(group)


@functools.lru_cache(maxsize=1)
def _unpack(packed: bytes) -> SegmentTokenizer:
    return pickle.loads(packed)  # type: ignore[no-any-return]


def _is_ready(job: Future[Segment] | Segment) -> bool:
    return not isinstance(job, Future) or job.done()


def _result(job: Future[Segment] | Segment) -> Segment:
    try:
        return job.result() if isinstance(job, Future) else job
    except BrokenExecutor as error:
        raise PolysimError("A process died while tokenizing, perhaps for lack of memory. Lower workers.") from error
