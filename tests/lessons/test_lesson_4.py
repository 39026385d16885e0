from Orange.evaluation import CA

from tests.workflows import run_workflow


def test_the_full_tree_is_best_on_training_rows_and_worst_on_unseen_ones():
    with run_workflow("lesson-4-overfitting-and-pruning.ows") as lesson:
        assert not lesson.errors()

        def accuracy(title):
            results = lesson.output(title, "Evaluation Results")
            return dict(zip(results.learner_names, CA(results), strict=True))

        seen, unseen = accuracy("On training rows"), accuracy("On unseen rows")
        assert seen["Unpruned"] == 1 and unseen["Unpruned"] < 0.72
        assert lesson.output("Unpruned", "Model").leaf_count() > 70
        for name in "Depth 2", "Reduced-error", "EVD":
            assert unseen[name] > 0.76 and lesson.output(name, "Model").leaf_count() <= 12
        assert unseen["Depth 2"] > max(unseen.values()) - 0.02
        assert len(lesson.output("Split Explorer", "Node Data")) == 400
