"""The docs' examples run, each page's in order and in one namespace, and their links lead somewhere."""

import re
from pathlib import Path
from unittest.mock import patch

import pytest

from ivrules.inference.references import REFERENCES
from ivrules.nuisance.outcomes import TRANSFORMS
from ivrules.scores.counting import COUNTS

ROOT = Path(__file__).parent.parent
PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def examples(page):
    return re.findall(r"^```python\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture(autouse=True)
def _tables_restored():
    """The page on contributing adds to them."""
    before = list(TRANSFORMS)
    with patch.dict(COUNTS), patch.dict(REFERENCES):
        yield
    TRANSFORMS[:] = before


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=lambda page: page.name)
def test_examples_run(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)
    assert capsys.readouterr().out.strip()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
