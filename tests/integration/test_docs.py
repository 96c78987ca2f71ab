import re
import shlex

import pytest

import polysim
from conftest import CORPORA, ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.usefixtures("fresh_registry")
@pytest.mark.parametrize(
    "page", [page for page in PAGES if blocks(page, "(?:python|console)")], ids=lambda page: page.name
)
def test_examples_run(page, cli, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "corpora").symlink_to(CORPORA)
    exec("\n".join(blocks(page, "python")), {})
    capsys.readouterr()
    for block in blocks(page, "console"):
        for command, shown in re.findall(r"^\$ polysim (.*)\n((?:[^$].*\n|\n)*)", block, re.MULTILINE):
            result = cli(*shlex.split(command))
            assert result.code == 0, result.err
            assert result.out == shown or not shown


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8")):
        file = page.parent / (target or page.name)
        assert file.exists(), target
        headings = re.findall("^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def test_every_public_name_is_documented():
    reference = (ROOT / "docs" / "api.md").read_text(encoding="utf-8")
    assert [name for name in polysim.__all__ if not re.search(rf"`{name}\b", reference)] == []


def test_ci_runs_the_readmes_test_command():
    command = (ROOT / ".ci" / "run").read_text().splitlines()[-1]
    assert command in (ROOT / "README.md").read_text(encoding="utf-8")
