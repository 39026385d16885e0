from tests.lessons.lesson import run_lesson, table_of


def test_the_tuning_score_is_above_the_nested_one():
    with run_lesson(6) as lesson:
        regions = lesson.widget("Regions")
        lesson.says(f"{len(lesson.output('Faint signal', 'Data'))} made-up rows")
        assert "n_neighbors = 1 " in lesson.shown("Regions")
        lesson.sees("Regions", "training 1.2%, validation 46.7%")
        regions.slider.setValue(4)
        lesson.settle()
        assert "n_neighbors = 9" in lesson.shown("Regions")
        lesson.says("from 1 to 9 neighbours")
        lesson.sees("Regions", "training 23.3%, validation 26.7%")
        for k, training, validation in regions.curves["kNN"].iloc[[0, 2, 4]].to_numpy():
            lesson.answers(f"| {k} | {training:.1%} | {validation:.1%} |")

        model = lesson.output("Tuning score", "Model")
        lesson.says(f"{len(model.candidates)} settings")
        lesson.says(f"each of {model.folds.max() + 1} folds")
        lesson.sees("Tuning score", "validation AUC of 0.694")
        lesson.answers(model.summary())
        scores = model.scores.sort_values("validation", ascending=False)
        assert model.best_score - scores["validation"].iloc[1] < scores["validation_sd"].iloc[0] / 2

        (nested,) = table_of(lesson.widget("Nested score").score_table.view)
        lesson.says(f"AUC fall to {nested['AUC']}")
        lesson.answers(f"nested AUC is {nested['AUC']}")
        assert float(nested["AUC"]) < model.best_score - 0.05
