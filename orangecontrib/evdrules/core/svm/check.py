"""The test that tells a kernel from a function that only looks like one."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True, eq=False)
class KernelCheck:
    """Whether a Gram matrix is positive semi-definite.

    Failing proves that the function is no kernel. Passing proves nothing about other rows.
    """

    eigenvalues: np.ndarray  #: of the matrix's symmetric part, largest first
    symmetric: bool

    @property
    def smallest_eigenvalue(self) -> float:
        return float(self.eigenvalues[-1])

    @property
    def tolerance(self) -> float:
        """How far below zero rounding alone may take an eigenvalue."""
        return 1e-9 * float(np.abs(self.eigenvalues).max())

    @property
    def passed(self) -> bool:
        return self.symmetric and self.smallest_eigenvalue >= -self.tolerance

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        rows = f"{len(self.eigenvalues):,} rows"
        if not self.symmetric:
            return f"Not a kernel: its Gram matrix on {rows} is not symmetric."
        smallest = self.smallest_eigenvalue
        if not self.passed:
            return f"Not a kernel: its Gram matrix on {rows} has the eigenvalue {smallest:.3g}."
        return (
            f"Positive semi-definite on {rows}: the smallest eigenvalue is "
            f"{smallest if smallest > self.tolerance else 0:.3g}. "
            "This proves nothing about other rows."
        )
