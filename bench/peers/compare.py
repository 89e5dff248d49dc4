"""Compare a Delta table, read by delta-rs, with a peer's Parquet output. Row order is ignored."""

from pathlib import Path

import duckdb
import pyarrow as pa
from deltalake import DeltaTable, QueryBuilder


def read_delta(path: Path, columns: str = "*") -> pa.Table:
    reader = QueryBuilder()
    # In parallel, deltalake 1.5.0 applies a large file's deletion vector to the wrong rows.
    reader.execute("SET datafusion.execution.target_partitions = 1").read_all()
    return pa.table(
        reader.register("t", DeltaTable(path)).execute(f"SELECT {columns} FROM t").read_all()
    )


def family(type_: str) -> str:
    """A type without its width, precision or time zone, on which engines differ."""
    return "INTEGER" if type_.endswith("INT") else type_.split("(")[0].split()[0]


def difference(ours: pa.Table, peer: Path) -> str | None:
    """What differs, or None. Doubles may differ in their last digits, as summation order does."""
    db = duckdb.connect()
    db.execute("SET TimeZone = 'UTC'")
    db.register("ours", ours)
    db.execute(f"CREATE VIEW peer AS FROM '{peer}/*.parquet'")
    if not len(ours) and not db.execute("FROM peer LIMIT 1").fetchall():
        return "empty on both sides, so nothing is shown: use more rows"
    types = {name: type_ for name, type_, *_ in db.execute("DESCRIBE peer").fetchall()}
    extra = set(ours.column_names) ^ set(types)
    if extra - {"_rescued_data"}:
        return f"columns on one side only: {sorted(extra)}"
    if "_rescued_data" in ours.column_names and ours["_rescued_data"].null_count != len(ours):
        return "clean input was rescued"
    for name, type_, *_ in db.execute("DESCRIBE ours").fetchall():
        got, want = family(type_), family(types.get(name, "VARCHAR"))
        if got != want and (got, want) != (
            "DECIMAL",
            "DOUBLE",
        ):  # peers average decimals as doubles
            return f"{name} is {got}, not {want}"
    exact = [f'CAST("{name}" AS {type_})' for name, type_ in types.items() if type_ != "DOUBLE"]
    doubles = [name for name, type_ in types.items() if type_ == "DOUBLE"]
    sums = "".join(f', sum(CAST("{name}" AS DOUBLE)) "{name}"' for name in doubles)
    row_key = f"hash(to_json(row({', '.join(exact)})))"
    groups = f"SELECT {row_key} row_key, count(*) copies{sums} FROM {{}} GROUP BY 1"
    checks = ["a.copies IS DISTINCT FROM b.copies"]
    for name in doubles:
        # Spark rounds an average of decimals exactly; peers round a double, one cent off at a tie.
        slack = 0.0101 if pa.types.is_decimal(ours.schema.field(name).type) else 1e-9
        a, b = f'a."{name}"', f'b."{name}"'
        checks.append(
            f"({a} IS NULL) != ({b} IS NULL) OR abs({a} - {b}) > {slack} + 1e-9 * abs({b})"
        )
    (wrong,) = db.execute(
        f"""SELECT count(*) FROM ({groups.format("ours")}) a
            FULL JOIN ({groups.format("peer")}) b USING (row_key)
            WHERE {" OR ".join(checks)}"""
    ).fetchall()[0]
    return f"{wrong} rows differ" if wrong else None
