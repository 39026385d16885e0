"""Parallel work, notices, and the cache of compiled kernels."""

import subprocess
import sys
import threading
import time
import warnings

import joblib
import numpy as np
import pytest
from Orange.data import Table

from orangecontrib.evdrules import CN2EVDLearner, FunctionKernel, KernelSVMLearner, TunedLearner
from orangecontrib.evdrules.core.notices import collect_notices, warn
from orangecontrib.evdrules.core.tasks import checkpoint, checkpoints, run_tasks, thread_map
from tests.tables import make_table


def test_joblibs_configuration_sets_the_threads():
    both = threading.Barrier(2, timeout=20)  # it breaks unless two threads reach it together
    with joblib.parallel_config(n_jobs=2), thread_map(None) as apply:
        assert sorted(run_tasks(both.wait, [(), ()], None)) == [0, 1]
        assert sorted(apply(lambda _: both.wait(), range(2))) == [0, 1]
        assert run_tasks(threading.get_ident, [()], 1) == [threading.get_ident()]


def test_the_multiprocessing_backend_gives_the_same_model_and_notices():
    data = Table("heart_disease")
    with joblib.parallel_config("multiprocessing", n_jobs=2), collect_notices() as notices:
        spread = CN2EVDLearner()(data)
        run_tasks(warn, [("far away",)] * 5, None)
    assert spread.to_json() == CN2EVDLearner()(data).to_json() and notices == ["far away"]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_cancelling_is_silent_and_leaves_the_warning_filters_alone(n_jobs, recwarn, monkeypatch):
    def cancel(_done):
        raise InterruptedError

    with monkeypatch.context() as patch, pytest.raises(InterruptedError):
        patch.setattr(warnings, "catch_warnings", None)
        run_tasks(time.sleep, [(0.01,)] * 50, n_jobs, cancel)
    assert not recwarn.list


def test_a_checkpoint_repeats_a_stale_report_and_no_other():
    reports = []
    with checkpoints(reports.append) as report:
        report(0.3)
        time.sleep(0.15)
        checkpoint()
    time.sleep(0.15)
    checkpoint()
    assert reports == [0.3, 0.3]


def test_notices_from_worker_threads_reach_the_collector(recwarn):
    data = make_table({"x": range(40)}, [None, *"a" * 19, *"b" * 20])
    svm = KernelSVMLearner(kernel=FunctionKernel(lambda x, y: -np.dot(x, y)))
    for learner in svm, TunedLearner(svm, {"C": [1, 2]}, n_folds=2, n_jobs=2):
        with collect_notices() as notices:
            learner(data)
        assert "Rows without a class" in notices[0] and "need not be the best" in notices[-1]
    assert not [each for each in recwarn.list if each.category is UserWarning]


def test_a_cached_kernel_follows_constants_and_helpers_in_other_files(tmp_path):
    jit = "from orangecontrib.evdrules.core.jit import helper, kernel\n"
    (tmp_path / "main.py").write_text(
        f"{jit}from other import ONES, tens\n@kernel\ndef f():\n    return ONES + tens()\n"
        "print(f(), len(f.stats.cache_hits))"
    )

    def run(ones, tens):
        source = f"{jit}ONES = {ones}\n@helper\ndef tens():\n    return {tens}\n"
        (tmp_path / "other.py").write_text(source)
        done = subprocess.run([sys.executable, "-B", tmp_path / "main.py"], capture_output=True)
        return *map(int, done.stdout.split()), done.stderr.count(b"Compiling")

    assert [run(1, 10), run(1, 10), run(2, 10), run(2, 20)] == [
        (11, 0, 1),
        (11, 1, 0),
        (12, 0, 1),
        (22, 0, 1),
    ]
