"""A text file as blocks of whole lines."""

import io
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NoReturn

import chardet
import polars as pl

from ivrules.errors import IVRulesError
from ivrules.tables.files import File
from ivrules.tables.limits import MOST_LINE

ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "cp1252"]
SAMPLE_SIZE = 65_536
ADVICE = "Save it as CSV in UTF-8, or name its encoding with encoding= (--encoding), such as 'cp1251'."

# Any bytes pass for Windows-1252. These are how UTF-8, and alphabets other than the Latin, then look.
_FOLLOWING = bytes(range(0x80, 0xC0)).decode("cp1252", "ignore")
_GARBLED = re.compile(
    rf"[ÂÃÄÅÎÐÑ×ØÙ][{_FOLLOWING}]|[à-ï][{_FOLLOWING}]{{2}}(?<!\xa0.)|([^\0-\x7f])(?!\1)[^\0-\x7f]{{4}}"
)


@dataclass(frozen=True)
class Text:
    file: File
    encoding: str
    guessed: bool

    def blocks(self, size: int, skip: int = 0) -> Iterator[str]:
        """Yield about `size` characters at a time, after `skip` lines."""
        with io.TextIOWrapper(self.file.open(), self.encoding, "surrogateescape") as stream:
            for _ in range(skip):
                stream.readline()
            line = skip + 1
            while block := stream.read(size):
                block += (end := stream.readline(MOST_LINE))
                if len(end) == MOST_LINE:
                    raise IVRulesError(
                        f"{self.file} has a line of over {MOST_LINE:,} characters, which is the limit. Give "
                        "a table with a line for each person."
                    )
                if not block.isascii():
                    self._check(block, line)
                yield (block if block.endswith("\n") else block + "\n").removeprefix("\ufeff")
                line += block.count("\n")

    def _check(self, block: str, first: int) -> None:
        try:
            block.encode()
        except UnicodeEncodeError as error:  # an undecoded byte has become a lone surrogate
            line = first + block.count("\n", 0, error.start)
            raise IVRulesError(
                f"Line {line:,} of {self.file} has a byte, {ord(block[error.start]) % 256:#x}, that is not "
                f"valid in the encoding {self.encoding}. {ADVICE}"
            ) from error
        if not self.guessed or self.encoding != "Windows-1252":
            return
        runs = pl.Series([block]).str.extract_all(r"[^\x00-\x7f]{2,}")[0].unique(maintain_order=True)
        if found := _GARBLED.search(" ".join(runs)):
            line = first + block.count("\n", 0, block.find(found[0]))
            raise IVRulesError(
                f"{self.file} is not valid UTF-8, and in Windows-1252 its line {line:,} would hold "
                f"{found[0]!r}: it has a stray byte, or mixes encodings, or is in another. {ADVICE}"
            )


def as_text(file: File, encoding: str | None) -> Text:
    """Ask chardet about the first stretch that is not ASCII, as nothing before it tells encodings apart."""
    if encoding is not None:
        return Text(file, encoding, guessed=False)
    with file.open() as stream:
        stretches = iter(lambda: stream.read(SAMPLE_SIZE) + stream.readline(SAMPLE_SIZE), b"")
        sample = next((stretch for stretch in stretches if not stretch.isascii()), b"")
    found = chardet.detect(sample, include_encodings=ENCODINGS)["encoding"]
    return Text(file, found or refuse_binary(file), guessed=True)


def refuse_binary(file: File) -> NoReturn:
    raise IVRulesError(
        f"{file} is not a text table in UTF-8, UTF-16 or Windows-1252. {ADVICE} If it is not text, give it "
        "the extension of its format."
    )
