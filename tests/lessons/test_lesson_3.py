from tests.workflows import run_workflow


def test_the_order_changes_the_tree_and_every_impurity_prefers_r():
    with run_workflow("lesson-3-a-tree-by-hand.ows") as lesson:
        assert not lesson.errors()
        data, patients = lesson.output("Lenses", "Data"), lesson.output("New patients", "Data")
        trees = [
            lesson.output(f"Order {order}", "Model") for order in ("P, Y, H, A, R", "R, P, H, A, Y")
        ]
        assert all((tree(data) == data.Y).all() for tree in trees)
        assert [tree.leaf_count() for tree in trees] == [9, 5]
        assert [list(tree(patients)) for tree in trees] == [[1, 1], [0, 0]]
        assert len(lesson.widget("Predictions").predictors) == 2
        behind = [tree.rules[tree.coverage(patients)[1].argmax()].rows for tree in trees]
        assert behind == [1, 5]

        winner = lesson.output("Split Explorer", "Candidates")[4]
        assert (winner["feature"], winner["wins"]) == ("R", "entropy, gini, minority, gain-ratio")
        assert [round(winner[name], 3) for name in ("entropy_gain", "gini_average")] == [
            0.344,
            0.286,
        ]
