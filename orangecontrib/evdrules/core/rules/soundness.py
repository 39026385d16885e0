"""Whether a rule adds more than chance could, given the rules before it. See doc/method.md."""

import math
from collections.abc import Callable, Sequence

from ..correction import log_gumbel_tail
from .candidates import Source
from .null import Null
from .search import Found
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

    def test(self, score: Score, rule: Found, source: Source) -> tuple[float, Score]:
        """The largest p-value of `rule` and its conditions given `score`; and both together."""
        trial, steps = score.trial(rule), len(rule.steps)
        gain = score.loss - trial.loss - sum(rule.freedoms) / 2
        p_value = self.p_value(gain, rule.target, steps, self._shares[steps - 1])
        if steps > 1:
            pairs = zip(source.shortened(rule), rule.freedoms, strict=True)
            weakest = sorted(pairs, key=lambda pair: -score.screen(pair[0])[0] - pair[1] / 2)
            for shorter, freedom in weakest[: 1 if score.sample.rows is not None else None]:
                gain = score.trial(shorter).loss - trial.loss - freedom / 2
                p_value = max(p_value, self.p_value(gain, rule.target, 1, _CONDITIONS_SHARE))
        return p_value, score.with_rule(rule, trial)

    def _gain(self, target: int, steps: int, share: float) -> float:
        mu, beta = self._null.parameters(target, steps)
        standardised = -math.log(-math.log1p(-self.alpha * share)) + self._shifts[steps - 1]
        return (mu + beta * standardised) / 2


def judge(
    rules: Sequence[Found], model: Model, chance: Chance, source: Source, tick: Callable[[], None]
) -> dict[Found, float]:
    """Each rule's p-value given those before it: the sound rules first. `model` starts empty.

    A rule that fails is tried again once others have passed. The rest follow in their own order,
    and as in any step-down test, none gets a smaller p-value than the best that failed.
    """
    p_values: dict[Found, float] = {}
    failed: dict[Found, float] = {}

    def test(rule: Found, keeps_any: bool) -> float:
        tick()
        p_value, score = chance.test(model.score(model.owner(rule.target)), rule, source)
        if keeps_any or p_value <= chance.alpha:
            model.keep(score)
        return p_value

    waiting = list(rules)
    while waiting:
        failed, n_sound = {}, len(p_values)
        for rule in waiting:
            p_value = test(rule, False)
            (p_values if p_value <= chance.alpha else failed)[rule] = p_value
        waiting = list(failed)
        if len(p_values) == n_sound:
            break
    least = min(failed.values(), default=0.0)
    return p_values | {rule: max(test(rule, True), least) for rule in waiting}
