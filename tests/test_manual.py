"""The manual's examples run, and its links lead somewhere."""

import re
from pathlib import Path

import pytest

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
                headings = re.findall(r"^#+ (.*)", PAGES[target], re.MULTILINE)
                assert anchor in [each.lower().replace(" ", "-") for each in headings], anchor
