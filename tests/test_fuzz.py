"""Runs the fuzzers' targets on their seeds, and holds what the fuzzers have found."""

import io
import json
import struct
import subprocess
from typing import Any

import pyarrow
import pytest
from conftest import LOCHAN, Lakehouse
from fuzz import seeds
from pyspark.sql.connect import proto


@pytest.mark.parametrize("target", seeds.TARGETS)
def test_seeds(lakehouse: Lakehouse, target: str) -> None:
    made = seeds.connect(lakehouse, 9) if target == "connect" else seeds.TARGETS[target](lakehouse)
    paths = [str(lakehouse.write(f"seeds/{number}", seed)) for number, seed in enumerate(made)]
    done = subprocess.run(
        [LOCHAN.with_name("fuzz"), f"--target={target}", *paths],
        cwd=lakehouse.root,
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert paths and done.stdout.splitlines() == paths, done.stdout[-200:] + done.stderr
    assert (done.returncode, done.stderr) == (0, "")


def test_json_text_too_short_for_base64(lakehouse: Lakehouse) -> None:
    texts = ["Y", "\0Q==", "", "YQ=="]
    path = lakehouse.write("a.json", "".join(json.dumps({"b": text}) + "\n" for text in texts))
    query = f"SELECT hex(b) FROM read_files('{path}', schema => 'b BINARY', mode => 'PERMISSIVE')"
    done = lakehouse.run("sql", "--format=plain", stdin=query)
    assert done.stdout.splitlines()[1:] == ["NULL", "NULL", "", "61"]
    assert "CRITICAL" not in done.stderr


def test_an_encoding_that_does_not_suit_its_column(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t AS SELECT id FROM range(50000)")
    table = lakehouse.table_path("t")
    [log], [data] = table.glob("_delta_log/*.json"), table.glob("*.parquet")
    log.write_bytes(seeds.unsealed(log.read_bytes()).replace(b"long", b"double"))
    as_long, as_double = b"\x15\x04\x25\x02\x18\x02id", b"\x15\x0a\x25\x02\x18\x02id"
    assert as_long in data.read_bytes()
    data.write_bytes(seeds.unsealed(data.read_bytes()).replace(as_long, as_double))
    assert "FAILED_READ_FILE" in lakehouse.sql_error("CREATE TABLE u AS SELECT id + 1 n FROM t")


@pytest.mark.parametrize(
    "claim",
    [
        {"size": 2**63 - 1},
        {"size": -1},
        {"stats": f'{{"numRecords":{2**63 - 1}}}'},
        {"deletionVector": {"storageType": "i", "pathOrInlineDv": "", "cardinality": -(2**63)}},
    ],
)
def test_impossible_numbers_in_a_log(lakehouse: Lakehouse, claim: dict[str, Any]) -> None:
    lakehouse.sql("CREATE TABLE t AS SELECT 1 a")
    commit = lakehouse.table_path("t") / f"_delta_log/{1:020}.json"
    commit.write_text(json.dumps({"add": {"path": "a.parquet", **claim}}))
    assert "impossible size or count" in lakehouse.sql_error("SELECT count(*) FROM t")


def test_a_nested_value_in_replace(spark: Any) -> None:
    frame = spark.range(1).replace(0, 1)
    plan = frame._plan.to_proto(spark.client)
    plan.root.replace.replacements[0].old_value.array.SetInParent()
    with pytest.raises(Exception, match="an array, map or struct in fillna or replace"):
        spark.client.schema(plan)


@pytest.mark.parametrize("stated", [2**55, 2**33, 8016])
def test_an_arrow_body_longer_than_its_stream(spark: Any, stated: int) -> None:
    table, sink = pyarrow.table({"n": range(1000)}), io.BytesIO()
    with pyarrow.ipc.new_stream(sink, table.schema) as writer:
        writer.write_table(table)
    plan = spark.range(1)._plan.to_proto(spark.client)
    size = struct.Struct("<q").pack
    plan.root.local_relation.data = sink.getvalue().replace(size(8000), size(stated), 1)
    with pytest.raises(Exception, match="a message is longer than the stream"):
        spark.client.schema(plan)


@pytest.mark.parametrize("milliseconds", [-1, -(2**63), -(2**54) + 2**40])
def test_a_negative_timeout_has_passed(spark: Any, milliseconds: int) -> None:
    command = proto.Command()
    wait = command.streaming_query_manager_command.await_any_termination
    wait.timeout_ms = milliseconds
    _, results, _ = spark.client.execute_command(command)
    assert not results["streaming_query_manager_command_result"].await_any_termination.terminated


@pytest.mark.parametrize(
    ("query", "code"),
    [
        ("SELECT typed_literal('2024-01-31')", "UNRESOLVED_ROUTINE"),
        ("SELECT `TYPED_LITERAL`()", "UNRESOLVED_ROUTINE"),
        ("SELECT * FROM range(1) PIVOT (count(*) FOR id IN (`in`()))", "WRONG_NUM_ARGS"),
        ("SELECT * FROM range(1) PIVOT (count(*) FOR id IN (`:`()))", "WRONG_NUM_ARGS"),
    ],
)
def test_syntax_called_as_a_function(lakehouse: Lakehouse, query: str, code: str) -> None:
    assert code in lakehouse.sql_error(query)


def test_a_json_path_that_is_not_written_out(lakehouse: Lakehouse) -> None:
    query = """SELECT `:`('{"a": 1}', concat('$.', 'a')), `:`(NULL, NULL)"""
    assert lakehouse.rows(query) == [("1", None)]


def test_a_sign_without_a_number_in_a_policy(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t(a INT); CREATE FUNCTION f(x INT) RETURNS BOOLEAN RETURN x > 0")
    refusal = lakehouse.sql_error("ALTER TABLE t SET ROW FILTER f ON (negative())")
    assert "INVALID_POLICY_ARGUMENT" in refusal
