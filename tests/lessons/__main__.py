"""Writes what the widgets show into the lessons' notes and worksheets.

`python -m tests.lessons` does all the lessons, and `python -m tests.lessons 7 8` just those. One
that fails is left as it was: what it teaches no longer holds, so its words need a look.
"""

import sys
from pathlib import Path

import pytest

from tests.lessons import lesson

lesson.IS_WRITING = True
names = [f"test_lesson_{number}.py" for number in sys.argv[1:] or "*"]
paths = [str(path) for name in names for path in sorted(Path(__file__).parent.glob(name))]
sys.exit(pytest.main(["--quiet", *paths]) if paths else "There is no such lesson.")
