"""The findings as one self-contained HTML page."""

import base64

from ivrules.process import keeping_filters
from ivrules.report import scrutiny, sections
from ivrules.report.blocks import Chart
from ivrules.report.verdict import judge
from ivrules.results.canvas import as_svg
from ivrules.results.display import cell
from ivrules.results.findings import Findings

CONTENTS = {
    "What the rule gains": sections.gains,
    "What the treatment does": sections.effects,
    "What another budget would buy": sections.curve,
    "Who is chosen": sections.chosen,
    "Who gets places, and who gains": sections.by_group,
    "Checks": scrutiny.checks,
    "If the assumptions are in doubt": scrutiny.doubts,
    "Assumptions": scrutiny.assumptions,
    "Warnings": scrutiny.warnings,
    "Settings": scrutiny.settings,
}


def as_html(found: Findings) -> str:
    import jinja2

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("ivrules.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters.update(cell=cell, image=_image, kind=lambda block: type(block).__name__)
    return templates.get_template("page.html").render(
        title=found.rule.title,
        subject=sections.subject(found),
        verdict=judge(found),
        warnings=len(found.study.warnings),
        sections={title: blocks for title, section in CONTENTS.items() if (blocks := list(section(found)))},
    )


def _image(chart: Chart) -> str:
    with keeping_filters:
        image = as_svg(chart.draw())
    return f"data:image/svg+xml;base64,{base64.b64encode(image).decode()}"
