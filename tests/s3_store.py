"""A real MinIO on loopback, and a proxy in front of it that counts requests and spoils some."""

import http.client
import socket
import subprocess
import threading
import time
import uuid
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import unquote

from conftest import ROOT, Lakehouse, Row
from pyarrow import fs

KEY, SECRET = "lochan-test-key", "s3cr3t/of+the=tests"


class Minio:
    """Runs until the end of a `with` block. With `tls`, `certificate` is what to trust."""

    def __init__(self, folder: Path, tls: bool = False, region: str = "us-east-1") -> None:
        with socket.create_server(("127.0.0.1", 0)) as free:
            self.port = free.getsockname()[1]
        self.url = f"http{'s' * tls}://127.0.0.1:{self.port}"
        self.region, self.certificate = region, folder / "certs/public.crt"
        self.certificate.parent.mkdir(parents=True)
        if tls:
            request = "req -x509 -newkey rsa:2048 -nodes -days 2 -subj /CN=minio -addext "
            request += "subjectAltName=IP:127.0.0.1 -keyout private.key -out public.crt"
            command = [ROOT / ".env/bin/openssl", *request.split()]
            subprocess.run(command, cwd=self.certificate.parent, check=True, capture_output=True)
        settings = {"ROOT_USER": KEY, "ROOT_PASSWORD": SECRET, "UPDATE": "off", "BROWSER": "off"}
        settings |= {"DOMAIN": "localhost", "SITE_REGION": region, "CI_CD": "on"}
        command = [ROOT / ".env-services/bin/minio", "server", folder / "data", "--quiet"]
        command += ["--address", f"127.0.0.1:{self.port}", "--certs-dir", self.certificate.parent]
        self.process = subprocess.Popen(
            command,
            env={f"MINIO_{name}": value for name, value in settings.items()}
            | {"HOME": str(folder)},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        self.files = fs.S3FileSystem(
            access_key=KEY,
            secret_key=SECRET,
            endpoint_override=self.url,
            region=region,
            allow_bucket_creation=True,
            tls_ca_file_path=str(self.certificate) if tls else None,
        )

    def __enter__(self) -> "Minio":
        deadline = time.monotonic() + 60
        while True:
            try:
                self.files.create_dir("first")
                return self
            except OSError:
                if self.process.poll() is not None or time.monotonic() > deadline:
                    self.__exit__()
                    raise
                time.sleep(0.1)

    def __exit__(self, *_: object) -> None:
        self.process.kill()
        self.process.wait()


class Bucket:
    """A new bucket, which the lakehouse's commands can reach. It prints as its URL."""

    def __init__(self, minio: Minio, lakehouse: Lakehouse) -> None:
        self.minio, self.name = minio, f"b{uuid.uuid4().hex[:12]}"
        minio.files.create_dir(self.name)
        self.options = {
            "AWS_ACCESS_KEY_ID": KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET,
            "AWS_ENDPOINT_URL": minio.url,
            "AWS_REGION": minio.region,
        }
        self.admit(lakehouse)

    def admit(self, lakehouse: Lakehouse) -> Lakehouse:
        for name in [name for name in lakehouse.env if name.startswith("AWS_")]:
            del lakehouse.env[name]
        lakehouse.root.mkdir(exist_ok=True)
        lakehouse.env |= self.options | {
            "AWS_EC2_METADATA_DISABLED": "true",
            "AWS_CONFIG_FILE": str(lakehouse.root / "aws/config"),
            "AWS_SHARED_CREDENTIALS_FILE": str(lakehouse.root / "aws/credentials"),
            "no_proxy": "*",
        }
        return lakehouse

    def __str__(self) -> str:
        return f"s3://{self.name}"

    def put(self, key: str, content: str | bytes) -> None:
        with self.minio.files.open_output_stream(f"{self.name}/{key}", compression=None) as out:
            out.write(content.encode() if isinstance(content, str) else content)

    def get(self, key: str) -> bytes:
        with self.minio.files.open_input_file(f"{self.name}/{key}") as opened:
            return opened.read()

    def keys(self, folder: str = "") -> list[str]:
        below = fs.FileSelector(f"{self.name}/{folder}", allow_not_found=True, recursive=True)
        found = self.minio.files.get_file_info(below)
        return sorted(info.path.split("/", 1)[1] for info in found if info.is_file)

    def table(self, folder: str) -> Any:
        from deltalake import DeltaTable

        return DeltaTable(f"{self}/{folder}", storage_options=self.delta_options())

    def delta_options(self) -> dict[str, str]:
        return self.options | {"AWS_ALLOW_HTTP": "true"}

    def rows(self, folder: str) -> list[Row]:
        """A table as delta-rs reads it."""
        import pyarrow
        from deltalake import QueryBuilder

        reader = QueryBuilder().register("t", self.table(folder)).execute("SELECT * FROM t")
        return pyarrow.table(reader.read_all()).to_pylist()


class Request(NamedTuple):
    method: str
    path: str  # with its query
    headers: Any

    @property
    def is_commit(self) -> bool:
        return self.method == "PUT" and "_delta_log/0" in self.path and self.path.endswith(".json")


class _Relay(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: "Proxy"

    def setup(self) -> None:
        super().setup()
        self.server.connections += 1
        self.store = http.client.HTTPConnection("127.0.0.1", self.server.minio.port)

    def finish(self) -> None:
        self.store.close()
        super().finish()

    def answer(self, status: int, headers: Any, body: bytes, is_cut: bool = False) -> None:
        self.send_response_only(status)
        kept = {name.lower(): value for name, value in headers}
        kept.pop("transfer-encoding", None)
        for name, value in ({"content-length": str(len(body))} | kept).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body[: len(body) // 2] if is_cut else body)
        self.close_connection = is_cut

    def relay(self) -> None:
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        request = Request(self.command, unquote(self.path), self.headers)
        with self.server.lock:
            self.server.requests.append(request)
            fault = self.server.spoil(request)
        if isinstance(fault, int):
            said = f"<Error><Code>Trouble</Code><Message>{self.headers}</Message></Error>"
            self.answer(fault, [], said.encode())
            return
        self.store.request(self.command, self.path, body or None, dict(self.headers))
        reply = self.store.getresponse()
        content = reply.read()
        if fault == "drop":
            self.close_connection = True
        elif fault == "mask":
            self.answer(500, [], b"")
        elif fault == "lenient" and reply.status == 412:
            self.answer(200, [], b"")
        else:
            self.answer(reply.status, reply.getheaders(), content, fault == "cut")

    do_GET = do_PUT = do_POST = do_HEAD = do_DELETE = relay

    def log_message(self, *_: Any) -> None:
        pass


class Proxy(ThreadingHTTPServer):
    """`spoil` gives, for each request, None or a fault: a status to answer with, quoting the
    request; or, after the store has acted, "drop" for no reply, "mask" for a 500, "cut" for half a
    reply, or "lenient" for success in place of a failed condition."""

    request_queue_size = 128

    def __init__(self, minio: Minio) -> None:
        super().__init__(("127.0.0.1", 0), _Relay)
        self.minio, self.url = minio, f"http://127.0.0.1:{self.server_port}"
        self.spoil: Callable[[Request], int | str | None] = lambda request: None
        self.requests: list[Request] = []
        self.connections, self.lock = 0, threading.Lock()
        threading.Thread(target=self.serve_forever, args=[0.02], daemon=True).start()

    def handle_error(self, *_: Any) -> None:
        """A client that is killed breaks its connections."""

    def __exit__(self, *_: object) -> None:
        self.shutdown()
        self.server_close()
