"""What a saved model keeps of Orange's domains: no value of a column that it does not use."""

import copy
import gc
import operator
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from types import FunctionType, ModuleType
from typing import Any

from Orange.base import Model
from Orange.data import Domain, StringVariable, Table, Variable

from .encoding import column_of, variable_of

#: One-hot columns and rules' columns are named after the values that they test.
_QUOTES_VALUES = re.compile("[=≠{]")


def slimmed(parts: dict[str, Any], used: Iterable[Any]) -> dict[str, Any]:
    """A copy of a model's `parts` whose variables are bare, but for those that `used` holds.

    A derived variable can hold any object, and that can hold the whole training domain.
    """
    reached = _reachable(list(used), with_metas=False)
    needed = {each.name for each in reached if isinstance(each, Variable)}
    parts = {name: _without_metas(part, needed) for name, part in parts.items()}
    stand_ins: dict[int, Any] = {}
    aliases: dict[str, str] = {}
    for each in list(_reachable(parts, with_metas=True)):
        if isinstance(each, Variable) and each.name not in needed:
            alias = aliases.setdefault(each.name, f"unused {len(aliases) + 1}")
            stand_ins[id(each)] = _bare(each, alias if tells_values(each) else each.name)
        elif isinstance(each, Variable) and each.compute_value is None:
            stand_ins[id(each)] = each
        elif isinstance(each, Model) and isinstance(getattr(each, "instances", None), Table):
            stand_ins[id(each.instances)] = None
        elif isinstance(each, Table) and each.domain.metas:
            stand_ins.setdefault(id(each), each.transform(_without_metas(each.domain, ())))
    return copy.deepcopy(parts, stand_ins)


def completed(domain: Domain, other: Domain, metas: Iterable[Any]) -> Domain:
    """`domain` with what saving left out, as far as `other` has it; itself if there is nothing."""

    def whole(own: Variable) -> Variable:
        is_bare = own.is_discrete and not own.values and own.name in other
        return other[own.name] if is_bare and other[own.name].is_discrete else own

    features = tuple(map(whole, domain.attributes))
    names = (name for name in metas if isinstance(name, str) and name not in domain)
    added = [other[name] for name in names if name in other]
    if not added and all(map(operator.is_, features, domain.attributes)):
        return domain
    return Domain(features, domain.class_vars, [*domain.metas, *added])


def tells_values(variable: Variable) -> bool:
    """Whether its very name may hold a value of another column."""
    return variable.compute_value is not None and bool(_QUOTES_VALUES.search(variable.name))


def _bare(variable: Variable, name: str) -> Variable:
    if variable.is_string:
        return StringVariable(name)
    return variable_of(replace(column_of(variable), name=name, values=()))


def _without_metas(part: Any, needed: Any) -> Any:
    if not isinstance(part, Domain):
        return part
    metas = [each for each in part.metas if each.name in needed]
    return Domain(part.attributes, part.class_vars, metas)


def _reachable(root: Any, with_metas: bool) -> Iterator[Any]:
    """The objects that `root` holds, however deeply."""
    seen, waiting = set(), [root]
    while waiting:
        if id(each := waiting.pop()) in seen or isinstance(each, type | ModuleType | FunctionType):
            continue
        seen.add(id(each))
        yield each
        if isinstance(each, Domain):
            waiting += [*each.attributes, *each.class_vars, *each.metas * with_metas][::-1]
        elif isinstance(each, Variable):
            waiting.append(each.compute_value)
        else:
            waiting += gc.get_referents(each)
