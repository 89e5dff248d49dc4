"""Spark Connect's port: TLS, and its limits for silent, slow and oversized clients."""

import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import grpc
import pytest
from conftest import Server

METHOD = "/spark.connect.SparkConnectService/Config"


def test_a_client_without_the_token_is_dropped(server, spark):
    address = ("127.0.0.1", server.port)
    with socket.create_connection(address, 60) as silent, socket.create_connection(address) as slow:
        with pytest.raises(OSError):
            for byte in b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n\0\1\0\xfa\0\0\0\0\0" + bytes(100):
                slow.sendall(bytes([byte]))
                time.sleep(0.5)
        with suppress(ConnectionResetError):
            while silent.recv(1000):
                pass
    assert spark.range(3).count() == 3


def test_wrong_and_oversized_requests_are_refused(server, spark):
    token = [("authorization", f"Bearer {server.token}")]
    with grpc.insecure_channel(f"127.0.0.1:{server.port}") as channel:
        for request, metadata, code in [
            (b"", [], grpc.StatusCode.UNAUTHENTICATED),
            (b"\xff" * 100, token, grpc.StatusCode.INTERNAL),
            (bytes(257 << 20), token, grpc.StatusCode.RESOURCE_EXHAUSTED),
        ]:
            with pytest.raises(grpc.RpcError) as refusal:
                channel.unary_unary(METHOD)(request, metadata=metadata, timeout=120)
            assert refusal.value.code() == code
    assert spark.range(3).count() == 3


CLIENT = """
import os, sys
from pyspark.sql import SparkSession
spark = SparkSession.builder.remote(sys.argv[1]).create()
wide = spark.createDataFrame([("x" * 3000000,)], "s string").crossJoin(spark.range(5))
print(sum(len(row.s) for row in wide.collect()))
spark.range(3).write.saveAsTable("source")
writer = spark.readStream.table("source").writeStream.trigger(availableNow=True)
writer.foreachBatch(lambda rows, _: rows.write.saveAsTable("copy")).start().awaitTermination()
print(spark.table("copy").count(), flush=True)
os._exit(0)
"""


def test_spark_connect_over_tls(lakehouse):
    assert "needs TLS" in lakehouse.run("serve", "--host", "0.0.0.0", status=2).stderr
    lakehouse.run("serve", "--tls-cert", "cert.pem", status=2)
    make = "req -x509 -newkey rsa:2048 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost"
    openssl = Path(sys.executable).with_name("openssl")
    subprocess.run([openssl, *make.split()], cwd=lakehouse.root, check=True, capture_output=True)
    wrong = lakehouse.run("serve", "--tls-cert", "cert.pem", "--tls-key", "cert.pem", status=1)
    assert "INVALID_CERTIFICATE" in wrong.stderr
    with Server(lakehouse, "--tls-cert", "cert.pem", "--tls-key", "key.pem") as served:
        with socket.create_connection(("127.0.0.1", served.port)) as plain:
            plain.sendall(b"PRI * HTTP/2.0\r\n\r\nSM\r\n\r\n")
            assert plain.recv(1) in (b"", b"\x15")  # the end, or TLS's alert
        done = subprocess.run(
            [sys.executable, "-c", CLIENT, served.url + ";use_ssl=true"],
            env=lakehouse.env | {"GRPC_DEFAULT_SSL_ROOTS_FILE_PATH": "cert.pem"},
            cwd=lakehouse.root,
            capture_output=True,
            text=True,
            timeout=120,
        )
    assert done.stdout.split() == ["15000000", "3"], done.stderr
