"""The residuals' quantiles, from which prediction intervals are made, in the JSON document."""

import math
from typing import Any

import numpy as np

from ..model.spread import LEVELS, Spread
from .cursor import Cursor


def write_spread(spread: Spread) -> dict[str, Any]:
    least = spread.least if math.isfinite(spread.least) else None
    return {"edges": spread.edges, "levels": LEVELS, "quantiles": spread.quantiles, "least": least}


def read_spread(spread: Cursor) -> Spread:
    quantiles = spread["quantiles"].array((None, len(LEVELS)))
    spread["levels"].require(np.allclose(spread["levels"].array((len(LEVELS),)), LEVELS), "differ")
    least = -math.inf if spread["least"].is_null else spread["least"].number()
    return Spread(spread["edges"].array((len(quantiles) - 1,)), quantiles, least)
