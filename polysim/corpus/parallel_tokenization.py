"""Tokenizes a corpus in segments, on several processes once it has proved long enough to repay starting them."""

import functools
import os
import pickle
import signal
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future
from dataclasses import dataclass
from itertools import islice
from typing import Any, NamedTuple

from polysim._utils.ragged import Ragged
from polysim.errors import PolysimError
from polysim.tokenization.id_encoder import IdEncoder, PartNumbering, Text, batches
from polysim.tokenization.inputs import check_many
from polysim.tokenization.tokenizer import Tokenizer

_HELP_AFTER = 1.5  # seconds
_BATCHES_EACH = 2  # in a segment
_MOST_WAITING = 8  # segments, for each process
_IDLE_SECONDS = 10  # after which a helper ends, even if the run was killed


class Segment(NamedTuple):
    """Each process numbers tokens in its own way: `new_tokens` come after the `known` ones of its earlier segments.

    It starts again from 0 whenever it has too many, so that no process holds all the tokens of a corpus.
    """

    producer: int
    known: int
    new_tokens: list[str]
    rows: Ragged


@dataclass
class SegmentTokenizer:
    tokenizer: Tokenizer
    numbering: Callable[[], PartNumbering]
    most_tokens: int
    _indexer: IdEncoder | None = None

    def tokenize(self, group: list[list[Text]]) -> Segment:
        if self._indexer is None or len(self._indexer) > self.most_tokens:
            self._indexer = IdEncoder(self.tokenizer, self.numbering)
        known = len(self._indexer)
        rows = Ragged.concatenate(list(map(self._indexer.index, group)))
        return Segment(os.getpid(), known, self._indexer.tokens(known), rows)


def tokenize_in_segments(texts: Iterable[Text], producer: SegmentTokenizer, processes: int) -> Iterator[Segment]:
    """In the order of the texts. This process works too, on whatever its helpers have no room for."""
    started, helpers = time.perf_counter(), None
    waiting: deque[Future[Segment] | Segment] = deque()
    try:
        for group in _groups(texts):
            if helpers is None and processes > 1 and time.perf_counter() - started >= _HELP_AFTER:
                helpers = _Helpers(producer, processes - 1)
            busy = sum(isinstance(job, Future) and not job.done() for job in waiting)
            waiting.append((helpers and helpers.offer(group, busy)) or producer.tokenize(group))
            while waiting and (_is_ready(waiting[0]) or len(waiting) > _MOST_WAITING * processes):
                yield _result(waiting.popleft())
        yield from map(_result, waiting)
    finally:
        if helpers:
            helpers.stop()


class _Helpers:
    """loky neither forks nor runs the user's script again, and can send a lambda.

    Work goes to them only after a trial has come back, so a tokenizer that cannot travel is simply run here.
    So is everything, in a process that cannot start others.
    """

    def __init__(self, producer: SegmentTokenizer, count: int) -> None:
        import multiprocessing

        import cloudpickle
        import loky

        self._count, self._pool, self._trial = count, None, None
        if multiprocessing.current_process().daemon:  # a worker of a multiprocessing.Pool may have no children
            return
        try:
            packed = cloudpickle.dumps(SegmentTokenizer(producer.tokenizer, producer.numbering, producer.most_tokens))
        except Exception:  # whatever the tokenizer's engine raises
            return
        try:
            self._pool = loky.ProcessPoolExecutor(count, timeout=_IDLE_SECONDS, initializer=_ignore_interrupts)
        except (OSError, NotImplementedError):  # its semaphores need a writable /dev/shm, which AWS Lambda lacks
            return
        self._packed, self._trial = packed, self._pool.submit(_help, packed, None)

    def offer(self, group: list[list[Text]], busy: int) -> "Future[Segment] | None":
        if self._pool and self._trial and self._trial.done() and not self._trial.exception() and busy < 2 * self._count:
            return self._pool.submit(_help, self._packed, group)  # type: ignore[no-any-return]
        return None

    def stop(self) -> None:
        if self._pool:
            self._pool.shutdown(kill_workers=True)


def _ignore_interrupts() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process, and the first one deals with it


def _help(packed: bytes, group: list[list[Text]] | None) -> Any:
    producer = _unpack(packed)
    return producer.numbering().number([""]) if group is None else producer.tokenize(group)  # a trial loads the kernel


@functools.lru_cache(maxsize=1)
def _unpack(packed: bytes) -> SegmentTokenizer:
    return pickle.loads(packed)  # type: ignore[no-any-return]


def _groups(texts: Iterable[Text]) -> Iterator[list[list[Text]]]:
    check_many(texts)
    remaining = batches(texts)
    return iter(lambda: list(islice(remaining, _BATCHES_EACH)), [])


def _is_ready(job: Future[Segment] | Segment) -> bool:
    return not isinstance(job, Future) or job.done()


def _result(job: Future[Segment] | Segment) -> Segment:
    try:
        return job.result() if isinstance(job, Future) else job
    except BrokenExecutor as error:
        raise PolysimError("A process died while tokenizing, perhaps for lack of memory. Lower workers.") from error
