"""Stored pickles name our classes by module. This leads them to where those are now."""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

_CORE = __name__.removesuffix("formats.moved")
#: By the module that is gone: where its classes are.
_MOVED = {
    "conditions": "model.conditions",
    "correction": "stats.correction",
    "kernels.algebra": "svm.algebra",
    "kernels.check": "svm.check",
    "kernels.functions": "svm.functions",
    "kernels.machines": "svm.machines",
    "rules.null": "search.null",
    "rules.ruleset": "rules.record",
    "schema": "data.schema",
    "trees.tree": "model.tree",
}


def install() -> None:
    """Stand in for the modules that are gone. Nothing is imported until a pickle asks."""
    for old, new in _MOVED.items():
        module = sys.modules[_CORE + old] = ModuleType(_CORE + old)
        vars(module)["__getattr__"] = partial(_find, _CORE + new)


def _find(module: str, name: str) -> Any:
    if name.startswith("__"):  # tools that look through all modules must not set off imports
        raise AttributeError(name)
    return getattr(import_module(module), name)
