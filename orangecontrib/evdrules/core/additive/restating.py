"""Which rules may join a model at all, whatever they gain."""

from ..search.search import Found, count_rows
from .scores import Score

_MAX_OVERLAP = 0.8  # Jaccard index above which two rules say the same


def restates(rule: Found, score: Score, n_rows: int) -> bool:
    """Whether `rule` says what one of the score's rules says already."""
    for other in score.rules:
        if rule.is_trend or other.is_trend:
            if rule.key == other.key:
                return True
            continue
        fewer, more = sorted((rule.size, other.size))
        apart = more - fewer if rule.target == other.target else abs(n_rows - fewer - more)
        if _MAX_OVERLAP * apart > (1 - _MAX_OVERLAP) * more + 1:
            continue  # their sizes alone tell them apart
        both = count_rows(rule.cover & other.cover)
        either = rule.size + other.size - both
        if rule.target == other.target:
            if both > _MAX_OVERLAP * either:
                return True
        else:  # "not A, so not B" repeats "A, so B"
            agree, differ = min(rule.size, other.size) - both, both + n_rows - either
            if agree > _MAX_OVERLAP * (agree + differ):
                return True
    # With no error left, rephrasing a rule would still gain, by spreading its weight under the
    # ridge. Only another feature can add evidence then.
    spent = {column for other in score.rules for column in other.columns}
    return rule.columns <= spent and score.is_flawless()
