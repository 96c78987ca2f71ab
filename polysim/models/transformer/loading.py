"""Loads a network with sentence-transformers, and refuses one whose files do not make a whole model."""

import re
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from polysim._utils.cores import limited_threads
from polysim.errors import PolysimError, check_has_torch

PREFIX = "hf:"

_LOADING = threading.Lock()  # loading changes settings of torch and transformers for the whole process


def load_network(name: str, device: str, offline: bool) -> Any:
    """Load the `SentenceTransformer` called `name` onto a device. If `offline`, look only in the local cache."""
    check_has_torch("A transformer")
    with _LOADING:
        try:
            from sentence_transformers import SentenceTransformer
        except ImportError as error:
            raise PolysimError(
                f"{PREFIX} models need an extra ({error}). In your checkout of polysim, run: "
                'pip install ".[transformers]"'
            ) from error
        from polysim._utils.devices import choose_device

        if not name:
            raise PolysimError(f"Put a model's name after {PREFIX}, as in {PREFIX}sentence-transformers/LaBSE.")
        chosen = choose_device(device)
        # Weights of the wrong shape are let through here, so that `_check_weights` can name them.
        lenient = {"ignore_mismatched_sizes": True}
        with _quietly(), limited_threads():
            try:
                network = SentenceTransformer(name, device="cpu", local_files_only=offline, model_kwargs=lenient)
            except Exception as error:  # only the library runs here, and it raises many kinds
                cause = _real_cause(error, name, offline)
                raise _could_not_load(name, cause) from cause
            _check_weights(network, name)
    return network.to(chosen)


def _real_cause(error: Exception, name: str, offline: bool) -> Exception:
    """Return the error that explains a failed load best.

    transformers hides why a tokenizer failed behind "Unrecognized processing class", so that one is loaded alone.
    """
    from transformers import AutoTokenizer

    if "Unrecognized processing class" in str(error):
        try:
            AutoTokenizer.from_pretrained(name, local_files_only=offline, trust_remote_code=False)
        except (ImportError, OSError, RuntimeError, ValueError) as tokenizer_error:
            return tokenizer_error
    return error


def _could_not_load(name: str, error: Exception) -> PolysimError:
    cause = str(error).strip().partition("\n")[0]
    if isinstance(error, ImportError):  # Japanese tokenizers need MeCab or Sudachi, for example
        remedy = "Install the package that it needs."
    else:
        remedy = "Check the name and the network, or give a folder."
    return PolysimError(f"Could not load {PREFIX}{name} ({cause}). {remedy}")


def _check_weights(network: Any, name: str) -> None:
    """Raise if the vectors would depend on weights that the model's files lack, which the library fills at random.

    Some may well be absent, such as BERT's pooler under mean pooling. To tell which matter, the absent weights are
    set to NaN, which spreads to every number that is computed from them.
    """
    absent = _absent_weights(network)
    if not absent:
        return
    for weight in absent.values():
        weight.data.fill_(np.nan)
    encoders = network.encode_query, network.encode_document  # each may have layers of its own
    if not all(np.isfinite(encode("a probe", show_progress_bar=False)).all() for encode in encoders):
        raise PolysimError(
            f"The weights of {PREFIX}{name} do not match its architecture, so its vectors would be random. Missing or "
            f"of another shape: {next(iter(absent))}, and {len(absent) - 1} more. Check that config.json and the "
            "weights belong together, or choose another model."
        )


def _absent_weights(network: Any) -> dict[str, Any]:
    """Return the trainable weights that were not read from a file, by name.

    sentence-transformers does not pass on the loading report of transformers, but transformers marks each weight
    that it has read, and each model that it has finished. A model without that mark cannot be checked.
    """
    from transformers import PreTrainedModel

    absent = {}
    for module in network.modules():
        if isinstance(module, PreTrainedModel) and _is_marked(module):
            computed = module._keys_to_ignore_on_load_missing or ()  # such as sinusoidal position embeddings
            for key, weight in module.named_parameters():
                is_computed = not weight.requires_grad or any(re.search(pattern, key) for pattern in computed)
                if not _is_marked(weight) and not is_computed:
                    absent[key] = weight
    return absent


def _is_marked(module_or_weight: Any) -> bool:
    return bool(getattr(module_or_weight, "_is_hf_initialized", False))


@contextmanager
def _quietly() -> Iterator[None]:
    """Hide the loader's progress bar and report, which would bury the result. `_check_weights` does the checking."""
    from transformers.utils import logging

    level, bars = logging.get_verbosity(), logging.is_progress_bar_enabled()
    logging.set_verbosity_error()
    logging.disable_progress_bar()
    try:
        yield
    finally:
        logging.set_verbosity(level)
        if bars:
            logging.enable_progress_bar()
