"""What a section is made of. The page draws all of these; the terminal prints paragraphs and tables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from ivrules.results.display import Result

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Chart:
    draw: Callable[[], "Figure"]
    numbers: Result  # what it shows, folded beneath it


@dataclass(frozen=True)
class Folded:
    numbers: Result


@dataclass(frozen=True)
class Points:
    lines: Sequence[str]


@dataclass(frozen=True)
class Code:
    code: str


Block = str | Result | Chart | Folded | Points | Code
