"""Adapts a sentence model to pairs and names: it learns the sounds of letters, and then trains the whole table."""

from dataclasses import replace

import numpy as np

from polysim._utils.progress import say
from polysim._utils.spelling_constants import ROW_BITS, VOTE_STEPS
from polysim._utils.types import Floats, Ints
from polysim.corpus.sources import Source
from polysim.corpus.token_ids import TokenIds
from polysim.corpus.vocabulary import ranked
from polysim.errors import PolysimError
from polysim.models.pooling import gather
from polysim.models.quantization import PackedTable
from polysim.models.sentence.letters import Letters, make_typo_keys
from polysim.models.sentence.lexicon import Lexicon
from polysim.models.sentence.model import SentenceModel
from polysim.training.checkpoints import Checkpoints, digest
from polysim.training.job import Job
from polysim.training.options import Options
from polysim.training.pairs import languages
from polysim.training.pairs.epochs import run_steps
from polysim.training.pairs.examples import Examples
from polysim.training.pairs.names import lessons, sounds
from polysim.training.pairs.names.blend import Blend

_MOST_NEW_ROWS = 37_000
_WORD_SHARE = 0.08  # the share of the new rows that go to words; the others go to letters
_NAME_DISCOUNT = 8  # A token must be this many times as frequent in names as elsewhere to get a row.
_NAME_LENGTH = 1.36  # the length of a typical name's vector, in those of a typical word
_TYPO_WORDS = 9000  # the commonest English words, whose typos are recognised
_TEXTS_AT_A_TIME = 50_000


def read_names(options: Options) -> Examples:
    """Read the file or folder that the option `names` gives."""
    assert options.names
    if not options.init or options.teacher or options.fit == "scorer":
        raise PolysimError("names adapts the table of a model. Give that model as init, and no teacher or fit=scorer.")
    names = Examples.collect(Source(options.names).pairs_or_texts())
    if len(names.plain) or names.labelled.has_mismatches or len(names.pairs) < 2:
        raise PolysimError("names must have at least two rows, each of them two spellings of one name and no more.")
    return names


class NamesTrainer:
    """Prepares the lexicon, the letters and the anchors, and fits a model from them on the CPU.

    `corpus` has the tokens of `examples.texts`, and then those of `names.texts`.
    """

    def __init__(self, job: Job[SentenceModel], corpus: TokenIds, examples: Examples, names: Examples) -> None:
        start, options, texts = job.start, job.options, examples.texts
        assert start
        say(f"read {len(names.pairs):,} pairs of names, which are learnt on the CPU", job.verbose)
        self._job, self._start, self._corpus = job, start, corpus
        self._names = [pairs + len(texts) for pairs in names.groups]
        self._anchors = np.empty((len(texts), options.vector_size), np.float16)
        for at in range(0, len(texts), _TEXTS_AT_A_TIME):
            self._anchors[at : at + _TEXTS_AT_A_TIME] = start.encode(texts[at : at + _TEXTS_AT_A_TIME])

        name_rows = corpus.rows.slice(len(texts), len(corpus.rows))
        self._in_names = name_rows.counts(len(corpus.tokens))
        room = _MOST_NEW_ROWS
        if options.max_vocab_size:
            room = max(0, options.max_vocab_size - start.table.shape[0])
        new_words = int(_WORD_SHARE * room)
        counts = corpus.counts() - self._in_names + self._in_names // _NAME_DISCOUNT
        self._lexicon, table = self._fold_lexicon(ranked(counts, options.min_count), new_words)
        self._name_length = start.unknown_length * (1 if start.letters else _NAME_LENGTH)
        if start.letters:
            self._letters = start.letters.ngrams
            letter_rows = gather(start.table, np.arange(len(start.lexicon), start.table.shape[0]))
        else:
            name_corpus = corpus.with_rows(name_rows)
            self._letters = sounds.choose_letters(name_corpus, room - new_words)
            learnt = sounds.learn_sounds(self._letters, name_corpus, names, options, job.verbose)
            sentences = self._anchors[:: 1 + len(texts) // _TEXTS_AT_A_TIME].astype(np.float32)
            letter_rows = sounds.place_sounds(learnt, self._letters, name_corpus.tokens, sentences, self._name_length)
        self._table = np.concatenate([table, letter_rows])

    def _fold_lexicon(self, frequent: Ints, new_words: int) -> tuple[Lexicon, Floats]:
        """Return the starting model's rows under the folded spellings of its words, and rows for some new words."""
        start = self._start
        sources: dict[str, str] = {}  # for each word, the word of the starting model whose vector it takes
        for word, folded in zip(start.lexicon.words, self._job.tokenizer.batch(start.lexicon.words), strict=True):
            if len(folded) == 1:
                sources.setdefault(folded[0], word)
        for token in map(self._corpus.tokens.__getitem__, frequent):
            if len(sources) >= len(start.lexicon.words) + new_words:
                break
            sources.setdefault(token, token)
        ngrams = gather(start.table, np.arange(len(start.lexicon.words), len(start.lexicon)))
        table = np.concatenate([start.token_vectors(list(sources.values())), ngrams])
        return Lexicon(list(sources), start.lexicon.ngrams), table

    def fit(self, examples: Examples, checkpoints: Checkpoints, *, is_trial: bool = False) -> SentenceModel:
        """Return a model trained on the examples and the names. Every run leaves the starting table as it is."""
        job, start, tokens, words = self._job, self._start, self._corpus.rows, self._lexicon.words
        options = job.options
        groups = lessons.sort_into_lessons(examples, tokens.lengths)
        blend = Blend(self._lexicon, self._letters, self._table, self._corpus, self._anchors)
        if start.letters:  # Its words' rows already hold their letters, so their own gates start shut.
            blend.votes[len(words) :] = start.letters.votes[len(start.lexicon.words) :] / VOTE_STEPS
        else:
            usual = [pairs for lesson in groups if lesson != lessons.RESPELT_WORDS for pairs in groups[lesson]]
            texts = np.unique(np.concatenate([examples.pairs[:0], *usual]))
            blend.guess_votes(self._in_names, tokens.take(texts).counts(len(self._corpus.tokens)))

        def data_digest() -> str:
            return digest(tokens.values, tokens.offsets, examples.pairs, examples.labelled.targets, *self._names)

        groups[lessons.NAMES] = self._names
        batches = lessons.draw_batches(groups, options.batch_size, np.random.default_rng(options.seed))
        size = examples.epoch_size + sum(map(len, self._names))
        state = blend.state()
        losses = run_steps("training", blend.step, batches, size, state, data_digest, options, checkpoints, job.verbose)

        table, votes = blend.finish()
        english = [row for row, word in enumerate(words[: 1 << int(ROW_BITS)]) if word.isascii() and word.isalpha()]
        english = english[:_TYPO_WORDS]
        return replace(
            start,
            lexicon=self._lexicon,
            table=PackedTable.pack(table) if options.precision == "int4" else table,
            tokenizer=job.tokenizer,
            unknown_length=self._name_length,  # so that a number or a code weighs as much as a name
            linked_scripts=languages.linked_scripts(examples, None, start.linked_scripts),
            options=options.recorded(),
            losses=losses,
            letters=Letters(self._letters, votes, make_typo_keys([words[row] for row in english], np.array(english))),
        )
