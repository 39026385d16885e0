"""Subgroups that can be believed: for whom it worked, where a model is wrong, and what changed.

Each function takes Orange tables or frames. Frames need neither Orange nor Qt.
"""

from .questions import audit, compare, shift
from .result import Subgroups

__all__ = ["Subgroups", "audit", "compare", "shift"]
