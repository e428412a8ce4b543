"""Numbers that describe a column, for a rule file or a report."""

import numpy as np


def public_range(values: np.ndarray) -> tuple[float, float, float]:
    """The range, widened to round numbers, and the median. NaN is missing."""
    low, high = float(np.nanmin(values)), float(np.nanmax(values))
    step = 10.0 ** np.floor(np.log10(high - low) - 1) if high > low else 1.0
    wide = min(low, np.floor(low / step) * step), max(high, np.ceil(high / step) * step)
    return float(wide[0]), float(wide[1]), float(f"{np.nanmedian(values):.6g}")
