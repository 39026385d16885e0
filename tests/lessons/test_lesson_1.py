from tests.lessons.lesson import run_lesson

TOTALS = "saw # in training, states #, and gets #"


def test_stock_rules_break_their_word_and_ours_keep_it():
    with run_lesson(1) as lesson:

        def totals(title, row, in_notes=True):
            """What a rule saw, states and gets."""
            read = lesson.sees if in_notes else lesson.read
            count, numbers = read(title, "# rules"), read(title, TOTALS)
            lesson.row(row, *count, *numbers)
            return map(float, (*count, *numbers))

        lesson.says("#% of the patients", lesson.widget("Split").sampleSizePercentage)
        _, saw, states, gets = totals("Stock rules", "Stock CN2, real")
        assert saw == 1 and states > gets + 0.15
        _, saw, states, gets = totals("EVD rules", "CN2 EVD, real")
        assert saw > states and abs(states - gets) < 0.1
        stock, ours = (lesson.widget(t).board.plots[1] for t in ("Stock rules", "EVD rules"))
        assert stock.viewRange() == ours.viewRange()

        lesson.click("Shuffle", "Classes")
        _, saw, states, gets = totals("Stock rules", "Stock CN2, shuffled")
        assert saw == 1 and abs(gets - 0.5) < 0.1
        lesson.sees("EVD rules", "No rules: nothing beat chance")

        lesson.unfold("CN2 EVD")
        lesson.click("CN2 EVD", "Relative frequency")
        count, _, states, gets = totals("EVD rules", "Uncorrected, shuffled", in_notes=False)
        assert count > 5 and states > gets + 0.3
