"""COPY INTO loads each file once."""

from concurrent.futures import ThreadPoolExecutor

from conftest import Lakehouse

EVOLVE = "COPY_OPTIONS ('mergeSchema' = 'true')"
HEADER = "FORMAT_OPTIONS ('header' = 'true')"


def copy(lakehouse: Lakehouse, clauses: str, source: str = "'{}'") -> int:
    source = source.format(lakehouse.root / "in")
    (row,) = lakehouse.sql(f"COPY INTO t FROM {source} FILEFORMAT = {clauses}")
    return int(row["num_inserted_rows"])


def column(lakehouse: Lakehouse, name: str) -> list[object]:
    return [row[name] for row in lakehouse.sql("SELECT * FROM t ORDER BY n")]


def test_a_table_without_columns_gains_them(lakehouse: Lakehouse) -> None:
    lakehouse.write("in/a.json", '{"n": 1}\n')
    lakehouse.sql("CREATE TABLE t")
    load = f"COPY INTO t FROM '{lakehouse.root}/in' FILEFORMAT = JSON"
    assert "mergeSchema" in lakehouse.sql_error(load)
    assert "WITHOUT_COLUMNS" in lakehouse.sql_error("SELECT * FROM t")
    assert [copy(lakehouse, f"JSON {EVOLVE}") for _ in range(2)] == [1, 0]
    lakehouse.write("in/b.json", '{"n": 2, "s": "x"}\n')
    assert "mergeSchema" in lakehouse.sql_error(load)
    assert copy(lakehouse, f"JSON {EVOLVE}") == 1
    assert column(lakehouse, "s") == [None, "x"]
    assert len(lakehouse.sql("DESCRIBE HISTORY t")) == 3
    assert copy(lakehouse, "JSON COPY_OPTIONS ('force' = 'true')") == 2
    lakehouse.sql("CREATE OR REPLACE TABLE t (n INT, s STRING)")
    assert copy(lakehouse, "JSON") == 2


def test_files_are_known_however_they_are_chosen(lakehouse: Lakehouse) -> None:
    for n, name in enumerate(["a", "b", "c", "d"]):
        lakehouse.write(f"in/{name}.csv", f"s,n\n{name},{n}\n" if n % 2 else f"n,s\n{n},{name}\n")
    lakehouse.sql("CREATE TABLE t (n INT, s STRING)")
    assert copy(lakehouse, f"CSV FILES = ('a.csv', 'b.csv', 'a.csv') {HEADER}") == 2
    assert copy(lakehouse, f"CSV PATTERN = '[a-c].csv' {HEADER}") == 1
    select = "(SELECT n::INT * 10 AS n, _metadata.file_name AS s FROM '{}')"
    assert copy(lakehouse, f"CSV {HEADER}", select) == 1
    assert column(lakehouse, "s") == ["a", "b", "c", "d.csv"]


def test_a_bad_file_loads_nothing(lakehouse: Lakehouse) -> None:
    lakehouse.write("in/a.json", '{"n": 1}\n')
    lakehouse.sql("CREATE TABLE t (n INT)")
    load = f"COPY INTO t FROM '{lakehouse.root}/in' FILEFORMAT = JSON"
    for text, said in [('{"n": 2.5}', "FAILED_TO_MERGE"), ('{"n": ', "MALFORMED")]:
        lakehouse.write("in/b.json", text)
        assert said in lakehouse.sql_error(load)
    lakehouse.write("in/b.json", '{"n": 2}')
    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(lambda _: copy(lakehouse, "JSON"), range(3))) == [0, 0, 2]
