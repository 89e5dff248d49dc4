"""Materialized views that follow their inputs' changes without being recomputed."""

import json
import shutil
from collections import Counter

import pytest
from conftest import Lakehouse
from flows import Pipeline, files

ALWAYS = ("--conf", "lochan.incremental=always")
VECTORS = "TBLPROPERTIES ('delta.enableDeletionVectors' = 'true')"


def create_inputs(lakehouse: Lakehouse, properties: str = VECTORS) -> None:
    lakehouse.sql(f"""
        CREATE TABLE pay (id INT, shop INT, amount INT, note STRING) {properties};
        CREATE TABLE shops (shop INT, city STRING) {properties};
        INSERT INTO pay VALUES (1, 1, 10, 'a'), (2, 1, 20, 'b'), (3, 2, 30, NULL),
            (4, NULL, 5, 'd'), (5, 3, -1, 'e'), (5, 3, -1, 'e'), (6, 2, 30, 'f');
        INSERT INTO shops VALUES (1, 'Perth'), (2, 'Oban'), (4, 'Wick'), (NULL, 'Ayr')""")


class Views(Pipeline):
    def __init__(self, lakehouse: Lakehouse, properties: str = VECTORS, **queries: str) -> None:
        self.queries = queries
        sql = (f"CREATE MATERIALIZED VIEW {n} {properties} AS {q};" for n, q in queries.items())
        super().__init__(lakehouse, "\n".join(sql))

    def refresh(self, change: str = "", args: tuple[str, ...] = ALWAYS) -> dict[str, str]:
        """Runs the pipeline and checks every view. Gives each one's strategy and reason."""
        if change:
            self.lakehouse.sql(change)
        before = {name: self.version(name) for name in self.queries}
        self.run(*args)
        self.check()
        return {
            name: "skip" if self.version(name) == before[name] else last_choice(self, name)
            for name in self.queries
        }

    def check(self) -> None:
        def listed(name: str, source: str, sign: int) -> str:
            return f"SELECT '{name}' v, to_json(struct(*)) r, {sign} n FROM {source}"

        parts = [listed(name, name, 1) for name in self.queries]
        parts += [listed(name, f"({query})", -1) for name, query in self.queries.items()]
        rows = " UNION ALL ".join(parts)
        assert not self.lakehouse.rows(
            f"SELECT v, r, sum(n) FROM ({rows}) GROUP BY ALL HAVING sum(n) <> 0"
        )


def last_choice(pipeline: Pipeline, table: str) -> str:
    log = pipeline.lakehouse.table_path(table) / "_delta_log"
    for path in sorted(log.glob("[0-9]*.json"), reverse=True):
        actions = [json.loads(line) for line in path.read_text().splitlines()]
        info = next(each["commitInfo"] for each in actions if "commitInfo" in each)
        if "strategy" in (chosen := info["operationParameters"]):
            return f"{chosen['strategy']}: {chosen['reason']}"
    raise AssertionError(f"no flow has written {table}")


def recomputed(choices: dict[str, str]) -> dict[str, str]:
    return {name: choice for name, choice in choices.items() if choice.startswith("recompute")}


NUMBERED = "row_number() OVER (PARTITION BY id ORDER BY amount DESC)"
SHAPES = {
    "filtered": "SELECT id, amount * 2 AS twice FROM pay WHERE amount > 0",
    "narrow": "SELECT shop FROM pay",
    "constant": "SELECT 1 AS one FROM pay",
    "sorted": "SELECT id FROM pay ORDER BY amount",
    "nested": "SELECT id, map('k', amount) m, array(note) a, struct(shop) s FROM pay",
    "exploded": "SELECT id, explode(array(amount, 1)) AS part FROM pay",
    "both": "SELECT shop, note FROM pay UNION ALL SELECT shop, city FROM shops",
    "joined": "SELECT id, city FROM pay JOIN shops USING (shop)",
    "null_safe": "SELECT id, city FROM pay p JOIN shops s ON p.shop <=> s.shop",
    "computed_key": "SELECT id, city FROM pay p JOIN shops s ON p.shop + 1 = s.shop AND amount > 5",
    "unequal": "SELECT id, city FROM pay p JOIN shops s ON p.shop < s.shop",
    "itself": "SELECT a.id, b.id AS other FROM pay a JOIN pay b USING (shop)",
    "left_joined": "SELECT id, city FROM pay LEFT JOIN shops USING (shop)",
    "right_joined": "SELECT id, city FROM pay RIGHT JOIN shops USING (shop)",
    "full_joined": "SELECT shop, id, city FROM pay FULL JOIN shops USING (shop)",
    "semi_joined": "SELECT * FROM pay LEFT SEMI JOIN shops USING (shop)",
    "anti_joined": "SELECT * FROM pay LEFT ANTI JOIN shops USING (shop)",
    "distinct_rows": "SELECT DISTINCT shop, amount FROM pay",
    "united": "SELECT shop FROM pay UNION SELECT shop FROM shops",
    "common": "SELECT shop FROM pay INTERSECT SELECT shop FROM shops",
    "surplus": "SELECT shop FROM pay EXCEPT ALL SELECT shop FROM shops",
    "medians": "SELECT shop, median(amount) m FROM pay GROUP BY shop HAVING count(*) > 1",
    "keyless": "SELECT count(DISTINCT note) n FROM pay GROUP BY shop",
    "listed": "SELECT id % 2 odd, sort_array(collect_list(amount)) l FROM pay GROUP BY 1",
    "rolled": "SELECT shop, id, count(DISTINCT note) n FROM pay GROUP BY shop, ROLLUP (id)",
    "named_totals": """SELECT shop, city, n FROM
        (SELECT shop, count(*) n FROM pay GROUP BY shop) JOIN shops USING (shop)""",
    "totals": "SELECT city, sum(amount) s, max(id) m FROM pay JOIN shops USING (shop) GROUP BY 1",
    "latest": f"SELECT * FROM pay QUALIFY {NUMBERED} = 1",
    "latest_two": f"SELECT * FROM pay QUALIFY {NUMBERED} <= 2",
    "latest_if_odd": f"SELECT id, note FROM pay QUALIFY {NUMBERED} = 1 AND amount % 2 = 1",
    "latest_notes": f"SELECT note FROM pay QUALIFY {NUMBERED} = 1",
    "latest_total": f"SELECT sum(amount) s FROM (SELECT * FROM pay QUALIFY {NUMBERED} = 1)",
    "running": """SELECT id, shop, sum(amount) OVER (PARTITION BY shop ORDER BY id) s,
        rank() OVER (PARTITION BY shop, note ORDER BY amount) r FROM pay""",
    "chained": "SELECT shop, count(DISTINCT amount) n FROM latest GROUP BY shop",
    "chained_twice": "SELECT city, n FROM chained LEFT JOIN shops USING (shop)",
}
CHANGES = [
    "INSERT INTO pay VALUES (7, 1, 7, 'g'), (1, 2, 11, 'h'), (2, 1, 20, 'tie'), (7, 4, 7, 'tie')",
    "INSERT INTO shops VALUES (3, 'Tain'), (1, 'Leith')",
    "DELETE FROM pay WHERE note IN ('h', 'b'); INSERT INTO shops VALUES (5, 'Elgin')",
    """UPDATE pay SET amount = 3, shop = 5 WHERE id = 3; DELETE FROM shops WHERE shop = 2;
        INSERT INTO pay VALUES (8, 2, 8, NULL), (9, NULL, 9, 'i'), (9, NULL, 9, 'i')""",
    """INSERT INTO pay VALUES (10, 1, 1, 'gone'), (6, 1, 31, 'j'); OPTIMIZE pay;
        DELETE FROM pay WHERE id IN (5, 10); UPDATE shops SET city = 'Nairn' WHERE shop = 1""",
    "DELETE FROM pay",
]


@pytest.mark.parametrize("properties", [VECTORS, ""], ids=["vectors", "rewrites"])
def test_every_shape_follows_every_change(lakehouse: Lakehouse, properties: str) -> None:
    create_inputs(lakehouse, properties)
    views = Views(lakehouse, properties, **SHAPES)
    assert set(views.refresh().values()) == {"recompute: first load"}
    for change in CHANGES:
        assert not recomputed(views.refresh(change)), change
    assert set(views.refresh().values()) == {"skip"}


def test_strategies_are_foreseen_and_logged(lakehouse: Lakehouse) -> None:
    create_inputs(lakehouse)
    names = ["filtered", "latest", "medians", "totals", "left_joined", "chained"]
    views = Views(lakehouse, **{name: SHAPES[name] for name in names})
    views.refresh()
    lakehouse.sql("INSERT INTO pay VALUES (1, 2, 11, 'h'); DELETE FROM shops WHERE shop = 1")
    plan = lakehouse.run("dry-run", "--spec", views.spec, *ALWAYS).stdout
    assert plan.count("replace by key") == 4 and "fold" in plan and "recompute" not in plan
    assert "latest is refreshed first" in plan
    views.refresh()
    logged = lakehouse.rows("""
        SELECT origin.flow_name,
            details:planning_information.technique_information[0].maintenance_type
        FROM event_log(TABLE(latest)) WHERE event_type = 'planning_information'
            AND details:planning_information.reason <> 'first load'""")
    assert {
        flow.split(".")[-1]: kind.removeprefix("MAINTENANCE_TYPE_") for flow, kind in logged
    } == {
        "filtered": "APPEND_ONLY",
        "latest": "WINDOW_FUNCTION",
        "medians": "GENERIC_AGGREGATE",
        "totals": "GROUP_AGGREGATE",
        "left_joined": "ROW_BASED",
        "chained": "GENERIC_AGGREGATE",
    }


def test_a_duplicate_that_loses_changes_nothing_downstream(lakehouse: Lakehouse) -> None:
    create_inputs(lakehouse)
    views = Views(lakehouse, latest=SHAPES["latest"], chained=SHAPES["chained"])
    views.refresh()
    assert views.refresh("INSERT INTO pay VALUES (1, 9, 10, 'tie'), (2, 9, 0, 'less')") == {
        "latest": "append: main.default.pay changed",
        "chained": "skip",
    }


def test_ties_go_by_arrival_through_a_chain(lakehouse: Lakehouse) -> None:
    create_inputs(lakehouse)
    views = Views(
        lakehouse,
        latest=SHAPES["latest"],
        earliest="""SELECT shop, id FROM latest
            QUALIFY row_number() OVER (PARTITION BY shop ORDER BY 1) = 1""",
    )
    views.refresh()
    views.refresh(
        "INSERT INTO pay VALUES (1, 7, 99, ''), (20, 7, 0, ''), (21, 8, 0, ''), (2, 8, 99, '')"
    )
    assert {(7, 1), (8, 21)} <= set(views.rows("earliest"))


def test_commits_that_change_no_rows_are_skipped(lakehouse: Lakehouse) -> None:
    create_inputs(lakehouse)
    views = Views(lakehouse, v=SHAPES["filtered"])
    views.refresh("INSERT INTO pay VALUES (7, 1, 7, 'g')")
    assert views.refresh("OPTIMIZE pay; ALTER TABLE pay SET TBLPROPERTIES ('a' = 'b')") == {
        "v": "skip"
    }
    assert not recomputed(views.refresh("OPTIMIZE v; DELETE FROM pay WHERE id = 7"))


def test_queries_that_must_be_recomputed_say_why(lakehouse: Lakehouse) -> None:
    cases = {
        "SELECT amount FROM pay ORDER BY amount LIMIT 2": "LIMIT",
        "SELECT id, rank() OVER (ORDER BY id) r FROM pay": "share no PARTITION BY",
        "SELECT median(amount) m FROM pay": "all rows as one",
        "SELECT shop, median(id) m FROM pay GROUP BY ROLLUP (shop)": "share no key",
        "SELECT * FROM shops WHERE shop IN (SELECT shop FROM pay)": "subquery of a table",
        "SELECT city, id FROM shops s LEFT JOIN pay p ON p.shop < s.shop": "without an equality",
        "SELECT city, id FROM shops s, LATERAL (SELECT id FROM pay WHERE shop = s.shop)": "LATERAL",
        "SELECT id FROM pay WHERE rand() < 2": "random",
        "SELECT id FROM pay WHERE id < year(current_date())": "clock",
        "SELECT * FROM pay, range(year(current_date()) div 2000) r(n)": "clock",
        "SELECT _metadata.file_size > 0 AS stored FROM pay": "_metadata",
        "SELECT size(collect_list(id)) n FROM pay GROUP BY shop": "order of rows",
    }
    create_inputs(lakehouse)
    steady = "SELECT id, (SELECT max(city) FROM shops s WHERE s.shop = pay.shop) city FROM pay"
    views = Views(lakehouse, steady=steady, **{f"v{i}": query for i, query in enumerate(cases)})
    views.refresh()
    choices = views.refresh(CHANGES[0])
    assert choices["steady"].startswith("append")
    for i, words in enumerate(cases.values()):
        assert choices[f"v{i}"].startswith("recompute") and words in choices[f"v{i}"]


def test_inputs_and_tables_that_force_a_recompute(lakehouse: Lakehouse) -> None:
    create_inputs(lakehouse)
    views = Views(lakehouse, v="SELECT id, amount FROM pay")
    views.refresh()
    insert = "INSERT INTO pay (id, amount) VALUES (7, 7)"

    def reason(change: str, args: tuple[str, ...] = ALWAYS) -> str:
        return recomputed(views.refresh(change, args))["v"]

    assert "never" in reason(insert, ("--conf", "lochan.incremental=never"))
    assert "quarter" in reason("DELETE FROM pay WHERE id < 4", ())
    assert "schema of main.default.pay" in reason("ALTER TABLE pay ADD COLUMN extra INT")
    assert "replaced" in reason(f"DROP TABLE pay; CREATE TABLE pay (id INT, amount INT); {insert}")
    from deltalake import DeltaTable

    shutil.copytree(lakehouse.table_path("pay"), lakehouse.root / "kept")
    lakehouse.sql("DELETE FROM pay; INSERT INTO pay VALUES (8, 8)")
    for path in (lakehouse.root / "kept").glob("*.parquet"):
        (lakehouse.table_path("pay") / path.name).unlink()
    assert "failed" in reason("")
    lakehouse.sql(f"{insert}; {insert}")
    DeltaTable(lakehouse.table_path("pay")).create_checkpoint()
    for path in sorted((lakehouse.table_path("pay") / "_delta_log").glob("0*.json"))[:-1]:
        path.unlink()
    assert "history of main.default.pay is gone" in reason("")
    assert "auto, always or never" in views.fail("--conf", "lochan.incremental=maybe")


def test_a_table_that_another_writer_changed_is_recomputed(lakehouse: Lakehouse) -> None:
    from deltalake import DeltaTable

    create_inputs(lakehouse)
    views = Views(lakehouse, "", v="SELECT id, amount FROM pay")
    views.refresh()
    DeltaTable(lakehouse.table_path("v")).delete("id = 1")
    assert views.refresh(CHANGES[0]) == {"v": "recompute: another writer changed its table"}


def test_a_row_that_is_not_found_starts_a_recompute(lakehouse: Lakehouse) -> None:
    lakehouse.sql(
        f"CREATE TABLE t (k STRING, n INT) {VECTORS}; INSERT INTO t VALUES ('', 1), ('a', 2)"
    )
    pipeline = Pipeline(
        lakehouse, "CREATE MATERIALIZED VIEW v PARTITIONED BY (k) AS SELECT * FROM t"
    )
    pipeline.run()
    lakehouse.sql("DELETE FROM t WHERE k = ''")  # which the view stores as NULL
    pipeline.run(*ALWAYS)
    assert "not in its table" in last_choice(pipeline, "v")
    assert pipeline.rows("v") == [("a", 2)]


def test_only_settings_that_the_query_reads_matter(lakehouse: Lakehouse) -> None:
    create_inputs(lakehouse)
    pipeline = Pipeline(
        lakehouse,
        """CREATE TEMPORARY VIEW large AS SELECT * FROM pay WHERE amount > :least;
        CREATE MATERIALIZED VIEW v AS SELECT count(*) n FROM large""",
    )
    pipeline.run("--conf", "least=25")
    pipeline.run(
        "--conf", "least=25", "--conf", "other=1", "--conf", "spark.sql.shuffle.partitions=3"
    )
    assert pipeline.version("v") == 0
    pipeline.run("--conf", "least=15")
    assert pipeline.rows("v") == [(3,)]


def test_audit_timestamps_stay_with_their_rows(lakehouse: Lakehouse) -> None:
    create_inputs(lakehouse)
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE MATERIALIZED VIEW v AS
        SELECT *, current_timestamp() AS loaded FROM pay QUALIFY {NUMBERED} = 1""",
    )
    pipeline.run()
    before = dict(pipeline.rows("v", "id, loaded"))
    lakehouse.sql("INSERT INTO pay VALUES (1, 1, 99, 'wins'), (2, 1, 0, 'loses')")
    pipeline.run(*ALWAYS)
    assert last_choice(pipeline, "v").startswith("replace by key")
    assert [id for id, loaded in pipeline.rows("v", "id, loaded") if loaded != before[id]] == [1]


def test_expectations_see_only_new_rows(lakehouse: Lakehouse) -> None:
    create_inputs(lakehouse)
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE TEMPORARY VIEW noted (CONSTRAINT has_note EXPECT (note IS NOT NULL)
            ON VIOLATION DROP ROW) AS SELECT * FROM pay;
        CREATE MATERIALIZED VIEW v (
            CONSTRAINT positive EXPECT (amount > 0) ON VIOLATION DROP ROW,
            CONSTRAINT small EXPECT (amount < 100) ON VIOLATION FAIL UPDATE
        ) AS SELECT id, note FROM noted QUALIFY {NUMBERED} = 1""",
    )
    pipeline.run()
    lakehouse.sql("""DELETE FROM pay WHERE id = 3;
        INSERT INTO pay VALUES (5, 0, -2, 'loses'), (1, 0, 0, 'loses'), (7, 0, -7, 'g'),
            (8, 0, 8, NULL), (9, 0, 9, 'i')""")
    pipeline.run(*ALWAYS)
    assert last_choice(pipeline, "v").startswith("append")
    assert [id for (id,) in pipeline.rows("v", "id")] == [1, 2, 4, 6, 9]
    assert Counter(pipeline.rows("rejected_rows('v')", "reason")) == {
        ("positive",): 2,
        ("noted.has_note",): 2,
    }
    [(counts,)] = lakehouse.rows("""
        SELECT details:flow_progress.data_quality.expectations FROM event_log(TABLE(v))
        WHERE details:flow_progress.status = 'COMPLETED' ORDER BY timestamp DESC LIMIT 1""")
    assert {
        each["name"]: (each["passed_records"], each["failed_records"])
        for each in json.loads(counts)
    } == {"has_note": (4, 1), "positive": (1, 1), "small": (2, 0)}
    lakehouse.sql("DELETE FROM pay WHERE id = 5; INSERT INTO pay VALUES (7, 0, 7, 'mended')")
    pipeline.run(*ALWAYS)
    assert last_choice(pipeline, "v").startswith("append")
    lakehouse.sql("INSERT INTO pay VALUES (9, 0, 100, 'large')")
    assert "EXPECTATION_VIOLATION" in pipeline.fail(*ALWAYS)
    assert [id for (id,) in pipeline.rows("v", "id")] == [1, 2, 4, 6, 7, 9]


def test_an_error_in_a_row_that_never_was_is_no_failure(lakehouse: Lakehouse) -> None:
    create_inputs(lakehouse)
    views = Views(
        lakehouse, v="SELECT 10 div (amount - length(city)) n FROM pay JOIN shops USING (shop)"
    )
    views.refresh()
    choices = views.refresh(
        "DELETE FROM pay WHERE id = 1; INSERT INTO shops VALUES (1, 'Kilmarnock')"
    )
    assert "DIVIDE_BY_ZERO" in choices["v"]


def test_a_streaming_aggregate_follows_its_table(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE STREAMING TABLE raw AS SELECT * FROM STREAM {files("k INT, n INT")};
        CREATE STREAMING TABLE middle AS SELECT k, median(n) m FROM STREAM raw GROUP BY k;
        CREATE MATERIALIZED VIEW landed AS SELECT * FROM {files("k INT, n INT")}""",
    )
    pipeline.land({"k": 1, "n": 1}, {"k": 2, "n": 2})
    pipeline.run()
    pipeline.land({"k": 1, "n": 3})
    pipeline.run(*ALWAYS)
    assert pipeline.rows("middle") == [(1, 2.0), (2, 2.0)]
    assert last_choice(pipeline, "middle").startswith("replace by key")
    assert last_choice(pipeline, "landed").startswith("recompute: the files in")


def test_large_tables_choose_by_cost(lakehouse: Lakehouse) -> None:
    lakehouse.sql(f"""CREATE TABLE pay {VECTORS} AS
            SELECT id, id % 3 shop, id amount FROM range(150000);
        CREATE TABLE shops {VECTORS} AS SELECT id, id % 7 kind FROM range(120000)""")
    pipeline = Pipeline(
        lakehouse,
        f"""CREATE MATERIALIZED VIEW latest {VECTORS} AS SELECT * FROM pay QUALIFY {NUMBERED} = 1;
        CREATE MATERIALIZED VIEW joined {VECTORS} AS
            SELECT * FROM latest LEFT JOIN shops USING (id);
        CREATE MATERIALIZED VIEW medians AS SELECT shop, median(amount) m FROM pay GROUP BY shop""",
    )
    pipeline.run()
    lakehouse.sql("""INSERT INTO pay SELECT id * 1000, id % 3, id * 1500 FROM range(200);
        UPDATE shops SET kind = 9 WHERE id % 5000 = 1""")
    pipeline.run()
    assert last_choice(pipeline, "latest").startswith("replace by key")
    assert last_choice(pipeline, "joined").startswith("replace by key")
    assert "quarter" in last_choice(pipeline, "medians")
    lakehouse.run("verify", "--spec", pipeline.spec)
