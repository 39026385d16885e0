import re

from tests.lessons.lesson import run_lesson


def test_the_rules_probabilities_hold_and_no_sound_rule_names_noise():
    with run_lesson(8) as lesson:

        def misses(title):
            return re.search(r"misses the diagonal: (\d+ of \d+)", lesson.shown(title))[1]

        def listed(title):
            view = lesson.widget(title).rule_list
            return [view.item(at).text() for at in range(view.count())]

        def answer(name, title):
            rules = listed(title)
            noisy = sum("noise" in rule for rule in rules)
            lesson.answers(f"| {name} | {len(rules)} | {noisy} | {misses(title)} |")

        train, test = (lesson.output("Split", name) for name in ("Data Sample", "Remaining Data"))
        lesson.says(f"train on {len(train)} students, and are tested on the other {len(test)}")
        lesson.sees("Tree check", "misses the diagonal: 2 of 2")
        lesson.sees("Tree check", "122 leaves")
        assert set(lesson.output("Tree check", "Reliability").get_column("expected")) == {0, 1}
        answer("Full tree", "Tree check")

        lesson.says(f"are red: {misses('Rules check')}")
        answer("Rules", "Rules check")
        noisy = [rule for rule in listed("Rules check") if "noise" in rule]
        assert all(rule.endswith("(supporting)") for rule in noisy)
        lesson.says(f"{len(noisy)} supporting rules name noise")
        frame = lesson.widget("Rules check").reading.frame
        lucky = frame.loc[frame["observed"].idxmax()]
        assert "noise" in lucky["rule"]
        lesson.says(f"saw {lucky['observed']:.2f} in training")
        lesson.widget("Rules check").rule_list.setCurrentRow(lucky.name)
        lesson.sees("Rules check", f"{lucky['corrected']:.2f}")

        lesson.click("Rules", "Sound rules only")
        lesson.sees("Rules check", "3 rules")
        assert {rule.split()[1] for rule in listed("Rules check")} == {"hours", "lectures", "tutor"}
        answer("Sound rules only", "Rules check")
        lesson.click("Full tree", "EVD: against a shuffled target")
        answer("Tree, pruned by EVD", "Tree check")
