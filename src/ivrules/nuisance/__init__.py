"""Adjusting for the design: the chance of encouragement, and the levels of strata."""
