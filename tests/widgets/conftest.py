import pytest
from AnyQt.QtWidgets import QApplication
from Orange.data import Table

from orangecontrib.evdrules import CN2EVDLearner, ImpurityTreeLearner


@pytest.fixture(scope="session", autouse=True)
def compiled():
    """Orange's widget tests wait five seconds for a model, which is too short to compile in."""
    for learner in CN2EVDLearner(), ImpurityTreeLearner():
        learner(Table("heart_disease"))


@pytest.fixture(autouse=True)
def desktop_font():
    """Sizes are checked at a desktop's usual 9 points. Without a screen, Qt 5 would take 12."""
    font = QApplication.font()
    font.setPointSize(9)
    QApplication.setFont(font)
