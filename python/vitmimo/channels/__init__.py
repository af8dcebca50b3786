"""Simulated channels that work on antenna samples."""
