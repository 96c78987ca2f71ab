"""Runs the examples of the README and the manual, and compares what they print with what the pages show.

A `python` block prints what the `text` block after it shows, or nothing if there is none. In a `console` block, the
lines under a `$ polysim` command are its standard output, which may be cut with `| head -N`; a command that shows no
lines only has to succeed. `py` and `sh` blocks are not run.

`POLYSIM_UPDATE_DOCS=1` rewrites the outputs that are shown. To show a new one, write `...` in its place first.
"""

import os
import re
import shlex

import pytest

import polysim
from conftest import CORPORA, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]

RUNNABLE_BLOCK = re.compile(
    r"```python\n(?P<code>.*?)```\n(?:\n```text\n(?P<shown>.*?)```\n)?|```console\n(?P<session>.*?)```\n", re.DOTALL
)
COMMAND = re.compile(r"^\$ polysim (?P<command>.*?)(?: \| head -(?P<head>\d+))?\n(?P<shown>(?:(?!\$ ).*\n)*)", re.M)
DECIMAL = re.compile(r"(-?\d+\.\d+)")


def agree(shown, printed):
    """Whether two outputs are the same, but for spacing and a score's last digit, which depends on the CPU."""
    shown_parts, printed_parts = DECIMAL.split(shown), DECIMAL.split(printed)
    if [text.split() for text in shown_parts[::2]] != [text.split() for text in printed_parts[::2]]:
        return False
    for number, other in zip(shown_parts[1::2], printed_parts[1::2], strict=True):
        decimals = max(len(number.partition(".")[2]), 2)
        if abs(float(number) - float(other)) > 1.5 * 10**-decimals:
            return False
    return True


def run_examples(text, cli, capsys):
    """Run a page's examples in order. Yields each shown output's start and end in `text`, and what was printed."""
    namespace = {}
    for block in RUNNABLE_BLOCK.finditer(text):
        if block["code"]:
            exec(block["code"], namespace)
            printed = capsys.readouterr().out
            if block["shown"] is None:
                assert not printed, f"A text block must show what this prints:\n{block['code']}"
            else:
                yield *block.span("shown"), printed
            continue
        for line in COMMAND.finditer(text, *block.span("session")):
            result = cli(*shlex.split(line["command"]))
            assert result.code == 0, result.err
            printed_lines = result.out.splitlines(keepends=True)
            if line["head"]:
                printed_lines = printed_lines[: int(line["head"])]
            if line["shown"]:
                yield *line.span("shown"), "".join(printed_lines)


@pytest.mark.usefixtures("fresh_registry")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if RUNNABLE_BLOCK.search(page.read_text("utf-8"))], ids=lambda page: page.name
)
def test_examples_print_what_the_page_shows(page, cli, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corpora").symlink_to(CORPORA)
    text = updated = page.read_text("utf-8")
    # The last output comes first, so that replacing one does not move those that remain.
    for start, end, printed in reversed(list(run_examples(text, cli, capsys))):
        if not agree(text[start:end], printed):
            updated = updated[:start] + printed + updated[end:]
    if os.environ.get("POLYSIM_UPDATE_DOCS") and updated != text:
        page.write_text(updated, "utf-8", newline="\n")
    else:
        assert text == updated, "If the new output is right, run this test again with POLYSIM_UPDATE_DOCS=1."


@pytest.mark.parametrize(
    ("printed", "expected"),
    [
        ("cat  0.000  0.500", True),
        ("cat -0.000  0.501", True),
        ("cat  0.000  0.502", False),
        ("dog  0.000  0.500", False),
        ("cat  0.000", False),
        ("", False),
    ],
)
def test_only_rounding_is_forgiven(printed, expected):
    assert agree("cat  0.000  0.500", printed) == expected


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8")):
        file = page.parent / (target or page.name)
        assert file.exists(), target
        if anchor:
            headings = re.findall("^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_the_architecture_names_real_paths_and_every_package():
    text = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    paths = re.findall(r"(?<!a new file, )`([\w/]+(?:/|\.pyi?))`", text)
    assert [path for path in paths if not (ROOT / "polysim" / path).exists() and not (ROOT / path).exists()] == []
    packages = [f"{file.parent.name}/" for file in ROOT.glob("polysim/*/__init__.py")]
    assert [package for package in packages if package not in paths] == []


def test_every_public_name_is_documented():
    reference = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in polysim.__all__ if not re.search(rf"`{name}\b", reference)] == []


def test_ci_runs_the_readmes_test_command():
    command = (ROOT / ".ci" / "run").read_text().splitlines()[-1]
    assert command in (ROOT / "README.md").read_text(encoding="utf-8")
