"""Measured figures go into the manual by command, between markers, never by hand."""

import math
from collections.abc import Mapping
from pathlib import Path

import pandas as pd


def markdown_table(frame: pd.DataFrame, corner: str = "", formats: Mapping[str, str] = {}) -> str:
    """A frame with its index. Numbers get three decimals, unless `formats` has their column."""

    def cell(value: object, column: str) -> str:
        if not isinstance(value, int | float):
            return str(value)
        return "" if math.isnan(value) else format(value, formats.get(column, ".3f"))

    lines = [[corner, *map(str, frame.columns)], ["---", *["--:"] * frame.shape[1]]]
    for name, row in frame.astype(object).iterrows():
        lines.append([str(name), *(cell(value, str(column)) for column, value in row.items())])
    return "\n".join(f"| {' | '.join(line)} |" for line in lines)


def publish(page: Path | None, name: str, text: str) -> None:
    """Print `text`, and put it between `<!-- name -->` and `<!-- /name -->` on `page`."""
    print(f"\n{name}\n\n{text}", flush=True)
    if page is None:
        return
    start, end = f"<!-- {name} -->\n", f"<!-- /{name} -->"
    before, _, rest = page.read_text(encoding="utf-8").partition(start)
    if end not in rest:
        raise ValueError(f"{page} has no markers for '{name}'.")
    page.write_text(f"{before}{start}\n{text}\n\n{rest[rest.index(end) :]}", encoding="utf-8")
