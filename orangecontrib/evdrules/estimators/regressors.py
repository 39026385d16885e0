"""The rule learner and the tree as scikit-learn regressors."""

from ..core.dataset import Dataset
from ..core.rules import induction as rules
from ..core.rules.options import RuleRegressionOptions
from ..core.rules.record import RuleSet
from ..core.schema import Schema
from ..exports.given import resolve
from ..exports.readable import ReadableRules
from .base import Regressor


class RuleRegressor(RuleRegressionOptions, Regressor, ReadableRules):
    __doc__ = f"""A few rules and trends, corrected for the search that found them.
    {RuleRegressionOptions.__doc__}"""

    def _induce(self, schema: Schema, data: Dataset) -> RuleSet:
        self._check_arguments()
        given = resolve(self.given, schema, data.weights.sum())
        return rules.induce(schema, data, self, given=given)
