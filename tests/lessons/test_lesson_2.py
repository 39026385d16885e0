import numpy as np

from tests.workflows import run_workflow


def test_longer_rules_are_luckier_and_the_correction_undoes_it():
    with run_workflow("lesson-2-the-correction-step-by-step.ows") as lesson:
        assert not lesson.errors()
        null = lesson.widget("What chance finds").reading.model.null_frame()
        rules = lesson.widget("The four steps").reading.model.rules
        frame = lesson.widget("The four steps").reading.frame
        results, scores = (lesson.output("The experiment", name) for name in ("Results", "Scores"))

    for _, own in null.groupby("class"):
        assert own["mu"].iloc[:6].is_monotonic_increasing  # it levels off later
        assert own["mu"].iloc[-1] > 2 * own["mu"].iloc[0]
    assert null["mu"].min() > 3.84  # the 95th percentile of χ²(1)
    assert rules and all(rule.correction.corrected_lrs < rule.correction.lrs for rule in rules)
    assert (frame["corrected"] < frame["positives_at_turn"] / frame["covered_at_turn"]).all()

    plain = [row["estimated"] == 1 for row in results if row["method"] == "Relative frequency"]
    assert np.mean(plain) > 0.9
    errors = {str(row["method"]): row["squared_error"].value for row in scores}
    assert errors["EVD"] < errors["Relative frequency"] / 5
