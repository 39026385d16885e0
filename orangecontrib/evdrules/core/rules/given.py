"""Rules that the user brings: written in advance, or kept from another model."""

import math
from dataclasses import dataclass

from ..model.conditions import Condition
from .null import Null


@dataclass(frozen=True)
class Given:
    """A rule in the terms of the table that is being fitted."""

    conditions: tuple[Condition, ...]
    target: int  #: the class; for a numeric target, `UP` or `DOWN`
    is_trend: bool = False  #: then its one condition holds the column and the range
    origin: str = "given"
    steps: int = 0  #: its length in the search that found it; 0 if none did
    mu: float = math.nan  #: with which that search corrected it
    null: Null | None = None  #: of that search
