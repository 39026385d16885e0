"""Thresholds that a person would write."""

import numpy as np

from .dataset import LARGEST

#: Day, hour, quarter, minute and second.
TIME_UNITS = (86400, 3600, 900, 60, 1)
_YEAR_9999 = 253370764800.0


def short_threshold(below: float, above: float, is_time: bool = False) -> float:
    """The shortest decimal in `[below, above)`; of equally short ones, the most central.

    For epoch seconds, a whole day comes before a whole hour, and so on.
    """
    below, above = float(below), float(above)
    # Half way to infinity, or to the date that stands for "never", would tell a reader nothing.
    if above >= LARGEST and abs(below) < LARGEST / 4:
        above = below + max(abs(below), 1)
    elif below <= -LARGEST and abs(above) < LARGEST / 4:
        below = above - max(abs(above), 1)
    elif is_time and below <= _YEAR_9999 - 86400 < _YEAR_9999 <= above:
        return _YEAR_9999 - 86400
    middle = below / 2 + above / 2  # their sum may overflow
    if is_time:
        for unit in TIME_UNITS:
            for value in (middle, below):
                if below <= (rounded := float(round(value / unit) * unit)) < above:
                    return rounded
    if below <= 0 < above:
        return 0.0
    for digits in range(17):
        # `below` is tried too, as the middle may round up to the excluded end.
        for value in (middle, below):
            rounded = float(f"{value:.{digits}e}")
            if below <= rounded < above and (digits > 7 or not _prints_as(above, rounded)):
                return rounded
    return below


def _prints_as(value: float, decimal: float) -> bool:
    """Whether `value` is that decimal in single precision, widened before it came to us."""
    return abs(decimal) < 1e38 and float(np.float32(decimal)) == value
