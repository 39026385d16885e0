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
            assert "0 of 12 wrong" in lesson.shown("By hand")
            (predictor,) = lesson.widget("Predictions").predictors
            (answer,) = set(predictor.results.unmapped_predicted.astype(int))
            lesson.says(f"patients get L = {answer}")
            behind = tree.rules[tree.coverage(patients)[1].argmax()].rows
            lesson.answers(f"| {', '.join(order)} | {tree.leaf_count()} | {answer} | {behind} |")

        lesson.says(f"asked {len(lesson.output('Lenses', 'Data'))} people")
        assert lesson.output("Lenses", "Data").Y.sum() == 4  # the lecture's four who can
        lesson.says("wear lenses (L = 1)")
        grow("PYHAR")
        lesson.sees("By hand", "9 leaves")
        lesson.sees("By hand", "0 of 12 wrong")
        lesson.click("By hand", "Start again")
        grow("RPHA")
        lesson.sees("By hand", "5 leaves")

        lesson.click("By hand", "Start again")
        gains = {row["Feature"]: row["gain"] for row in table_of(explorer.table)}
        assert [name for name, gain in gains.items() if "★" in gain] == ["R"]
        lesson.says(f"gain is {gains['R'][2:]}")
        lesson.answers(f"| Gain in entropy | {' | '.join(gains.values())} |")
        for number in "0.918", "0.985", "0.575":
            assert number in lesson.shown("By hand")
            lesson.answers(number)
        lesson.click("By hand", "Gini")
        rows = table_of(explorer.table)
        assert "★" in rows[4]["gain"]
        lesson.says(f"average of {rows[4]['average']}")
        lesson.answers(f"| Average Gini | {' | '.join(row['average'] for row in rows)} |")
        lesson.click("By hand", "Let the learner finish")
        lesson.answers(f"tree has {lesson.output('By hand', 'Model').leaf_count()} leaves")
