"""What `train` hands to the reader and the trainer of a method."""

from dataclasses import dataclass
from typing import Generic, TypeVar

from polysim._utils.types import StrPath
from polysim.corpus.sources import Source, Tags
from polysim.models.base import Model
from polysim.tokenization.tokenizer import Tokenizer
from polysim.training.checkpoints import Checkpoints
from polysim.training.options import Options

ModelType = TypeVar("ModelType", bound=Model)


@dataclass(frozen=True)
class Job(Generic[ModelType]):
    """The checked arguments of one call of `train`. `start` is the model given as `init`, if there is one."""

    source: Source
    tokenizer: Tokenizer
    options: Options
    start: ModelType | None
    tags: Tags | None
    cache: StrPath | None
    checkpoints: Checkpoints
    distributed: bool
    verbose: bool | None
