"""Real Spark with Delta, and delta-rs, read what lochan writes and take turns with it."""

import json
import shutil
import subprocess
from pathlib import Path

import pyarrow as pa
import pytest
from conftest import ROOT, Lakehouse, real_spark_environment
from deltalake import DeltaTable, QueryBuilder, write_deltalake

ROWS = """
    SELECT id, CAST(id * 1.25 - 9 AS DECIMAL(9, 2)) AS amount,
           CASE id % 4 WHEN 0 THEN 'a b:%' WHEN 1 THEN repeat('é', 40) || id
                       WHEN 2 THEN 'x=y/z' END AS name,
           timestamp_micros(1700000000000123 + id * 500) AS seen,
           date_add(DATE'2024-02-27', CAST(id % 3 AS INT)) AS day,
           IF(id = 7, double('NaN'), id / 4) AS ratio,
           named_struct('code', CAST(id AS INT), 'tags', array('t', NULL)) AS card,
           map('k', id) AS extra, unhex('00ff') AS raw, id % 2 = 0 AS even
    FROM range({}, {})"""
CHANGES = f"""
    INSERT INTO @ {ROWS.format(10, 20)};
    DELETE FROM @ WHERE id IN (3, 12);
    UPDATE @ SET amount = amount + 100 WHERE id % 5 = 0;
    MERGE INTO @ t USING ({ROWS.format(18, 24)}) s ON t.id = s.id
      WHEN MATCHED THEN UPDATE SET ratio = -1 WHEN NOT MATCHED THEN INSERT *;"""
RESHAPE = """
    ALTER TABLE @ RENAME COLUMN even TO `is even, (really)`;
    ALTER TABLE @ RENAME COLUMN card.tags TO `all tags`;
    ALTER TABLE @ DROP COLUMN raw;
    ALTER TABLE @ ADD COLUMN raw INT;
    UPDATE @ SET raw = 1 WHERE id = 4;"""
VECTORS = "'delta.enableDeletionVectors' = 'true'"
FEED = "'delta.enableChangeDataFeed' = 'true'"
BY_NAME = "'delta.columnMapping.mode' = 'name'"
BY_ID = "'delta.columnMapping.mode' = 'id'"


def made(clauses, then=CHANGES):
    return f"CREATE TABLE @ {clauses} AS {ROWS.format(0, 10)}; {then}"


KINDS = {
    "plain": made(f"TBLPROPERTIES ({FEED})"),
    "partitioned": made("PARTITIONED BY (name, day)"),
    "vectors": made(f"TBLPROPERTIES ({VECTORS}, {FEED}, 'delta.checkpointInterval' = '3')"),
    "by_name": made(
        f"PARTITIONED BY (even) TBLPROPERTIES ({BY_NAME}, {VECTORS}, {FEED})", CHANGES + RESHAPE
    ),
    "by_id": made(f"TBLPROPERTIES ({BY_ID}, {FEED})", CHANGES + RESHAPE + "OPTIMIZE @"),
    "mapped_later": made("", f"{CHANGES} ALTER TABLE @ SET TBLPROPERTIES ({BY_NAME}); {RESHAPE}"),
    "tended": made(
        "CLUSTER BY (day) TBLPROPERTIES ('delta.enableInCommitTimestamps' = 'true',"
        " 'delta.checkpointPolicy' = 'v2', 'delta.checkpointInterval' = '2')",
        f"""{CHANGES} OPTIMIZE @; RESTORE @ TO VERSION AS OF 3;
        SET spark.databricks.delta.retentionDurationCheck.enabled = false;
        VACUUM @ RETAIN 0 HOURS; ALTER TABLE @ ADD COLUMN local TIMESTAMP_NTZ;
        UPDATE @ SET local = TIMESTAMP_NTZ'2024-03-10 02:30:00.000001' WHERE id < 5""",
    ),
    "widened": made(
        "TBLPROPERTIES ('delta.enableTypeWidening' = 'true')",
        f"""ALTER TABLE @ ALTER COLUMN amount TYPE DECIMAL(20, 4);
        ALTER TABLE @ ALTER COLUMN card.code TYPE BIGINT; {CHANGES}""",
    ),
    "declared": f"""
        CREATE TABLE @ (id BIGINT NOT NULL, amount DECIMAL(9, 2), name VARCHAR(50), seen TIMESTAMP,
          day DATE GENERATED ALWAYS AS (CAST(seen AS DATE)), ratio DOUBLE DEFAULT 3,
          serial BIGINT GENERATED ALWAYS AS IDENTITY, document VARIANT);
        ALTER TABLE @ ADD CONSTRAINT small CHECK (id < 100);
        INSERT INTO @ (id, amount, name, seen, document)
        SELECT id, amount, name, seen, parse_json(to_json(card)) FROM ({ROWS.format(0, 20)})""",
}
PIPELINE = f"""
    CREATE STREAMING TABLE streamed TBLPROPERTIES ({BY_NAME})
    AS SELECT *, id AS `row id` FROM STREAM source;
    CREATE MATERIALIZED VIEW viewed AS SELECT * FROM source WHERE id <> 1;
    CREATE STREAMING TABLE versions TBLPROPERTIES ({VECTORS});
    CREATE FLOW f AS AUTO CDC INTO versions FROM STREAM source KEYS (day) SEQUENCE BY id
    STORED AS SCD TYPE 2"""
TABLES = [*KINDS, "streamed", "viewed", "versions"]
# Each lies at the edge of some file's statistics, or chooses partitions.
FILTERS = [
    "amount >= 14.75 OR id < 1",
    f"name >= '{'é' * 40}9' OR name = 'a b:%'",
    "seen >= '2023-11-14T22:13:20.009623Z' AND day > '2024-02-27' OR ratio > 1000",
]


class Spark:
    def __init__(self, process):
        self.process = process

    def rows(self, statement):
        print(json.dumps(statement), file=self.process.stdin, flush=True)
        answer = json.loads(self.process.stdout.readline())
        assert "error" not in answer, f"{statement}\n{answer['error']}"
        return [tuple(row) for row in answer["rows"]]


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    with subprocess.Popen(
        [ROOT / ".env-spark/bin/python", Path(__file__).with_name("spark_delta.py")],
        env=real_spark_environment(),
        cwd=tmp_path_factory.mktemp("spark"),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:
        yield Spark(process)


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    lakehouse = Lakehouse(tmp_path_factory.mktemp("written"))
    lakehouse.sql(";".join(script.replace("@", name) for name, script in KINDS.items()))
    spec = lakehouse.project(PIPELINE)
    for statement in ("CREATE TABLE source AS {}", "INSERT INTO source {}"):
        first = 10 * statement.startswith("INSERT")
        lakehouse.sql(statement.format(ROWS.format(first, first + 10)))
        lakehouse.run("run", "--spec", spec)
    return lakehouse


def as_text(source, condition="true"):
    return f"SELECT CAST(struct(*) AS STRING) AS line FROM {source} WHERE {condition}"


def assert_same(lakehouse, spark, query):
    ours = sorted(lakehouse.rows(query))
    assert ours and sorted(spark.rows(query)) == ours


def delta_rs_rows(path, query):
    reader = QueryBuilder().register("t", DeltaTable(path)).execute(query)
    return sorted(tuple(row.values()) for row in pa.table(reader.read_all()).to_pylist())


@pytest.mark.parametrize("name", TABLES)
def test_spark_reads_our_tables(written, spark, name):
    table = f"delta.`{written.table_path(name)}`"
    queries = [as_text(table, condition) for condition in ["true", *FILTERS]]
    assert_same(written, spark, " UNION ALL ".join(queries))


@pytest.mark.parametrize("name", ["plain", "vectors", "by_name", "by_id"])
def test_spark_reads_our_change_feeds(written, spark, name):
    feed = f"table_changes('delta.`{written.table_path(name)}`', 0, 4)"
    assert_same(written, spark, as_text(f"(SELECT * EXCEPT (_commit_timestamp) FROM {feed})"))


# delta-rs refuses the feature for type widening.
@pytest.mark.parametrize("name", [name for name in TABLES if name != "widened"])
def test_delta_rs_reads_our_tables(written, name):
    for condition in ["true", *FILTERS]:
        query = f"SELECT id, name, ratio < 2 AS low FROM {{}} WHERE {condition}"
        ours = sorted(written.rows(query.format(name)))
        assert delta_rs_rows(written.table_path(name), query.format("t")) == ours, condition


def test_spark_and_lochan_take_turns_on_a_table_with_every_feature(lakehouse, spark):
    table = f"delta.`{lakehouse.root / 'shared'}`"
    features = f"{BY_ID}, {VECTORS}, {FEED}, 'delta.enableInCommitTimestamps' = 'true'"
    features += ", 'delta.checkpointPolicy' = 'v2', 'delta.checkpointInterval' = '3'"
    script = f"""
        CREATE TABLE @ (id BIGINT, amount DECIMAL(9, 2), name STRING, seen TIMESTAMP, day DATE,
          ratio DOUBLE, card STRUCT<code: INT, tags: ARRAY<STRING>>, extra MAP<STRING, BIGINT>,
          raw BINARY, even BOOLEAN) USING delta PARTITIONED BY (even) TBLPROPERTIES ({features});
        INSERT INTO @ {ROWS.format(0, 10)}; {CHANGES}"""
    script += f"OPTIMIZE @; {RESHAPE} DELETE FROM @ WHERE id = 20; DELETE FROM @ WHERE id = 22"
    lakehouse.sql(script.replace("@", "alone"))
    for turn, statement in enumerate(script.replace("@", table).split(";")):
        (lakehouse if turn % 2 else spark).rows(statement)
    assert sorted(lakehouse.rows(as_text(table))) == sorted(lakehouse.rows(as_text("alone")))
    assert_same(lakehouse, spark, as_text(table))
    changes = "(SELECT * EXCEPT (_commit_timestamp) FROM table_changes('{}', 0, 5))"
    assert sorted(lakehouse.rows(as_text(changes.format(table)))) == sorted(
        lakehouse.rows(as_text(changes.format("alone")))
    )


def test_sparks_variants_and_ours_share_a_table(lakehouse, spark):
    table = f"delta.`{lakehouse.root / 'shared'}`"
    texts = """VALUES ('{"b": 1.50, "a": [null, "x"]}'), ('null'), (NULL), ('12')"""
    values = f"SELECT parse_json(col1) AS v, array(parse_json(col1)) AS a FROM {texts}"
    spark.rows(f"CREATE TABLE {table} USING delta AS {values}")
    lakehouse.sql(f"INSERT INTO {table} {values}")
    shown = f"(SELECT to_json(v), v IS NULL, is_variant_null(v), to_json(a) FROM {table})"
    assert_same(lakehouse, spark, as_text(shown))


def test_all_three_take_turns_on_a_table_of_delta_rs(lakehouse, spark):
    path = lakehouse.root / "shared"
    table = f"delta.`{path}`"
    rows = pa.table({"id": [1, 2, 3], "part": ["a b", "c:d", None], "n": [0, 0, 0]})
    settings = {"delta.checkpointInterval": "2"}
    write_deltalake(path, rows, partition_by=["part"], configuration=settings)
    lakehouse.sql(
        f"INSERT INTO {table} VALUES (4, 'a b', 0); UPDATE {table} SET n = 1 WHERE id < 3"
    )
    spark.rows(f"UPDATE {table} SET n = n + 10 WHERE id > 1")
    DeltaTable(path).delete("id = 1")
    DeltaTable(path).create_checkpoint()
    lakehouse.sql(f"INSERT INTO {table} VALUES (5, 'c:d', 0); OPTIMIZE {table}")
    DeltaTable(path).update({"n": "n + 100"}, predicate="part = 'c:d'")
    lakehouse.sql(f"DELETE FROM {table} WHERE part IS NULL")
    expected = [(2, "c:d", 111), (4, "a b", 10), (5, "c:d", 100)]
    query = "SELECT id, part, n FROM {} ORDER BY id"
    assert lakehouse.rows(query.format(table)) == spark.rows(query.format(table)) == expected
    assert delta_rs_rows(path, query.format("t")) == expected


def test_every_reference_table_can_be_adopted_and_written(lakehouse, shared):
    folder = shared / "conformance" / "delta-tables"
    for name, table in json.loads((folder / "expected.json").read_text())["tables"].items():
        path = shutil.copytree(folder / name, lakehouse.root / name)
        text = "SELECT CAST(struct(*) AS STRING) AS line FROM"
        first = f"CAST(`{table['columns'][0]['name']}` AS STRING)"
        counts = lakehouse.rows(
            f"""CREATE TABLE t LOCATION '{path}';
            CREATE OR REPLACE TABLE before AS {text} t;
            INSERT INTO t SELECT * FROM t; OPTIMIZE t;
            DELETE FROM t WHERE {first} <=> (SELECT min({first}) FROM t);
            INSERT INTO t SELECT * FROM delta.`{folder / name}`
            WHERE {first} <=> (SELECT min({first}) FROM delta.`{folder / name}`);
            DROP TABLE t;
            SELECT count(*) AS n FROM before UNION ALL SELECT count(*) FROM (
              ({text} delta.`{path}` EXCEPT SELECT * FROM before)
              UNION ALL (SELECT * FROM before EXCEPT {text} delta.`{path}`))"""
        )
        assert sorted(counts) == [(0,), (table["row_count"],)], name
