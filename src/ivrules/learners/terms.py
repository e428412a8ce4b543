"""The terms of the linear learners, in groups that enter or leave a model together."""

from dataclasses import dataclass, replace
from enum import IntEnum

import numpy as np
from scipy.special import ndtri

from ivrules.learners.features import BINS, Features, as_factors

CURVE_COLUMNS = 260  # shared among the covariates, with 2 to 7 curves each


class Family(IntEnum):
    LINEAR = 0
    CURVE = 1
    LEVELS = 2
    PRODUCT = 3


@dataclass(frozen=True)
class Terms:
    """Columns in order: the intercept, linear columns, curves and levels by covariate, then products."""

    covariates: int
    tables: dict[int, np.ndarray]  # covariate -> (terms, bins): each term's value in each bin
    products: np.ndarray  # (products, 2): linear columns
    family: np.ndarray  # (groups,)
    parents: np.ndarray  # (groups, 2): covariates, the same twice unless a product
    sizes: np.ndarray  # (groups,)
    spread: np.ndarray  # (columns - 1,): prior variance, relative to the group's

    def design(self, features: Features) -> np.ndarray:
        """(columns, rows)"""
        design = np.empty((1 + len(self.spread), features.rows), np.float32)
        at = 1 + len(features.linear)
        design[0], design[1:at] = 1, features.linear
        for covariate, table in self.tables.items():
            table.take(features.codes[covariate], axis=1, out=design[at : at + len(table)], mode="clip")
            at += len(table)
        if len(self.products):
            design[at:] = as_factors(features.linear[self.products.T]).prod(axis=0)
        return design

    def with_products(self, products: np.ndarray) -> "Terms":
        """Linear column i is also group i, which gives each factor's covariate."""
        ones = np.ones(len(products), int)
        return replace(
            self,
            products=products,
            family=np.r_[self.family, ones * Family.PRODUCT],
            parents=np.r_[self.parents, self.parents[products, 0]],
            sizes=np.r_[self.sizes, ones],
            spread=np.r_[self.spread, ones],
        )


def additive_terms(features: Features) -> Terms:
    basis = features.basis
    groups = [(Family.LINEAR, column.covariate, np.ones(1)) for column in basis.columns]
    values = {column.covariate: i for i, column in enumerate(basis.columns) if column.kind == "value"}
    curved = [j for j in values if len(basis.edges[j]) > 1]
    count = int(np.clip(CURVE_COLUMNS // max(len(curved), 1), 2, 7))
    tables = {}
    for j, levels in enumerate(basis.levels):
        if levels:
            tables[j] = np.eye(levels, dtype=np.float32)
            groups.append((Family.LEVELS, j, np.ones(levels)))
        elif j in curved:
            lines = [i for i, c in enumerate(basis.columns) if c.covariate == j and c.kind != "missing"]
            curves, spread = _curves(features.codes[j], features.linear[lines], count)
            if len(curves):
                tables[j] = curves
                groups.append((Family.CURVE, j, spread))
    return Terms(
        len(basis.levels),
        tables,
        products=np.empty((0, 2), int),
        family=np.array([family for family, _, _ in groups], int),
        parents=np.array([(j, j) for _, j, _ in groups], int).reshape(-1, 2),
        sizes=np.array([len(spread) for _, _, spread in groups], int),
        spread=np.concatenate([np.empty(0), *(spread for _, _, spread in groups)]),
    )


def _curves(codes: np.ndarray, lines: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The likeliest ways for an effect to bend away from its straight lines, and their relative variances.

    These are the leading modes of a prior that mixes polynomials in the normal score with cosines of
    the rank, which are a smoothing spline's own modes. Both are indifferent to skew.
    """
    counts = np.bincount(codes, minlength=BINS + 1)
    used = np.flatnonzero(counts[:BINS])
    share = counts[used] / counts[used].sum()
    root, rank = np.sqrt(share), np.cumsum(share) - share / 2
    score, waves = ndtri(rank), np.arange(1, 10)[:, None]
    shapes = root * np.vstack(
        [score, 0.7 * score**2, 0.2 * score**3, 2 * np.cos(np.pi * waves * rank) / waves]
    )
    binned = [np.bincount(codes, line)[used] / counts[used] * root for line in lines]
    straight = np.linalg.qr(np.column_stack([root, *binned]))[0]
    _, sizes, modes = np.linalg.svd(shapes - shapes @ straight @ straight.T, full_matrices=False)
    sizes = sizes[:count][sizes[:count] > 1e-3]
    table = np.zeros((len(sizes), BINS + 1), np.float32)
    table[:, used] = modes[: len(sizes)] / root
    return table, (sizes / sizes[:1]) ** 2
