"""The findings as JSON, and their main parts as text for a terminal."""

import json
import textwrap
from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from ivrules.report import scrutiny, sections
from ivrules.report.blocks import Block
from ivrules.report.verdict import judge
from ivrules.results.canvas import printable
from ivrules.results.display import Result
from ivrules.results.findings import Findings

WIDTH = 100
SUMMARY = (
    sections.gains,
    sections.effects,
    sections.tree,
    sections.by_group,
    scrutiny.checks,
    scrutiny.doubts,
)


def as_json(found: Findings, **extra: Any) -> str:
    results = {"verdict": asdict(judge(found)), **found.to_dict(), **extra}
    return json.dumps(results, indent=2, allow_nan=False) + "\n"


def as_text(found: Findings) -> str:
    verdict = judge(found)
    opening = [f"{found.rule.title}: {sections.subject(found)}", verdict.headline, *verdict.details]
    return paragraphs([*opening, *(block for section in SUMMARY for block in section(found))])


def paragraphs(blocks: Iterable[Block]) -> str:
    parts = [
        textwrap.fill(block, WIDTH, break_on_hyphens=False) if isinstance(block, str) else repr(block)
        for block in blocks
        if isinstance(block, str | Result)
    ]
    return "".join(f"{printable(line)}\n" for line in "\n\n".join(parts).split("\n"))
