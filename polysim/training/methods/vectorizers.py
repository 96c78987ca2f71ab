"""TF-IDF and bag of words, which only count tokens."""

from polysim.models.vectorizers.bag_of_words import VECTORIZERS, Vectorizer
from polysim.training.job import Job


def fit_vectorizer(job: Job[Vectorizer]) -> Vectorizer:
    parameters = job.options.recorded()
    vectorizer_class = VECTORIZERS[parameters.pop("method")]
    if parameters.get("norm") == "none":
        parameters["norm"] = None
    return vectorizer_class(job.tokenizer, **parameters).fit(job.source.texts())
