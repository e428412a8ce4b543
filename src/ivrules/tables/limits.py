"""How large a table may be."""

from ivrules.errors import IVRulesError

MOST_ROWS = 50_000_000
MOST_CELLS = 1_000_000_000
MOST_SHEET_CELLS = 100_000_000  # a sheet is loaded whole, with its empty cells
MOST_LINE = 16_000_000  # characters in one row of a text file
MOST_PACKING = 200  # how many times its own size a file may unpack to, once it passes `FREELY_UNPACKED` bytes
FREELY_UNPACKED = 250_000_000


def refuse_size(rows: int, columns: int, *, so_far: bool = False) -> None:
    if rows > MOST_ROWS or rows * columns > MOST_CELLS:
        raise IVRulesError(
            f"The data have {'at least ' * so_far}{rows:,} rows of {columns:,} columns; the limits are "
            f"{MOST_ROWS:,} rows and {MOST_CELLS:,} cells. Fit on a random sample, of whole clusters if "
            "there are any."
        )


def refuse_packing(unpacked: int, packed: int, name: str) -> None:
    if unpacked > max(FREELY_UNPACKED, MOST_PACKING * packed):
        raise IVRulesError(
            f"{name} has {packed:,} bytes but unpacks to {unpacked:,} or more; the limit is {MOST_PACKING} "
            "times its size. If it really is a table of people, give it as an unpacked CSV file."
        )
