"""From probabilities and benefits to a list of who is chosen."""

import numpy as np

from ivrules.options import check_count


def draw(probability: np.ndarray, seed: int) -> np.ndarray:
    """0 or 1 with these probabilities, and with a total that is their sum, rounded up or down."""
    rng = np.random.default_rng(check_count("seed", seed, 0))
    decisions = (probability >= 1).astype(np.int8)
    tied = rng.permutation(np.flatnonzero((probability > 0) & (probability < 1)))
    running = np.cumsum(probability[tied])
    whole = np.round(probability[tied].sum(), 6)  # so that rounding error can't add or lose a person
    running = np.minimum(running, whole)
    running[-1:] = whole
    decisions[tied] = np.diff(np.floor(rng.random() + running), prepend=0).clip(0, 1)
    return decisions


def fill_slots(benefit: np.ndarray, helped: np.ndarray, slots: int) -> np.ndarray:
    """Each person's probability of a slot: by benefit among the `helped`, with one lottery for a tie."""
    if check_count("slots", slots, 0) >= helped.sum():
        return helped.astype(float)
    if not slots:
        return np.zeros(len(benefit))
    ranked = benefit[helped]
    ranked.partition(-slots)
    probability = (helped & (benefit > ranked[-slots])).astype(float)
    tied = helped & (benefit == ranked[-slots])
    probability[tied] = (slots - probability.sum()) / tied.sum()
    return probability
