"""Simulated designs with known truths, and the replicates that test the estimates against them."""
