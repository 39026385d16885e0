"""Format-1 pickles name our classes by module. This leads them to where those are now."""

import sys
from functools import partial
from importlib import import_module
from types import ModuleType
from typing import Any

_CORE = __name__.removesuffix("formats.moved")
#: By the module that is gone: its classes' present one, and their names.
_MOVED = {
    "conditions": ("model.conditions", ("Condition", "Rule")),
    "rules.ruleset": ("rules.record", ("RuleSet",)),
    "trees.tree": ("model.tree", ("Tree",)),
}


def install() -> None:
    """Stand in for the modules that are gone. Nothing is imported until a pickle asks."""
    for old, (new, names) in _MOVED.items():
        module = sys.modules[_CORE + old] = ModuleType(_CORE + old)
        vars(module)["__getattr__"] = partial(_find, _CORE + new, names)


def _find(module: str, names: tuple[str, ...], name: str) -> Any:
    if name not in names:
        raise AttributeError(name)
    return getattr(import_module(module), name)
