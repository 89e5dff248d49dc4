"""Fixtures that drive the real program against a scratch lakehouse."""

import atexit
import json
import os
import re
import socket
import sqlite3  # noqa: F401 (it needs a newer libstdc++ than the one that a wheel would load first)
import subprocess
import uuid
from collections.abc import Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import pytest

ROOT = Path(__file__).resolve().parent.parent
LOCHAN = Path(os.environ.get("LOCHAN", ROOT / "build" / "lochan")).resolve()

# No client of S3 may ask a cloud machine's metadata service for credentials.
os.environ["AWS_EC2_METADATA_DISABLED"] = "true"

Row = dict[str, Any]

# Goes before a command that is to get Ctrl-C, which a test run in the background ignores. Doing
# this with `preexec_fn` would fork the process, which can crash gRPC.
INTERRUPTIBLE = ["env", "--default-signal=INT"]

# pyspark can deadlock if one session is garbage-collected while another runs a query.
SESSIONS: list[Any] = []


def real_spark_environment() -> dict[str, str]:
    """For Spark with its JVM, which the settings that a Connect client leaves here would stop."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("SPARK_")}
    return kept | {"JAVA_HOME": str(ROOT / ".env-services/lib/jvm"), "SPARK_LOCAL_IP": "127.0.0.1"}


def comparable(value: Any) -> Any:
    """The value in a form that does not depend on which library read it."""
    if isinstance(value, dict):
        return [comparable(item) for item in value.values()]
    if isinstance(value, list | tuple):
        return [comparable(item) for item in value]
    if isinstance(value, float):
        return repr(value)
    return value.isoformat() if hasattr(value, "isoformat") else value


def read_delta(path: Path) -> list[Row]:
    """The rows of a Delta table in no fixed order, on which delta-rs and Polars must agree."""
    import polars
    import pyarrow
    from deltalake import DeltaTable, QueryBuilder

    reader = QueryBuilder().register("t", DeltaTable(str(path))).execute("SELECT * FROM t")
    rows: list[Row] = pyarrow.table(reader.read_all()).to_pylist()
    others = polars.read_delta(str(path)).to_arrow().to_pylist()
    assert sorted(repr(comparable(row)) for row in rows) == sorted(
        repr(comparable(row)) for row in others
    ), f"delta-rs and Polars disagree on {path}"
    return rows


def tuples(frame: Any) -> list[tuple[Any, ...]]:
    """A DataFrame's rows, sorted."""
    return sorted(tuple(row) for row in frame.collect())


@pytest.fixture
def closed_port() -> Iterator[int]:
    """A port of loopback that the test holds, and where nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


class Lakehouse:
    """A scratch folder, `root`, where commands run. The lakehouse is `home`, inside it."""

    def __init__(self, root: Path) -> None:
        self.root = root
        self.home = root / "home"
        self.program = LOCHAN
        self.env = os.environ | {"LOCHAN_HOME": str(self.home)}

    def run(
        self, *args: str | Path, status: int | None = 0, stdin: str = "", cwd: Path | None = None
    ) -> subprocess.CompletedProcess[str]:
        """Runs `lochan ARGS` and checks its exit status, unless `status` is None."""
        done = subprocess.run(
            [self.program, *args],
            env=self.env,
            cwd=cwd or self.root,
            input=stdin,
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert status in (None, done.returncode), f"exit status {done.returncode}\n{done.stderr}"
        assert "Sanitizer" not in done.stderr and "runtime error:" not in done.stderr, done.stderr
        return done

    def start(self, *args: str | Path) -> subprocess.Popen[str]:
        """Starts `lochan ARGS` without waiting for it."""
        pipe = subprocess.PIPE
        return subprocess.Popen(
            [*INTERRUPTIBLE, self.program, *args],
            env=self.env,
            cwd=self.root,
            stdout=pipe,
            stderr=pipe,
            text=True,
        )

    def sql(self, script: str) -> list[Row]:
        """The rows of the script's last statement, as `--format json` gives them."""
        output = self.run("sql", "--format", "json", stdin=script).stdout
        return [json.loads(line) for line in output.split("\n") if line]

    def rows(self, script: str) -> list[tuple[Any, ...]]:
        """The same as tuples. The columns need distinct names."""
        return [tuple(row.values()) for row in self.sql(script)]

    def sql_error(self, script: str) -> str:
        """What a script that must fail prints on stderr."""
        return self.run("sql", stdin=script, status=1).stderr

    def write(self, name: str | Path, content: str | bytes) -> Path:
        """Writes a file under `root`, making its folders."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def project(
        self,
        sources: str | Mapping[str, str],
        name: str = "project",
        conf: Mapping[str, str] | None = None,
        **spec: Any,
    ) -> Path:
        """Writes or rewrites a pipeline in `root/name`, and returns its spec for `--spec`.

        `sources` is SQL, or file names with their SQL. `${landing}` is `root/landing`.
        """
        files = {"pipeline.sql": sources} if isinstance(sources, str) else sources
        for file, text in files.items():
            self.write(f"{name}/transformations/{file}", text)
        settings = {
            "name": name,
            "libraries": [{"glob": {"include": "transformations/**"}}],
            "configuration": {"landing": str(self.root / "landing"), **(conf or {})},
        }
        return self.write(f"{name}/spark-pipeline.yml", json.dumps(settings | spec, indent=2))

    def table_path(self, name: str) -> Path:
        """The folder of a table; missing parts of its name are those of main.default."""
        parts = name.lower().split(".")
        return self.home.joinpath("Tables", *["main", "default"][: 3 - len(parts)], *parts)

    def read_table(self, name: str) -> list[Row]:
        return read_delta(self.table_path(name))


class Server:
    """`lochan serve` on a lakehouse, until the end of a `with` block.

    `port` is Spark Connect's, and `said` is what it printed as it started.
    """

    def __init__(self, lakehouse: Lakehouse, *arguments: str | Path) -> None:
        self.lakehouse = lakehouse
        self.token = lakehouse.env.setdefault("LOCHAN_TOKEN", uuid.uuid4().hex)
        self.process = lakehouse.start(
            "serve", "--port", "0", "--pg-port", "0", "--connect-port", "0", *arguments
        )
        said = ""
        assert self.process.stderr
        while not (found := re.search(r"sc://\S+:(\d+)", said)):
            said += (line := self.process.stderr.readline())
            assert line, said
        self.said, self.port = said, int(found[1])
        self.url = f"sc://localhost:{self.port}/;token={self.token}"
        self.output = ThreadPoolExecutor(1).submit(self.process.communicate)

    @property
    def web_port(self) -> int:
        return int(re.findall(r"https?://\S+:(\d+)", self.said)[0])

    @property
    def pg_port(self) -> int:
        return int(re.findall(r"postgresql://\S+:(\d+)", self.said)[0])

    def session(self, url: str | None = None) -> Any:
        from pyspark.sql import SparkSession

        SESSIONS.append(SparkSession.builder.remote(url or self.url).create())
        # At exit it would call the server, and for ten minutes if that has stopped.
        atexit.unregister(SESSIONS[-1].client._cleanup_ml_cache)
        return SESSIONS[-1]

    def __enter__(self) -> "Server":
        return self

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        errors = self.output.result(timeout=60)[1]
        assert self.process.returncode == 0, errors


@pytest.fixture(scope="session")
def server(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Server]:
    """One server for many tests; `server.lakehouse` runs commands on the same tables."""
    with Server(Lakehouse(tmp_path_factory.mktemp("served"))) as running:
        yield running


@pytest.fixture
def spark(server: Server) -> Iterator[Any]:
    """A new session of the real client, whose current schema is a new, empty one."""
    session = server.session()
    # Else pyspark's functions would ask an earlier test's session, whose server may be gone.
    type(session)._default_session = type(session)._active_session.session = session
    schema = f"s{uuid.uuid4().hex[:8]}"
    session.sql(f"CREATE SCHEMA {schema}")
    session.sql(f"USE {schema}")
    yield session
    session.stop()


@pytest.fixture
def lakehouse(tmp_path: Path) -> Lakehouse:
    return Lakehouse(tmp_path)


@pytest.fixture
def shared() -> Path:
    """The folder of outside test files; the test is skipped without it."""
    folder = Path(os.environ.get("LOCHAN_SHARED", ROOT.parent / "shared"))
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent; set LOCHAN_SHARED")
    return folder
