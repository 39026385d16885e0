import numpy as np

from tests.workflows import run_workflow


def test_stock_rules_break_their_word_and_ours_keep_it():
    with run_workflow("lesson-1-why-rules-flatter-themselves.ows") as lesson:
        assert not lesson.errors()
        stock, ours, stock_noise, our_noise = (
            lesson.widget(f"{learner} rules, {classes}").reading
            for classes in ("real", "shuffled")
            for learner in ("Stock", "EVD")
        )

    def right(reading):
        return reading.assessed["positives"].sum() / reading.assessed["covered"].sum()

    def error(reading):
        return np.nanmean((reading.frame["corrected"] - reading.assessed["actual"]) ** 2)

    for reading in stock, stock_noise:
        assert (reading.frame["observed"] == 1).all()
    assert len(stock.frame) >= 24 and right(stock) < 2 / 3
    assert 0 < len(ours.frame) < len(stock.frame)
    assert (ours.frame["corrected"] < ours.frame["observed"]).all()
    assert error(ours) < error(stock) / 3
    assert len(stock_noise.frame) > len(stock.frame) and 0.4 < right(stock_noise) < 0.6
    assert our_noise.frame.empty
