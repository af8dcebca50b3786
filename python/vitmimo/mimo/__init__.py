"""The multi-antenna link, which turns a MIMO channel into scalar channels and their heatmap.

A frame is a grid, (time, subcarrier, antenna or stream). A channel is (subcarrier, rx, tx).
The flat channel is the grid with one subcarrier.
"""
