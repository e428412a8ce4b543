"""A rule's findings as JSON, as text, as figures and as one HTML page."""

from ivrules.report.findings import Findings, gather
from ivrules.report.page import write_report

__all__ = ["Findings", "gather", "write_report"]
