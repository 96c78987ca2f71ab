"""Japanese morphemes from SudachiPy."""

import functools
import re
import threading
from collections.abc import Iterator, Sequence
from typing import Any

import polysim
from polysim_plugins._analyser import Analyser, Morpheme
from polysim_plugins._words import HIRAGANA, KANJI, KATAKANA

# An engine cannot be pickled or shared between threads, so each thread has its own.
_thread = threading.local()


class Sudachi(Analyser):
    """Japanese morphemes or their lemmas, by Sudachi."""

    script = re.compile(f"[{KANJI}{HIRAGANA}{KATAKANA}]")
    tags = tuple("名詞 代名詞 形状詞 連体詞 副詞 接続詞 感動詞 動詞 形容詞 助動詞 助詞 接頭辞 接尾辞".split())  # noqa: SIM905
    content_tags = ("名詞", "動詞", "形容詞", "形状詞", "副詞", "接頭辞", "接尾辞")
    symbol_tags = ("補助記号", "記号")

    def __init__(
        self, lemmas: bool = False, pos: str | Sequence[str] = "all", mode: str = "A", dictionary: str = "core"
    ) -> None:
        # These may not be paths, since a saved model chooses them and Sudachi's files can name code to load.
        if mode not in ("A", "B", "C") or dictionary not in ("small", "core", "full"):
            raise polysim.PolysimError("sudachi's mode is A, B or C, and its dictionary is small, core or full.")
        super().__init__("sudachi", ["SudachiPy", f"SudachiDict-{dictionary}"], lemmas, pos)
        self._mode, self._dictionary = mode, dictionary

    def analyse(self, pieces: list[str]) -> Iterator[list[Morpheme]]:
        engines = vars(_thread)
        key = f"{self._dictionary} {self._mode}"
        if key not in engines:
            engines[key] = _load(self._dictionary).tokenizer(self._mode)
        for piece in pieces:
            yield [
                Morpheme(one.begin(), one.end(), one.normalized_form().lower(), "-".join(one.part_of_speech()))
                for one in engines[key].tokenize(piece)
            ]


@functools.cache
def _load(dictionary: str) -> Any:
    import sudachipy

    return sudachipy.Dictionary(dict=dictionary)


@polysim.hookimpl
def polysim_register_tokenizers(register: polysim.Register) -> None:
    register("sudachi", Sudachi)
