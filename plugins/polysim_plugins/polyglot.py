"""Words from the polyglot library, without punctuation. polyglot is GPL, so it is an optional extra."""

import copyreg
import types
from pathlib import Path

import polysim
from polysim_plugins._words import cut_at_icu_boundaries, import_icu


class Polyglot:
    """polyglot's words, without those it tags as PUNCT.

    Tags need polyglot's models for the language on disk. Without them, Unicode categories decide.
    """

    sees = "cased"  # the tagger and the language detector were trained on cased text

    def __init__(self, language: str = "auto") -> None:
        icu = import_icu("polyglot")
        try:
            import polyglot.tokenize
        except ImportError as error:
            raise polysim.PolysimError(
                f"The polyglot tokenizer needs an extra ({error}). "
                'In your checkout of polysim, run: pip install ".[polyglot]"'
            ) from error
        # Importing polyglot installs a Python 2 reducer that breaks the pickling of every bound method.
        copyreg.dispatch_table.pop(types.MethodType, None)
        self._language = language
        self._tagged_languages = _languages_on_disk(Path(polyglot.polyglot_path))
        self.version = f"polyglot {polyglot.__version__}, ICU {icu.ICU_VERSION}"

    def __call__(self, text: str) -> list[str]:
        from polyglot.base import Sequence
        from polyglot.tokenize import WordTokenizer

        if not text:
            return []
        # Only its boundaries are used: its own slicing corrupts every word after an emoji.
        words = cut_at_icu_boundaries(text, WordTokenizer().transform(Sequence(text)).idx[1:])
        language = _detect_language(text) if self._language == "auto" and self._tagged_languages else self._language
        if language not in self._tagged_languages:
            return [word for word in words if not polysim.is_punctuation(word)]
        from polyglot.tag import get_pos_tagger

        return [word for word, tag in get_pos_tagger(lang=language).annotate(words) if tag != "PUNCT"]


def _detect_language(text: str) -> str:
    try:
        import pycld2
    except ImportError as error:
        raise polysim.PolysimError(
            "polyglot needs pycld2 to tell a text's language. Name it, as in polyglot:language=en, or run, with "
            "a C++ compiler installed: pip install pycld2"
        ) from error

    printable = "".join(character if character.isprintable() else " " for character in text)
    _, _, guesses = pycld2.detect(printable, bestEffort=True)
    return str(guesses[0][1])


def _languages_on_disk(data: Path) -> frozenset[str]:
    """Return the languages whose tagger is installed. For any other, polyglot would contact its model server."""
    tagged = {file.parent.name for file in data.glob("pos2/*/*")}
    embedded = {file.parent.name for file in data.glob("embeddings2/*/*")}
    return frozenset(tagged & embedded)


@polysim.hookimpl
def polysim_register_tokenizers(register: polysim.Register) -> None:
    register("polyglot", Polyglot)
