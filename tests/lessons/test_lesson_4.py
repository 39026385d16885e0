from tests.lessons.lesson import run_lesson, table_of
from tests.widgets.mouse import click_candidate, click_tree


def test_the_full_tree_fails_on_new_rows_and_pruning_keeps_no_noise():
    with run_lesson(4) as lesson:
        explorer, why = lesson.widget("By hand"), lesson.widget("Why pruned")

        def click_star():
            (row,) = (row for row in table_of(explorer.table) if "★" in row["gain"])
            click_candidate(explorer, row["Feature"])
            lesson.settle()

        def click_node(widget, test):
            (node,) = (node for node, texts in widget.picture.texts.items() if texts[0] == test)
            click_tree(widget, widget.picture.boxes[node])
            lesson.settle()
            lesson.says(f"node {test}")
            return node

        def read_errors():
            hand = explorer.hand
            counts = hand.model.leaf_count(), hand.training_error.total, hand.test_error.total
            lesson.sees("By hand", f"{counts[0]} leaves. Training: {counts[1]:.0f} of 400 wrong")
            lesson.sees("By hand", f"Test: {counts[2]:.0f} of 400 wrong")
            lesson.answers("| {} | {:.0f} | {:.0f} |".format(*counts))
            return hand.model

        explorer.show()
        lesson.says(f"{len(lesson.output('Training rows', 'Data'))} made-up rows")
        click_star()
        click_node(explorer, "x1 > 39")
        click_star()
        small = read_errors()
        lesson.click("By hand", "Let the learner finish")
        read_errors()
        full, pruned = (panel.regions for panel in lesson.widget("Regions").panels)
        assert full.training.total == 0 and (full.classes != pruned.classes).mean() > 0.05

        why.show()
        assert click_node(why, "x2 ≤ 30") in why.picture.scissors
        assert "noise2 was chosen" in lesson.shown("Why pruned")
        lesson.sees("Why pruned", "some split is as good in 9 of 100 tries")
        lesson.sees("Why pruned", "3 leaves")
        assert lesson.output("Pruned tree", "Model").branch_texts() == small.branch_texts()

        lesson.click("Pruned tree", "Reduced-error")
        tree = lesson.output("Pruned tree", "Model")
        lesson.answers(f"It keeps {tree.leaf_count()} leaves")
        assert "noise" in str(tree)
