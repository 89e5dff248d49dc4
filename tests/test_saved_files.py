"""Files as people and spreadsheets save them: the clean file's rows, or an error with the cause."""

import json
import random
from datetime import date, timedelta
from typing import Any

import pytest
from conftest import Lakehouse
from flows import Pipeline

SCHEMA = "id INT, account STRING, amount DOUBLE, paid_on DATE"
ROWS = [(1, "0042", 1234.5, "2024-01-02"), (2, "9100", -0.25, "2024-12-31")]
HEADER = "id,account,amount,paid_on\n"
BODY = "1,0042,1234.50,2024-01-02\n2,9100,-0.25,2024-12-31\n"
CLEAN = HEADER + BODY


def with_dates(first: str, second: str) -> str:
    return CLEAN.replace("2024-01-02", first).replace("2024-12-31", second)


SAVED = {
    "mark-and-crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "tabs": CLEAN.replace(",", "\t"),
    "title": "Payments,,,\n,,,\n" + CLEAN,
    "blank-rows": HEADER + "\n,,,\n" + BODY + " \n,,,\n,,,",
    "header-case": HEADER.upper() + BODY,
    "header-spaces": 'id ," account",amount\u00a0,Paid On\n' + BODY,
    "spaces-after-commas": CLEAN.replace(",", ", "),
    "other-order": "".join(",".join(line.split(",")[::-1]) + "\n" for line in CLEAN.splitlines()),
    "last-separator": CLEAN.replace("\n", ",\n"),
    "year-first": with_dates("2024/01/02", "2024.12.31"),
    "month-names": with_dates("2-Jan-2024", '"December 31, 2024"'),
    "decimal-commas": CLEAN.replace(",", ";").replace(".", ",").replace("1234", "1.234"),
    "quoted-decimal-commas": CLEAN.replace("1234.50", '"1234,50"').replace("-0.25", '"-0,25"'),
}
COLUMNS = "id, account, amount, paid_on"
READERS = {
    "read_files": f"SELECT {COLUMNS} FROM read_files('{{}}')",
    "read_files with a schema": f"SELECT * FROM read_files('{{}}', schema => '{SCHEMA}')",
    "spark": f"""CREATE OR REPLACE TEMPORARY VIEW v USING csv
        OPTIONS (path '{{}}', header 'true', inferSchema 'true'); SELECT {COLUMNS} FROM v""",
    "spark with a schema": f"""CREATE OR REPLACE TEMPORARY VIEW v ({SCHEMA}) USING csv
        OPTIONS (path '{{}}', header 'true'); SELECT * FROM v""",
    "copy": f"""CREATE TABLE t ({SCHEMA});
        COPY INTO t FROM '{{}}' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true');
        SELECT * FROM t""",
}


def query(lakehouse: Lakehouse, text: str, options: str = "", name: str = "a.csv") -> Any:
    """The rows of one file, and the notices."""
    lakehouse.write(name, text)
    script = f"SELECT * FROM read_files('{name}', schemaEvolutionMode => 'none'{options})"
    done = lakehouse.run("sql", "--format", "json", "-e", script)
    return [tuple(json.loads(line).values()) for line in done.stdout.splitlines()], done.stderr


@pytest.mark.parametrize("reader", READERS)
def test_later_files_give_the_rows_of_the_clean_one(lakehouse: Lakehouse, reader: str) -> None:
    lakehouse.write("in/a.csv", CLEAN)
    lakehouse.write("in/empty.csv", "")
    lakehouse.write("in/header-alone.csv", HEADER)
    for name, text in SAVED.items():
        lakehouse.write(f"in/{name}.csv", text)
    assert sorted(lakehouse.rows(READERS[reader].format("in"))) == sorted(ROWS * (len(SAVED) + 1))


def test_a_stream_reads_them_into_its_columns(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse, "CREATE STREAMING TABLE t AS SELECT * FROM STREAM read_files('${landing}')"
    )
    lakehouse.write("landing/a.csv", CLEAN)
    pipeline.run()
    for name, text in SAVED.items():
        lakehouse.write(f"landing/{name}.csv", text)
    pipeline.run()
    assert pipeline.rows("t") == sorted([(*row, None) for row in ROWS] * (len(SAVED) + 1))
    lakehouse.write("landing/z.csv", with_dates("02/01/2024", "31/12/2024"))
    assert "z.csv:2" in (error := pipeline.fail()) and "dateFormat" in error
    lakehouse.write("landing/z.csv", HEADER + "007,1,1,2024-01-01\n8,1,1,02/01/2024\n")
    assert "leading zeros" in (notices := pipeline.run()) and "dateFormat" in notices
    assert pipeline.rows("t WHERE id > 2", "id, left(_rescued_data, 12) AS r") == [
        (7, '{"id":"007",'),
        (8, '{"paid_on":"'),
    ]


@pytest.mark.parametrize("reader", ["read_files with a schema", "spark with a schema", "copy"])
@pytest.mark.parametrize(
    ("text", "option"),
    [
        (with_dates("02/01/2024", "31/12/2024"), "dateFormat"),
        (with_dates("45293", "45657"), "date_add"),
        (CLEAN.replace(",", ";").replace("1234.50", "1,234"), "locale"),
    ],
)
def test_two_readings_are_an_error(
    lakehouse: Lakehouse, reader: str, text: str, option: str
) -> None:
    lakehouse.write("in/a.csv", text)
    error = lakehouse.sql_error(READERS[reader].format("in"))
    assert "a.csv:2" in error and option in error


@pytest.mark.parametrize(
    ("text", "options", "expected", "notice"),
    [
        ("d\n31/01/2024\n", "", [("31/01/2024",)], "dateFormat"),
        ("d\n01/02/2024\n", ", dateFormat => 'dd/MM/yyyy'", [("2024-02-01",)], ""),
        ("d\n1/2/24\n", ", schema => 'd DATE', mode => 'PERMISSIVE'", [(None,)], "dateFormat"),
        ("d\n20240131\n", ", schema => 'd DATE'", [("2024-01-31",)], "dateFormat"),
        ("t\n5 Mar 2024 12:30 AM\n", "", [("2024-03-05T00:30:00.000Z",)], "timestampFormat"),
        ("a,b,c\n10:15,1234-5,1.2.3\n", "", [("10:15", "1234-5", "1.2.3")], ""),
        ("a;b\n1.000;2,5\n", "", [("1.000", 2.5)], "locale"),
        ("a;b\n1.000;2,500\n", ", locale => 'de-DE'", [(1000, 2.5)], ""),
        ("a;b\n1.000;2,500\n", ", locale => 'en-GB'", [(1.0, 2500)], ""),
        ('a,b\n"1,2","1,234.5"\n', "", [("1,2", "1,234.5")], "locale"),
        ('a\n"1,00,000.5"\n', ", schema => 'a DOUBLE'", [(100000.5,)], ""),
        ("a\n(2.5)\n3-\n\u22124\n", ", schema => 'a FLOAT'", [(-2.5,), (-3.0,), (-4.0,)], "-2.5"),
        ("a\n1\nTotal\n", "", [("1",), ("Total",)], "a.csv:3: `a` is STRING"),
        ("a;b, EUR\n1;2,5\n3;4,5\n", "", [(1, 2.5), (3, 4.5)], "sep"),
        ("a,b\n1,2;3\n", "", [(1, "2;3")], ""),
        ("a,b\n 1, 2.5 \n", ", schema => 'a INT, b DECIMAL(3, 1)'", [(1, 2.5)], ""),
        ("a,b,\n1,2,\n3,4,5\n", "", [(1, 2), (3, 4)], "a.csv:3"),
        ("a,b\n007,0.5\n12,0\n", "", [("007", 0.5), ("12", 0.0)], "all its digits"),
        ("a\n007\n", ", schemaHints => 'a INT'", [(7,)], ""),
        ("a,b\n,\n", ", skipBlankRows => false", [(None, None)], ""),
        ("a, b\nx, y\n", ", ignoreLeadingWhiteSpace => false", [("x", " y")], ""),
    ],
)
def test_inference_and_options(
    lakehouse: Lakehouse, text: str, options: str, expected: list[Any], notice: str
) -> None:
    rows, notices = query(lakehouse, text, options)
    assert rows == expected
    assert notice in notices


@pytest.mark.parametrize(
    ("text", "options", "notice"),
    [
        (
            "n,price,mass\n,EUR,kg\n1,2.5,3\n2,,4\n",
            "",
            "a.csv:2: `price` is STRING, since it has 'EUR'",
        ),
        ("n,day\n1,\n2,ISO\n3,2024-01-31", "", "a.csv:3: `day` is STRING"),
        ("n::price\n0::EUR\n1::2.5\n", ", sep => '::'", "a.csv:2: `price` is STRING"),
        ("n,price\n0,EUR\n" + "1,2.5\n" * 5000, "", "a.csv:2: `price` is STRING"),
        ("n,price\n0,EUR\n1,2.5\n", ", schemaHints => 'price STRING'", ""),
        ("n,room\n0,hall\n1,12\n2,attic\n", "", ""),
        ("n,room\n0,hall\n1,012\n", "", ""),
        ("n,room\n0,hall\n1,\n", "", ""),
    ],
    ids=range(8),
)
def test_a_row_of_units_is_named(
    lakehouse: Lakehouse, text: str, options: str, notice: str
) -> None:
    rows, notices = query(lakehouse, text, options)
    assert isinstance(rows[-1][1] or "", str)
    assert notice in notices and notices.count("is STRING") == bool(notice)


def test_random_spellings_keep_their_value(lakehouse: Lakehouse) -> None:
    rng = random.Random(5)
    patterns = ["%Y/%m/%d", "%Y.%m.%d", "%d %b %Y", "%-d-%B-%Y", "%b %-d, %Y", "%Y-%b-%d"]
    lines, expected = ["amount;day"], []
    for _ in range(2000):
        amount = rng.randint(-(10**11), 10**11) // 10 ** rng.randint(0, 11) / 100
        day = date(1990, 1, 1) + timedelta(rng.randint(0, 20_000))
        grouped = f"{amount:_.2f}".replace(".", ",").replace("_", rng.choice(["", ".", "\u00a0"]))
        lines.append(f"{grouped};{day.strftime(rng.choice(patterns))}")
        expected.append((amount, day.isoformat()))
    assert query(lakehouse, "\n".join(lines))[0] == expected


def test_sparks_reader_goes_by_position_when_told_to(lakehouse: Lakehouse) -> None:
    view = "CREATE TEMPORARY VIEW v (a STRING, b STRING) USING csv OPTIONS (path 'a.csv', {});"
    lakehouse.write("a.csv", "b,x\n1,2\n")
    assert "enforceSchema" in lakehouse.sql_error(view.format("header 'true'") + "SELECT * FROM v")
    enforced = view.format("header 'true', enforceSchema 'true'")
    assert lakehouse.rows(enforced + "SELECT * FROM v") == [("1", "2")]


def test_copy_into_finds_the_tables_names(lakehouse: Lakehouse) -> None:
    lakehouse.write("in/a.csv", SAVED["header-spaces"])
    assert sorted(lakehouse.rows(READERS["copy"].format("in"))) == ROWS


def test_rows_of_nulls_that_were_written_come_back(lakehouse: Lakehouse) -> None:
    assert query(lakehouse, "a,b\n,\n", name="part-00000-x-c000.csv")[0] == [(None, None)]


def test_json_over_several_lines(lakehouse: Lakehouse) -> None:
    records = [{"id": 1, "day": "2024/01/02"}, {"id": 2, "day": "31 Dec 2024"}]
    lakehouse.write("in/a.json", "\ufeff" + json.dumps(records, indent=2).replace("\n", "\r\n"))
    lakehouse.write("in/b.json", "".join(json.dumps(record, indent=1) for record in records))
    lakehouse.write("in/c.json", json.dumps(records))
    assert lakehouse.rows("""
        CREATE TEMPORARY VIEW v (id INT, day DATE) USING json OPTIONS (path 'in');
        CREATE TABLE t (id INT, day DATE); COPY INTO t FROM 'in' FILEFORMAT = JSON;
        SELECT id, day, count(*) FROM (SELECT * FROM v UNION ALL SELECT * FROM t
            UNION ALL SELECT * FROM read_files('in', schema => 'id INT, day DATE'))
        GROUP BY ALL ORDER BY id""") == [(1, "2024-01-02", 9), (2, "2024-12-31", 9)]


def test_a_file_that_is_open_for_writing_waits(lakehouse: Lakehouse) -> None:
    pipeline = Pipeline(
        lakehouse, "CREATE STREAMING TABLE s AS SELECT * FROM STREAM read_files('${landing}')"
    )
    copy = "COPY INTO t FROM 'landing' FILEFORMAT = CSV FORMAT_OPTIONS ('header' = 'true')"
    lakehouse.write("landing/a.csv", "n\n1\n")
    with (lakehouse.root / "landing" / "b.csv").open("w") as growing:
        print("n\n12", end="", file=growing, flush=True)
        assert "b.csv is still being written" in pipeline.run()
        script = f"CREATE TABLE t (n INT); {copy}; SELECT * FROM read_files('landing')"
        notices = lakehouse.run("sql", "-e", script).stderr
        assert "waits for a later run" in notices and "its end may be missing" in notices
        print("34", file=growing)
    pipeline.run()
    lakehouse.sql(copy)
    assert pipeline.rows("s", "n") == pipeline.rows("t") == [(1,), (1234,)]
