"""Readable rules and trees, corrected with extreme value distributions."""

from .core.correction import Correction, correct
from .core.kernels.algebra import Kernel
from .core.kernels.functions import (
    FunctionKernel,
    GaussianKernel,
    LinearKernel,
    OuterKernel,
    PolynomialKernel,
)
from .learners.rules import CN2EVDLearner, CN2EVDModel
from .learners.stock_rules import as_readable
from .learners.svm import KernelSVMLearner, KernelSVMModel
from .learners.tree import ImpurityTreeLearner, ImpurityTreeModel
from .learners.tuning import TunedLearner, TunedModel

__all__ = [
    "CN2EVDLearner",
    "CN2EVDModel",
    "Correction",
    "FunctionKernel",
    "GaussianKernel",
    "ImpurityTreeLearner",
    "ImpurityTreeModel",
    "Kernel",
    "KernelSVMLearner",
    "KernelSVMModel",
    "LinearKernel",
    "OuterKernel",
    "PolynomialKernel",
    "TunedLearner",
    "TunedModel",
    "as_readable",
    "correct",
]
