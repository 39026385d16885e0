"""What a model says of each row, added to the user's own table."""

import numpy as np
import pandas as pd
from Orange.data import ContinuousVariable, Domain, Table
from Orange.data.util import get_unique_names

from .tables import frame_table


def with_columns(data: Table, frame: pd.DataFrame, categories: tuple[str, ...] = ()) -> Table:
    """`data` with the columns of `frame` as further metas, under names that are still free."""
    # Rows share few texts, so each is made safe for spreadsheets only once.
    variables, columns = [], []
    for name, free in zip(frame, get_unique_names(data.domain, list(frame)), strict=True):
        codes, distinct = pd.factorize(frame[name], sort=True, use_na_sentinel=False)
        table = frame_table(pd.DataFrame({name: distinct}), name, categories)
        variable = table.domain[name].copy(name=free)
        if variable.is_continuous:
            decimals = 0 if frame[name].dtype.kind == "i" else 4
            variable = ContinuousVariable(free, number_of_decimals=decimals)
        variables.append(variable)
        columns.append(table.get_column(name).astype(object)[codes])
    own = data.domain
    result = data.transform(Domain(own.attributes, own.class_vars, [*own.metas, *variables]))
    metas = result.metas.toarray() if hasattr(result.metas, "toarray") else result.metas
    with result.unlocked_reference():
        result.metas = np.column_stack([metas[:, : len(own.metas)].astype(object), *columns])
    return result
