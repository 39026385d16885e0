"""Thresholds that a person would write."""

# Day, hour, quarter, minute and second.
_TIME_UNITS = (86400, 3600, 900, 60, 1)


def short_threshold(below: float, above: float, is_time: bool = False) -> float:
    """The shortest decimal in `[below, above)`; of equally short ones, the most central.

    For epoch seconds, a whole day comes before a whole hour, and so on.
    """
    below, above = float(below), float(above)
    middle = below / 2 + above / 2  # their sum may overflow
    if is_time:
        for unit in _TIME_UNITS:
            for value in (middle, below):
                if below <= (rounded := float(round(value / unit) * unit)) < above:
                    return rounded
    if below <= 0 < above:
        return 0.0
    for digits in range(17):
        # `below` is tried too, as the middle may round up to the excluded end.
        for value in (middle, below):
            if below <= (rounded := float(f"{value:.{digits}e}")) < above:
                return rounded
    return below
