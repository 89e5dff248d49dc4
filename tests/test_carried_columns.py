"""Columns that a write only passes on come straight from the files that it reads."""

import json

import pyarrow.parquet
import pytest

ROWS = 300_000
SOURCE = f"""
CREATE TABLE source AS SELECT id, concat('payment-', lpad(id % 290000, 9, '0')) AS reference,
  CASE WHEN id % 7 > 0 THEN concat('a rather long shop name ', hash(id) % 500) END AS shop,
  CAST(pmod(hash(id), 100) AS TINYINT) AS region, id % 3 = 0 AS flagged,
  CAST(hash(id, 1) / 100 AS DECIMAL(30, 2)) AS wide, CAST(hash(id) % 90 AS DECIMAL(5, 1)) AS narrow,
  CASE WHEN id = 77 THEN double('NaN') ELSE hash(id, 2) / 7 END AS score,
  CAST(-(id % 50) AS FLOAT) AS ratio, date_add(DATE '2024-01-01', int(id % 400)) AS day,
  CAST(NULL AS STRING) AS nothing, CASE WHEN id % 5 = 0 THEN md5(string(id)) END AS token,
  IF(id < 100000, 'early', sha1(string(id))) AS mixed, array(id) AS nested
FROM range({ROWS});
CREATE TABLE regions AS SELECT CAST(id % 90 AS TINYINT) AS region, id AS code FROM range(95);
"""
QUERIES = {
    "whole": "SELECT *, id + 1 AS next FROM source",
    "bounded": "SELECT * EXCEPT (score) FROM source",
    "most": "SELECT * EXCEPT (score) FROM source WHERE hash(id) % 10 <> 0",
    "nearly_all": "SELECT * EXCEPT (score) FROM source WHERE hash(id) % 9000 <> 0",
    "all_but_bounds": """SELECT * EXCEPT (score) FROM source
        WHERE id NOT IN (0, 1, 2047, 2048, 5000, 289999, 299999)""",
    "few": "SELECT shop, reference, shop AS again, wide FROM source WHERE hash(id) % 999 = 0",
    "joined": "SELECT * FROM source LEFT JOIN regions USING (region)",
    "firsts": """SELECT * FROM source
        QUALIFY row_number() OVER (PARTITION BY reference ORDER BY score DESC) = 1""",
    "firsts_of_many": """SELECT * FROM source WHERE id > 5
        QUALIFY row_number() OVER (PARTITION BY id DIV 2 ORDER BY wide) = 1""",
}
COMPARED = {"id", "shop", "reference", "region", "ratio", "nothing", "token"}


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    from conftest import Lakehouse

    lakehouse = Lakehouse(tmp_path_factory.mktemp("carried"))
    copies = "".join(f"CREATE TABLE {name} AS {query};" for name, query in QUERIES.items())
    lakehouse.sql(SOURCE + copies)
    return lakehouse


def test_each_table_holds_its_querys_rows_and_true_statistics(written):
    import duckdb

    source, regions = (f"{written.table_path(name)}/*.parquet" for name in ("source", "regions"))
    oracle = duckdb.connect()
    oracle.sql(f"CREATE TABLE source AS SELECT * EXCLUDE _lochan_arrival FROM '{source}'")
    oracle.sql(f"CREATE TABLE regions AS SELECT * EXCLUDE _lochan_arrival FROM '{regions}'")
    for name, query in QUERIES.items():
        stored = f"SELECT * EXCLUDE _lochan_arrival FROM '{written.table_path(name)}/*.parquet'"
        if "hash" in query:
            differing = (
                f"(FROM {name} EXCEPT ALL {query}) UNION ALL ({query} EXCEPT ALL FROM {name})"
            )
            assert written.sql(differing.replace("FROM " + name, "TABLE " + name)) == [], name
        else:
            columns = ", ".join(oracle.sql(stored).columns)
            query = query.replace("DIV", "//").replace("EXCEPT", "EXCLUDE")
            wanted = f"SELECT {columns} FROM ({query})"
            differing = f"({stored} EXCEPT ALL {wanted}) UNION ALL ({wanted} EXCEPT ALL {stored})"
            assert oracle.sql(differing).fetchall() == [], name

        log = (written.table_path(name) / "_delta_log" / f"{0:020}.json").read_text()
        [add] = [action["add"] for action in map(json.loads, log.splitlines()) if "add" in action]
        stats = json.loads(add["stats"])
        for column in set(stats["nullCount"]) & COMPARED:
            [(least, greatest, nulls)] = oracle.sql(
                f"SELECT min({column}), max({column}), count(*) - count({column}) FROM ({stored})"
            ).fetchall()
            found = [
                stats.get(part, {}).get(column) for part in ("minValues", "maxValues", "nullCount")
            ]
            if found[0] is not None or "score" not in stats["nullCount"]:  # a NaN voids bounds
                assert found == [least, greatest, nulls], (name, column)

        [file] = written.table_path(name).glob("*.parquet")
        assert pyarrow.parquet.read_table(file).num_rows == stats["numRecords"]


def test_rejected_rows_show_the_columns_that_were_only_passed_on(written):
    joined = "SELECT * EXCEPT (score) FROM source LEFT JOIN regions USING (region)"
    good = "pmod(hash(id), 97) > 1 AND (id NOT BETWEEN 32000 AND 34000 OR code = 3)"
    spec = written.project(
        f"""CREATE MATERIALIZED VIEW checked
            (CONSTRAINT good EXPECT ({good}) ON VIOLATION DROP ROW) AS {joined}"""
    )
    written.run("run", "--spec", spec)
    columns = "id, reference, shop, region, flagged, token, mixed, nested, code"
    wanted = written.sql(f"SELECT {columns} FROM ({joined}) WHERE ({good}) IS NOT TRUE")
    records = [
        json.loads(record)
        for (record,) in written.rows("SELECT record FROM rejected_rows('checked')")
    ]
    shown = [{name: record[name] for name in columns.split(", ")} for record in records]
    assert len(wanted) > 5000
    assert sorted(shown, key=repr) == sorted(wanted, key=repr)


def test_repeats_are_found_when_their_hashes_do_not_fit_in_memory(lakehouse):
    firsts = """SELECT count(*) AS n, sum(id) AS total FROM (SELECT id FROM events
        QUALIFY row_number() OVER (PARTITION BY reference ORDER BY id) = 1)"""
    assert lakehouse.rows(f"""
        CREATE TABLE events AS SELECT id, id % 2990000 AS reference FROM range(3000000);
        SET lochan.memory_limit = 64MiB; {firsts}""") == [(2990000, 2990000 * 2989999 // 2)]


def test_a_deleted_value_stays_in_no_dictionary(lakehouse):
    lakehouse.sql("""
        CREATE TABLE people AS
        SELECT id, IF(id = 5, 'Margarethe', string(id % 9)) AS name FROM range(100000);
        CREATE TABLE others AS SELECT * FROM people WHERE id <> 5""")
    [file] = lakehouse.table_path("others").glob("*.parquet")
    names = pyarrow.parquet.read_table(file, read_dictionary=["name"])["name"]
    assert {name for part in names.chunks for name in part.dictionary.to_pylist()} == set(
        "012345678"
    )
