"""Word breaking by ICU, through PyICU or its prebuilt wheels."""

import re
import threading

import polysim
from polysim_plugins._words import cut_at_icu_boundaries

_ONE_WORD = re.compile("[a-zA-Z]+|[가-힣]+")  # ICU never cuts these, and most of a text is such
# A break iterator holds its text and cannot be pickled, so each thread has its own.
_thread = threading.local()


class Icu:
    """Unicode word breaking, with a dictionary for Japanese. Korean particles stay attached."""

    splits_on_whitespace = True

    def __init__(self) -> None:
        import icu

        self.version = f"ICU {icu.ICU_VERSION}"

    def __call__(self, text: str) -> list[str]:
        if _ONE_WORD.fullmatch(text):
            return [text]
        if not hasattr(_thread, "breaker"):
            import icu

            _thread.breaker = icu.BreakIterator.createWordInstance(icu.Locale.getRoot())
        _thread.breaker.setText(text)
        return cut_at_icu_boundaries(text, _thread.breaker)


@polysim.hookimpl
def polysim_register_tokenizers(register: polysim.Register) -> None:
    register("icu", Icu)
