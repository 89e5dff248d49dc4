"""`lochan serve` and PostgreSQL, on loopback, for the benchmarks that need a server."""

import http.client
import json
import os
import re
import socket
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import psycopg
from timing import LOCHAN, ROOT, environment

POSTGRES = ROOT / ".env-services" / "bin"
PASSWORD = os.urandom(12).hex()

Connection = psycopg.Connection[Any]


def connect(port: int, database: str) -> Connection:
    return psycopg.connect(
        f"postgresql://owner:{PASSWORD}@127.0.0.1:{port}/{database}", autocommit=True
    )


@contextmanager
def running(command: list[str | Path], ready: str, **options: Any) -> Iterator[tuple[int, str]]:
    """Gives the server's process id, and what it printed up to the line that has `ready`."""
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as server:
        try:
            assert server.stderr
            said = ""
            while ready not in said:
                said += (line := server.stderr.readline())
                if not line:
                    raise RuntimeError(f"{command[0]} did not start:\n{said}")
            threading.Thread(target=server.stderr.read, daemon=True).start()
            yield server.pid, said
        finally:
            server.terminate()


@dataclass
class Served:
    pid: int
    web_port: int
    pg_port: int
    connect_port: int

    def connect(self) -> Connection:
        return connect(self.pg_port, "main")

    @property
    def spark_url(self) -> str:
        return f"sc://localhost:{self.connect_port}/;token={PASSWORD}"


@contextmanager
def serve(home: Path, *arguments: str | Path) -> Iterator[Served]:
    command = [LOCHAN, "serve", "--port=0", "--pg-port=0", "--connect-port=0", *arguments]
    with running(command, "sc://", env=environment(home) | {"LOCHAN_TOKEN": PASSWORD}) as started:
        pid, said = started
        schemes = ("https?", "postgresql", "sc")
        yield Served(pid, *(int(re.findall(rf"{name}://\S+:(\d+)", said)[0]) for name in schemes))


class Browser:
    """Asks the web UI's paths as its pages do: on one connection, with a cookie."""

    def __init__(self, served: Served) -> None:
        self.connection = http.client.HTTPConnection("127.0.0.1", served.web_port)
        self.headers = {"Content-Type": "application/json"}
        self.post("sign-in", user="owner", password=PASSWORD)

    def send(self, method: str, path: str, body: str | None = None) -> bytes:
        self.connection.request(method, path, body, self.headers)
        response = self.connection.getresponse()
        content = response.read()
        if response.status != 200:
            raise RuntimeError(f"{path} failed: {content!r}")
        if cookie := response.getheader("Set-Cookie"):
            self.headers["Cookie"] = cookie.partition(";")[0]
        return content

    def get(self, call: str, **values: object) -> Any:
        return json.loads(self.send("GET", f"/api/{call}?{urlencode(values)}"))

    def post(self, call: str, **values: object) -> Any:
        return json.loads(self.send("POST", f"/api/{call}", json.dumps(values)))

    def rows(self, sql: str) -> list[list[str | None]]:
        rows: list[list[str | None]] = self.post("sql", sql=sql)["rows"]
        return rows


def make_certificate(folder: Path) -> tuple[Path, Path]:
    certificate, key = folder / "cert.pem", folder / "key.pem"
    request = ["req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=localhost"]
    subprocess.run(
        ["openssl", *request, "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    return certificate, key


@contextmanager
def postgres(tls: bool = False) -> Iterator[int]:
    """Gives the port of a new PostgreSQL, whose database is `postgres`."""
    user = "nobody" if os.geteuid() == 0 else None  # it refuses to run as root
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "password").write_text(PASSWORD)
        settings = ["--shared_buffers=512MB", "--fsync=off", "--timezone=UTC", "--lc_messages=C"]
        if tls:
            certificate, key = make_certificate(folder)
            settings += ["--ssl=on", f"--ssl_cert_file={certificate}", f"--ssl_key_file={key}"]
        if user:
            subprocess.run(["chown", "-R", user, folder], check=True)
        create = ["-Ddata", "-Uowner", "-Ascram-sha-256", "--pwfile=password", "-NEUTF8"]
        subprocess.run(
            [POSTGRES / "initdb", *create], user=user, cwd=folder, check=True, capture_output=True
        )
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        place = ["-Ddata", "-h127.0.0.1", f"-p{port}", f"-k{folder}"]
        with running(
            [POSTGRES / "postgres", *place, *settings], "ready to accept", user=user, cwd=folder
        ):
            yield port
