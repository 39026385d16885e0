"""Which lines may join a model at all, whatever they gain."""

from dataclasses import dataclass

from ..data.targets import Target
from ..search.search import Found, Search, count_rows
from .constants import MAX_OVERLAP
from .fitter import Score


@dataclass
class Limits:
    """The user's, in terms of the weights that `target` came with."""

    search: Search
    target: Target
    min_covered: float
    min_positives: float

    def __post_init__(self) -> None:
        self._bind = self.min_positives > 0 or self.min_covered > self.target.weights.min()

    def admit(self, line: Found) -> bool:
        if line.is_trend or not (self._bind and line.size):
            return bool(line.size)
        counts = self.target.counts(self.search.mask(line.cover))
        has_positives = not self.min_positives or counts[line.target] >= self.min_positives - 1e-9
        return bool(has_positives and counts.sum() >= self.min_covered - 1e-9)


def restates(line: Found, score: Score, n_rows: int) -> bool:
    """Whether `line` says what one of the score's lines says already."""
    for other in score.lines:
        if line.is_trend or other.is_trend:
            if line.code == other.code:
                return True
            continue
        fewer, more = sorted((line.size, other.size))
        apart = more - fewer if line.target == other.target else abs(n_rows - fewer - more)
        if MAX_OVERLAP * apart > (1 - MAX_OVERLAP) * more + 1:
            continue  # their sizes alone tell them apart
        both = count_rows(line.cover & other.cover)
        either = line.size + other.size - both
        if line.target == other.target:
            if both > MAX_OVERLAP * either:
                return True
        else:  # "not A, so not B" repeats "A, so B"
            agree, differ = fewer - both, both + n_rows - either
            if agree > MAX_OVERLAP * (agree + differ):
                return True
    # With no error left, rephrasing a line would still gain, by spreading its weight under the
    # ridge. Only a rule on another feature can add evidence then.
    spent = {column for other in score.lines for column in other.columns}
    return score.is_flawless and (line.is_trend or spent.issuperset(line.columns))
