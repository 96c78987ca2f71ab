"""The table of the kinds of model that can be saved and opened."""

import pkgutil

from polysim.errors import PolysimError
from polysim.models.base import Model
from polysim.persistence import Saved
from polysim.tokenization.tokenizer import TokenizerLike

# Each key is its class's `kind`, which a saved folder records. A class is imported only when a folder needs it,
# because the vectorizers bring SciPy, which is slow to import.
MODEL_CLASSES = {
    "bow": "polysim.models.vectorizers.bag_of_words:BowVectorizer",
    "tfidf": "polysim.models.vectorizers.bag_of_words:TfidfVectorizer",
    "cooccurrence": "polysim.models.vectorizers.cooccurrence:CooccurrenceVectorizer",
    "words": "polysim.models.word.model:WordModel",
    "documents": "polysim.models.doc2vec.model:DocumentModel",
    "lsa": "polysim.models.lsa:LsaModel",
    "sentences": "polysim.models.sentence.model:SentenceModel",
    "aligned": "polysim.models.word.aligned:AlignedModel",
}


def model_from_saved(saved: Saved, tokenizer: TokenizerLike | None) -> Model:
    """Rebuild a model of whichever kind was saved, with `tokenizer` in place of its own if one is given."""
    if saved.kind not in MODEL_CLASSES:
        raise PolysimError(f"This polysim does not know the kind of model {saved.kind!r}. Upgrade it to open that.")
    model_class: type[Model] = pkgutil.resolve_name(MODEL_CLASSES[saved.kind])
    return model_class.from_saved(saved, tokenizer)
