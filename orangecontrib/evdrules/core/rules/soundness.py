"""Whether a rule adds more than chance could, given the rules before it. See doc/method.md."""

import math
from collections.abc import Callable, Container, Sequence

from ..correction import log_gumbel_tail
from .candidates import Source
from .null import Null
from .search import Found
from .solver import Solution
from .weighting import Model, Score

# The shares of `alpha` for rules of one condition, of two, and of more; and for conditions.
_SHARES, _CONDITIONS_SHARE = (0.6, 0.2, 0.1), 0.1


class Chance:
    """Gains as p-values that allow for the whole search, and the gains that `alpha` asks for."""

    def __init__(self, null: Null, alpha: float, n_classes: int) -> None:
        self._null, self.alpha = null, alpha
        n_lengths = null.mu.shape[1]
        # Longer rules grow from one another, so their lengths count as fewer tests than they are.
        longer = [_SHARES[2] / math.sqrt(max(n_lengths - 2, 1))] * n_lengths
        self._shares = [*_SHARES[:2], *longer]
        # Each class has its chance, except that of two, a condition's opposite is the other's.
        self._shifts = [math.log(len(null.classes))] * n_lengths
        self._shifts[0] *= n_classes > 2

    def p_value(self, gain: float, target: int, steps: int, share: float) -> float:
        mu, beta = self._null.parameters(target, steps)
        standardised = (2 * gain - mu) / beta - self._shifts[steps - 1]
        return min(math.exp(log_gumbel_tail(standardised)) / share, 1.0)

    def needed(self, rule: Found) -> float:
        steps = len(rule.steps)
        return self._gain(rule.target, steps, self._shares[steps - 1]) + sum(rule.freedoms) / 2

    def needed_by_conditions(self, rule: Found) -> list[float]:
        gain = self._gain(rule.target, 1, _CONDITIONS_SHARE)
        return [gain + freedom / 2 for freedom in rule.freedoms]

    def test(self, score: Score, rule: Found, source: Source) -> tuple[float, Solution]:
        """The largest p-value of `rule` and its conditions given `score`; and the fit with it."""
        trial, steps = score.trial(rule), len(rule.steps)
        gain = score.loss - trial.loss - sum(rule.freedoms) / 2
        p_value = self.p_value(gain, rule.target, steps, self._shares[steps - 1])
        if steps > 1:
            pairs = zip(source.shortened(rule), rule.freedoms, strict=True)
            weakest = sorted(pairs, key=lambda pair: -score.screen(pair[0])[0] - pair[1] / 2)
            for shorter, freedom in weakest[: None if score.sample.rows is None else 1]:  # thinned
                gain = (alone := score.trial(shorter)).loss - trial.loss - freedom / 2
                own = self.p_value(gain, rule.target, 1, _CONDITIONS_SHARE)
                if own > self.alpha >= p_value:  # the rest may be the better rule, and both real
                    both = score.with_rule(shorter, alone)
                    gain = both.loss - both.trial(rule).loss - freedom / 2
                    own = self.p_value(gain, rule.target, 1, _CONDITIONS_SHARE)
                p_value = max(p_value, own)
        return p_value, trial

    def _gain(self, target: int, steps: int, share: float) -> float:
        mu, beta = self._null.parameters(target, steps)
        standardised = -math.log(-math.log1p(-self.alpha * share)) + self._shifts[steps - 1]
        return (mu + beta * standardised) / 2


def judge(
    rules: Sequence[Found],
    hopeful: Container[Found],
    model: Model,
    chance: Chance,
    source: Source,
    tick: Callable[[], None],
) -> dict[Found, float]:
    """Each rule's p-value given those before it, the sound ones first. `model` starts empty.

    The `hopeful` rules go first, and one that fails is tried again once others have passed. As in
    any step-down test, no rule after a failure gets a smaller p-value than the best that failed.
    """
    p_values: dict[Found, float] = {}

    def test(rule: Found, level: float) -> float:
        tick()
        score = model.score(model.owner(rule.target))
        p_value, trial = chance.test(score, rule, source)
        if p_value <= level:
            model.keep(score.with_rule(rule, trial))
            p_values[rule] = p_value
        return p_value

    waiting = [rule for rule in rules if rule in hopeful]
    while len(failed := [r for r in waiting if test(r, chance.alpha) > chance.alpha]) < len(
        waiting
    ):
        waiting = failed
    least = math.inf
    for rule in [rule for rule in rules if rule not in p_values]:
        if test(rule, 1) > chance.alpha:
            least = min(least, p_values[rule])
        elif least < math.inf:
            p_values[rule] = least
    return p_values
