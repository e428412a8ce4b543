"""The doubly robust score of each option's benefit and cost, and the regressions that predict them."""
