"""From a corpus to its tokens in a file: a temporary one, or one in a cache that a later run can use again."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import IO

from polysim import __version__, persistence
from polysim._utils.progress import Progress
from polysim._utils.temporary_arrays import reporting_no_room
from polysim._utils.types import StrPath
from polysim.corpus.parallel_tokenization import SegmentTokenizer, tokenize_in_segments
from polysim.corpus.sources import Source
from polysim.corpus.token_cache import TokenCache, write_segments
from polysim.corpus.token_ids import Text
from polysim.corpus.vocabulary import check_sizes
from polysim.errors import PolysimError
from polysim.io.files import can_reread, split_sheet
from polysim.kernels.word_ids import CompiledPartNumbers
from polysim.tokenization.serialization import with_tokenizer
from polysim.tokenization.tokenizer import Tokenizer
from polysim.training.options import WordOptions

_MOST_TOKENS, _FEWEST_TOKENS = 1_000_000, 100_000  # that a process holds while it tokenizes or counts


@contextmanager
def spooled(
    texts: Iterable[Text], tokenizer: Tokenizer, options: WordOptions, cached: Path | None, verbose: bool | None
) -> Iterator[TokenCache]:
    """`texts` is not read if the file `cached` exists."""
    most_tokens = min(_MOST_TOKENS, max(_FEWEST_TOKENS, 2 * (options.max_vocab_size or _MOST_TOKENS)))
    with ExitStack() as stack:
        with Progress("reading", "words", verbose=verbose) as progress:

            def write(file: IO[bytes]) -> None:
                producer = SegmentTokenizer(tokenizer, CompiledPartNumbers, most_tokens)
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
            token_cache = TokenCache(file, str(cached or "A temporary file"), most_tokens)
            check_sizes(token_cache.texts, token_cache.words)
            progress.say(
                f"{'reused' if is_reused else 'read'} {token_cache.words:,} words in {token_cache.texts:,} texts"
            )
        yield token_cache


def cache_file(folder: StrPath, source: Source, tokenizer: Tokenizer, tags: object, *, as_documents: bool) -> Path:
    """Named after everything that the tokens depend on, so that a changed file or tokenizer gets a new one."""
    paths, described = source.paths(), with_tokenizer(persistence.Saved(""), tokenizer)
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
        repr(tags),
        described.settings,
        described.strings,
    ]
    return Path(folder) / f"{hashlib.sha256(persistence.to_json(key)).hexdigest()[:16]}.ids"
