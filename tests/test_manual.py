"""The manual's examples run, and its links lead somewhere, and what it lists exists."""

import re
from operator import attrgetter
from pathlib import Path

import pytest
from Orange.data import Table, table_to_frame

from orangecontrib.evdrules import CN2EVDLearner, experiments
from orangecontrib.evdrules.estimators import RuleClassifier

ROOT = Path(__file__).parents[1]
PAGES = {path: path.read_text(encoding="utf-8") for path in ROOT.glob("doc/**/*.md")}
PAGES[ROOT / "README.md"] = (ROOT / "README.md").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    "page", sorted(page for page in PAGES if "```python" in PAGES[page]), ids=lambda page: page.name
)
def test_the_examples_run(page, capsys):
    exec("\n".join(re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL)), {})
    assert capsys.readouterr().out


def test_the_readme_shows_what_its_example_prints(capsys):
    readme = PAGES[ROOT / "README.md"]
    exec(re.search(r"```python\n(.*?)```", readme, re.DOTALL)[1], {})
    shown = re.search(r"```text\n(.*?)```", readme, re.DOTALL)[1].splitlines()
    assert set(shown) - set(capsys.readouterr().out.splitlines()) == {"…"}


def listed(heading):
    """The names in the first column of the scripting page's table that starts so."""
    table = PAGES[ROOT / "doc" / "scripting.md"].split(f"\n| {heading} |")[1].split("\n\n")[0]
    cells = re.findall(r"^\| (.*?) \|", table, re.MULTILINE)
    return set(re.findall(r"`([\w.]+)", " ".join(cells)))


def test_the_scripting_page_lists_what_the_code_has():
    data = Table("heart_disease")
    model, X = CN2EVDLearner()(data), table_to_frame(data)
    estimator = RuleClassifier().fit(X.iloc[:, :-1], X.iloc[:, -1])
    shared, own = listed("Member"), listed("Only in Orange's models")
    assert "explain" in shared and "leave_out" in own
    assert attrgetter(*shared, *own)(model) and attrgetter(*shared)(estimator)
    assert not {name.partition(".")[0] for name in own} & set(dir(estimator))
    assert listed("Argument") == set(CN2EVDLearner().params)
    assert listed("Argument") - set(estimator.get_params()) == {"preprocessors"}
    removing = CN2EVDLearner.paper(n_permutations=10, max_rules=2)(data)
    assert listed("Column of `to_frame()`") == {*model.to_frame(), *removing.to_frame()}
    assert listed("Function in `experiments`") == set(experiments.__all__)
    shown = re.search(r"```text\n(.*?)```", PAGES[ROOT / "doc" / "scripting.md"], re.DOTALL)[1]
    assert set(shown.splitlines()) <= set(model.to_text(by="rule").splitlines())


def test_every_page_can_be_reached():
    reached, waiting = set(), [ROOT / "README.md", *ROOT.glob("doc/widgets/*.md")]
    while waiting:
        reached.add(page := waiting.pop())
        links = re.findall(r"\]\(([^)#:]+\.md)", PAGES.get(page, ""))
        waiting += {(page.parent / name).resolve() for name in links} - reached
    assert set(PAGES) <= reached


def test_links_lead_to_files_and_headings():
    for page, text in PAGES.items():
        for name, anchor in re.findall(r"\]\(([^)#:]+)#?([^):]*)\)", text):
            target = (page.parent / name).resolve()
            assert target.exists(), (page.name, name)
            if anchor:
                headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
                assert anchor in [each.lower().replace(" ", "-") for each in headings], anchor
