"""Expectations: what they keep, count and reject."""

import json

import pytest
from conftest import Lakehouse
from flows import Pipeline, files

SOURCE = f"STREAM {files('qty INT')}"


def counts(pipeline: Pipeline, table: str) -> dict[str, tuple[int, int]]:
    """Passed and failed rows per rule, over all runs."""
    totals: dict[str, tuple[int, int]] = {}
    for (details,) in pipeline.rows(f"event_log(TABLE({table}))", "details"):
        progress = json.loads(details).get("flow_progress", {})
        for rule in progress.get("data_quality", {}).get("expectations", []):
            passed, failed = totals.get(rule["name"], (0, 0))
            totals[rule["name"]] = (
                passed + rule["passed_records"],
                failed + rule["failed_records"],
            )
    return totals


def test_every_rule_counts_every_row_and_null_violates(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE STREAMING TABLE t (
          CONSTRAINT positive EXPECT (qty > 0) ON VIOLATION DROP ROW,
          CONSTRAINT not_two EXPECT (qty <> 2) ON VIOLATION DROP ROW,
          CONSTRAINT small EXPECT (qty < 3)) AS SELECT * FROM {SOURCE}""",
    )
    pipeline.land({"qty": 3}, {"qty": -1})
    pipeline.run()
    pipeline.land({"qty": None}, *[{"qty": 1}] * 5000)
    pipeline.run()
    assert pipeline.rows("t", "count(*), sum(qty)") == [(5001, 5003)]
    assert counts(pipeline, "t") == {
        "positive": (5001, 2),
        "not_two": (5002, 1),
        "small": (5001, 2),
    }
    assert pipeline.rows("rejected_rows('t')", "reason, record") == [
        ("positive", '{"qty":-1}'),
        ("positive, not_two", '{"qty":null}'),
    ]


def test_a_thousand_rules_that_drop_rows(lakehouse: Lakehouse) -> None:
    rules = (f"CONSTRAINT r{n} EXPECT (qty <> {n}) ON VIOLATION DROP ROW" for n in range(1000))
    pipeline = Pipeline(
        lakehouse, f"CREATE STREAMING TABLE t ({', '.join(rules)}) AS SELECT * FROM {SOURCE}"
    )
    pipeline.land({"qty": 0}, {"qty": 999}, {"qty": 1000})
    pipeline.run()
    assert pipeline.rows("t", "qty") == [(1000,)]
    assert pipeline.rows("rejected_rows('t')", "reason") == [("r0",), ("r999",)]


def test_a_dropped_row_keeps_its_nested_values(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse,
        """CREATE MATERIALIZED VIEW t (CONSTRAINT low EXPECT (s.id < 2) ON VIOLATION DROP ROW) AS
        SELECT struct(id) AS s, array(id) AS a, map('k', id) AS m FROM range(3)""",
    )
    pipeline.run()
    assert pipeline.rows("rejected_rows('t')", "record") == [
        ('{"s":{"id":2},"a":[2],"m":{"k":2}}',)
    ]


def test_a_failed_update_names_the_row_and_writes_nothing(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse,
        "CREATE STREAMING TABLE t (CONSTRAINT positive EXPECT (qty > 0) ON VIOLATION FAIL UPDATE) "
        f"AS SELECT * FROM {SOURCE}",
    )
    pipeline.land({"qty": 1})
    pipeline.run()
    pipeline.land({"qty": 2}, {"qty": -7})
    output = pipeline.fail()
    assert all(part in output for part in ("EXPECTATION_VIOLATION", "positive", '{"qty":-7}'))
    assert pipeline.version("t") == 0


def test_a_rule_on_a_column_that_was_dropped_last(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse,
        """CREATE MATERIALIZED VIEW t (CONSTRAINT first EXPECT (n = 1) ON VIOLATION DROP ROW) AS
        SELECT * EXCEPT (n) FROM (
          SELECT id, row_number() OVER (PARTITION BY id % 2 ORDER BY id) AS n FROM range(4))""",
    )
    pipeline.run()
    assert pipeline.rows("t") == [(0,), (1,)]
    assert counts(pipeline, "t") == {"first": (2, 2)}


def test_a_views_rules_count_toward_its_reader(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE TEMPORARY STREAMING LIVE VIEW v (
          CONSTRAINT positive EXPECT (qty > 0) ON VIOLATION DROP ROW) AS SELECT * FROM {SOURCE};
        CREATE STREAMING TABLE t AS SELECT * FROM STREAM(v) WHERE qty > 1""",
    )
    pipeline.land({"qty": -1}, {"qty": 1}, {"qty": 2})
    pipeline.run()
    assert pipeline.rows("t") == [(2,)]
    assert counts(pipeline, "t") == {"positive": (2, 1)}
    assert pipeline.rows("rejected_rows('t')", "record") == [('{"qty":-1}',)]


def test_rejected_rows_go_with_the_rows_that_are_replaced(lakehouse: Lakehouse) -> None:
    rule = "(CONSTRAINT positive EXPECT (qty > 0) ON VIOLATION DROP ROW)"
    pipeline = Pipeline(
        lakehouse,
        f"CREATE STREAMING TABLE t {rule} AS SELECT * FROM {SOURCE};"
        f"CREATE MATERIALIZED VIEW v {rule} AS SELECT * FROM {files('qty INT')}",
    )
    for delivery, args in enumerate([(), (), ("--full-refresh-all",)], start=1):
        pipeline.land({"qty": 0})
        pipeline.run(*args)
        for table in "tv":
            assert pipeline.rows(f"rejected_rows('{table}')", "count(*)") == [(delivery,)]


def test_a_corrupt_record_is_rejected_with_its_place(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse,
        "CREATE STREAMING TABLE t AS SELECT * FROM STREAM read_files('${landing}/in', "
        "format => 'json', schema => 'qty INT', mode => 'DROPMALFORMED')",
    )
    pipeline.land({"qty": 1}, '{"qty": oops')
    pipeline.run()
    [(file, line, record)] = pipeline.rows("rejected_rows('t')", "file, line, record")
    assert (file[-9:], line, record) == ("0001.json", 2, '{"qty": oops')


@pytest.mark.parametrize(
    ("rules", "error"),
    [
        ("CONSTRAINT a EXPECT (nope > 0)", "UNRESOLVED_COLUMN"),
        ("CONSTRAINT a EXPECT (id IN (SELECT 1))", "INVALID_EXPECTATION"),
        ("CONSTRAINT a EXPECT (id > 0), CONSTRAINT a EXPECT (id > 1)", "DUPLICATE"),
    ],
)
def test_wrong_rules_fail_before_any_write(lakehouse: Lakehouse, rules: str, error: str) -> None:
    pipeline = Pipeline(lakehouse, f"CREATE MATERIALIZED VIEW t ({rules}) AS SELECT 1 AS id")
    assert error in pipeline.fail()
    assert pipeline.version("t") == -1
