from Orange.evaluation import AUC

from tests.workflows import run_workflow


def test_the_tuning_score_is_above_the_nested_one():
    with run_workflow("lesson-6-choosing-hyper-parameters.ows") as lesson:
        assert not lesson.errors()
        model = lesson.output("Tuning score", "Model")
        (nested,) = AUC(lesson.output("Nested score", "Evaluation Results"))

    scores = model.scores.sort_values("validation", ascending=False)
    assert len(scores) == 18
    assert (scores["training"][scores["n_neighbors"] == 1] == 1).all()
    assert model.best_score - scores["validation"].iloc[1] < scores["validation_sd"].iloc[0] / 2
    assert nested < model.best_score - 0.05
