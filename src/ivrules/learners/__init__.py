"""Regressions and stacking. Nothing here knows of causality."""
