"""Who gets which option: prices that meet the limits, and trees that imitate them."""
