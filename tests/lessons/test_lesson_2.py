from tests.lessons.lesson import run_lesson, table_of


def test_the_lab_repeats_the_correction_of_a_rule_that_the_search_found():
    with run_lesson(2) as lesson:
        search, lab = lesson.widget("Search"), lesson.widget("Lab")

        def type_in(**numbers):
            for name, value in numbers.items():
                lab.worked.sliders[name].spin.setValue(value)

        lesson.sees("Lab", "8 of 10 gives LRS = 7.71")
        lesson.sees("Lab", "6.87 of 10")
        for mu in 0, 3, 6, 12:
            type_in(mu=mu)
            lesson.answers(f"| {mu} | {lab.worked.chain.probability:.3f} |")

        for length in 1, 2, 3:
            search.controls.search_length.setValue(length)
            lesson.settle()
            real, noise = (table_of(each.view)[0] for each in search.pages["search"].tables)
            lesson.answers(f"| {length} | {real['LRS']} | {noise['LRS']} |")
        lesson.says(f"Length to {search.controls.search_length.maximum()}")
        lesson.says(f"first shuffle has {noise['s']} of {noise['n']}, with LRS {noise['LRS']}")
        lesson.sees("Search", "best LRS of each of 100 shuffles")
        assert noise["s"] == noise["n"] and "S = 28 of N = 60" in lesson.shown("Search")

        lesson.click("Search", "What chance finds")
        search.rule_list.setCurrentRow(4)
        lesson.says(f"rule {search.rule_list.currentItem().text().split('.')[0]}.")
        for passage in "9 of 9 rows", "0.545", "μ = 15.43", "LRS 15.56":
            lesson.sees("Search", passage)
        assert lesson.shown("Search").count("μ =") == 1

        lesson.says("N = 60, S = 28, n = 9, s = 9")
        type_in(total=60, total_positives=28, covered=9, positives=9, mu=15.43)
        lesson.sees("Lab", "0.545")

        search.rule_list.setCurrentRow(0)
        lesson.sees("Search", "Rule 1")
        lesson.sees("Search", "0.880")
        for passage in "17 of 17 rows", "μ = 12.88":
            assert passage in lesson.shown("Search")
            lesson.answers(passage)

        lesson.click("Search", "Covering")
        search.controls.turn.setValue(2)
        lesson.settle()
        lesson.answers(search.pages["covering"].sums.text())
        lesson.answers("S = 22.9 of N = 54.9")
        assert "S = 22.9 of N = 54.9" in lesson.shown("Search")

        lesson.click("Lab", "The paper's experiment")
        errors = table_of(lab.table)[2]
        lesson.answers(
            f"{errors['Relative frequency']} for relative frequency and {errors['EVD']} for EVD"
        )
