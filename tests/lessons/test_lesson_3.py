from tests.lessons.lesson import run_lesson, table_of
from tests.widgets.mouse import click_candidate


def test_the_order_changes_the_tree_and_every_impurity_prefers_r():
    with run_lesson(3) as lesson:
        explorer, patients = lesson.widget("By hand"), lesson.output("New patients", "Data")
        explorer.show()

        def grow(order):
            for feature in order:
                click_candidate(explorer, feature)
                lesson.settle()
            tree = lesson.output("By hand", "Model")
            lesson.read("By hand", "0 of 12 wrong")
            lesson.read("By hand", "✂ takes that split away")
            lesson.sees("By hand", "# leaves")
            (predictor,) = lesson.widget("Predictions").predictors
            (answer,) = set(predictor.results.unmapped_predicted.astype(int))
            lesson.says("patients get L = #", answer)
            behind = tree.rules[tree.coverage(patients)[1].argmax()].rows
            lesson.row(", ".join(order), tree.leaf_count(), answer, behind)
            lesson.click("By hand", "Start again")
            assert len(explorer.history.plots[0].listDataItems()[0].getData()[0]) == 1
            return answer

        lesson.says("asked # people", len(lesson.output("Lenses", "Data")))
        lesson.says("wear lenses (L = 1)")
        lesson.says("0 of 12 wrong")
        assert grow("PYHAR") != grow("RPHA")

        gains = {row["Feature"]: row["gain"] for row in table_of(explorer.table)}
        assert [name for name, gain in gains.items() if "★" in gain] == ["R"]
        lesson.says("gain is #", gains["R"][2:])
        lesson.row("Gain in entropy", *gains.values())
        for number in "0.918", "0.985", "0.575":
            lesson.answers(number, *lesson.read("By hand", number))
        lesson.click("By hand", "Gini")
        rows = table_of(explorer.table)
        assert "★" in rows[4]["gain"]
        lesson.says("average of #", rows[4]["average"])
        lesson.row("Average Gini", *(row["average"] for row in rows))
        lesson.click("By hand", "Let the learner finish")
        lesson.answers("# leaves", lesson.output("By hand", "Model").leaf_count())
