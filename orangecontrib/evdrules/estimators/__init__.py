"""Rules and trees for scikit-learn and pandas. Importing this loads neither Orange nor Qt."""

from .classifiers import RuleClassifier, TreeClassifier, from_json

__all__ = ["RuleClassifier", "TreeClassifier", "from_json"]
