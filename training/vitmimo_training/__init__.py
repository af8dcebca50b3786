"""Training of any `Codec`: data, channels, the optimiser and the loop. Needs no GNU Radio."""
