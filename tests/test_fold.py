"""The fold strategy: aggregates that take in changes without reading their history."""

import random
from typing import Any

import pytest
from conftest import Lakehouse
from flows import Pipeline

VECTORS = "TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')"


class Folded(Pipeline):
    """The view `v` over the table `t`, which starts with the given rows."""

    def __init__(self, lakehouse: Lakehouse, rows: str, query: str, clauses: str = VECTORS) -> None:
        lakehouse.sql(f"CREATE TABLE t {VECTORS} AS {rows}")
        super().__init__(lakehouse, f"CREATE MATERIALIZED VIEW v {clauses} AS {query}")
        self.query = query
        self.run()

    def run(self, *args: str, status: int = 0) -> str:
        return super().run("--conf", "lochan.incremental=always", *args, status=status)

    def change(self, statements: str, expected: str | None = None) -> int:
        """Folds the change, checks the view, and returns the number of rows that were written."""
        self.lakehouse.sql(statements)
        self.run()
        assert self.last("planning_information.strategy") == "fold"
        assert self.rows("v") == self.rows(f"({expected or self.query})")
        return int(self.last("flow_progress.metrics.num_output_rows"))

    def last(self, path: str) -> Any:
        return self.lakehouse.rows(
            f"SELECT details:{path} FROM event_log('project') WHERE details:{path} IS NOT NULL"
            " ORDER BY timestamp DESC LIMIT 1"
        )[0][0]


MANY = "SELECT id, id % 500 AS k, CAST(id AS INT) AS x FROM range(2000)"


def test_only_changed_groups_are_written(lakehouse: Lakehouse) -> None:
    view = Folded(
        lakehouse,
        MANY,
        """SELECT k, count(*) AS n, sum(x) AS total, avg(x) AS mean, min(x) AS least,
        max(x) FILTER (WHERE x < 1000) AS most, bool_and(x > 0) AS all_of FROM t GROUP BY k""",
    )
    assert view.change("INSERT INTO t VALUES (-1, NULL, 1), (-2, 900, NULL)") == 2
    assert view.change("INSERT INTO t VALUES (-3, NULL, 5), (-4, 3, -7)") == 2
    assert view.change("DELETE FROM t WHERE id IN (-4, 0, 507)") == 3  # extremes
    assert view.change("UPDATE t SET x = NULL WHERE k = 9") == 1
    assert view.change("DELETE FROM t WHERE k = 10 OR k IS NULL") == 0
    assert view.change("INSERT INTO t VALUES (-5, 10, 1)") == 1
    assert view.change("UPDATE t SET id = -id WHERE id = 511") <= 1
    assert view.change("UPDATE t SET x = x + 1 WHERE k < 400") == 501
    assert view.rows("rejected_rows('v')") == []


def test_files_of_partial_results_stay_few(lakehouse: Lakehouse) -> None:
    view = Folded(lakehouse, MANY, "SELECT k, sum(x) AS total, max(x) AS most FROM t GROUP BY k")
    choose = random.Random(1)
    for step in range(24):
        first = choose.randrange(480)
        lakehouse.sql(
            f"DELETE FROM t WHERE k BETWEEN {first} AND {first + 9};"
            f"INSERT INTO t SELECT id, {choose.randrange(500)} + id, {step} FROM range(12)"
        )
        view.run()
    assert view.change("INSERT INTO t VALUES (0, 0, 1)") == 1
    assert len(list(lakehouse.table_path("v").glob("_lochan/v/*.parquet"))) <= 8


@pytest.mark.parametrize(
    "query",
    [
        "SELECT count(*) AS n, sum(x) AS total, min(x) AS least FROM t",
        "SELECT count(*) AS n FROM t",
        "SELECT sum(x) AS total FROM t GROUP BY k",
        "SELECT k % 7 AS r, count_if(x > 5) AS n FROM t GROUP BY 1 HAVING count(*) > 285",
        "SELECT k, sum(x) AS total FROM t GROUP BY k ORDER BY total DESC, k LIMIT 3",
        "SELECT array(k) AS a, sum(make_dt_interval(x)) > INTERVAL 1 DAY AS long FROM t GROUP BY 1",
    ],
)
def test_shapes(lakehouse: Lakehouse, query: str) -> None:
    view = Folded(lakehouse, MANY, query)
    view.change("DELETE FROM t WHERE id IN (0, 1999); INSERT INTO t VALUES (1, 6, 5000)")
    view.change("DELETE FROM t WHERE id < 1000; DELETE FROM t WHERE id > 0")
    view.change("INSERT INTO t VALUES (1, 1, 1)")


@pytest.mark.parametrize("outlier", ["1e18D", "double('NaN')", "double('-Infinity')"])
def test_a_double_sum_recovers_from_an_outlier(lakehouse: Lakehouse, outlier: str) -> None:
    view = Folded(
        lakehouse,
        "SELECT id, id % 50 AS k, CAST(id AS DOUBLE) / 4 AS d FROM range(200)",
        "SELECT k, sum(d) AS total, avg(d) AS mean FROM t GROUP BY k",
    )
    lakehouse.sql(f"INSERT INTO t VALUES (-1, 3, {outlier})")
    view.run()
    assert view.change("DELETE FROM t WHERE id = -1") == 1


def test_a_double_sum_survives_a_slow_descent(lakehouse: Lakehouse) -> None:
    view = Folded(
        lakehouse,
        "SELECT id, pow(1000, id) + 0.25 AS d FROM range(7)",
        "SELECT sum(d) AS total FROM t",
    )
    for largest in range(6, 0, -1):
        lakehouse.sql(f"DELETE FROM t WHERE id = {largest}")
        view.run()
    assert view.rows("v") == [(pytest.approx(1.25, rel=1e-9),)]


@pytest.mark.parametrize("large", ["9223372036854775807L", "CAST(6e37BD AS DECIMAL(38, 0))"])
def test_a_total_overflows_as_in_spark(lakehouse: Lakehouse, large: str) -> None:
    rows = f"SELECT 1 AS id, {large} AS x"
    view = Folded(lakehouse, rows, "SELECT sum(x) AS total FROM t")
    lakehouse.sql("INSERT INTO t SELECT 2, x FROM t")
    assert "ARITHMETIC_OVERFLOW" in view.fail()
    view.change("INSERT INTO t SELECT 3, -x FROM t WHERE id = 1")

    view.query = "SELECT try_sum(x) AS total FROM t"
    view.edit(f"CREATE MATERIALIZED VIEW v AS {view.query}")
    view.run()
    view.change("DELETE FROM t WHERE id = 3")
    assert view.rows("v") == [(None,)]
    view.change("DELETE FROM t WHERE id = 2")


def test_empty_and_null_partition_values(lakehouse: Lakehouse) -> None:
    view = Folded(
        lakehouse,
        "SELECT id, CASE id WHEN 0 THEN '' WHEN 1 THEN NULL ELSE string(id) END p FROM range(30)",
        "SELECT p, sum(id) AS total FROM t GROUP BY p",
        "PARTITIONED BY (p)",
    )
    expected = "SELECT nullif(p, ''), sum(id) FROM t GROUP BY p"
    view.change("INSERT INTO t VALUES (7, '')", expected)
    view.change("INSERT INTO t VALUES (9, NULL)", expected)


def test_expectations_see_the_groups(lakehouse: Lakehouse) -> None:
    query = "SELECT k, count(*) AS n FROM t GROUP BY k"
    view = Folded(lakehouse, MANY, query, "(CONSTRAINT few EXPECT (n < 5) ON VIOLATION DROP ROW)")
    assert view.change("INSERT INTO t VALUES (-1, 1, 1)", f"{query} HAVING n < 5") == 0
    assert view.rows("rejected_rows('v')", "record") == [('{"k":1,"n":5}',)]
    assert view.change("DELETE FROM t WHERE id = 1") == 1
