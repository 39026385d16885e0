import re

from tests.lessons.lesson import run_lesson


def test_stock_rules_break_their_word_and_ours_keep_it():
    with run_lesson(1) as lesson:

        def totals(title, row):
            """What a rule saw, states and gets."""
            count = len(lesson.widget(title).reading.frame)
            lesson.sees(title, f"{count} rules")
            found = re.search(
                r"saw (\S+) in training, states (\S+), and gets (\S+)", lesson.shown(title)
            )
            lesson.sees(title, found[0])
            lesson.answers(f"| {row} | {count} | {' | '.join(found.groups())} |")
            return map(float, found.groups())

        lesson.says(f"{lesson.widget('Split').sampleSizePercentage}% of the patients")
        saw, states, gets = totals("Stock rules", "Stock CN2, real")
        assert saw == 1 and states > gets + 0.15
        saw, states, gets = totals("EVD rules", "CN2 EVD, real")
        assert saw > states and abs(states - gets) < 0.05

        lesson.click("Shuffle", "Classes")
        saw, states, gets = totals("Stock rules", "Stock CN2, shuffled")
        assert saw == 1 and abs(gets - 0.5) < 0.1
        lesson.sees("EVD rules", "No rules: nothing beat chance")

        lesson.click("CN2 EVD", "Must beat chance at level:")
        lesson.click("CN2 EVD", "Relative frequency")
        plain = lesson.widget("EVD rules").reading.assessed
        assert plain["corrected"].mean() > plain["actual"].mean() + 0.15
