"""Rules and trees for scikit-learn and pandas. Importing this loads neither Orange nor Qt."""

from .classifiers import RuleClassifier, TreeClassifier
from .loading import from_json
from .regressors import RuleRegressor, TreeRegressor

__all__ = ["RuleClassifier", "RuleRegressor", "TreeClassifier", "TreeRegressor", "from_json"]
