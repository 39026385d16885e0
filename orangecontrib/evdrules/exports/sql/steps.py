"""Working a value out once for each row and naming it, without adding it to the result."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from .dialects import Dialect
from .syntax import MOST_TERMS, Sql, call, identifier

_TABLE, _LATERAL = "t", "steps"


class Steps:
    """The FROM clause of a query. Each step may use the table's cells and earlier steps' values."""

    def __init__(self, table: str, schema: str | None, dialect: Dialect) -> None:
        self.dialect = dialect
        self._source: Sql = exp.Table(
            this=identifier(table), db=identifier(schema) if schema else None, alias=_alias(_TABLE)
        )
        self._joins: list[Sql] = []
        self._hidden: list[str] = []

    def cell(self, name: str) -> Sql:
        """A column of the table. Unqualified, SQLite would take a wrong name for text."""
        return exp.Column(this=identifier(name), table=exp.to_identifier(_TABLE))

    def bind(self, values: Mapping[str, Sql]) -> list[Sql]:
        """Add a step that computes these numbers, and return what stands for each from now on."""
        if not values:
            return []
        if self.dialect.steps == "nested":
            return self._nest(values)
        if self.dialect.steps in ("lateral", "scalar"):
            return self._nest_laterally(values)
        join, items = _JOINS[self.dialect.steps], list(values.items())
        references = []
        for at in range(0, len(items), MOST_TERMS):
            joined, own = join(f"step_{len(self._joins) + 1}", dict(items[at : at + MOST_TERMS]))
            self._joins.append(joined)
            references += own
        return references

    def select(self, columns: Sequence[tuple[str, Sql]]) -> Sql:
        """The table's columns, and then these."""
        if self.dialect.steps == "scalar" and self._joins:  # each column takes the steps itself
            row = exp.Subquery(this=self._joins.pop().this.this.this, alias=_alias(_LATERAL))
            columns = [
                (name, exp.Subquery(this=exp.Select(expressions=[value]).from_(row)))
                for name, value in columns
            ]
        added = [exp.Alias(this=value, alias=identifier(name)) for name, value in columns]
        query = self._select(added, self._hidden)
        query.set("joins", self._joins)
        return query

    def _select(self, added: Sequence[Sql], without: Sequence[str] = ()) -> Sql:
        star = exp.Star(except_=[exp.column(name) for name in without])
        own = exp.Column(this=star, table=exp.to_identifier(_TABLE))
        return exp.Select(expressions=[own, *added]).from_(self._source, copy=False)

    def _nest(self, values: Mapping[str, Sql]) -> list[Sql]:
        """For databases that can leave columns out of `*`."""
        values = {f"_evd_{name}": value for name, value in values.items()}
        self._source = exp.Subquery(this=self._select(_aliased(values)), alias=_alias(_TABLE))
        self._hidden += values
        return _columns(_TABLE, values)

    def _nest_laterally(self, values: Mapping[str, Sql]) -> list[Sql]:
        """All steps share one join, since PostgreSQL limits a join's references to another."""
        row = exp.Select(expressions=_aliased(values))
        if self._joins:
            earlier = self._joins.pop().this.this
            earlier.set("alias", _alias(_LATERAL))
            row = exp.Select(expressions=[exp.Star(), *row.expressions]).from_(earlier, copy=False)
        # Without the offset, PostgreSQL would paste each expression wherever it is used.
        row = row.limit(1, copy=False) if self.dialect.steps == "scalar" else row
        joined = exp.Subquery(this=row.offset(0, copy=False))
        self._joins.append(_cross(exp.Lateral(this=joined, alias=_alias(_LATERAL))))
        return _columns(_LATERAL, values)


def _apply(step: str, values: Mapping[str, Sql]) -> tuple[Sql, list[Sql]]:
    row = exp.Subquery(this=exp.Select(expressions=_aliased(values)))
    applied = exp.Lateral(this=row, alias=_alias(step), cross_apply=True)
    return exp.Join(this=applied), _columns(step, values)


def _json_table(step: str, values: Mapping[str, Sql]) -> tuple[Sql, list[Sql]]:
    """MariaDB has no LATERAL, but this function may read the tables before it."""
    columns = [
        exp.JSONColumnDef(
            this=exp.to_identifier(name),
            kind=exp.DataType.build("DOUBLE"),
            path=exp.Literal.string(f"$[{at}]"),
        )
        for at, name in enumerate(values)
    ]
    row = exp.JSONTable(
        this=call("JSON_ARRAY", *values.values()),
        path=exp.Literal.string("$"),
        schema=exp.JSONSchema(expressions=columns),
    )
    return _cross(exp.Table(this=row, alias=_alias(step))), _columns(step, values)


def _json_each(step: str, values: Mapping[str, Sql]) -> tuple[Sql, list[Sql]]:
    """The same for SQLite. Its JSON would round to 15 digits, where QUOTE keeps them all."""
    pairs = []
    for name, value in values.items():
        pairs += [exp.Literal.string(name), call("JSON", call("LOWER", call("QUOTE", value)))]
    row = call("JSON_EACH", call("JSON_ARRAY", call("JSON_OBJECT", *pairs)))
    references = [
        call("JSON_EXTRACT", exp.column("value", step), exp.Literal.string(f"$.{name}"))
        for name in values
    ]
    return _cross(exp.Table(this=row, alias=_alias(step))), references


_JOINS = {"apply": _apply, "json_table": _json_table, "json_each": _json_each}


def _cross(source: Sql) -> Sql:
    return exp.Join(this=source, kind="CROSS")


def _alias(name: str) -> Sql:
    return exp.TableAlias(this=exp.to_identifier(name))


def _aliased(values: Mapping[str, Sql]) -> list[Sql]:
    return [exp.Alias(this=value, alias=exp.to_identifier(name)) for name, value in values.items()]


def _columns(table: str, values: Mapping[str, Sql]) -> list[Sql]:
    return [exp.column(name, table) for name in values]
