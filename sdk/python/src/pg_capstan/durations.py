"""Lengths of time, as callers give them."""

import math
from datetime import timedelta

Duration = timedelta | float
"""A timedelta, or a number of seconds."""


def seconds(duration: Duration, what: str = "a duration") -> float:
    if isinstance(duration, timedelta):
        return duration.total_seconds()
    if isinstance(duration, bool) or not isinstance(duration, int | float):
        raise TypeError(f"{what} must be a timedelta or a number of seconds, not {duration!r}")
    if not math.isfinite(duration):
        raise ValueError(f"{what} must be finite, not {duration!r}")
    return duration
