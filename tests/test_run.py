"""The script that sets everything up."""

import sys

import pytest

import run


@pytest.mark.parametrize(("minor", "cause"), [(10, "needs Python 3.11"), (14, "no wheels")])
def test_an_unfit_python_is_refused_before_anything_is_installed(monkeypatch, minor, cause):
    monkeypatch.setattr(run, "install", lambda extra: pytest.fail("It began to install."))
    with monkeypatch.context() as patch, pytest.raises(SystemExit, match=cause):
        patch.setattr(sys, "version_info", (3, minor, 0))
        run.main("lint")
