"""Measuring schemes on data sets, and plotting what was measured."""
