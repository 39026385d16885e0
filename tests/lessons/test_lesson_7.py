from tests.lessons.lesson import run_lesson, table_of


def test_no_learner_beats_a_coin_and_each_wins_where_its_assumptions_fit():
    with run_lesson(7) as lesson:

        def scores():
            rows = table_of(lesson.widget("Scores").score_table.view)
            return {row["Model"]: row["CA"] for row in rows}

        def accuracies(table):
            lesson.click("Choose", table)
            shown = scores()
            lesson.answers(f"| {table} | {' | '.join(shown.values())} |")
            return shown

        coin = accuracies("coin")
        data = lesson.output("Choose", "Matching Data")
        lesson.says(f"same {len(data)} rows")
        lesson.says(f"{sum(data.Y == 1)} yes and {sum(data.Y == 0)} no")
        lesson.says(f"CA runs from {min(coin.values())} to {max(coin.values())}")
        assert float(max(coin.values())) < 0.55

        lesson.click("Scores", "Test on train data")
        seen = scores()
        lesson.answers(f"kNN improves most, to {seen['kNN']}")
        assert max(seen, key=seen.get) == "kNN" and seen["Tree"] == seen["Rules"] == coin["Tree"]
        lesson.click("Scores", "Cross validation")

        slope = accuracies("slope")
        assert max(slope, key=slope.get) == "Linear SVM" and min(slope, key=slope.get) == "Tree"
        lesson.says(f"Linear SVM win, with {slope['Linear SVM']}")
        lesson.says(f"Tree must build a staircase, and gets {slope['Tree']}")

        chequers = accuracies("chequers")
        assert set(sorted(chequers, key=chequers.get)[2:]) == {"Tree", "Rules"}
        lesson.says(f"Tree get {chequers['Tree']} and Rules {chequers['Rules']}")
        lesson.says(f"Linear SVM gets {chequers['Linear SVM']}")
        lesson.answers(f"{lesson.output('Choose', 'Matching Data').Y.sum():.0f} of the 300")
