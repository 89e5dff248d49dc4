"""Lineage, as system.access.table_lineage and column_lineage show it."""

import sqlite3
from typing import Any

from conftest import Lakehouse, Server

EDGES = """
SELECT concat(coalesce(target_table_name, substring_index(target_path, '/', -1)), '.',
  target_column_name,
  if(is_copy, ' = ', ' < '),
  coalesce(source_table_name, substring_index(source_path, '/', -1)), '.',
  source_column_name) AS edge
FROM system.access.column_lineage WHERE direct_access
"""


def edges(lakehouse: Lakehouse, target: str, script: str = "", where: str = "") -> list[str]:
    """`t.a = s.b` for a copy, and `t.a < s.b` for a computed column."""
    found = (edge for (edge,) in lakehouse.rows(script + EDGES + where))
    return sorted(
        edge.removeprefix(f"{target}.") for edge in found if edge.startswith(f"{target}.")
    )


def test_a_pipeline_from_its_landing_files_to_its_sink(lakehouse: Lakehouse) -> None:
    sql = """
    CREATE STREAMING TABLE bronze AS
    SELECT id, amount, at, _metadata.file_name
    FROM STREAM read_files('${landing}/', format => 'json');
    CREATE TEMPORARY VIEW typed AS SELECT id AS who, amount * 2 AS twice, at FROM STREAM bronze;
    CREATE STREAMING TABLE history;
    CREATE FLOW f AS AUTO CDC INTO history FROM STREAM typed KEYS (who) SEQUENCE BY at
    COLUMNS * EXCEPT (at) STORED AS SCD TYPE 2;
    CREATE VIEW current AS SELECT who, twice FROM history WHERE __END_AT IS NULL;
    CREATE MATERIALIZED VIEW gold AS SELECT who, sum(twice) AS total, count(*) AS n FROM current
    GROUP BY 1;
    CREATE STREAMING TABLE windows AS SELECT window.start, id, max(amount) AS most
    FROM STREAM bronze WATERMARK CAST(at AS TIMESTAMP) AS t DELAY OF INTERVAL 1 MINUTE
    GROUP BY window(t, '5 minutes', '1 minute'), id;
    CREATE SINK out USING delta OPTIONS (tableName 'sent');
    CREATE FLOW g AS INSERT INTO out BY NAME SELECT who FROM STREAM typed;
    """
    lakehouse.write("landing/a.json", '{"id": 1, "amount": 2, "at": 5}\n')
    spec = lakehouse.project(sql)
    lakehouse.run("run", "--spec", spec)
    assert {
        t: edges(lakehouse, t) for t in ("bronze", "history", "current", "gold", "windows", "sent")
    } == {
        "bronze": [
            "amount = landing.amount",
            "at = landing.at",
            "file_name < landing._metadata",
            "id = landing.id",
        ],
        "history": [
            "__END_AT = bronze.at",
            "__START_AT = bronze.at",
            "twice < bronze.amount",
            "who = bronze.id",
        ],
        "current": ["twice = history.twice", "who = history.who"],
        "gold": ["total < current.twice", "who = current.who"],
        "windows": ["id = bronze.id", "most < bronze.amount", "start < bronze.at"],
        "sent": ["who = bronze.id"],
    }
    tables = """SELECT coalesce(source_table_full_name, source_path) AS s, source_type, target_type,
      direct_access, entity_type FROM system.access.table_lineage
      WHERE target_table_name IN ('bronze', 'gold') ORDER BY s"""
    assert lakehouse.rows(tables) == [
        (str(lakehouse.root / "landing"), "PATH", "STREAMING_TABLE", True, "PIPELINE"),
        ("main.default.current", "VIEW", "MATERIALIZED_VIEW", True, "PIPELINE"),
        ("main.default.history", "STREAMING_TABLE", "MATERIALIZED_VIEW", False, "PIPELINE"),
    ]

    written = "SELECT max(event_time) FROM system.access.column_lineage"
    first = lakehouse.rows(written)
    lakehouse.write("landing/b.json", '{"id": 2, "amount": 2, "at": 6}\n')
    lakehouse.run("run", "--spec", spec)
    assert lakehouse.rows(written) == first
    lakehouse.project(sql.replace("sum(twice) AS total", "max(who) AS total"))
    lakehouse.run("run", "--spec", spec)
    assert edges(lakehouse, "gold") == ["total < current.who", "who = current.who"]


def test_an_idle_run_gives_lineage_to_tables_from_before_there_was_any(
    lakehouse: Lakehouse,
) -> None:
    lakehouse.sql("CREATE TABLE s AS SELECT 1 AS a")
    spec = lakehouse.project("CREATE MATERIALIZED VIEW t AS SELECT a FROM s;")
    lakehouse.run("run", "--spec", spec)
    catalog = sqlite3.connect(lakehouse.home / "catalog.db", isolation_level=None)
    catalog.execute("DELETE FROM lineage")
    catalog.close()
    lakehouse.run("run", "--spec", spec)
    assert edges(lakehouse, "t") == ["a = s.a"]


def test_statements_add_replace_rename_and_drop(lakehouse: Lakehouse) -> None:
    def after(script: str, table: str = "t") -> list[str]:
        return edges(lakehouse, table, script + ";")

    lakehouse.write("in/a.csv", "a,b\n7,8\n")
    assert after("""CREATE TABLE s AS SELECT 1 AS a, 2 AS b, array(3) AS c;
        CREATE TABLE u AS SELECT 1 AS x, 5 AS y;
        CREATE TEMPORARY VIEW v AS SELECT a, a + b AS b FROM s;
        CREATE TABLE t TBLPROPERTIES ('delta.columnMapping.mode' = 'name') AS SELECT *
        FROM v""") == ["a = s.a", "b < s.a", "b < s.b"]
    assert after("INSERT OVERWRITE t SELECT x, 0 FROM u") == ["a = u.x"]
    assert after("INSERT OVERWRITE t SELECT * FROM t") == ["a = u.x"]
    assert after("UPDATE t SET b = a + (SELECT max(b) FROM s)") == ["a = u.x", "b < s.b", "b < t.a"]
    assert after("""INSERT OVERWRITE t VALUES (1, 1); MERGE INTO t USING u ON a = x
        WHEN MATCHED THEN UPDATE SET b = y WHEN NOT MATCHED THEN INSERT (a)
        VALUES (x + 1)""") == ["a < u.x", "b = u.y"]
    assert after(
        """ALTER TABLE u RENAME TO w; ALTER TABLE t RENAME COLUMN a TO z;
        ALTER TABLE t RENAME TO r""",
        "r",
    ) == ["b = w.y", "z < w.x"]
    assert after("ALTER TABLE r DROP COLUMN z", "r") == ["b = w.y"]
    assert after("DROP TABLE w", "r") == []
    assert after("""CREATE TABLE t (a STRING, b INT); COPY INTO t FROM 'in' FILEFORMAT = CSV
        FORMAT_OPTIONS ('header' = 'true')""") == ["a = in.a", "b < in.b"]
    assert after("""CREATE OR REPLACE TABLE t AS
        WITH RECURSIVE r(p, q, n) AS (SELECT a, b, 0 FROM s UNION ALL SELECT q, p, n + 1
        FROM r WHERE n < 2)
        SELECT p, e, rank() OVER (ORDER BY a) AS place FROM r, s LATERAL VIEW explode(c) AS e
        EXCEPT SELECT b, b, b FROM s""") == ["e < s.c", "p = s.a", "p = s.b", "place < s.a"]


def test_dataframes_caches_and_streams(spark: Any, server: Server) -> None:
    from pyspark.sql import functions as F

    lakehouse, schema = server.lakehouse, spark.catalog.currentDatabase()

    def of(table: str) -> list[str]:
        return edges(lakehouse, table, where=f"AND source_table_schema = '{schema}'")

    spark.sql("CREATE TABLE s AS SELECT 1 AS a, 2 AS b")
    cached = spark.table("s").withColumn("c", F.rand() * F.col("b")).drop("b").cache()
    cached.count()
    cached.createOrReplaceTempView("v")
    spark.table("v").localCheckpoint().write.saveAsTable("saved")
    assert of("saved") == ["a = s.a", "c < s.b"]
    spark.table("s").select("b").write.json(str(lakehouse.root / "exported"))
    assert of("exported") == ["b = s.b"]

    def start(name: str) -> Any:
        writer = spark.readStream.table("s").select(F.col("a").alias("k")).writeStream
        return writer.trigger(availableNow=True).option(
            "checkpointLocation", str(lakehouse.root / schema / name)
        )

    start("one").toTable("streamed").awaitTermination()
    start("two").format("json").start(str(lakehouse.root / "files")).awaitTermination()
    name = f"{schema}.batched"
    start("three").foreachBatch(
        lambda rows, _: rows.write.mode("append").saveAsTable(name)
    ).start().awaitTermination()
    assert of("streamed") == of("files") == of("batched") == ["k = s.a"]


def test_a_reader_sees_the_lineage_of_the_tables_that_they_may_see(lakehouse: Lakehouse) -> None:
    lakehouse.write("in/a.json", '{"a": 1}\n')
    lakehouse.sql("""CREATE TABLE s AS SELECT a FROM json.`in/`; CREATE TABLE t AS SELECT a FROM s;
        CREATE TABLE hidden AS SELECT a FROM t; CREATE TABLE u AS SELECT a FROM hidden;
        CREATE USER asha PASSWORD 'a long password'; GRANT USE CATALOG ON CATALOG main TO asha;
        GRANT USE SCHEMA ON SCHEMA default TO asha; GRANT SELECT ON s TO asha;
        GRANT SELECT ON t TO asha; GRANT SELECT ON u TO asha""")
    seen = lakehouse.run("sql", "--user", "asha", "--format", "csv", stdin=EDGES).stdout
    assert sorted(seen.splitlines()[1:]) == ["s.a = in.a", "t.a = s.a"]


def test_dry_run_names_masked_columns_that_reach_unmasked_ones(lakehouse: Lakehouse) -> None:
    lakehouse.sql("""CREATE FUNCTION hide(v STRING) RETURN if(is_member('fraud'), v, '***');
        CREATE TABLE cards (pan STRING MASK hide, device STRING, city STRING)""")
    spec = lakehouse.project("""
        CREATE MATERIALIZED VIEW silver (pan STRING MASK hide, device STRING MASK hide, city STRING)
        AS SELECT * FROM cards;
        CREATE PRIVATE MATERIALIZED VIEW inner_one AS SELECT pan AS card, device, city FROM silver;
        CREATE MATERIALIZED VIEW gold AS
        SELECT card, max(city) AS city, count(DISTINCT device) AS devices FROM inner_one GROUP BY 1;
        CREATE MATERIALIZED VIEW tails AS SELECT right(pan, 4) AS tail FROM cards;""")
    for _ in "before its first run", "and after it":
        said = lakehouse.run("dry-run", "--spec", spec).stdout
        warning = said.split("without a mask:\n")[1].split("\n\n")[0]
        assert [" ".join(line.split()) for line in warning.splitlines()] == [
            "gold.card is a copy of silver.pan",
            "gold.devices is computed from silver.device",
            "tails.tail is computed from main.default.cards.pan",
        ]
        lakehouse.run("run", "--spec", spec)
    assert edges(lakehouse, "inner_one") == [
        "card = silver.pan",
        "city = silver.city",
        "device = silver.device",
    ]
