"""The limits of docs/limits.md that take large inputs to reach. The caps leave room for time and
memory in proportion to the input, and no more."""

import gzip
import subprocess

import grpc
import pytest
from conftest import Lakehouse, Server
from limits import caps, landed, listed, run_capped

MIB = 1 << 20
RECORDS = {"a.json": ('{"a":"', '"}\n'), "a.csv": ("a\n", "\n")}


@pytest.mark.parametrize("name", RECORDS)
def test_size_of_a_record(lakehouse: Lakehouse, name: str) -> None:
    def length(size: int) -> str:
        start, end = RECORDS[name]
        rows = landed(lakehouse, name, [start, "x" * size, end], ", schema => 'a STRING'")
        return run_capped(lakehouse, f"SELECT octet_length(a) FROM {rows}", 10, 1024)

    assert length(127 * MIB) == str(127 * MIB)
    assert "128 MiB" in length(130 * MIB)


def test_a_compressed_record_is_not_unpacked_whole(lakehouse: Lakehouse) -> None:
    path = lakehouse.write("a.json.gz", gzip.compress(b"[" * (16 * MIB)) * 256)
    sql = f"SELECT count(*) FROM read_files('{path}', format => 'text')"
    assert "128 MiB" in run_capped(lakehouse, sql, 10, 1024)


def test_size_of_a_script_and_a_statement(lakehouse: Lakehouse) -> None:
    assert run_capped(lakehouse, " " * (255 * MIB) + "SELECT 1", 10, 1024) == "1"
    assert "at most 256 MiB" in run_capped(lakehouse, " " * (257 * MIB) + "SELECT 1", 10, 1024)
    assert "at most 5000000 words" in run_capped(lakehouse, "SELECT 1" + ",1" * (8 * MIB), 10, 1024)


def test_most_columns(lakehouse: Lakehouse) -> None:
    table = f"CREATE TABLE t ({listed(50000, 'c# INT')}); SELECT count(c49999) FROM t"
    assert run_capped(lakehouse, table, 20, 1024) == "0"
    query = f"SELECT sum(c49999) FROM (SELECT {listed(50000, '# c#')})"
    assert run_capped(lakehouse, query, 20, 1024) == "49999"


def test_length_of_a_line_in_a_log(lakehouse: Lakehouse) -> None:
    lakehouse.sql("CREATE TABLE t AS SELECT 1 a")

    def read(size: int) -> str:
        commit = lakehouse.table_path("t") / f"_delta_log/{1:020}.json"
        commit.write_text(f'{{"commitInfo":{{"note":"{"x" * size}"}}}}\n')
        return run_capped(lakehouse, "SELECT a FROM t", 10, 1024)

    assert read(63 * MIB) == "1"
    assert "longer than 64 MiB" in read(64 * MIB)


def test_size_of_a_request(lakehouse: Lakehouse) -> None:
    with Server(lakehouse) as server, grpc.insecure_channel(f"127.0.0.1:{server.port}") as channel:
        subprocess.run([*caps(10, 1024), f"--pid={server.process.pid}"], check=True)
        call = channel.unary_unary("/spark.connect.SparkConnectService/Config")
        with pytest.raises(grpc.RpcError, match="256 MiB at most"):
            call(bytes(300 * MIB), metadata=[("authorization", f"Bearer {server.token}")])
