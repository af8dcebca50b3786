"""Means with their uncertainty."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import stats


def mean_and_interval(values: Sequence[Any]) -> tuple[float | None, float | None]:
    """The mean, and half the width of its 95% interval by Student's t."""
    if len(values) < 2:
        return (float(values[0]) if len(values) else None), None
    return float(np.mean(values)), float(stats.sem(values) * stats.t.ppf(0.975, len(values) - 1))
