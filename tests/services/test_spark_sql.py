"""Plans as Spark SQL, on a real Spark, through `spark_sql` (spark_sql.c), which sends every query.

LOCHAN_ALL_QUERIES=1 runs all of tests/sql/ in place of a sample. LOCHAN_TEST_SPARK is the address
of a Connect server on this machine, to use in place of a new one.
"""

import gzip
import json
import os
import random
import re
import signal
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import pytest
from conftest import LOCHAN, Lakehouse
from spark_cluster import FOR_SMALL_QUERIES, Cluster
from test_sql_files import FOLDER, MARKER, Case, fault, read_cases

DRIVER = LOCHAN.with_name("spark_sql")
SAMPLE = 2  # queries of each file
SHORTER_SINCE_JAVA_19 = ("(-2147483648F)", "(776627963145224192D)")
READ_HERE = "are read here"
QUICK = [f"{key}={value}" for key, value in FOR_SMALL_QUERIES.items() if ".sql." in key]
QUICK.append("spark.sql.adaptive.enabled=false")


@pytest.fixture(scope="module")
def address(tmp_path_factory: pytest.TempPathFactory) -> Iterator[str]:
    if given := os.environ.get("LOCHAN_TEST_SPARK"):
        yield given
        return
    cluster = Cluster(tmp_path_factory.mktemp("spark"), FOR_SMALL_QUERIES)
    cluster.master = "local[1]"
    try:
        cluster.wait_for(cluster.start_server(), cluster.port)
        yield cluster.address
    finally:
        cluster.__exit__()


def outputs(lakehouse: Lakehouse, command: list[str | Path], statements: list[str]) -> list[str]:
    done = subprocess.run(
        command,
        input="".join(f"{sql.rstrip().rstrip(';')};\nSET {MARKER};\n" for sql in statements),
        env=lakehouse.env,
        cwd=lakehouse.root,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=390,
    )
    *each, tail = done.stdout.split(f"key | value\n{MARKER} | <undefined>\n")
    assert (len(each), tail) == (len(statements), "")
    return each


def on_spark(lakehouse: Lakehouse, address: str, statements: list[str]) -> list[str]:
    scratch = lakehouse.root / "scratch"
    each = outputs(
        lakehouse, [DRIVER, address, scratch, f"dir={lakehouse.root}", *QUICK], statements
    )
    assert not list(scratch.glob("*.parquet"))
    return each


def assert_same(lakehouse: Lakehouse, address: str, queries: list[str]) -> list[str]:
    """Spark gives each query's rows as lochan does. Returns all that it printed for each."""
    here = outputs(lakehouse, [LOCHAN, "sql", "--format=plain", "--keep-going"], queries)
    there = on_spark(lakehouse, address, queries)
    for query, ours, theirs in zip(queries, here, there, strict=True):
        assert "error: " not in ours, query
        rows = [re.sub(r"(?m)^note: .*\n", "", output) for output in (theirs, ours)]
        assert rows[0] == rows[1], query
    return there


def is_query(case: Case) -> bool:
    return re.match(r"[( ]*(SELECT|WITH|FROM|VALUES)\b", case.sql, re.IGNORECASE) is not None


def is_excused(case: Case, output: str) -> bool:
    """What the check names, and errors whose words or class are lochan's own."""
    if "cannot run on Spark" in output or " may differ: " in output:
        return True
    if case.error:
        return f"error: [{case.error.split()[0]}" in output or "[EXECUTION_ERROR] Spark" in output
    return any(number in case.sql for number in SHORTER_SINCE_JAVA_19)


FILES = sorted(path for path in FOLDER.rglob("*.sql") if "statements" not in path.name)
if not os.environ.get("LOCHAN_ALL_QUERIES"):
    FILES = [path for path in FILES if path.parent.name != "rows" and "syntax" not in path.name]


@pytest.mark.parametrize("path", FILES, ids=lambda path: str(path.relative_to(FOLDER)))
def test_queries_give_the_recorded_rows(lakehouse: Lakehouse, address: str, path: Path) -> None:
    cases = read_cases(path)
    if not os.environ.get("LOCHAN_ALL_QUERIES"):
        queries = [case.line for case in cases if is_query(case) and case.rows]
        chosen = random.Random(path.name).sample(queries, min(SAMPLE, len(queries)))
        cases = [case for case in cases if not is_query(case) or case.line in chosen]
    printed = on_spark(lakehouse, address, [case.sql for case in cases])
    faults = [
        f"{path}:{case.line}: {case.sql}{problem}\nbut got\n{output}"
        for case, output in zip(cases, printed, strict=True)
        if (problem := fault(case, output)) and not is_excused(case, output)
    ]
    assert not faults, "\n".join(faults)


def test_text_stays_text_and_constants_stay_exact(lakehouse: Lakehouse, address: str) -> None:
    text = r"'it\'s \\ \\u0041 $' '{env:HOME} -- /* \n \u0000 é😀 :p ? \\%'"
    constants = """-9223372036854775808L, -128Y, 4.9E-324D, -0.0D, double('NaN'), float(0.1),
        99999999999999999999999999999999999.999BD, DATE '0001-01-01', DATE '1582-10-10',
        TIMESTAMP '1500-03-01 01:02:03.000004', TIMESTAMP_NTZ '+10000-01-01 00:00:00', X'00FF',
        INTERVAL '-106751991 04:00:54.775808' DAY TO SECOND, INTERVAL '-1-2' YEAR TO MONTH"""
    odd = "named_struct('a`b', 1, '$' '{x}.y', array(named_struct('', 2, ') --', 3)))"
    assert_same(
        lakehouse,
        address,
        [
            f"SELECT hex({text}) AS a, {constants}",
            f"SELECT s.`a``b`, to_json(named_struct('q''`', s.`a``b`)), s FROM (SELECT {odd} AS s)",
        ],
    )


def test_large_plans(lakehouse: Lakehouse, address: str) -> None:
    stack = "SELECT id FROM range(3)"
    for level in range(120):
        stack = f"SELECT id + {level} AS id FROM ({stack}) WHERE id >= 0"
    terms = " OR ".join(f"id = {number}" for number in range(1, 900))
    nested = "abs(" * 140 + "id" + ")" * 140
    assert_same(
        lakehouse,
        address,
        [f"{stack} ORDER BY 1", f"SELECT {nested} AS n FROM range(2) WHERE {terms}"],
    )
    (refused,) = on_spark(lakehouse, address, ["SELECT " + "abs(" * 400 + "1" + ")" * 400])
    assert "nests more than" in refused


def test_errors_have_sparks_class(lakehouse: Lakehouse, address: str) -> None:
    divided, raised = on_spark(
        lakehouse,
        address,
        ["SELECT 1 / id FROM range(2)", "SELECT raise_error('no ' || id) FROM range(1)"],
    )
    assert divided.startswith("error: [DIVIDE_BY_ZERO]") and "SELECT" not in divided
    assert raised == "error: [USER_RAISED_EXCEPTION] no 0\n"


ENDLESS = "SELECT max(hash(id)) AS most FROM range(1000000000000000)"


def assert_idle(lakehouse: Lakehouse, address: str) -> None:
    """An endless job would have all the cores."""
    assert on_spark(lakehouse, address, ["SELECT max(id) AS n FROM range(3)"]) == ["n\n2\n"]


def test_a_cancelled_query_is_interrupted(lakehouse: Lakehouse, address: str) -> None:
    with lakehouse.write("endless.sql", f"SELECT 1 AS started; {ENDLESS};").open() as endless:
        client = subprocess.Popen(
            [DRIVER, address, lakehouse.root],
            env=lakehouse.env,
            stdin=endless,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
    assert client.stdout and client.stdout.readline() == "started\n"
    time.sleep(1)
    client.terminate()
    assert "[OPERATION_CANCELED]" in client.communicate()[0]
    assert_idle(lakehouse, address)


def test_a_stopped_run_stops_its_jobs(lakehouse: Lakehouse, address: str) -> None:
    spec = lakehouse.project(f"CREATE MATERIALIZED VIEW v AS {ENDLESS}")
    run = lakehouse.start("run", "--spec", spec, "--engine", address)
    assert run.stderr and any("v: running" in line for line in run.stderr)
    time.sleep(1)
    run.send_signal(signal.SIGINT)
    assert "error" not in run.communicate()[1] and run.returncode == -signal.SIGINT
    assert_idle(lakehouse, address)


def test_tables_are_read_as_their_log_says(lakehouse: Lakehouse, address: str) -> None:
    lakehouse.sql("""
        CREATE TABLE t (id INT, part STRING, s STRUCT<a: INT>, gone INT) PARTITIONED BY (part)
        TBLPROPERTIES (delta.columnMapping.mode = 'name', delta.enableDeletionVectors = true,
                       delta.enableTypeWidening = true, delta.enableChangeDataFeed = true);
        INSERT INTO t SELECT id, if(id % 3 = 0, NULL, 'p' || id % 2), struct(id), 1 FROM range(200);
        DELETE FROM t WHERE id % 7 = 0 OR id = 63;
        ALTER TABLE t DROP COLUMN gone;
        ALTER TABLE t ADD COLUMNS (gone STRING, s.b STRING);
        ALTER TABLE t RENAME COLUMN id TO `the id`;
        ALTER TABLE t ALTER COLUMN `the id` TYPE BIGINT;
        INSERT INTO t VALUES (3000000000, 'p1', struct(1, 'b'), 'new');
        CREATE TABLE odd (_metadata INT, day DATE, `é` STRING) PARTITIONED BY (`é`)
        TBLPROPERTIES (delta.enableChangeDataFeed = true);
        INSERT INTO odd VALUES (1, DATE '1000-01-01', 'a b+%20[*]{é}:#?'), (2, NULL, 'x');
        INSERT INTO odd VALUES (3, NULL, 'x');
        UPDATE odd SET day = DATE '2024-01-01' WHERE _metadata = 2;
        CREATE TABLE ids (s STRUCT<a: INT>) TBLPROPERTIES (delta.columnMapping.mode = 'id');
        INSERT INTO ids SELECT named_struct('a', 1);
    """)
    assert_same(
        lakehouse,
        address,
        [
            "SELECT *, _metadata.file_name FROM t ORDER BY 1",
            "SELECT part, first(`the id`), collect_list(s.a) FROM t WHERE part = 'p1' GROUP BY 1",
            "SELECT * FROM odd ORDER BY 1",
            "SELECT * FROM table_changes('odd', 1) ORDER BY 1, _commit_version, _change_type",
            "SELECT * FROM ids",
        ],
    )


PLAIN_JSON = [
    '{"id": 1, "amount": 12.50, "at": "2024-02-29T10:00:00+05:30", "s": {"a": [1, null]}}',
    "",
    ' {"id":9223372036854775807,"amount":1e2,"at":null,"s":{},"note":"\\u00e9\\ud83d\\ude00\\n"} ',
    '{"id": 2, "id": 3, "note": { "free": [1.0, {"x": "y"}] }, "at": "2024-01-01 00:00:00.5"}',
]
ODD_JSON = [
    '{"id": 4} {"id": 5}',
    '{"id": "six", "ID": 6, "at": "2023-02-29T00:00:00"}',
    '[{"id": 7}, {"id": 8, "new": true}]',
    '{"id": 9',
]
PLAIN_CSV = 'id,amount,day,note\r\n1,1.50,2024-02-29,"a, ""b"""\r\n\r\n-2,"7",,\\ é \r\n3,,,""\r\n'
ODD_CSV = 'Title\nid;amount;day;note\n4;1,50;2024/01/31;"two\nlines"\n;;;\n5;x;;;extra\n'


def in_arrival_order(files: str) -> str:
    return f"""SELECT collect_list(struct(*, _metadata.file_path, _metadata.file_size)) AS rows
               FROM {files}"""


def land(lakehouse: Lakehouse, files: dict[str, str | bytes]) -> None:
    """The files arrive in the order given."""
    for second, (name, content) in enumerate(files.items()):
        os.utime(lakehouse.write(name, content), (0, 1_700_000_000 + second))


def test_plain_files_are_read_by_spark(lakehouse: Lakehouse, address: str) -> None:
    lines = "\n".join(PLAIN_JSON)
    land(
        lakehouse,
        {
            "json/k=2/z [1] {a}+%41.json": lines,
            "json/k=1/a.json.gz": gzip.compress(lines.encode()),
            "csv/b.csv": PLAIN_CSV,
            "csv/a.csv": "note;id\nx,y;4\n",
            "dated/a.csv": "29/02/2024 23:59,NA\n",
        },
    )
    schema = "id BIGINT, amount DOUBLE, at TIMESTAMP, s STRUCT<a: ARRAY<INT>>, note STRING"
    printed = assert_same(
        lakehouse,
        address,
        [
            in_arrival_order(files)
            for files in (
                "read_files('json', format => 'json')",
                "read_files('json', format => 'json', inferColumnTypes => false)",
                f"read_files('json', format => 'json', schema => '{schema}')",
                "read_files('json', format => 'text')",
                "read_files('csv', format => 'csv', schemaHints => 'amount DECIMAL(9,2)')",
                """read_files('dated', format => 'csv', header => false, nullValue => 'NA',
                   schema => 't TIMESTAMP, n INT', timestampFormat => 'dd/MM/yyyy HH:mm')""",
            )
        ],
    )
    assert not [output for output in printed if READ_HERE in output]


def test_other_files_are_read_by_lochan(lakehouse: Lakehouse, address: str) -> None:
    odd: dict[str, str | bytes] = {f"json/{9 - i}.json": line for i, line in enumerate(ODD_JSON)}
    land(
        lakehouse,
        {"json/z.json": "\n".join(PLAIN_JSON)}
        | odd
        | {"json/bytes.json": b'{"note": "\xff"}', "json/a.json": PLAIN_JSON[0]}
        | {"csv/c.csv": PLAIN_CSV, "csv/b.csv": ODD_CSV, "csv/a.csv": PLAIN_CSV},
    )
    hints = "schemaHints => 'id BIGINT, amount DOUBLE"
    of_json, of_csv = assert_same(
        lakehouse,
        address,
        [
            in_arrival_order(f"read_files('json', format => 'json', {hints}, at TIMESTAMP')"),
            in_arrival_order(f"read_files('csv', format => 'csv', {hints}, day DATE')"),
        ],
    )
    assert "5 of 7 files" in of_json and "1 of 3 files" in of_csv


def test_rows_of_a_split_file_keep_their_order(lakehouse: Lakehouse, address: str) -> None:
    records = [json.dumps({"n": n, "pad": "x" * 100}) + "\n" for n in range(30_000)]
    land(lakehouse, {"big/b.json": "".join(records[:-5]), "big/a.json": "".join(records[-5:])})
    query = "SELECT collect_list(n) = sequence(0L, 29999L) AS kept FROM read_files('big')"
    assert on_spark(lakehouse, address, [query]) == ["kept\ntrue\n"]


NUMBERS = """0 -0 -0.0 7 007 +7 127 128 -128 2147483647 2147483648 9223372036854775807
    -9223372036854775808 9223372036854775808 1.5 1.50 1.005 .5 5. 1e2 1E-2 1e99 0.1e+1 0.30000001192
    9999999.99 99999999.99 123456789012345678901234567890 NaN true false TRUE null"""
TIMES = """2024-02-29 2023-02-29 2024-04-31 1900-02-29 2024-1-5 1600-01-01 9999-12-31
    2024-03-31T02:30:00 2024-10-27T02:30:00 2024-01-01T24:00:00 2024-01-01T10:00:00.123456789Z
    2024-01-01T10:00:00-14:30 2024-01-01T10:00:00+0530 2024-01-01T10:00 1890-01-01T00:00:00"""
TEXTS = ["", " ", "a b ", "é😀", "\\u0000", "\\ud83d", "\\/\\b", "\\x", "a\tb", "#", "NA", "'a'"]
TYPES = "TINYINT INT BIGINT FLOAT DOUBLE DECIMAL(9,2) BOOLEAN DATE TIMESTAMP TIMESTAMP_NTZ STRING"


def values_for(kind: str) -> list[str]:
    own = (
        TEXTS if kind == "STRING" else (TIMES if kind[:4] in ("DATE", "TIME") else NUMBERS).split()
    )
    return own + (NUMBERS.split() if kind == "STRING" else TEXTS[:2])


@pytest.mark.parametrize("form", ["json", "csv"])
def test_values_at_the_edge_are_read_alike(lakehouse: Lakehouse, address: str, form: str) -> None:
    """Each is in a file of its own, which is Spark's to read if the value seems plain."""
    kinds = TYPES.split()
    chance = random.Random(form)
    every = bool(os.environ.get("LOCHAN_ALL_QUERIES"))
    cases = [
        (column, f'"{value}"' if quoted else value)
        for column, kind in enumerate(kinds)
        for value in values_for(kind)
        for quoted in (False, True)
    ]
    for number, (column, value) in enumerate(cases if every else chance.sample(cases, 80)):
        cells = [value if i == column else "" for i in range(len(kinds))]
        line = f'{{"c{column}": {value}}}' if form == "json" else ",".join([*cells, "end"])
        lakehouse.write(f"edge/{number:03}.{form}", line + "\n")
    schema = ", ".join(f"c{column} {kind}" for column, kind in enumerate(kinds))
    header = "header => false, " if form == "csv" else ""
    query = f"""SELECT _metadata.file_name, * FROM read_files('edge', format => '{form}', {header}
        schema => '{schema}, last STRING', mode => 'PERMISSIVE', rescuedDataColumn => 'rescued',
        timeZone => 'Europe/Berlin') ORDER BY 1"""
    (printed,) = assert_same(lakehouse, address, [query])
    ours, of_all = map(int, re.findall(r"(\d+) of (\d+) files", printed)[0])
    assert 0 < ours < 0.9 * of_all
