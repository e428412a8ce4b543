"""Enough of a study's data to know them again, and too little to tell who was in them."""

import hashlib
import re
import zlib
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import polars as pl

VOTERS = 16  # the fewest people, on average, whose coins are summed into one bit
MOST_BITS = 2048
SURE = 4.5  # standard errors: unrelated data pass this about three times in a million


@dataclass(frozen=True)
class Fingerprint:
    """Each row that occurs once tosses a coin, fixed by its values, into one of some bins."""

    of: str  # which columns
    digest: str  # of all the rows together
    votes: str  # each bin's majority, as 0 or 1
    unique: int  # rows that occur once
    twice: int  # and twice

    @staticmethod
    def take(of: str, keys: np.ndarray) -> "Fingerprint":
        digest, unique, twice = _census(keys)
        bins = min(len(unique) // VOTERS, MOST_BITS)
        totals = np.bincount(*_tosses(unique, bins), minlength=bins) if bins else np.empty(0)
        return Fingerprint(of, digest, "".join(np.where(totals > 0, "1", "0")), len(unique), twice)

    @property
    def is_sound(self) -> bool:
        counts = 0 <= self.twice < 2**40 and len(self.votes) * VOTERS <= self.unique < 2**40
        return counts and re.fullmatch("[01]*", self.votes) is not None

    def overlaps(self, keys: np.ndarray) -> bool:
        """Whether these are the same rows, or surely share more with them than other people's would."""
        digest, unique, twice = _census(keys)
        if digest == self.digest or not self.votes:
            return digest == self.digest
        position, coin = _tosses(unique, len(self.votes))
        agreement = coin @ np.where(np.array(list(self.votes)) == "1", 1, -1)[position]
        sway = np.sqrt(2 / np.pi * len(self.votes) / self.unique)  # one voter's mean agreement with their bin
        # Different people can have equal rows. By Cauchy and Schwarz, about this many unique ones at most do.
        by_chance = 2 * np.sqrt((self.twice + 1.0) * (twice + 1.0))
        return bool(agreement > sway * by_chance + SURE * np.sqrt(len(unique)))


def row_keys(columns: Iterable[np.ndarray | pl.Series]) -> np.ndarray:
    """A hash of each row, with numbers to about four digits."""
    keys = np.zeros(1, np.uint64)
    for column in columns:
        keys = _scrambled(keys + _cells(column))
    return keys


def _cells(column: np.ndarray | pl.Series) -> np.ndarray:
    if isinstance(column, pl.Series) and column.dtype == pl.String:
        seen = (text := column.alias("").fill_null("")).unique()
        codes = [zlib.crc32(each.casefold().encode()) for each in seen]
        return text.replace_strict(seen, codes, return_dtype=pl.UInt64).to_numpy()
    numbers = np.nan_to_num(np.asarray(column, float), nan=3e38).clip(-3e38, 3e38).astype(np.float32)
    return ((numbers + np.float32(0)).view(np.uint32).astype(np.uint64) + np.uint64(512)) >> np.uint64(10)


def _scrambled(keys: np.ndarray) -> np.ndarray:
    """SplitMix64. Rule files depend on it, and neither numpy nor polars has a hash that will never change."""
    keys = keys + np.uint64(0x9E3779B97F4A7C15)
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        keys = (keys ^ (keys >> np.uint64(shift))) * np.uint64(factor)
    return keys ^ (keys >> np.uint64(31))


def _census(keys: np.ndarray) -> tuple[str, np.ndarray, int]:
    distinct, counts = np.unique(keys, return_counts=True)
    digest = hashlib.sha256(np.r_[distinct, counts.astype(np.uint64)].astype("<u8").tobytes()).hexdigest()
    return digest[:12], distinct[counts == 1], int((counts == 2).sum())


def _tosses(keys: np.ndarray, bins: int) -> tuple[np.ndarray, np.ndarray]:
    return ((keys >> np.uint64(1)) % np.uint64(bins)).astype(np.intp), (keys & np.uint64(1)) * 2.0 - 1
