"""Readable rules and trees, corrected with extreme value distributions."""

from .core.correction import Correction, correct
from .learners.rules import CN2EVDLearner, CN2EVDModel
from .learners.tree import ImpurityTreeLearner, ImpurityTreeModel

__all__ = [
    "CN2EVDLearner",
    "CN2EVDModel",
    "Correction",
    "ImpurityTreeLearner",
    "ImpurityTreeModel",
    "correct",
]
