"""Rules as a pandas frame."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd

from ..core.assessment import disagree, share_interval, stated_interval
from ..core.model.conditions import Rule
from ..core.schema import Schema
from .wording import condition_text, conditions_text


def rules_frame(rules: Sequence[Rule], schema: Schema) -> pd.DataFrame:
    """One row per rule. doc/scripting.md describes the columns."""
    frame = pd.DataFrame(
        {
            "rule": pd.Series([conditions_text(r.conditions, schema) for r in rules], dtype=object),
            "class": pd.Series([schema.target.values[r.target] for r in rules], dtype=object),
            "covered": _counts([rule.covered for rule in rules]),
            "positives": _counts([rule.positives for rule in rules]),
        }
    )
    frame["observed"] = frame["positives"] / frame["covered"]
    frame["corrected"] = [rule.probability for rule in rules]
    frame["p_value"] = [rule.p_value for rule in rules]
    frame["paper_p"] = [rule.correction.p_value if rule.correction else math.nan for rule in rules]
    frame["weight"] = [rule.weight for rule in rules]
    frame["length"] = _counts([len(rule.conditions) for rule in rules])
    frame["rows"] = _counts([rule.rows for rule in rules])
    turns = [(rule.turn_counts, rule.target) for rule in rules if rule.turn_counts is not None]
    if turns:
        frame["covered_at_turn"] = _counts([math.fsum(turn) for turn, _ in turns])
        frame["positives_at_turn"] = _counts([turn[target] for turn, target in turns])
    frame["sound"] = pd.array([rule.sound for rule in rules], dtype="boolean")
    for name in "conditional_p", "corrected_low", "corrected_high", "base_rate":
        frame[name] = np.array([getattr(rule, name) for rule in rules], dtype=float)
    frame["lift"] = (frame["corrected"] / frame["base_rate"]).astype(float)
    return frame


def assessment_frame(rules: Sequence[Rule], tallies: np.ndarray, schema: Schema) -> pd.DataFrame:
    """One row per rule, from the result of `tally_rules`."""
    frame = rules_frame(rules, schema)[["rule", "class", "corrected"]].join(_shares(tallies))
    frame["low"], frame["high"] = share_interval(tallies[:, 2], tallies[:, 1], tallies[:, 3])
    stated = np.array([(rule.probability, *stated_interval(rule)) for rule in rules]).reshape(-1, 3)
    frame["outside"] = disagree(stated.T, frame[["actual", "low", "high"]].to_numpy(float).T)
    return frame


def leave_out_frame(rule: Rule, tallies: np.ndarray, schema: Schema) -> pd.DataFrame:
    """The whole rule, then a row for each condition that is left out."""
    texts = ["", *(condition_text(each, schema) for each in rule.conditions)]
    return pd.DataFrame({"left_out": texts}).join(_shares(tallies))


def squared_errors(rules: Sequence[Rule], assessment: pd.DataFrame) -> tuple[float, float]:
    """The mean squared errors of the observed and the stated probabilities against the actual."""
    observed, actual = np.array([rule.observed for rule in rules]), assessment["actual"]
    return ((observed - actual) ** 2).mean(), ((assessment["corrected"] - actual) ** 2).mean()


def explanation_frame(
    rules: Sequence[Rule], fired: Sequence[tuple[np.ndarray, np.ndarray]], schema: Schema
) -> pd.DataFrame:
    """One line per row and rule that fires; `fired` comes from `RuleSet.contributions`."""
    indices = np.repeat(np.arange(len(rules)), [len(rows) for rows, _ in fired])
    worded = rules_frame(rules, schema)
    frame = pd.DataFrame(
        {
            "row": np.concatenate([np.empty(0, int), *(rows for rows, _ in fired)]),
            "rule_index": indices,
            "rule": worded["rule"].to_numpy()[indices],
            "class": worded["class"].to_numpy()[indices],
            "contribution": np.concatenate([np.empty(0), *(added for _, added in fired)]),
        }
    )
    return frame.sort_values("row", kind="stable", ignore_index=True)


def _counts(values: Sequence[float] | np.ndarray) -> np.ndarray:
    """Whole numbers, unless weights made them fractional."""
    array = np.array(values, dtype=float)
    return array.astype(int) if np.all(array == np.round(array)) else array


def _shares(tallies: np.ndarray) -> pd.DataFrame:
    columns = zip(("rows", "covered", "positives"), tallies.T, strict=False)
    frame = pd.DataFrame({name: _counts(values) for name, values in columns})
    return frame.assign(actual=frame["positives"] / frame["covered"])
