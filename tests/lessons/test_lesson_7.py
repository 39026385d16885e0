from Orange.evaluation import AUC

from tests.workflows import run_workflow


def test_no_learner_beats_a_coin_and_each_wins_where_its_bias_fits():
    with run_workflow("lesson-7-no-free-lunch.ows") as lesson:
        assert not lesson.errors()

        def scores(table):
            results = lesson.output(f"Scores on {table}", "Evaluation Results")
            return dict(zip(results.learner_names, AUC(results), strict=True))

        coin, slope, chequers = map(scores, ("coin toss", "slope", "chequers"))

    assert len(coin) == 4 and all(abs(auc - 0.5) < 0.1 for auc in coin.values())
    assert max(slope, key=slope.get) == "Linear SVM" and slope["Linear SVM"] > slope["Tree"] + 0.1
    assert max(chequers, key=chequers.get) == "Tree" and abs(chequers["Linear SVM"] - 0.5) < 0.1
