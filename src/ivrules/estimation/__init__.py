"""The method itself: arrays in, frozen results out."""
