from tests.lessons.lesson import run_lesson, table_of


def test_no_learner_beats_a_coin_and_each_wins_where_its_assumptions_fit():
    with run_lesson(7) as lesson:

        def scores():
            rows = table_of(lesson.widget("Scores").score_table.view)
            return {row["Model"]: row["CA"] for row in rows}

        def accuracies(table, *click):
            lesson.click(*click or ("Choose", table))
            lesson.row(table, *scores().values())
            return scores()

        coin = scores()
        lesson.row("coin", *coin.values())
        data = lesson.output("Choose", "Matching Data")
        lesson.says("same # rows", len(data))
        lesson.says("# yes and # no", sum(data.Y == 1), sum(data.Y == 0))
        lesson.says("CA runs from # to #", min(coin.values()), max(coin.values()))
        assert float(max(coin.values())) < 0.55

        lesson.click("Scores", "Test on train data")
        seen = scores()
        lesson.answers("kNN improves most, to #", seen["kNN"])
        assert max(seen, key=seen.get) == "kNN" and seen["Tree"] == seen["Rules"] == "0.500"

        lesson.click("Choose", "slope")  # before going back, which spares the coin a second run
        slope = accuracies("slope", "Scores", "Cross validation")
        assert max(slope, key=slope.get) == "Linear SVM" and min(slope, key=slope.get) == "Tree"
        lesson.says("Linear SVM win, with #", slope["Linear SVM"])
        lesson.says("Tree must build a staircase, and gets #", slope["Tree"])

        chequers = accuracies("chequers")
        assert set(sorted(chequers, key=chequers.get)[2:]) == {"Tree", "Rules"}
        lesson.says("Tree get # and Rules #", chequers["Tree"], chequers["Rules"])
        lesson.says("Linear SVM gets #", chequers["Linear SVM"])
        lesson.answers("# of the 300", int(lesson.output("Choose", "Matching Data").Y.sum()))
