"""A node's candidate splits as a pandas frame."""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from ..core.schema import Schema
from ..core.trees.candidates import Candidate, NodeSplits
from ..core.trees.impurity import NAMES, impurity_of
from .tree_text import labels
from .wording import count_text, plural

#: The measures that are impurities of one branch; the gain ratio belongs to a whole split.
IMPURITIES = NAMES[:3]


def candidate_labels(candidate: Candidate, schema: Schema) -> list[str]:
    """Per branch: what its rows have."""
    variable = schema.features[candidate.column]
    return labels(variable, candidate.threshold, candidate.groups, candidate.gap_branch)


def counts_text(counts: np.ndarray) -> str:
    """Class counts, such as `6 : 4`."""
    return " : ".join(map(count_text, counts.tolist()))


def candidates_frame(splits: NodeSplits, schema: Schema) -> pd.DataFrame:
    """One row per candidate. doc/trees.md describes the columns."""
    rows = splits.candidates

    def texts(values: Iterable[str]) -> pd.Series:
        return pd.Series(list(values), dtype=object)

    def numbers(values: Iterable[float]) -> np.ndarray:
        return np.array(list(values), dtype=float)

    columns = {
        "feature": texts(schema.features[row.column].name for row in rows),
        "branches": texts(" | ".join(candidate_labels(row, schema)) for row in rows),
        "counts": texts(" | ".join(map(counts_text, row.counts)) for row in rows),
        "threshold": numbers(row.threshold if row.threshold < np.inf else np.nan for row in rows),
    }
    for name in IMPURITIES:
        each_branch = (" | ".join(f"{x:.3f}" for x in row.impurities[name]) for row in rows)
        columns[f"{name}_branches"] = texts(each_branch)
        columns[f"{name}_average"] = numbers(row.average(name) for row in rows)
        columns[f"{name}_gain"] = numbers(row.gains[name] for row in rows)
    columns["gain_ratio"] = numbers(row.gains["gain-ratio"] for row in rows)
    columns["lrs"] = numbers(row.lrs for row in rows)
    columns["p_value"] = numbers(map(splits.p_value, rows))
    winners = {name: set(each) for name, each in splits.winners.items()}
    columns["wins"] = texts(", ".join(n for n in NAMES if row in winners[n]) for row in rows)
    columns["chosen"] = np.array([row.is_chosen for row in rows], dtype=bool)
    return pd.DataFrame(columns)


def node_text(splits: NodeSplits, schema: Schema) -> str:
    """A node's rows, classes and impurities, in a line."""
    if not len(splits.rows):
        return "No row of the data reaches this node."
    target, present = schema.target, np.flatnonzero(splits.counts)
    classes = [f"{target.values[c]} in {count_text(splits.counts[c])}" for c in present[:8]]
    classes += ["…"] * (len(present) > 8)
    entropy, gini, minority = (impurity_of(splits.counts, name) for name in IMPURITIES)
    held = f", less {splits.n_held_out:,} held out for pruning" * bool(splits.n_held_out)
    return (
        f"{plural(len(splits.rows), 'row')}{held}; {target.name} is {', '.join(classes)}. "
        f"Entropy {entropy:.3f}, Gini {gini:.3f}, minority {minority:.3f}."
    )
