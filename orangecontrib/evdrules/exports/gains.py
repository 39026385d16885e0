"""A model's gains curve: how much of a class its riskiest rows hold."""

import numpy as np
import pandas as pd

from ..core.data.targets import Classes, Numbers


def gains_frame(risks: np.ndarray, known: Classes, target: int) -> pd.DataFrame:
    """A row for each distinct `risk`, from the highest down. Rows of equal risk go together.

    Down to there, `share` is that of all rows, `captured` that of the class, and `expected` what
    the model expects of `captured`. Where no row has the class, `captured` is NaN.
    """
    weights, rows = known.weights, 1 if known.repeats is None else known.repeats
    sizes = np.where((weights == 0) & (known.classes == known.n_classes - 1), rows, weights)
    hits = weights * (known.classes == target)
    parts = pd.DataFrame({"share": sizes, "expected": sizes * risks, "captured": hits})
    sums = parts.groupby(risks.round(12)).sum()[::-1]
    return (sums.cumsum() / sums.sum()).rename_axis("risk").reset_index()


def amount_gains(predictions: np.ndarray, known: Numbers) -> pd.DataFrame | None:
    """The same `share` and `captured`, of a total that has no negative part; otherwise None.

    With exposure, `predictions` are rates, and `share` is that of the exposure.
    """
    amounts = known.weights * known.values
    if amounts.min() < 0 or not amounts.any():
        return None
    sizes = known.weights * (1 if known.exposure is None else known.exposure)
    sums = pd.DataFrame({"share": sizes, "captured": amounts}).groupby(predictions).sum()[::-1]
    return sums.cumsum() / sums.sum()
