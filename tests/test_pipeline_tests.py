"""`lochan test`: a project's own tests, run in a scratch lakehouse."""

import re
import textwrap
from pathlib import Path
from xml.etree import ElementTree

from conftest import Lakehouse

PAYMENTS = """
CREATE STREAMING TABLE bronze AS SELECT * FROM STREAM read_files('${landing}/in', format => 'json');
CREATE STREAMING TABLE silver (
  CONSTRAINT positive EXPECT (amount > 0) ON VIOLATION DROP ROW,
  CONSTRAINT has_id EXPECT (id IS NOT NULL) ON VIOLATION FAIL UPDATE
) AS SELECT id, shop, CAST(amount AS DECIMAL(10, 2)) AS amount FROM STREAM bronze;
CREATE MATERIALIZED VIEW gold AS
SELECT name, sum(amount) AS total, array_sort(collect_list(id)) AS ids,
  named_struct('most', max(amount)) AS stats, map('n', count(*)) AS counts
FROM silver LEFT JOIN outside.shops.names USING (shop) WHERE amount >= ${least} GROUP BY name;
"""


def run_tests(
    lakehouse: Lakehouse, sources: str | dict[str, str], tests: str, *args: str | Path
) -> dict[str, str]:
    """What was printed for each test, by its name."""
    spec = lakehouse.project(sources, conf={"least": "0"})
    lakehouse.write("project/tests/all.yml", textwrap.dedent(tests))
    done = lakehouse.run("test", "--spec", spec, *args, status=None)
    reports = re.findall(r"^(\w+) +tests/\S+: (.*) \(.*\)\n((?:  .*\n)*)", done.stdout, re.M)
    assert reports, done.stderr
    assert done.returncode == any(word != "ok" for word, _, _ in reports), done.stderr
    return {name: f"{word}\n{lines}".strip() for word, name, lines in reports}


def assert_all_pass(reports: dict[str, str]) -> None:
    assert {name: text for name, text in reports.items() if text != "ok"} == {}


def test_the_starter_project_passes_its_tests(lakehouse: Lakehouse) -> None:
    lakehouse.run("init", "shop")
    assert "2 tests passed" in lakehouse.run("test", cwd=lakehouse.root / "shop").stdout
    assert not lakehouse.home.exists()


def test_tables_runs_and_results(lakehouse: Lakehouse) -> None:
    lakehouse.write("landing/in/live.json", '{"id": 99, "shop": 1, "amount": 1}\n')
    tests = """
    tables:
      outside.shops.names: [{shop: 1, name: Corner}]
    tests:
      - name: from files, with nested values
        files:
          ${landing}/in:
            columns: [id, shop, amount]
            rows: [[1, 1, 2.5], [2, 1, 10], [3, 7, 1], [4, 1, -1]]
        expect:
          gold:
            - {name: null, total: 1, ids: [3], stats: {most: 1}, counts: {n: 1}}
            - {name: Corner, total: 12.50, ids: [1, 2], stats: {most: 10}, counts: {n: 2}}
          silver:
            count: 3
            contains: [{id: 2}]
            rejected: [{reason: positive}]
            expectations: {positive: {passed: 3, failed: 1}}
      - name: a table stands in for its definition
        configuration: {least: 5}
        tables:
          silver: [{id: 1, amount: 4}, &two {id: 2, shop: 1, amount: 5.25}, {<<: *two, amount: ~}]
        expect:
          gold: [{total: 5.25}]
      - name: several runs
        runs:
          - tables: {bronze: [{id: 1, shop: 1, amount: 1}]}
          - tables:
              bronze: [{id: 2, shop: 1, amount: 2}]
              outside.shops.names: {replace: true, rows: [{shop: 1, name: New}]}
            expect:
              gold: [{name: New, total: 3}]
              silver: {expectations: {positive: {passed: 1}}}
          - configuration: {least: 2}
            full_refresh: [silver]
            expect:
              gold: [{total: 2}]
              silver: {expectations: {positive: {passed: 2}}}
          - tables: {bronze: [{shop: 1, amount: 2}]}
            expect:
              silver: {fails: has_id, count: 2}
              gold: {fails: EXPECTATION_VIOLATION}
    """
    assert_all_pass(run_tests(lakehouse, PAYMENTS, tests))
    assert not lakehouse.home.exists()


def test_failures_and_mistakes_are_told_apart(lakehouse: Lakehouse) -> None:
    given = "tables: {bronze: [{id: 1, shop: 1, amount: 2}, {id: 2, shop: 1, amount: 3}]}"
    cases = {
        "rows <&>": "expect: {silver: [{id: 1, amount: 5}, {id: 7, amount: 1}]}",
        "counts": "expect: {silver: {count: 1, expectations: {positive: {failed: 1}}}}",
        "no failure": "expect: {silver: {fails: X}}",
        "no input": "expect: {gold: []}",
        "key": "expekt: {silver: []}",
        "table": "expect: {silvr: []}",
        "column": "expect: {silver: [{amont: 1}]}",
        "value": "expect: {silver: [{amount: 2.001}]}",
        "rule": "expect: {silver: {expectations: {positiv: {failed: 0}}}}",
        "nothing": "now: 2026-01-01",
        "given": "expect: {bronze: []}",
    }
    tests = "tests:\n" + "".join(
        f"  - name: {name}\n    {given}\n    {text}\n" for name, text in cases.items()
    )
    tests += """
  - {name: input table, tables: {bronz: [{id: 1}]}, expect: {silver: []}}
  - {name: input column, tables: {silver: [{id: 1, amont: 2}]}, expect: {gold: []}}
  - {name: input path, files: {"${landing}/inn": [{id: 1}]}, expect: {bronze: []}}
"""
    reports = run_tests(lakehouse, PAYMENTS, tests, "--junit", "out/junit.xml")
    assert reports["rows <&>"].splitlines()[2:] == [
        '    - {"id":1,"amount":5.00}',
        '    + {"id":1,"amount":2.00}   differs in amount',
        '    - {"id":7,"amount":1.00}',
        '    + {"id":2,"amount":3.00}',
    ]
    wanted = {
        "counts": ("FAIL", "positive failed for 0 rows, not 1", "rows is 2, not 1"),
        "no failure": ("FAIL", "was to fail with X"),
        "no input": ("FAIL", "TABLE_OR_VIEW_NOT_FOUND", "under `tables`"),
        "key": ("ERROR", "Try `expect`", "all.yml:"),
        "table": ("ERROR", "Did you mean `silver`", "all.yml:"),
        "column": ("ERROR", "Did you mean `amount`", "all.yml:"),
        "value": ("ERROR", "DECIMAL(10,2)"),
        "rule": ("ERROR", "Did you mean `positive`"),
        "nothing": ("ERROR", "expects nothing"),
        "given": ("ERROR", "cannot expect them too"),
        "input table": ("ERROR", "Did you mean `bronze`"),
        "input column": ("ERROR", "Did you mean `amount`"),
        "input path": ("ERROR", "Did you mean", "landing/in`"),
    }
    for name, parts in wanted.items():
        assert all(part in reports[name] for part in parts), reports[name]
    suite = ElementTree.parse(lakehouse.root / "out/junit.xml").getroot()[0]
    assert [suite.get(key) for key in ("tests", "failures", "errors")] == ["14", "4", "10"]
    assert suite[0].get("name") == "rows <&>" and "differs in" in suite[0][0].text


def test_readers_get_rows_in_their_format(lakehouse: Lakehouse) -> None:
    readers = {
        "piped": "read_files('/Volumes/a/b/c/piped/*/*.psv', format => 'csv', sep => '|')",
        "bare": "read_files('abfss://x@y/bare', format => 'csv', header => false,"
        " schema => 'n INT, s STRING')",
        "single": "read_files('data/one.csv')",
        "multi": "read_files('multi', format => 'json', multiLine => true,"
        " pathGlobFilter => '*.js')",
        "pq": "read_files('dbfs:/mnt/pq', format => 'parquet')",
        "lake": "delta.`/data/lake`",
    }
    sql = "".join(
        f"CREATE MATERIALIZED VIEW {name} AS SELECT n, s FROM {reader};\n"
        for name, reader in readers.items()
    )
    tests = r"""
    tests:
      - name: rows
        files:
          /Volumes/a/b/c/piped: &rows [{s: 'a|"b", c\d', n: 1}, {n: 2}]
          abfss://x@y/bare: *rows
          data/one.csv: *rows
          multi: *rows
          dbfs:/mnt/pq: *rows
          /data/lake: *rows
        expect: {piped: *rows, bare: *rows, single: *rows, multi: *rows, pq: *rows, lake: *rows}
      - name: text
        files:
          /Volumes/a/b/c/piped/day/x.psv: "n|s\n1|x\n"
          abfss://x@y/bare: "1,x\n"
        expect: {piped: [{n: 1, s: x}], bare: [{n: 1, s: x}]}
    """
    assert_all_pass(run_tests(lakehouse, sql, tests))


def test_topics_sinks_views_and_the_clock_are_stood_in_for(lakehouse: Lakehouse) -> None:
    sql = f"""
    CREATE TEMPORARY VIEW events AS
    SELECT CAST(key AS STRING) AS who, from_json(CAST(value AS STRING), 'at TIMESTAMP').at AS at
    FROM STREAM read_kafka(bootstrapServers => 'localhost:1', subscribe => 'pay');
    CREATE STREAMING TABLE bursts LOCATION '{lakehouse.root}/bursts' AS
    SELECT window.start, who, count(*) AS n
    FROM STREAM events WATERMARK at DELAY OF INTERVAL 1 MINUTE
    GROUP BY window(at, '5 minutes'), who;
    CREATE SINK out USING delta OPTIONS (path '{lakehouse.root}/out');
    CREATE FLOW f AS INSERT INTO out BY NAME SELECT who, current_date() AS day FROM STREAM bursts;
    CREATE STREAMING TABLE people;
    CREATE FLOW g AS AUTO CDC INTO people FROM STREAM changes KEYS (id) SEQUENCE BY seq
    STORED AS SCD TYPE 2;
    """
    tests = """
    tests:
      - name: a window closes
        now: 2030-01-02 03:00:00
        runs:
          - topics: {pay: [{key: al, value: {at: 2026-01-01 10:01:00}, headers: {a: b}}]}
            expect: {bursts: [], events: [{who: al, at: 2026-01-01 10:01:00}]}
          - topics: {pay: [{key: bo, value: {at: 2026-01-01 10:09:00}}]}
            expect:
              bursts: [{start: 2026-01-01 10:00:00, who: al, n: 1}]
              out: [{who: al, day: 2030-01-02}]
      - name: a view is given
        tables:
          events: [{who: al, at: 2026-01-01 10:01:00}, {who: al, at: 2026-01-01 11:00:00}]
        expect: {bursts: {count: 1}}
      - name: a late change
        setup: CREATE TABLE unrelated (a INT);
        runs:
          - tables: {changes: {schema: seq INT, rows: [{id: 1, city: Pune, seq: 3}]}}
          - tables: {changes: [{id: 1, city: Agra, seq: 1}]}
            expect:
              people:
                - {city: Agra, __START_AT: 1, __END_AT: 3}
                - {city: Pune, __START_AT: 3}
    """
    assert_all_pass(run_tests(lakehouse, sql, tests))
    assert sorted(path.name for path in lakehouse.root.iterdir()) == ["project"]


def test_a_python_pipeline(lakehouse: Lakehouse) -> None:
    code = f"""
from pyspark import pipelines as dp
from pyspark.sql import functions as F

@dp.table
def bronze():
    frame = spark.readStream.format("cloudFiles").option("cloudFiles.format", "json").load("/raw")
    return frame.select(frame.columns)

@dp.table
@dp.expect_or_drop("big", "n > 1")
def silver():
    frame = spark.readStream.table("bronze")
    return frame.select([F.col(name).cast("int") for name in frame.columns if name == "n"])

@dp.foreach_batch_sink(name="out")
def out(frame, _):
    open("{lakehouse.root}/fired", "w").close()

@dp.append_flow(target="out")
def send():
    return spark.readStream.table("silver")
"""
    tests = """
    tests:
      - name: files
        files: {/raw: [{n: 1}, {n: 2}]}
        expect: {out: [{n: 2}], silver: {expectations: {big: {failed: 1}}}}
      - name: table
        tables: {bronze: [{n: 5}]}
        expect: {silver: [{n: 5}]}
    """
    assert_all_pass(run_tests(lakehouse, {"code.py": code}, tests))
    assert not (lakehouse.root / "fired").exists()


def test_files_that_are_not_tests(lakehouse: Lakehouse) -> None:
    spec = lakehouse.project(PAYMENTS)
    assert "no tests in" in lakehouse.run("test", "--spec", spec, status=1).stderr
    assert "not valid YAML" in run_tests(lakehouse, PAYMENTS, "tests: [")["(the file)"]
    assert "one YAML doc" in run_tests(lakehouse, PAYMENTS, "tests: []\n---\na: b")["(the file)"]
    broken = run_tests(lakehouse, PAYMENTS + "CREATE", "tests: [{name: a, expect: {gold: []}}]")
    assert "PARSE_SYNTAX_ERROR" in broken["a"]
    assert "holds 'b'" in lakehouse.run("test", "--spec", spec, "--only", "b", status=1).stderr
