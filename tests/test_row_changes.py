"""MERGE, UPDATE and DELETE as other readers see them: files, vectors, the change feed, crashes."""

import json
import random
from collections import Counter
from pathlib import Path
from typing import Any

import pyarrow
import pytest
from conftest import Lakehouse
from deltalake import DeltaTable, write_deltalake

VECTORS = "delta.enableDeletionVectors = true"
FEED = "delta.enableChangeDataFeed = true"
UPSERT = "ON t.id = s.id WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"

# By id: the part and the value.
Model = dict[int, tuple[str | None, int]]


def actions(table: Path, kind: str, version: int = -1) -> list[dict[str, Any]]:
    commit = sorted((table / "_delta_log").glob("*.json"))[version]
    return [line[kind] for line in map(json.loads, commit.read_text().splitlines()) if kind in line]


def feed(table: Path, version: int, *columns: str) -> Counter[tuple[Any, ...]]:
    changes = DeltaTable(table).load_cdf(starting_version=version).read_all()
    rows = pyarrow.table(changes).to_pylist()
    return Counter(tuple(row[name] for name in ("_change_type", *columns)) for row in rows)


def values(rows: Model) -> str:
    listed = (f"({id}, {repr(part) if part else 'NULL'}, {n})" for id, (part, n) in rows.items())
    return f"VALUES {', '.join(listed)}"


def random_change(rng: random.Random, old: Model) -> tuple[str, Model, set[int]]:
    """A statement, the table after it, and the ids that it updates."""
    given: Model = {
        id: (rng.choice(["a", "b c", None]), rng.randrange(100))
        for id in rng.sample(range(120), rng.choice([1, 5, 40]))
    }
    modulus = rng.choice([1, 2, 7, 23])
    chosen = {id for id in old if id % modulus == 0}
    others = {id: row for id, row in old.items() if id not in chosen}
    source = f"USING {values(given)} AS s(id, part, n)"
    match rng.randrange(7):
        case 0:
            return f"DELETE FROM t WHERE id % {modulus} = 0", others, set()
        case 1:
            new: Model = {id: ("a", old[id][1] + 1) for id in chosen}
            return f"UPDATE t SET n = n + 1, part = 'a' WHERE id % {modulus} = 0", old | new, chosen
        case 2:
            new = {id * modulus: row for id, row in given.items()}
            sql = f"INSERT INTO t REPLACE WHERE id % {modulus} = 0 {values(new)}"
            return sql, others | new, set()
        case 3:
            sql = f"""MERGE INTO t {source} ON t.id = s.id
                WHEN MATCHED AND s.n < 30 THEN DELETE
                WHEN MATCHED AND t.n < 70 THEN UPDATE SET n = t.n + s.n
                WHEN NOT MATCHED AND n > 10 THEN INSERT *
                WHEN NOT MATCHED BY SOURCE AND n > 90 THEN DELETE
                WHEN NOT MATCHED BY SOURCE AND id % 5 = 0 THEN UPDATE SET part = NULL"""
            new = {id: row for id, row in given.items() if id not in old and row[1] > 10}
            updated = set()
            for id, (part, n) in old.items():
                if given[id][1] < 30 if id in given else n > 90:
                    continue
                new[id] = (part, n)
                if n < 70 if id in given else id % 5 == 0:
                    new[id] = (part, n + given[id][1]) if id in given else (None, n)
                    updated.add(id)
            return sql, new, updated
        case _:
            return f"MERGE INTO t {source} {UPSERT}", old | given, old.keys() & given.keys()


@pytest.mark.parametrize("seed", range(8))
def test_random_histories(lakehouse: Lakehouse, seed: int) -> None:
    rng = random.Random(seed)
    vectors, has_feed, partitioned = seed & 1, seed & 2, seed & 4
    properties = ", ".join(["seed = 1"] + [VECTORS] * bool(vectors) + [FEED] * bool(has_feed))
    layout = "PARTITIONED BY (part)" * bool(partitioned)
    lakehouse.sql(
        f"CREATE TABLE t (id INT, part STRING, n INT) {layout} TBLPROPERTIES ({properties})"
    )
    model: Model = {}
    net: Counter[tuple[Any, ...]] = Counter()
    updates: Counter[tuple[Any, ...]] = Counter()
    for _ in range(3):
        script = ""
        for _ in range(6):
            sql, after, updated = random_change(rng, model)
            updates.update(("update_preimage", id, *model[id]) for id in updated)
            updates.update(("update_postimage", id, *after[id]) for id in updated)
            script, model = script + sql + ";\n", after
        expected = Counter((id, *row) for id, row in model.items())
        assert Counter(lakehouse.rows(script + "SELECT * FROM t")) == expected
        assert Counter((r["id"], r["part"], r["n"]) for r in lakehouse.read_table("t")) == expected
    if has_feed:
        changes = feed(lakehouse.table_path("t"), 0, "id", "part", "n")
        for (kind, *row), times in changes.items():
            net[tuple(row)] += times if kind in ("insert", "update_postimage") else -times
        assert net == expected
        assert {key: n for key, n in changes.items() if key[0].startswith("update")} == updates


def test_an_upsert_touches_one_file(lakehouse: Lakehouse) -> None:
    loads = (f"INSERT INTO t SELECT id, 0 FROM range({i}, {i + 10});" for i in range(0, 100, 10))
    lakehouse.sql(
        f"CREATE TABLE t (id BIGINT, n INT); {''.join(loads)}"
        f"MERGE INTO t USING (SELECT 42 AS id, 1 AS n) s {UPSERT}"
    )
    table = lakehouse.table_path("t")
    assert len(actions(table, "remove")) == 1
    assert lakehouse.rows("SELECT count(*), sum(n) FROM t") == [(100, 1)]
    (info,) = actions(table, "commitInfo")
    assert info["operation"] == "MERGE"
    assert json.loads(info["operationParameters"]["predicate"]) == ["t.id = s.id"]
    assert json.loads(info["operationParameters"]["matchedPredicates"]) == [
        {"actionType": "update"}
    ]
    metrics = info["operationMetrics"]
    assert (metrics["numTargetRowsUpdated"], metrics["numTargetRowsCopied"]) == ("1", "9")


def test_what_changes_nothing_commits_nothing(lakehouse: Lakehouse) -> None:
    error = lakehouse.sql_error("""
        CREATE TABLE t AS SELECT 1 AS id, 'a' AS name;
        DELETE FROM t WHERE id = 2;
        UPDATE t SET id = 3 WHERE id = 2;
        INSERT INTO t SELECT * FROM t WHERE false;
        MERGE INTO t USING t AS s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *;
        MERGE INTO t USING VALUES (1, 'b'), (1, 'c') AS s(id, name) ON t.id = s.id
        WHEN MATCHED THEN UPDATE SET *""")
    assert "DELTA_MULTIPLE_SOURCE_ROW_MATCHING_TARGET_ROW_IN_MERGE" in error and "id = 1" in error
    table = lakehouse.table_path("t")
    assert DeltaTable(table).version() == 0
    assert len(list(table.glob("*.parquet"))) == 1


def test_vectors_grow_until_most_of_a_file_is_gone(lakehouse: Lakehouse) -> None:
    table = lakehouse.table_path("t")
    lakehouse.sql(f"""
        CREATE TABLE t PARTITIONED BY (part) TBLPROPERTIES ({VECTORS})
        AS SELECT id, id % 2 AS part, 12345678901234567890123.5 AS tightBounds FROM range(200);
        DELETE FROM t WHERE id < 10;
        DELETE FROM t WHERE id < 20""")
    assert len(list(table.glob("deletion_vector_*.bin"))) == 2
    for add in actions(table, "add"):
        assert add["deletionVector"]["cardinality"] == 10
        assert json.loads(add["stats"])["numRecords"] == 100
        assert add["stats"].count('"tightBounds":false') == 1
        assert "12345678901234567890123.5" in add["stats"]
    lakehouse.sql("DELETE FROM t WHERE id < 150 OR part = 1")
    (add,) = actions(table, "add")
    assert "deletionVector" not in add and len(actions(table, "remove")) == 2
    assert sorted(row["id"] for row in lakehouse.read_table("t")) == list(range(150, 200, 2))


@pytest.mark.parametrize("properties", ["a = 1", VECTORS])
def test_rows_keep_their_arrival(lakehouse: Lakehouse, properties: str) -> None:
    first = "SELECT id, n FROM t QUALIFY row_number() OVER (PARTITION BY id ORDER BY 'tie') = 1"
    lakehouse.sql(f"""
        CREATE TABLE t (id INT, n INT) TBLPROPERTIES ({properties});
        INSERT INTO t VALUES (1, 1), (2, 1), (3, 1), (4, 1), (5, 1);
        INSERT INTO t VALUES (1, 2), (2, 2), (3, 2);
        DELETE FROM t WHERE id = 3 AND n = 1;
        {"UPDATE t SET n = n + 10 WHERE id = 2 AND n % 10 = 1;" * 3}""")
    table = lakehouse.table_path("t")
    assert max(int(add["tags"]["lochan.arrival.max"]) for add in actions(table, "add")) < 8
    assert sorted(lakehouse.rows(first)) == [(1, 1), (2, 31), (3, 2), (4, 1), (5, 1)]


@pytest.mark.parametrize("vectors", [False, True])
def test_files_of_another_writer_without_statistics(lakehouse: Lakehouse, vectors: bool) -> None:
    table = lakehouse.root / "foreign"
    write_deltalake(table, pyarrow.table({"id": range(100), "tags": [[n] for n in range(100)]}))
    commit = next((table / "_delta_log").glob("*.json"))
    lines = [json.loads(line) for line in commit.read_text().splitlines()]
    for line in lines:
        line.get("add", {}).pop("stats", None)
    commit.write_text("".join(json.dumps(line) + "\n" for line in lines))
    name = f"delta.`{table}`"
    rows = lakehouse.rows(f"""
        ALTER TABLE {name} SET TBLPROPERTIES (delta.enableDeletionVectors = {vectors});
        INSERT INTO {name} VALUES (100, array(100)), (101, array(101));
        UPDATE {name} SET tags = array(0) WHERE id % 2 = 0 AND id > 95;
        DELETE FROM {name} WHERE id < 10;
        SELECT count(*), sum(tags[0]) FROM {name}""")
    assert rows == [(92, sum(range(10, 102)) - 96 - 98 - 100)]


def test_a_large_rewrite_suggests_vectors_once(lakehouse: Lakehouse) -> None:
    script = """CREATE TABLE t AS SELECT id FROM range(150000);
        DELETE FROM t WHERE id = 1; DELETE FROM t WHERE id = 2"""
    assert lakehouse.run("sql", stdin=script).stderr.count("delta.enableDeletionVectors") == 1


def test_a_flow_writes_its_changes(lakehouse: Lakehouse) -> None:
    spec = lakehouse.project(f"""
        CREATE STREAMING TABLE t TBLPROPERTIES ({FEED});
        CREATE FLOW f AS AUTO CDC INTO t FROM STREAM(events) KEYS (id)
        APPLY AS DELETE WHEN n < 0 SEQUENCE BY seq;
        CREATE MATERIALIZED VIEW v AS SELECT * FROM t""")
    lakehouse.sql("""CREATE TABLE events (id INT, n INT, seq INT);
        INSERT INTO events VALUES (1, 1, 1), (2, 1, 1), (3, 1, 1)""")
    lakehouse.run("run", "--spec", spec)
    version = DeltaTable(lakehouse.table_path("t")).version()
    lakehouse.sql("INSERT INTO events VALUES (1, 2, 2), (2, -1, 2), (4, 1, 2)")
    lakehouse.run("run", "--spec", spec)
    assert sorted(feed(lakehouse.table_path("t"), version + 1, "id", "n").elements()) == [
        ("delete", 2, 1),
        ("insert", 4, 1),
        ("update_postimage", 1, 2),
        ("update_preimage", 1, 1),
    ]

    assert lakehouse.rows("DELETE FROM t WHERE id = 3") == [(1,)]
    for refused in ("DELETE FROM v", "UPDATE v SET n = 0", "TRUNCATE TABLE t"):
        assert "TABLE_OWNED_BY_PIPELINE" in lakehouse.sql_error(refused)
    lakehouse.run("run", "--spec", spec)
    assert sorted(lakehouse.rows("SELECT id, n FROM v")) == [(1, 2), (4, 1)]
