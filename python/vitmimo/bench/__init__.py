"""Timings of each feature, beside its peer in the same run."""
