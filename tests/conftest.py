import gc
import os
import sys
from contextlib import nullcontext
from unittest.mock import patch

import pytest
from hypothesis import HealthCheck, settings

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
# Chromium, behind Orange's report view, refuses to start as root with its sandbox on.
if hasattr(os, "geteuid") and os.geteuid() == 0:
    os.environ.setdefault("QTWEBENGINE_DISABLE_SANDBOX", "1")

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    max_examples=30,
    database=None,
    suppress_health_check=[HealthCheck.too_slow],
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def less_overhead():
    """The collector would walk all that is imported, and Orange draw an icon for each signal."""
    gc.freeze()
    module = "orangewidget.utils.messagewidget"  # tests of scripts also run without Qt
    silenced = patch(f"{module}.InOutStateWidget.setMessage", lambda *_: None)
    with silenced if module in sys.modules else nullcontext():
        yield


@pytest.fixture(scope="session")
def dask_client():
    """A real cluster of two worker processes, on the loopback interface."""
    from distributed import Client, LocalCluster

    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client
