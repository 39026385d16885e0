"""The example workflows for churn and for rents do what their notes and doc/churn.md say."""

import numpy as np
from sklearn.metrics import r2_score, recall_score

from tests.lessons.canvas import crowding
from tests.workflows import run_workflow


def test_from_churn_rules_to_a_call_list():
    with run_workflow("churn.ows") as workflow:
        assert not workflow.errors() and not crowding(workflow)
        editor, model = workflow.widget("Rule Editor"), workflow.output("Rule Editor", "Model")
        assert not editor.Warning.active and not workflow.widget("Rule Inspector").Warning.active
        found = workflow.output("CN2 EVD", "Model").to_frame()["rule"]
        assert {text.split()[0] for text in found} == {
            "contract",
            "support",
            "bill",
            "months",
            "age",
        }
        frame = model.to_frame().set_index("rule")
        assert frame["origin"]["bill ≥ 85"] == "edited" and "age" not in " ".join(frame.index)
        assert frame.loc["rival offer = yes", ["origin", "sound"]].tolist() == ["given", True]
        test = workflow.output("Data Sampler", "Remaining Data")
        steps = (editor.step.session.editor.apply(editor.edits[:count]) for count in range(4))
        start, without_age, moved, added = (each.scores(test)["AUC"] for each in steps)
        assert without_age < start and moved < added

        assert set(workflow.output("Scorecard", "Model").to_frame()["rule"]) == set(frame.index)
        current = workflow.output("Current customers", "Data")
        calls = workflow.output("Rule Inspector", "Call List")
        np.testing.assert_allclose(calls.get_column("risk"), np.sort(model(current, 1)[:, 1])[::-1])
        assert calls.get_column("reason 1")[0] and "customer" in calls.domain

        def caught():
            results = workflow.widget("Confusion Matrix").results
            return recall_score(results.actual, results.predicted[0])

        with_costs = caught()
        workflow.widget("CN2 EVD").cost_kind = "equal"
        workflow.widget("CN2 EVD").apply()
        workflow.settle()
        assert caught() < 0.15 and with_costs > 0.4


def test_rules_for_rents():
    with run_workflow("rents.ows") as workflow:
        assert not workflow.errors() and not crowding(workflow)
        frame = workflow.output("CN2 EVD", "Model").to_frame()
        assert frame["rule"][frame["kind"] == "trend"].str.contains("area").any()
        assert not frame["rule"].str.contains("door number").any()
        assert "reason 1" in workflow.output("Rule Inspector", "Reasons").domain

        results = workflow.output("Test and Score", "Evaluation Results")
        explained = [r2_score(results.actual, each) for each in results.predicted]
        assert len(explained) == 3 and min(explained) > 0.6
        assert results.learner_names[np.argmax(explained)] == "CN2 EVD"

        editor = workflow.widget("Rule Editor")
        editor.form.set_text("IF door number > 60 THEN rent +")
        editor.add_button.click()
        workflow.settle()
        (added,) = (r for r in workflow.output("Rule Editor", "Model").rules if r.origin == "given")
        assert not added.sound
