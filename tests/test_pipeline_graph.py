"""A pipeline's source files, its graph, and the check that comes before any write."""

import random

import pytest

MV, ST = "CREATE MATERIALIZED VIEW", "CREATE STREAMING TABLE"
FILES = "read_files('${landing}', format => 'json')"
RAW = f"{ST} raw AS SELECT * FROM STREAM {FILES};\n"


@pytest.fixture(autouse=True)
def landed(lakehouse):
    lakehouse.write("landing/a.json", '{"id": 1, "n": 10}\n{"id": 2, "n": -1}\n')


def column(lakehouse, table, name="id"):
    return sorted(row[name] for row in lakehouse.read_table(table))


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        (
            f"{MV} a AS SELECT * FROM b; {MV} b AS SELECT * FROM v;"
            "CREATE TEMPORARY VIEW v AS SELECT 1 x WHERE EXISTS (SELECT * FROM a)",
            "a -> b -> v -> a",
        ),
        (f"{MV} a AS SELECT * FROM a", "PIPELINE_GRAPH_CYCLE"),
        (f"{MV} RAW AS SELECT 1 x", "PIPELINE_DUPLICATE_IDENTIFIERS.OUTPUT"),
        ("CREATE TEMPORARY VIEW raw AS SELECT 1 x", "PIPELINE_DUPLICATE_IDENTIFIERS.OUTPUT"),
        (f"{ST} a", "PIPELINE_DATASET_WITHOUT_FLOW"),
        ("CREATE FLOW f AS INSERT INTO nope BY NAME SELECT * FROM STREAM raw", "NOT_FOUND"),
        (
            f"{MV} a AS SELECT 1 x; CREATE FLOW f AS INSERT INTO a BY NAME SELECT 2 x",
            "MATERIALIZED_VIEW_WITH_MULTIPLE_QUERIES",
        ),
        ("CREATE FLOW raw AS INSERT ONCE INTO raw BY NAME SELECT 1 id", "IDENTIFIERS.FLOW"),
        ("CREATE FLOW a.f AS INSERT ONCE INTO raw BY NAME SELECT 1 id", "MULTIPART_FLOW_NAME"),
        (f"{ST} a (id BIGINT) AS SELECT id, n FROM STREAM raw", "`n`"),
        (
            "CREATE TEMPORARY VIEW v AS SELECT 1 x; CREATE VIEW p AS SELECT * FROM v",
            "INVALID_TEMP_OBJ_REFERENCE",
        ),
        ("CREATE VIEW p AS SELECT * FROM STREAM raw", "STREAMING_RELATION_FOR_PERSISTED_VIEW"),
        (
            f"CREATE TEMPORARY VIEW v AS SELECT * FROM STREAM raw; {MV} a AS SELECT * FROM v",
            "INCOMPATIBLE_BATCH_VIEW_READ",
        ),
        (
            f"CREATE TEMPORARY VIEW v AS SELECT * FROM raw; {ST} a AS SELECT * FROM STREAM v",
            "INCOMPATIBLE_STREAMING_VIEW_READ",
        ),
        ("CREATE FLOW f AS INSERT ONCE INTO raw BY NAME SELECT true id", "CANNOT_MERGE"),
        (f"{ST} a AS SELECT * FROM raw", "BATCH_RELATION_FOR_STREAMING_TABLE"),
        (f"{MV} a AS SELECT * FROM STREAM raw", "STREAMING_RELATION_FOR_MATERIALIZED_VIEW"),
        (f"{MV} a AS SELECT * FROM raw; {MV} b AS SELECT idd FROM a", "UNRESOLVED_COLUMN"),
        (
            "CREATE TEMPORARY VIEW v AS SELECT * FROM raw;"
            "CREATE TEMPORARY VIEW unread AS SELECT idd FROM v",
            "UNRESOLVED_COLUMN",
        ),
        (f"{MV} a AS SELECT * FROM rew", "Did you mean `raw`"),
        (f"{MV} a (CONSTRAINT c EXPECT (idd > 0)) AS SELECT * FROM raw", "UNRESOLVED_COLUMN"),
        (
            f"{MV} a (CONSTRAINT c EXPECT (id > 0), CONSTRAINT C EXPECT (n > 0))"
            " AS SELECT * FROM raw",
            "DUPLICATE_EXPECTATION",
        ),
        (f"{MV} a AS SELECT FROM WHERE", "PARSE_SYNTAX_ERROR"),
        ("DROP TABLE raw", "UNSUPPORTED_PIPELINE_SPARK_SQL_COMMAND"),
        (f"{MV} a (id BIGINT MASK f) AS SELECT id FROM raw", "ROUTINE_NOT_FOUND"),
        (f"{MV} a WITH ROW FILTER f ON (id) AS SELECT id FROM raw", "ROUTINE_NOT_FOUND"),
    ],
)
def test_a_fault_is_placed_and_nothing_is_written(lakehouse, sql, expected):
    spec = lakehouse.project(RAW + sql, catalog="shop", schema="sales")
    error = lakehouse.run("run", "--spec", spec, status=1).stderr
    assert expected in error and "pipeline.sql:2:" in error and "^" in error, error
    assert not list(lakehouse.home.glob("Tables/shop"))
    assert "shop" not in str(lakehouse.rows("SHOW CATALOGS"))


def test_older_spellings(lakehouse):
    lakehouse.sql("CREATE TABLE outside AS SELECT 5 AS extra")
    spec = lakehouse.project("""
        CREATE OR REFRESH LIVE TABLE gold AS SELECT hidden.id, extra FROM LIVE.hidden, LIVE.outside;
        CREATE TEMPORARY LIVE TABLE hidden AS SELECT * FROM live.current;
        CREATE OR REFRESH STREAMING LIVE TABLE current;
        APPLY CHANGES INTO LIVE.current FROM STREAM(LIVE.clean) KEYS (id) SEQUENCE BY n;
        CREATE TEMPORARY STREAMING LIVE VIEW clean
          (CONSTRAINT p EXPECT (n > 0) ON VIOLATION DROP ROW)
        AS SELECT * FROM STREAM(LIVE.raw);
        CREATE INCREMENTAL LIVE TABLE raw AS SELECT * FROM cloud_files('${landing}', 'json');
    """)
    assert "clean.p" in lakehouse.run("run", "--spec", spec).stdout
    assert lakehouse.read_table("gold") == [{"id": "1", "extra": 5}]
    assert "TABLE_OR_VIEW_NOT_FOUND" in lakehouse.sql_error("SELECT * FROM hidden")


def test_set_and_use_cover_the_rest_of_their_file(lakehouse):
    spec = lakehouse.project(
        {
            "a.sql": f"""{MV} before AS SELECT '${{k}}' v;
                SET k = inner; SET spark.sql.ansi.enabled = false; USE CATALOG c; USE SCHEMA s;
                {MV} after AS SELECT '${{k}}' v FROM main.default.other;
                CREATE TEMPORARY VIEW lax AS SELECT int(v) n FROM after;""",
            "b.sql": f"{MV} other AS SELECT '${{k}}' v; {MV} reader AS SELECT * FROM lax",
        },
        conf={"k": "outer"},
    )
    lakehouse.run("run", "--spec", spec)
    values = [column(lakehouse, table, "v") for table in ("before", "c.s.after", "other")]
    assert values == [["outer"], ["inner"], ["outer"]]
    assert lakehouse.read_table("reader") == [{"n": None}]


def test_dependencies_mind_ctes_identifiers_and_outside_views(lakehouse):
    sql = f"""
        {MV} a AS WITH a AS (SELECT * FROM IDENTIFIER(:source)), b AS (SELECT * FROM a)
          SELECT id FROM b;
        {MV} b AS SELECT id FROM a;
        {MV} c AS WITH d AS (SELECT id FROM d) SELECT * FROM d;
        {MV} d AS SELECT id, _metadata.file_size > 0 AS stored FROM IDENTIFIER('r' || 'aw');
        {RAW}"""
    lakehouse.run("run", "--spec", lakehouse.project(sql, conf={"source": "c"}))
    assert column(lakehouse, "b") == [1, 2]
    lakehouse.sql("CREATE VIEW outside AS SELECT id FROM b")
    lakehouse.write("landing/b.json", '{"id": 3}')
    spec = lakehouse.project(f"{MV} e AS SELECT * FROM outside; {sql}", conf={"source": "c"})
    lakehouse.run("run", "--spec", spec)
    assert column(lakehouse, "e") == [1, 2, 3]


def test_flows_views_and_locations(lakehouse):
    spec = lakehouse.project(f"""{RAW}
        {ST} joined LOCATION 'stored' FLOW INSERT BY NAME SELECT id FROM STREAM raw;
        CREATE FLOW backfill AS INSERT ONCE INTO joined BY NAME SELECT 100L id, 'old' origin;
        {ST} latest FLOW AUTO CDC FROM STREAM(raw) KEYS (id) SEQUENCE BY n;
        CREATE PRIVATE STREAMING TABLE secret AS SELECT * FROM STREAM raw;
        {MV} total AS SELECT sum(id) s FROM secret;
        CREATE VIEW doubled (twice) COMMENT 'Twice the id' AS SELECT id * 2 FROM latest;
        {MV} largest AS SELECT max(doubled.twice) m FROM doubled;""")
    lakehouse.run("run", "--spec", spec)
    lakehouse.write("landing/b.json", '{"id": 3, "n": 0}')
    assert "joined (backfill)" in lakehouse.run("run", "--spec", spec).stdout
    assert (lakehouse.root / "project/stored/_delta_log").is_dir()
    assert lakehouse.rows("SELECT id FROM joined ORDER BY id") == [(1,), (2,), (3,), (100,)]
    assert lakehouse.rows(
        "SELECT sum(twice), any_value(s), any_value(m) FROM doubled, total, largest"
    ) == [(12, 6, 6)]


def test_a_column_that_only_new_files_bring_reaches_downstream(lakehouse):
    lakehouse.run("run", "--spec", lakehouse.project(RAW))
    lakehouse.write("landing/b.json", '{"id": 3}\n' * 200_000 + '{"id": 4, "tier": "gold"}\n')
    sql = (
        f"{RAW} {ST} s AS SELECT * FROM STREAM raw; {MV} t AS SELECT id FROM s WHERE tier = 'gold'"
    )
    lakehouse.run("run", "--spec", lakehouse.project(sql))
    assert column(lakehouse, "t") == [4]


@pytest.mark.parametrize("seed", range(3))
def test_any_acyclic_graph_runs_in_order(lakehouse, seed):
    rng = random.Random(seed)
    values, statements = [1], [f"{MV} d0 AS SELECT 1L v"]
    for node in range(1, 12):
        inputs = rng.sample(range(node), min(node, rng.randint(1, 3)))
        values.append(sum(values[i] for i in inputs))
        kind = rng.choice([MV, "CREATE TEMPORARY VIEW", "CREATE PRIVATE MATERIALIZED VIEW"])
        terms = " + ".join(f"(SELECT max(v) FROM d{i})" for i in inputs)
        statements.append(f"{kind} d{node} AS SELECT {terms} v")
    union = " UNION ALL ".join(f"SELECT v FROM d{i}" for i in range(12))
    statements.append(f"{MV} everything AS {union}")
    rng.shuffle(statements)
    lakehouse.run("run", "--spec", lakehouse.project(";\n".join(statements)))
    assert column(lakehouse, "everything", "v") == sorted(values)
