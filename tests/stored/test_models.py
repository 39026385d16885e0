"""Models that a release saved must open in every later one. Never regenerate these fixtures."""

import json
import pickle
import subprocess
import sys
from pathlib import Path

import pytest
from Orange.data import Table

from orangecontrib.evdrules.learners import base
from tests.stored.save_models import behaviour, learners
from tests.tables import sorted_sets

FOLDER = Path(__file__).parent
SAVED = sorted(FOLDER.glob("format-*/*.pkcls"))


def test_every_format_has_a_fixture_of_every_model():
    for version in range(1, base.FORMAT_VERSION + 1):
        names = {path.stem for path in SAVED if path.parent.name == f"format-{version}"}
        assert names >= {"rules", "tree", "svm", "tuned-tree"}


@pytest.mark.parametrize("path", SAVED, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_model_behaves_as_it_did(path):
    model = pickle.loads(path.read_bytes())
    found = behaviour(model)
    for name, expected in json.loads(path.with_suffix(".json").read_text()).items():
        if name == "rule":
            # Format 1 was worded without quotation marks, and with sets in another order.
            found[name] = [sorted_sets(text.replace('"', "")) for text in found[name]]
            expected = [sorted_sets(text.replace('"', "")) for text in expected]
        assert found[name] == pytest.approx(expected, abs=1e-9), name
    assert model.summary() in repr(model)


def test_models_saved_now_hold_no_rows_and_behave_alike_in_a_new_process(tmp_path):
    data = Table("heart_disease")
    models = [learner(data) for learner in learners().values()]
    saved = pickle.dumps(models)
    assert b"Orange.data.table" not in saved and data.X[0].tobytes() not in saved
    (tmp_path / "models").write_bytes(saved)
    script = (
        "import json, pickle, sys; models = pickle.load(open(sys.argv[1], 'rb'));"
        "from tests.stored.save_models import behaviour;"
        "print(json.dumps([behaviour(model) for model in models]))"
    )
    command = [sys.executable, "-c", script, tmp_path / "models"]
    printed = subprocess.check_output(command, cwd=FOLDER.parents[1])
    assert json.loads(printed) == [behaviour(model) for model in models]


def test_a_newer_format_asks_for_an_upgrade_even_if_it_holds_unknown_classes(monkeypatch):
    model = pickle.loads((FOLDER / "format-1" / "rules.pkcls").read_bytes())
    with monkeypatch.context() as later:
        later.setattr(base, "FORMAT_VERSION", 99)
        saved = pickle.dumps(model).replace(b"Domain", b"Domino")
    with pytest.raises(ValueError, match="saved in format 99.*Upgrade the add-on"):
        pickle.loads(saved)
