"""Rules as a pandas frame."""

import math
from collections.abc import Sequence

import numpy as np
import pandas as pd
from Orange.data import Domain

from ..core.conditions import Rule
from .wording import conditions_text


def rules_frame(rules: Sequence[Rule], domain: Domain) -> pd.DataFrame:
    """One row per rule. doc/scripting.md describes the columns."""

    def counts(values: list[float]) -> np.ndarray:
        array = np.array(values, dtype=float)
        return array.astype(int) if np.all(array == np.round(array)) else array

    frame = pd.DataFrame(
        {
            "rule": pd.Series([conditions_text(r.conditions, domain) for r in rules], dtype=object),
            "class": pd.Series([domain.class_var.values[r.target] for r in rules], dtype=object),
            "covered": counts([rule.covered for rule in rules]),
            "positives": counts([rule.positives for rule in rules]),
        }
    )
    frame["observed"] = frame["positives"] / frame["covered"]
    frame["corrected"] = [rule.probability for rule in rules]
    frame["p_value"] = [rule.p_value for rule in rules]
    frame["paper_p"] = [rule.correction.p_value if rule.correction else math.nan for rule in rules]
    frame["weight"] = [rule.weight for rule in rules]
    frame["length"] = counts([len(rule.conditions) for rule in rules])
    frame["rows"] = counts([rule.rows for rule in rules])
    turns = [(rule.turn_counts, rule.target) for rule in rules if rule.turn_counts is not None]
    if turns:
        frame["covered_at_turn"] = counts([math.fsum(turn) for turn, _ in turns])
        frame["positives_at_turn"] = counts([turn[target] for turn, target in turns])
    return frame


def explanation_frame(
    rules: Sequence[Rule], fired: Sequence[tuple[np.ndarray, np.ndarray]], domain: Domain
) -> pd.DataFrame:
    """One line per row and rule that fires; `fired` comes from `RuleSet.contributions`."""
    indices = np.repeat(np.arange(len(rules)), [len(rows) for rows, _ in fired])
    worded = rules_frame(rules, domain)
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
