"""A rule's findings as JSON, as text, as figures and as one HTML page."""

from typing import Any, Protocol

from ivrules.results.findings import Findings

__all__ = ["Findings", "gather"]


class _Rule(Protocol):
    def findings(self, *, level: float, estimator: str, by: Any, versus: Any) -> Findings: ...


def gather(
    rule: _Rule, *, level: float = 0.95, estimator: str = "tmle", by: Any = None, versus: Any = None
) -> Findings:
    """All that `rule.report` shows, given the same options."""
    return rule.findings(level=level, estimator=estimator, by=by, versus=versus)
