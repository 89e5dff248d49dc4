"""Queries that are rewritten on their way to DuckDB give the rows that they would as written."""

from conftest import Lakehouse

TABLE = """CREATE TABLE t AS SELECT id, id % 1000 AS card, concat('s', id % 3) AS state,
    if(id % 7 = 0, NULL, id) AS cents, array(id, 1) AS pair FROM range(3000);"""


def answers(lakehouse: Lakehouse, queries: list[str]) -> list[int]:
    """The one number that each query gives."""
    each = ", ".join(f"({query}) AS q{n}" for n, query in enumerate(queries))
    return list(lakehouse.rows(f"{TABLE} SELECT {each}")[0])


def test_columns_that_only_a_part_of_the_query_reads(lakehouse: Lakehouse) -> None:
    cases = {
        "SELECT count(*) FROM t": 3000,
        "SELECT sum(x) FROM (SELECT * FROM t), LATERAL (SELECT card + 1 AS x)": 1501500,
        "SELECT count(*) FROM (SELECT * FROM t) a WHERE EXISTS"
        " (SELECT * FROM t WHERE id = a.card + 2990)": 30,
        "SELECT sum(card) FROM (SELECT * FROM t UNION ALL SELECT * FROM t WHERE id = 5)": 1498505,
        "SELECT count(*) FROM (SELECT state, card FROM t UNION SELECT state, card FROM t)": 3000,
        "SELECT sum(x) FROM (SELECT *, explode(pair) AS x FROM t) WHERE card = 1": 3006,
        "SELECT count_if(a = b) FROM (SELECT r a, r b FROM (SELECT rand() r FROM t))": 3000,
        "SELECT count(DISTINCT _metadata.file_name) FROM t WHERE id = 1": 1,
        "SELECT count(*) FROM (SELECT * FROM t WHERE id < 0)": 0,
    }
    assert answers(lakehouse, list(cases)) == list(cases.values())


def test_long_lists_and_many_names(lakehouse: Lakehouse) -> None:
    evens = ", ".join(str(n) for n in range(2400, -2, -2))
    texts = ", ".join(f"'{text}'" for text in ["s1", "", "s", "é", *range(1200)])
    rows = ", ".join(f"({n}, 'v{n}', {n}.5, NULL)" for n in range(100))
    names = ", ".join(f"{n} AS `Ä{n}`" for n in range(50))
    total = ", ".join(f"w.`ä{n}` AS x{n}" for n in range(50))
    pairs = " OR ".join(f"(card = {n} AND cents > 1000)" for n in range(150))
    cases = {
        f"SELECT count(*) FROM t WHERE {pairs}": sum(
            n % 1000 < 150 and n % 7 > 0 for n in range(1001, 3000)
        ),
        f"SELECT count(*) FROM t WHERE cents IN ({evens})": 1029,
        f"SELECT count(*) FROM t WHERE cents NOT IN ({evens})": 1542,
        f"SELECT count(*) FROM t WHERE state IN ({texts})": 1000,
        f"SELECT count(*) FROM VALUES {rows} v(a, b, c, d)"
        " WHERE b = concat('v', a) AND c = a + 0.5 AND d IS NULL": 100,
        f"SELECT x7 + x49 FROM (SELECT {total} FROM (SELECT {names}) w)": 56,
    }
    assert answers(lakehouse, list(cases)) == list(cases.values())
    twice = f"SELECT {total} FROM (SELECT {names}, 1 AS `ä3`) w"
    assert "AMBIGUOUS_REFERENCE" in lakehouse.sql_error(twice)


def test_the_first_rows_of_a_wide_table(lakehouse: Lakehouse) -> None:
    columns = ", ".join(f"id AS c{n}" for n in range(1000))
    lakehouse.sql(f"CREATE TABLE wide AS SELECT {columns} FROM range(5)")
    query = "SET lochan.memory_limit = 200MiB; SELECT * FROM wide ORDER BY c0 DESC LIMIT 1"
    assert lakehouse.rows(query) == [(4,) * 1000]


def test_aggregates_are_shared_only_where_they_are_equal(lakehouse: Lakehouse) -> None:
    sums = "(SELECT card, sum(id) AS s FROM t GROUP BY card)"
    top = f"(SELECT max(s) FROM {sums})"
    cases = {
        f"SELECT count(*) FROM {sums} WHERE s < {top} AND s > {top} - 30": 9,
        f"SELECT count(*) FROM {sums} a WHERE EXISTS"
        f" (SELECT 1 FROM {sums} WHERE s = a.card * 4)": 84,
        "SELECT max(id) FROM t": 2999,
        "SELECT max(card) FROM t": 999,
        "SELECT max(id) FROM t WHERE card = 1": 2001,
        "SELECT max(id) FROM t WHERE card = 2": 2002,
        "SELECT max(id) FROM (SELECT * FROM t WHERE card = 2 LIMIT 0)": None,
        "SELECT sum((SELECT max(id) FROM t WHERE card = a.id)) FROM t a WHERE id < 2": 4001,
        "SELECT sum((SELECT max(id) FROM t WHERE card = a.id)) FROM t a WHERE id < 3": 6003,
    }
    assert answers(lakehouse, list(cases)) == list(cases.values())
    ordered = lakehouse.rows(f"SELECT a.card FROM {sums} a JOIN {sums} b USING (s) ORDER BY s DESC")
    assert ordered == [(card,) for card in reversed(range(1000))]


# Four files, in the order of their ids.
RISING = "CREATE TABLE big (id BIGINT, x BIGINT, k BIGINT);" + "".join(
    f"INSERT INTO big SELECT id, id, id % 50 FROM range({n * 50000}, {(n + 1) * 50000});"
    for n in range(4)
)


def test_a_correlated_limit_follows_its_order(lakehouse: Lakehouse) -> None:
    own = "FROM big WHERE k = r.id"
    latest = [
        f"SELECT id {own} ORDER BY id DESC LIMIT 1",
        f"SELECT x {own} ORDER BY -id LIMIT 1",
        f"SELECT x + 50 {own} ORDER BY id DESC LIMIT 1 OFFSET 1",
        f"SELECT x FROM (SELECT * {own} ORDER BY id DESC LIMIT 900) WHERE x > 0 LIMIT 1",
        f"SELECT explode(array(x, x)) FROM (SELECT x {own} ORDER BY id DESC) LIMIT 1",
    ]
    lakehouse.sql(RISING)
    for query in latest:
        for shape in ("({}) FROM range(50) r", "v FROM range(50) r, LATERAL ({}) AS l(v)"):
            rows = lakehouse.rows(f"SELECT {shape.format(query)} ORDER BY r.id")
            assert rows == [(199950 + k,) for k in range(50)], query


def test_a_join_does_not_change_which_rows_a_limit_takes(lakehouse: Lakehouse) -> None:
    lakehouse.sql(f"{RISING} CREATE TABLE few AS SELECT id AS one FROM range(1, 2)")
    cases = {"ORDER BY x DESC LIMIT 100": 2, "ORDER BY x LIMIT 50000": 1000, "OFFSET 500": 3990}
    for limit, count in cases.items():
        query = f"SELECT count(*) FROM (SELECT * FROM big {limit}) JOIN few ON k = one"
        for threads in (1, 2, 4):
            assert lakehouse.rows(f"SET lochan.threads = {threads}; {query}") == [(count,)], query


def test_the_first_rows_of_an_order_are_made_of_all_rows(lakehouse: Lakehouse) -> None:
    evens = "(SELECT id * 2 AS id FROM range(100000))"
    queries = [
        f"SELECT x FROM {evens} LEFT JOIN big USING (id)",
        f"SELECT x FROM big FULL JOIN {evens} USING (id)",
        f"SELECT (SELECT x FROM big WHERE big.id = e.id) AS x FROM {evens} e",
    ]
    lakehouse.sql(RISING)
    for query in queries:
        assert lakehouse.rows(f"SET lochan.threads = 1; {query} ORDER BY x LIMIT 1") == [(0,)]
    totals = """SET lochan.threads = 1; SELECT x, 1 AS n FROM big
        UNION ALL SELECT x, count(*) FROM big GROUP BY ROLLUP (x) ORDER BY x LIMIT 2"""
    assert lakehouse.rows(totals) == [(None, 200000), (0, 1)]


def test_a_repeated_aggregate_under_a_full_join_in_a_subquery(lakehouse: Lakehouse) -> None:
    cards = "(SELECT card FROM t GROUP BY card)"
    query = f"""SELECT count(*) FROM {cards} a WHERE EXISTS
        (SELECT 1 FROM {cards} FULL JOIN range(5) ON card = id WHERE id = a.card)"""
    assert answers(lakehouse, [query]) == [5]
