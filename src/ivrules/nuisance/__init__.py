"""One cross-fitting: folds, strata, outcomes that are missing, first stages and the effect."""
