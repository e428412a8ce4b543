"""Gains, targeting, variance and intervals, for any decisions."""
