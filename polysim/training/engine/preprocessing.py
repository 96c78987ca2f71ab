"""Reads the corpus of a word or document method, through a temporary file of tokens or a cached one."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import IO, Any

from polysim import __version__, persistence
from polysim._utils.progress import Progress
from polysim._utils.temporary_arrays import reporting_no_room
from polysim.corpus.parallel_tokenization import SegmentTokenizer, tokenize_in_segments
from polysim.corpus.token_cache import TokenCache, write_segments
from polysim.corpus.token_ids import Text, fit_if_needed
from polysim.corpus.vocabulary import check_sizes
from polysim.errors import PolysimError
from polysim.io.files import can_reread, split_sheet
from polysim.kernels.word_ids import CompiledPartNumbers
from polysim.models.word.word_vectors import WordVectors
from polysim.tokenization.serialization import with_tokenizer
from polysim.tokenization.tokenizer import Tokenizer
from polysim.training.engine.vocabulary import Vocabulary
from polysim.training.job import Job
from polysim.training.options import Options

_MOST_TOKENS, _FEWEST_TOKENS = 1_000_000, 100_000  # bounds on the distinct tokens that a process holds at one time


def read_words(job: Job[Any]) -> tuple[Job[Any], Vocabulary]:
    """Read the corpus. Return the job with its tokenizer fitted and its options filled in, and the vocabulary."""
    job, vocabulary = _read(job, job.source.texts(), job.start.words if job.start else None, as_documents=False)
    vocabulary.check_has_neighbours(fewest=2)
    return job, vocabulary


def read_documents(job: Job[Any]) -> tuple[Job[Any], Vocabulary, list[list[str]]]:
    """Read the corpus as `read_words` does, and return the tags of each text as well."""
    if job.cache is not None and isinstance(job.tags, Iterator):
        job = replace(job, tags=list(job.tags))  # They are read a second time, to name the cache.
    documents = job.source.documents(job.tags, job.start.documents.keys if job.start else ())
    tags: list[list[str]] = []

    def texts() -> Iterator[Text]:
        for text, text_tags in documents:
            tags.append(text_tags)
            yield text

    job, vocabulary = _read(job, texts(), job.start.vocabulary if job.start else None, as_documents=True)
    tags += (text_tags for _, text_tags in documents)  # With the tokens from a cache, the tags are still unread.
    vocabulary.check_has_neighbours(fewest=1)
    return job, vocabulary, tags


def _read(
    job: Job[Any], texts: Iterable[Text], known: WordVectors | None, *, as_documents: bool
) -> tuple[Job[Any], Vocabulary]:
    tokenizer, texts = fit_if_needed(job.tokenizer, texts)
    cached = None if job.cache is None else Path(job.cache) / _cache_name(job, tokenizer, as_documents)
    with tokenized(texts, tokenizer, job.options, cached, job.verbose) as token_cache:
        options = job.options.suited_to(token_cache.words, int(known.counts.sum()) if known else 0)
        return replace(job, tokenizer=tokenizer, options=options), Vocabulary.of(token_cache, options, known)


@contextmanager
def tokenized(
    texts: Iterable[Text], tokenizer: Tokenizer, options: Options, cached: Path | None, verbose: bool | None
) -> Iterator[TokenCache]:
    """Yield the tokens of the texts, from the file `cached` if it exists, or else written to it or a temporary file."""
    max_tokens = min(_MOST_TOKENS, max(_FEWEST_TOKENS, 2 * (options.max_vocab_size or _MOST_TOKENS)))
    with ExitStack() as stack:
        with Progress("reading", "words", verbose=verbose) as progress:

            def write(file: IO[bytes]) -> None:
                producer = SegmentTokenizer(tokenizer, CompiledPartNumbers, max_tokens)
                write_segments(tokenize_in_segments(texts, producer, options.threads), file, progress.advance)

            is_reused = cached is not None and cached.is_file()
            if cached is None:
                with reporting_no_room():
                    file: IO[bytes] = stack.enter_context(tempfile.TemporaryFile())
                    write(file)
            else:
                if not is_reused:
                    with persistence.reporting_failure(cached.parent):
                        cached.parent.mkdir(parents=True, exist_ok=True)
                    with persistence.replacing(cached) as partial, partial.open("wb") as output:
                        write(output)
                file = stack.enter_context(cached.open("rb"))
            token_cache = TokenCache(file, str(cached or "A temporary file"), max_tokens)
            check_sizes(token_cache.texts, token_cache.words)
            action = "reused" if is_reused else "read"
            progress.say(f"{action} {token_cache.words:,} words in {token_cache.texts:,} texts")
        yield token_cache


def _cache_name(job: Job[Any], tokenizer: Tokenizer, as_documents: bool) -> str:
    """Return a file name that hashes all that the tokens depend on, so that a changed corpus gets a new file."""
    source = job.source
    paths = source.paths()
    described = with_tokenizer(persistence.Saved(""), tokenizer)
    if paths is None or not all(map(can_reread, paths)):
        raise PolysimError("cache is for a corpus in ordinary files, whose changes can be seen. Leave it out.")
    if described.settings["tokenizer"]["package"] is None:
        raise PolysimError(
            "cache needs a tokenizer from an installed plugin, since a function may change unseen. Leave it out."
        )
    states = [split_sheet(path)[0].stat() for path in paths]
    files = [(str(path.resolve()), now.st_size, now.st_mtime_ns) for path, now in zip(paths, states, strict=True)]
    key = [
        __version__,
        files,
        list(source.columns),
        asdict(source.read_options),
        # Documents are read a column at a time and other texts a row at a time, and tags are matched by order.
        as_documents and bool(source.columns),
        repr(job.tags),
        described.settings,
        described.strings,
    ]
    return f"{hashlib.sha256(persistence.to_json(key)).hexdigest()[:16]}.ids"
