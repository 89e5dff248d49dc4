"""Streams over landing files, through `lochan run`."""

import json
import shutil
from typing import Any

import pyarrow
import pyarrow.parquet
import pytest
from conftest import Lakehouse


class Loader:
    """A pipeline that streams root/landing into the table `t`."""

    def __init__(self, lakehouse: Lakehouse, options: str = "", form: str = "json") -> None:
        self.lakehouse = lakehouse
        self.form = form
        self.landed = 0
        (lakehouse.root / "landing").mkdir(exist_ok=True)
        source = f"read_files('${{landing}}', format => '{form}'{', ' if options else ''}{options})"
        self.spec = lakehouse.project(f"CREATE STREAMING TABLE t AS SELECT * FROM STREAM {source}")

    def land(self, *lines: str, folder: str = ".") -> None:
        self.landed += 1
        self.lakehouse.write(f"landing/{folder}/{self.landed}.{self.form}", "\n".join(lines))

    def run(self, status: int = 0) -> str:
        return self.lakehouse.run("run", "--spec", self.spec, status=status).stderr

    def load(self, *lines: str) -> str:
        self.land(*lines)
        return self.run()

    def rows(self, columns: str) -> list[tuple[Any, ...]]:
        return self.lakehouse.rows(f"SELECT {columns} FROM t ORDER BY 1")

    def types(self) -> dict[str, str]:
        rows = self.lakehouse.sql("DESCRIBE QUERY SELECT * FROM t")
        return {row["col_name"]: row["data_type"] for row in rows}


def test_new_columns_are_added_in_the_same_run(lakehouse: Lakehouse) -> None:
    loader = Loader(lakehouse)
    loader.load('{"id":1,"u":{"a":1}}')
    loader.load('{"id":2,"tier":"gold","u":{"b":true}}', '{"id":"three"}')
    loader.run()
    rescued = {"id": "three", "_file_path": str(lakehouse.root / "landing" / "2.json")}
    assert loader.rows("id, tier, u.b, _rescued_data") == [
        (None, None, None, json.dumps(rescued, separators=(",", ":"))),
        (1, None, None, None),
        (2, "gold", True, None),
    ]
    assert list(loader.types()) == ["id", "u", "_rescued_data", "tier"]


@pytest.mark.parametrize(
    ("form", "first", "second"),
    [("json", ['{"id":1}'], ['{"id":2,"x":"new"}']), ("csv", ["id", "1"], ["x,id", "new,2"])],
)
@pytest.mark.parametrize("mode", ["addNewColumns", "rescue", "none", "failOnNewColumns"])
def test_evolution_modes(
    lakehouse: Lakehouse, mode: str, form: str, first: list[str], second: list[str]
) -> None:
    loader = Loader(lakehouse, f"schemaEvolutionMode => '{mode}'", form)
    loader.load(*first)
    loader.land(*second)
    if mode == "failOnNewColumns":
        assert "UNKNOWN_FIELD_EXCEPTION" in loader.run(status=1)
        assert loader.rows("id") == [(1,)]
        return
    loader.run()
    old, new = loader.rows("*")
    assert old[0] == 1 and not any(old[1:])
    if mode == "rescue":
        assert json.loads(new[1])["x"] == "new"
    else:
        assert new == {"addNewColumns": (2, None, "new"), "none": (2,)}[mode]


def test_a_number_that_must_widen_is_not_rescued(lakehouse: Lakehouse) -> None:
    loader = Loader(lakehouse, "schemaEvolutionMode => 'addNewColumnsWithTypeWidening'", "csv")
    loader.load("id,n", "1,1")
    loader.load("id,n", "2,x")
    assert loader.rows("id, n") == [(1, 1), (2, None)]
    loader.land("id,n", "5000000000,3")
    assert "cannot become BIGINT" in loader.run(status=1)
    lakehouse.run("run", "--spec", loader.spec, "--full-refresh-all")
    assert loader.rows("id") == [(1,), (2,), (5_000_000_000,)]


@pytest.mark.parametrize(
    ("form", "lines", "late"),
    [
        ("json", ['{"a":1,"b":null,"c":"padding padding"}'], '{"a":1.5,"b":7}'),
        ("csv", ["a,b,c", "1,,padding padding padding padding"], "1.5,7,"),
    ],
)
def test_a_wrong_guess_is_put_right_before_the_commit(
    lakehouse: Lakehouse, form: str, lines: list[str], late: str
) -> None:
    loader = Loader(lakehouse, form=form)
    loader.load(*lines, '{"a":' if form == "json" else '1,"', *lines[-1:] * 79_999, late)
    assert loader.rows("count(*), sum(a), sum(b), count(_rescued_data)") == [
        (80_001, 80_001.5, 7, 0)
    ]
    assert loader.types()["b"] != "string"
    assert lakehouse.rows("SELECT count(*) FROM rejected_rows('t')") == [(1,)]


def test_an_empty_folder(lakehouse: Lakehouse) -> None:
    loader = Loader(lakehouse)
    assert str(lakehouse.root / "landing") in loader.run(status=1)
    loader = Loader(lakehouse, "schema => 'id INT, day DATE'")
    loader.run()
    assert loader.rows("id") == []
    loader.land('{"id":1}', folder="day=2024-01-31")
    loader.run()
    assert loader.rows("*") == [(1, "2024-01-31")]


def test_a_file_is_loaded_once_it_has_content(lakehouse: Lakehouse) -> None:
    loader = Loader(lakehouse)
    lakehouse.write("landing/slow.json", "")
    loader.load('{"id":1}')
    lakehouse.write("landing/slow.json", '{"id":2}')
    loader.run()
    lakehouse.write("landing/slow.json", '{"id":2}\n{"id":3}')
    assert all("slow.json has changed" in loader.run() for _ in range(2))
    assert loader.rows("id") == [(1,), (2,)]
    loader = Loader(lakehouse, "allowOverwrites => true")
    loader.run()
    loader.run()
    assert loader.rows("id") == [(1,), (2,), (2,), (3,)]


def test_existing_files_can_be_passed_over(lakehouse: Lakehouse) -> None:
    loader = Loader(lakehouse, "includeExistingFiles => false")
    loader.load('{"id":1}')
    loader.load('{"id":2}')
    assert loader.rows("id") == [(2,)]


def test_a_moved_lakehouse_loads_nothing_twice(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE VOLUME raw")
    source = "cloud_files('/Volumes/main/default/raw', 'json')"
    spec = lakehouse.project(f"CREATE STREAMING TABLE t AS SELECT * FROM {source}")
    lakehouse.write("home/Volumes/main/default/raw/a.json", '{"id":1,"u":{"a":[1]}}')
    lakehouse.run("run", "--spec", spec)
    lakehouse.env["LOCHAN_HOME"] = str(shutil.move(lakehouse.home, lakehouse.root / "moved"))
    lakehouse.run("run", "--spec", spec)
    assert lakehouse.rows("SELECT id, u FROM t") == [("1", '{"a":[1]}')]


def test_a_malformed_record_is_kept_with_its_place(lakehouse: Lakehouse) -> None:
    loader = Loader(lakehouse)
    loader.load('{"id":1}', "", '{"id":2', '{"id":3}')
    assert loader.rows("id") == [(1,), (3,)]
    (rejected,) = lakehouse.rows("SELECT * FROM rejected_rows('t')")
    assert '{"id":2' in rejected and 3 in rejected and "1.json" in str(rejected)


def test_parquet_gains_columns(lakehouse: Lakehouse) -> None:
    loader = Loader(lakehouse, form="parquet")
    for name, columns in [("a", {"id": [1]}), ("b", {"id": [2], "tier": ["gold"]})]:
        path = lakehouse.write(f"landing/{name}.parquet", "")
        pyarrow.parquet.write_table(pyarrow.table(columns), path)
        loader.run()
    loader.run()
    assert loader.rows("id, tier") == [(1, None), (2, "gold")]
