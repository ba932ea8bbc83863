"""The one fit that gives a scorer its head, and the calibration that follows it."""
