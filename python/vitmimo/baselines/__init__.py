"""The separation baselines: a picture codec, then a channel code."""
