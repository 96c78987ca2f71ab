"""Every GPU check and benchmark. With no GPU, it measures the quality of a GPU's batches in plain torch."""

import subprocess
import sys
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from unittest.mock import patch

import torch

import polysim
from harness import parser, print_header, print_row, wikipedia, write_english, write_tokens
from polysim.training.engine import runtime, trainer

GENSIM_DEFAULTS = {"sample": 1e-3, "alpha": 0.025}
ON_A_GPU = [
    ("skipgram", GENSIM_DEFAULTS),
    ("skipgram", {}),
    ("skipgram", {"vector_size": 300}),
    ("skipgram", {"hs": True}),
    ("skipgram", {"subwords": True}),
    ("cbow", {}),
    ("pv-dm", {}),
    ("glove", {}),
]


def measure(text: Path, data: Path, method: str, options: dict[str, object], device: str) -> list[object]:
    """Return the speed of the training loop alone, in millions of words a second, and two scores of the model."""
    seconds = []
    train = trainer.Trainer.train

    def timed(*arguments: object) -> list[float]:
        start = time.perf_counter()
        losses = train(*arguments)
        seconds.append(time.perf_counter() - start)
        return losses

    with patch.object(trainer.Trainer, "train", timed):
        model = polysim.train(text, method, tokenizer="whitespace", device=device, cache=text.parent, **options)
    files = data / "dev" / "words"
    return [
        f"{model.words.counts.sum() * len(model.losses) / seconds[0] / 1e6:.1f}",
        polysim.evaluate("analogies", files / "analogy.en.google.txt", model, restrict_vocab=30_000).scores["accuracy"],
        polysim.evaluate("words", files / "sim.en.wordsim353.tsv", model).scores["spearman"],
    ]


def main() -> None:
    arguments = parser(__doc__)
    arguments.add_argument("--no-tests", action="store_true")
    options = arguments.parse_args()
    has_gpu = torch.cuda.is_available()
    if not options.no_tests:
        tests = Path(__file__).parents[1] / "tests" / "kernels" / "test_gpu.py"
        subprocess.run([sys.executable, "-m", "pytest", "-q", tests], check=True)
    batches_on_cpu = patch.object(runtime, "running", lambda job: nullcontext(runtime.Runtime(on_device=True)))
    with tempfile.TemporaryDirectory() as scratch:
        text = Path(scratch) / "text.txt"
        if has_gpu:
            write_english(options.data, text)
        else:
            write_tokens(wikipedia(options.data, "en"), text, 4_000_000)
        name = torch.cuda.get_device_name() if has_gpu else "Batches in plain torch"
        print_header(
            "Method", "CPU, M words/s", "Analogies", "WordSim-353", f"{name}, M words/s", "Analogies", "WordSim-353"
        )
        for method, settings in ON_A_GPU if has_gpu else [("skipgram", {}), ("cbow", {})]:
            on_cpu = measure(text, options.data, method, settings, "cpu")
            if has_gpu:  # One untimed epoch compiles the kernel for this shape.
                measure(text, options.data, method, settings | {"epochs": 1}, "cuda")
            with nullcontext() if has_gpu else batches_on_cpu:
                in_batches = measure(text, options.data, method, settings, "auto")
            print_row([f"{method} {settings or ''}", *on_cpu, *in_batches])


if __name__ == "__main__":
    main()
