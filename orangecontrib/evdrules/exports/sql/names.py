"""Column names within a database's limits."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from ...core.data.schema import Column
from .dialects import Dialect


def probability_names(values: Sequence[str], dialect: Dialect) -> list[str]:
    """A name for each class's column. One that had to be cut, or would repeat, gets a number."""
    if dialect.forbidden:
        values = [re.sub(dialect.forbidden, "_", value) for value in values]
    names = [dialect.probability.format(value) for value in values]
    if dialect.longest_name is None:
        return names
    owners: dict[str, int] = {}
    for at, name in enumerate(names):
        if len(name.encode()) <= dialect.longest_name:
            owners.setdefault(_key(name, dialect), at)
    for at in sorted(set(range(len(names))) - set(owners.values())):
        ending = ""
        while owners.get(_key(names[at], dialect)) != at:
            ending += f"_{at + 1}"
            room = dialect.longest_name - len(dialect.probability.format(ending))
            names[at] = dialect.probability.format(_cut(values[at], room) + ending)
            owners.setdefault(_key(names[at], dialect), at)
    return names


def check_distinct(features: Sequence[Column], used: Iterable[int], dialect: Dialect) -> None:
    """Refuse a used feature whose name would just as well find another feature's column."""
    alike = defaultdict(list)
    for feature in features:
        alike[_key(feature.name, dialect)].append(feature.name)
    for column in used:
        if len(names := alike[_key(features[column].name, dialect)]) > 1:
            raise ValueError(
                f"{dialect.title} cannot tell the columns '{names[0]}' and '{names[1]}' apart. "
                "Rename one, and fit again."
            )


def _key(name: str, dialect: Dialect) -> str:
    """What the database sees of a name."""
    name = _cut(name, dialect.longest_name)
    return name.lower() if dialect.names_ignore_case else name


def _cut(text: str, n_bytes: int | None) -> str:
    return text.encode()[:n_bytes].decode(errors="ignore")
