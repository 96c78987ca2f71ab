"""Checks that polysim and its extras install without a compiler on each platform and Python that the manual names.

Run it with `tox -e wheels`. uv resolves the dependencies from the index's metadata, so nothing is installed or run.
"""

import os
import subprocess
import sys
import tomllib
from itertools import product
from pathlib import Path

PROJECT = Path(__file__).parent.parent / "pyproject.toml"
PLATFORMS = {
    "Windows x86-64": "x86_64-pc-windows-msvc",
    "macOS ARM": "aarch64-apple-darwin",
    "Linux x86-64": "x86_64-manylinux_2_28",
    "Linux ARM": "aarch64-manylinux_2_28",
}
# These have no wheels, but hold only Python or data, so building them needs no compiler.
SOURCE_ONLY = ["polyglot", "kiwipiepy-model"]
# docs/installing.md lists these, each a platform, a Python and an extra.
KNOWN_GAPS = [("Windows x86-64", "3.15", "approximate")]


def problem(platform: str, python: str, extras: list[str]) -> str | None:
    """Returns uv's reason why the dependencies cannot be installed from wheels, or None if they can."""
    command = [sys.executable, "-m", "uv", "pip", "compile", str(PROJECT), "--quiet", "--only-binary", ":all:"]
    command += ["--python-platform", PLATFORMS[platform], "--python-version", python]
    command += [f"--no-binary={name}" for name in SOURCE_ONLY] + [f"--extra={extra}" for extra in extras]
    environment = os.environ | {"MACOSX_DEPLOYMENT_TARGET": "15.0"}
    result = subprocess.run(command, capture_output=True, encoding="utf-8", env=environment)
    return " ".join(result.stderr.split()) if result.returncode else None


def main() -> int:
    project = tomllib.loads(PROJECT.read_text(encoding="utf-8"))["project"]
    prefix = "Programming Language :: Python :: "
    pythons = [name.removeprefix(prefix) for name in project["classifiers"] if name.startswith(f"{prefix}3.")]
    failures = 0
    for platform, python in product(PLATFORMS, pythons):
        gaps = [extra for extra in project["optional-dependencies"] if (platform, python, extra) in KNOWN_GAPS]
        extras = [extra for extra in project["optional-dependencies"] if extra not in gaps]
        reason = problem(platform, python, extras)
        verdict = f"FAILED. {reason}" if reason else f"ok, except {', '.join(gaps)}" if gaps else "ok"
        print(f"{platform}, Python {python}: {verdict}", flush=True)
        failures += reason is not None
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
