"""The default rule model on large, shuffled and hard tables. Fills doc/results.md."""

from pathlib import Path

from orangecontrib.evdrules import CN2EVDLearner
from orangecontrib.evdrules.experiments.pages import publish, run_command
from orangecontrib.evdrules.experiments.protocol import load_sets

from . import common, synthetic


def large(folder: Path, page: Path | None) -> None:
    publish(page, "large", common.large_sets(CN2EVDLearner(), folder, "Rules"))


def shuffled(folder: Path, page: Path | None) -> None:
    models = {name: CN2EVDLearner()(data) for name, data in load_sets(folder / "paper").items()}
    weakest = max(models, key=lambda name: models[name].p_value)
    real = (
        f"With their real classes, {sum(bool(model.rules) for model in models.values())} of the "
        f"{len(models)} sets give rules. The highest p-value is {models[weakest].p_value:.2g}, "
        f"on {weakest}."
    )
    publish(page, "shuffled", f"{common.shuffled(CN2EVDLearner(), folder, 0)}\n\n{real}")


def hard(_folder: Path, page: Path | None) -> None:
    publish(page, "hard", common.known_truth(CN2EVDLearner(), synthetic.HARD, "Rules"))
    learner = CN2EVDLearner(target_class="c1")
    publish(page, "rare", common.known_truth(learner, synthetic.RARE, "Rules"))


if __name__ == "__main__":
    run_command(__doc__, {"large": large, "shuffled": shuffled, "hard": hard})
