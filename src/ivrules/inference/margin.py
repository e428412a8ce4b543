"""How fast a rule's value rises with each budget, judged from the people who are nearly tied."""

from functools import cached_property

import numpy as np

from ivrules.allocation.held_out import Allocation
from ivrules.inference.values import Value
from ivrules.means import covariance_of_means

NEAR = (0.05, 0.2)  # the least and the most of the people that count as nearly tied
MOST_PEOPLE = 50_000  # who are looked at


class Margin:
    """The switches of option that a small change of prices would bring about."""

    def __init__(self, allocation: Allocation) -> None:
        self._allocation = allocation

    @cached_property
    def _switches(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Whose they are; +1 and -1 for the options that they take up and leave; and what they lose."""
        held_out, price = self._allocation.held_out, self._allocation.price
        folds = held_out.split.folds
        rows = np.arange(0, folds.edges[-1], 1 + folds.edges[-1] // MOST_PEOPLE)
        price = price[np.searchsorted(folds.edges, rows, "right") - 1]
        rows, price = rows[price.any(axis=1)], price[price.any(axis=1)]
        menu = held_out.menu.take(rows)
        net = np.vstack([np.zeros(len(rows)), (menu.benefit - np.einsum("nkm,nm->nk", menu.cost, price)).T])
        best, loss = net.argmax(axis=0), net.max(axis=0) - net
        loss[loss < 1e-12 * np.abs(menu.benefit).max()] = 0
        loss[best, np.arange(len(rows))] = np.inf
        # Near an end of the ranking, a narrower window stays centred on the cut-off.
        share = np.clip(2 * (1 - np.bincount(best).max() / len(rows)), *NEAR)
        widest = np.quantile(loss.min(axis=0), share, method="higher")
        person, option = np.nonzero(widest >= loss.T)
        one_hot = np.eye(len(net))[:, 1:]
        return rows[person], one_hot[option] - one_hot[best[person]], loss[option, person]

    @cached_property
    def _regressions(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """The limits with a price; the switches' C - c; and `_coefficients`, with the loss and without."""
        held_out, (rows, switch, loss) = self._allocation.held_out, self._switches
        weight, limits = (
            held_out.split.records.weight[rows],
            np.flatnonzero(self._allocation.price.any(axis=0)),
        )
        cost, cost_score = (
            np.einsum("nk,nkm->mn", switch, each[rows][:, :, limits])
            for each in (held_out.menu.cost, held_out.spending.cost)
        )
        # With the loss as a regressor, the slope is that of a switch that loses nothing.
        at_no_loss = _coefficients(np.vstack([cost, loss]), weight)[:-1]
        return limits, cost_score - cost, at_no_loss, _coefficients(cost, weight)

    def slopes(self, value: Value) -> np.ndarray:
        """τ, by limit: the value's predicted slope, corrected as far as the scores there are sure."""
        (rows, switch, _), (limits, cost_error, at_no_loss, plain) = self._switches, self._regressions
        records = self._allocation.held_out.split.records
        weight, cluster = records.weight[rows], None if records.cluster is None else records.cluster[rows]
        fitted, score = (np.einsum("nk,nk->n", switch, each[rows]) for each in (value.fitted, value.score))
        predicted = np.einsum("mn,n->m", at_no_loss, fitted)
        parts = plain * (score - fitted - np.einsum("m,mn->n", predicted, cost_error))
        error = parts.sum(axis=1)
        noise = np.diag(covariance_of_means(parts * weight.sum() / weight, weight, cluster))
        slopes = np.zeros(len(self._allocation.bounds))
        slopes[limits] = predicted + error * np.maximum(0, 1 - noise / (error**2 + 1e-300))
        return slopes


def _coefficients(columns: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """(columns, rows): what each row's target adds to each coefficient of weighted least squares."""
    scale = np.abs(columns).max(axis=1, keepdims=True)
    scale[scale == 0] = 1
    columns = columns / scale
    inverse = np.linalg.pinv(np.einsum("in,jn->ij", columns * weight, columns), 1e-10, hermitian=True)
    return np.einsum("ij,jn->in", inverse, columns * weight) / scale
