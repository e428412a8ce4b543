"""The folder that --out names."""

import os
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from ivrules.cli.terminal import tell
from ivrules.errors import IVRulesError

if TYPE_CHECKING:
    from ivrules.report import Findings
    from ivrules.rule import Rule

RESULTS, REPORT, RULE = "results.json", "report.html", "rule.ivr"


@contextmanager
def _refusing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise IVRulesError(
            f"Could not write in {folder}: {error.strerror}. Give --out a folder that you can write to."
        ) from error


def folder_path(text: str) -> Path:
    return Path(os.path.expanduser(text))


def check_writable(folder: Path, names: Iterable[str] = (RESULTS, REPORT, RULE)) -> None:
    """Refuse before the long work, leaving nothing behind."""
    from ivrules.tables.output import check_replaceable

    with _refusing(folder):
        nearest = next(path for path in (folder, *folder.absolute().parents) if os.path.lexists(path))
        tempfile.TemporaryFile(dir=nearest).close()
        for name in names:
            check_replaceable(folder / name)


def write_folder(folder: Path, found: "Findings", texts: Mapping[str, str], rule: "Rule | None") -> None:
    """Write the report, any rule and `texts`. No file is replaced until all are complete."""
    from ivrules.report.page import as_html
    from ivrules.tables.output import atomic_path

    texts = {**texts, REPORT: as_html(found)}
    with _refusing(folder):
        folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as pending:
        for name, text in texts.items():
            pending.enter_context(atomic_path(folder / name)).write_bytes(text.encode())
        if rule is not None:
            rule.save(pending.enter_context(atomic_path(folder / RULE)))
    *names, last = [*texts, RULE] if rule is not None else texts
    tell(f"Wrote {', '.join(names)} and {last} in {folder}.")
