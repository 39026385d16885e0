"""Finding a name or a value that another file spells differently."""

import math
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal, InvalidOperation
from functools import cached_property

_BOOLEANS = {
    **dict.fromkeys(("true", "t", "yes", "y", Decimal(1)), True),
    **dict.fromkeys(("false", "f", "no", "n", Decimal(0)), False),
}
INFINITIES = {"inf": math.inf, "infinity": math.inf, "-inf": -math.inf, "-infinity": -math.inf}
_GAPS = {"", "?", ".", "~", "na", "n/a", "nan", "null", "none", "<na>", "nat"}


def folded(text: str) -> str:
    """Without case or surrounding spaces, and with accents composed, which macOS may not do.

    A byte-order mark may cling to a file's first name.
    """
    return unicodedata.normalize("NFC", text.strip("\ufeff").strip().casefold())


def is_gap(text: str) -> bool:
    """Whether this is one of the usual ways to write a missing value."""
    return folded(text) in _GAPS


def number_of(text: str) -> float:
    """The number that `text` spells, with 1 for true and 0 for false; NaN if it spells none."""
    meaning = _meaning(text)
    return float(meaning if isinstance(meaning, Decimal) else _BOOLEANS.get(meaning, math.nan))


def _meaning(text: str) -> Decimal | str:
    """A decimal, since long codes that differ can be equal as floats."""
    try:
        number = Decimal(text)
    except InvalidOperation:
        return folded(text)
    return number if number.is_finite() and "_" not in text else folded(text)


def _truth(text: str) -> bool | None:
    return _BOOLEANS.get(_meaning(text))


class Spellings:
    """Known texts. Another is matched exactly, or else if it can mean just one of them."""

    def __init__(self, known: Sequence[str]) -> None:
        self._known = known
        self._exact = {text: at for at, text in enumerate(known)}

    def find(self, text: str) -> int | None:
        """The position of the known text that `text` means."""
        if text in self._exact:
            return self._exact[text]
        for key, positions in self._loose:
            if found := positions.get(key(text)):
                return found[0] if len(found) == 1 else None
        return None

    @cached_property
    def _loose(self) -> list[tuple[Callable[[str], Hashable], dict[Hashable, list[int]]]]:
        keys: list[Callable[[str], Hashable]] = [str.strip, folded, _meaning]
        if all(_truth(text) is not None for text in self._known):  # else N may be north
            keys.append(_truth)
        tables = []
        for key in keys:
            positions = defaultdict(list)
            for at, text in enumerate(self._known):
                positions[key(text)].append(at)
            tables.append((key, dict(positions)))
        return tables
