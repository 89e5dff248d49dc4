"""The Spark Connect client against servers that are not Spark: ours, and bare sockets."""

import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from conftest import Server

# Our own server passes the first call, and then refuses one of Spark's settings.
ADMITTED = "the setting spark.sql."


def failure(lakehouse, address):
    spec = lakehouse.project("CREATE MATERIALIZED VIEW v AS SELECT id FROM range(3)")
    said = lakehouse.run("run", "--spec", spec, "--engine", address, status=None)
    assert said.returncode in (1, 2) and "hush" not in said.stdout + said.stderr
    return said.stderr


@pytest.mark.parametrize(
    ("address", "problem"),
    [
        ("sc://127.0.0.1:0/;token=hush", "no port"),
        ("sc://127.0.0.1:PORT;token=hush", "no port"),
        ("sc://:PORT/;token=hush", "no host"),
        ("sc://127.0.0.1:PORT/hush", "a path"),
        ("sc://127.0.0.1:PORT/;token=hush%0d%0a", "printable"),
        ("sc://127.0.0.1:PORT/;use_ssl=hush", "use_ssl=true or"),
        ("sc://0.0.0.0:PORT/;token=hush;use_ssl=false", "show the token"),
    ],
)
def test_a_wrong_address_is_refused_without_being_shown(lakehouse, closed_port, address, problem):
    assert problem in failure(lakehouse, address.replace("PORT", str(closed_port)))


def test_the_token_and_the_certificate_are_checked(lakehouse):
    make = "req -x509 -newkey ed25519 -nodes -keyout key.pem -out cert.pem -subj /CN=localhost"
    openssl = Path(sys.executable).with_name("openssl")
    subprocess.run([openssl, *make.split()], cwd=lakehouse.root, check=True, capture_output=True)
    with Server(lakehouse, "--tls-cert", "cert.pem", "--tls-key", "key.pem") as served:
        secure = f"{served.url};use_ssl=true"
        assert "does not speak gRPC without TLS" in failure(lakehouse, served.url)
        assert "certificate cannot be trusted" in failure(lakehouse, secure)
        lakehouse.env["GRPC_DEFAULT_SSL_ROOTS_FILE_PATH"] = "cert.pem"
        assert "mismatch" in failure(lakehouse, secure.replace("localhost", "127.0.0.1"))
        assert "[UNAUTHENTICATED]" in failure(lakehouse, secure.replace(served.token, "hush"))
        assert ADMITTED in failure(lakehouse, secure)


@pytest.mark.parametrize(
    ("answer", "problem"),
    [
        (b"HTTP/1.1 400 Bad Request\r\n\r\n", "does not speak gRPC"),
        (bytes([0, 0, 0, 4, 0, 0, 0, 0, 0]), "the connection was lost"),  # after its settings
    ],
)
def test_a_server_that_hangs_up(lakehouse, answer, problem):
    def serve():
        with listener.accept()[0] as client:
            client.recv(1 << 16)
            client.sendall(answer)
            client.shutdown(socket.SHUT_WR)
            while client.recv(1 << 16):
                pass

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=serve, daemon=True).start()
        said = failure(lakehouse, f"sc://127.0.0.1:{listener.getsockname()[1]}/;token=hush")
    assert "[CONNECTION_FAILED]" in said and problem in said
