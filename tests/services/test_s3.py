"""Landing files, tables and flow state in a real MinIO, also when requests fail."""

import gzip
import json
import random
import shutil
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pyarrow
import pyarrow.dataset
import pytest
from conftest import ROOT, Lakehouse, Server
from deltalake import write_deltalake
from kafka_flows import eventually
from manual import Reader, blocks_of
from s3_store import KEY, SECRET, Bucket, Minio, Proxy, Request

from web import Client

ORDERS = """
CREATE PRIVATE STREAMING TABLE raw AS
  SELECT * FROM STREAM read_files('${landing}', format => 'json', schema => 'id INT, amount INT');
CREATE STREAMING TABLE orders (CONSTRAINT paid EXPECT (amount > 0) ON VIOLATION DROP ROW) AS
  SELECT * FROM STREAM raw;
CREATE MATERIALIZED VIEW total AS SELECT count(*) AS n, sum(amount) AS amount FROM orders;
"""
WITHOUT_RAW = ORDERS.split(";", 1)[1].replace("raw", "read_files('${landing}', format => 'json')")


@pytest.fixture(scope="module")
def minio(tmp_path_factory: pytest.TempPathFactory) -> Iterator[Minio]:
    with Minio(tmp_path_factory.mktemp("minio")) as started:
        yield started


@pytest.fixture
def bucket(minio: Minio, lakehouse: Lakehouse) -> Bucket:
    return Bucket(minio, lakehouse)


@pytest.fixture
def proxy(bucket: Bucket, lakehouse: Lakehouse) -> Iterator[Proxy]:
    with Proxy(bucket.minio) as started:
        lakehouse.env["AWS_ENDPOINT_URL"] = started.url
        yield started


def orders(lakehouse: Lakehouse, bucket: Bucket, sql: str = ORDERS, **conf: str) -> Path:
    conf["landing"] = f"{bucket}/landing"
    return lakehouse.project(sql, conf=conf, storage=f"{bucket}/lake")


def deliver(bucket: Bucket, number: int) -> None:
    """Two good orders, worth 3, and a bad one."""
    rows = [{"id": 3 * number + amount, "amount": amount} for amount in range(3)]
    bucket.put(f"landing/{number}.json", "".join(json.dumps(row) + "\n" for row in rows))


def total(bucket: Bucket) -> list[dict[str, int]]:
    return bucket.rows("lake/Tables/main/default/total")


def local_files(lakehouse: Lakehouse) -> list[Path]:
    return [path for path in lakehouse.home.rglob("*") if path.is_file()]


@pytest.mark.parametrize("workload", ["cards", "upi", "ledger"])
def test_workloads_give_the_same_tables(
    workload: str, lakehouse: Lakehouse, bucket: Bucket
) -> None:
    local, landing = Lakehouse(lakehouse.root / "local"), lakehouse.root / "landing"
    project = shutil.copytree(ROOT / "bench/workloads" / workload, local.root)
    run = ["run", "--spec", project / "spark-pipeline.yml", "--conf"]
    lakehouse.sql(f"CREATE CATALOG bench MANAGED LOCATION 's3a://{bucket.name}/lake/'")
    sent: set[Path] = set()
    for batch, rows in enumerate([80_000, 500, 500]):
        generate = [ROOT / "bench/workloads/generate.py", workload, landing, str(rows)]
        subprocess.run([sys.executable, *generate, "--batch", str(batch)], check=True)
        for file in sorted({path for path in landing.rglob("*") if path.is_file()} - sent):
            bucket.put(f"landing/{file.relative_to(landing)}", file.read_bytes())
            sent.add(file)
        local.run(*run, f"landing={landing}")
        lakehouse.run(*run, f"landing={bucket}/landing")
    tables = sorted((local.home / "Tables/bench" / workload).iterdir())
    assert len(tables) > 1
    for table in tables:
        mine, other = f"bench.{workload}.{table.name}", f"delta.`{table}`"
        kept = ", ".join(
            f"float({name})" if kind == "double" else name  # sums depend on their order
            for name, kind, _ in lakehouse.rows(f"DESCRIBE {mine}")
            if name.isidentifier() and "file" not in name
        )
        counts = lakehouse.rows(f"""SELECT (SELECT count(*) FROM {mine}) a,
          (SELECT count(*) FROM {other}) b,
          (SELECT count(*) FROM (SELECT {kept} FROM {mine} EXCEPT ALL SELECT {kept} FROM {other})) c
          """)
        read = bucket.table(f"lake/{workload}/{table.name}").to_pyarrow_dataset().count_rows()
        assert counts == [(read, read, 0)], table.name
    assert not [path for path in local_files(lakehouse) if "parquet" in path.name]
    assert not list((lakehouse.home / "tmp").iterdir())


def test_statements(lakehouse: Lakehouse, bucket: Bucket) -> None:
    odd = ["a b+c", "50%", "x=y/z", "é&<?#>"]
    values = ", ".join(f"({i}, '{name}')" for i, name in enumerate(odd))
    inserts = "".join(f"INSERT INTO s.t VALUES ({i}, 'more');" for i in range(10, 22))
    lakehouse.sql(f"""CREATE SCHEMA s MANAGED LOCATION '{bucket}/a b+c' COMMENT 'far';
      CREATE TABLE s.t (id INT, p STRING) PARTITIONED BY (p)
        TBLPROPERTIES (delta.enableDeletionVectors = true, delta.enableChangeDataFeed = true);
      INSERT INTO s.t VALUES {values}; {inserts} OPTIMIZE s.t; DELETE FROM s.t WHERE id > 10;
      MERGE INTO s.t USING (SELECT 10 AS k) ON id = k WHEN MATCHED THEN UPDATE SET id = 4""")
    wanted = list(enumerate([*odd, "more"]))
    assert lakehouse.rows("FROM s.t SELECT * ORDER BY id") == wanted
    assert lakehouse.rows("SELECT * FROM s.t VERSION AS OF 1 ORDER BY id") == wanted[:4]
    assert lakehouse.rows("SELECT count(*) FROM s.t VERSION AS OF 12") == [(15,)]
    assert lakehouse.rows("SELECT count(*) FROM table_changes('s.t', 2, 13)") == [(12,)]
    history = lakehouse.sql("DESCRIBE HISTORY s.t")
    then = f"SELECT count(*) FROM s.t TIMESTAMP AS OF '{history[-4]['timestamp']}'"
    assert lakehouse.rows(then) == [(6,)]
    assert lakehouse.sql("DESCRIBE DETAIL s.t")[0]["location"] == f"{bucket}/a b+c/t"
    before = len(bucket.keys())
    lakehouse.sql("""SET spark.databricks.delta.retentionDurationCheck.enabled = false;
      VACUUM s.t RETAIN 0 HOURS""")
    assert len(bucket.keys()) < before - 10
    assert "FAILED_READ_FILE" in lakehouse.sql_error("SELECT sum(id) FROM s.t VERSION AS OF 12")
    by_path = f"SELECT * FROM delta.`s3a://{bucket.name}/a b+c/t/` ORDER BY id"
    assert lakehouse.rows(by_path) == wanted

    lakehouse.sql("""ALTER TABLE s.t RENAME TO s.u; CREATE TABLE s.t AS SELECT 7 AS n;
      DROP TABLE s.u; UNDROP TABLE s.u""")
    assert lakehouse.rows("SELECT count(*), max(n) FROM s.u, s.t") == [(5, 7)]
    assert "LOCATION_OVERLAP" in lakehouse.sql_error(
        f"CREATE TABLE inside (n INT) LOCATION '{bucket}/a b+c/t/inside'"
    )
    lakehouse.sql(f"""CREATE TABLE kept LOCATION '{bucket}/kept' AS SELECT * FROM s.u;
      DROP TABLE s.t PURGE; DROP TABLE s.u PURGE; DROP TABLE kept PURGE""")
    assert bucket.keys() == bucket.keys("kept")
    assert sorted(tuple(row.values()) for row in bucket.rows("kept")) == wanted


def test_another_engines_table(lakehouse: Lakehouse, bucket: Bucket) -> None:
    for n in range(3):
        rows = pyarrow.table({"n": [n], "p": ["a b"], "inner": [{"x": n}]})
        options = {"partition_by": ["p"], "storage_options": bucket.delta_options()}
        write_deltalake(f"{bucket}/t", rows, mode="append", **options)
    bucket.table("t").create_checkpoint()
    lakehouse.sql(f"CREATE TABLE t LOCATION '{bucket}/t'; UPDATE t SET n = 9 WHERE t.inner.x = 1")
    assert sorted(row["n"] for row in bucket.rows("t")) == [0, 2, 9]


def test_landing_files(lakehouse: Lakehouse, bucket: Bucket, proxy: Proxy) -> None:
    names = ["a b", "a+b", "a%20b", "é&<", "q?#", "[x]"]
    keys = [f"in/day={n % 30}/{names[n % 6]}{n}.csv" for n in range(1100)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda n: bucket.put(keys[n], f"n\n{n}\n"), range(len(keys))))
    bucket.put("in/day=0/_hidden.csv", "n\n5\n")
    bucket.put("in-other/day=0/x.csv", "n\n5\n")
    found = lakehouse.rows(f"""SELECT _metadata.file_path, day FROM
      read_files('{bucket}/in', format => 'csv', schema => 'n INT, day INT') ORDER BY n""")
    assert found == [(f"{bucket}/{key}", n % 30) for n, key in enumerate(keys)]
    assert len(proxy.requests) < len(keys) + 10 and proxy.connections < 50

    lines = "".join(f'{{"n":{n},"pad":"{"x" * 90}"}}\n' for n in range(100_000))
    bucket.put("big/plain.json", lines)
    bucket.put("big/packed.json.gz", gzip.compress(lines.encode(), 1))
    lakehouse.sql(f"""CREATE EXTERNAL VOLUME v LOCATION '{bucket}/big'; CREATE TABLE t;
      SET mounts = dbfs:/mnt/big={bucket}/big;
      COPY INTO t FROM '/Volumes/main/default/v' FILEFORMAT = JSON
        COPY_OPTIONS (mergeSchema = true);
      COPY INTO t FROM 'dbfs:/mnt/big/*.gz' FILEFORMAT = JSON; DROP VOLUME v""")
    assert lakehouse.rows("SELECT count(*), sum(n) FROM t") == [(200_000, 99_999 * 100_000)]
    assert len(bucket.keys("big")) == 2


def test_a_run_makes_few_requests(lakehouse: Lakehouse, bucket: Bucket, proxy: Proxy) -> None:
    spec, counts = orders(lakehouse, bucket), []
    for number in range(14):
        if number < 13:
            deliver(bucket, number)
        proxy.requests.clear()
        lakehouse.run("run", "--spec", spec)
        counts.append(len(proxy.requests))
    assert total(bucket) == [{"n": 26, "amount": 39}]
    assert {request.method for request in proxy.requests} == {"GET"}
    assert counts[-1] <= 35 and max(counts) <= 130
    assert lakehouse.rows("SELECT count(*) FROM rejected_rows('orders')") == [(13,)]

    shutil.rmtree(lakehouse.home)  # all that a run needs is in the bucket
    deliver(bucket, 13)
    lakehouse.run("run", "--spec", spec)
    assert lakehouse.rows("SELECT * FROM total") == [(28, 42)]
    lakehouse.run("run", "--spec", spec, "--full-refresh-all")
    lakehouse.run("verify", "--spec", spec)
    assert total(bucket) == [{"n": 28, "amount": 42}]


def test_operations(lakehouse: Lakehouse, bucket: Bucket, proxy: Proxy) -> None:
    public = ORDERS.replace("PRIVATE ", "")
    run = ["run", "--spec", orders(lakehouse, bucket, public)]
    for number in range(3):
        deliver(bucket, number)
    lakehouse.run(*run)
    proxy.requests.clear()
    orders(lakehouse, bucket, public.replace("amount > 0", "amount > 1"))
    assert "orders" in lakehouse.run("diff", *run[1:], status=None).stdout
    assert {request.method for request in proxy.requests} <= {"GET", "HEAD"}
    orders(lakehouse, bucket, public)
    lakehouse.run("set-aside", f"{bucket}/landing/0.json", *run[1:])
    lakehouse.run(*run)
    assert total(bucket) == [{"n": 4, "amount": 6}]
    erased = lakehouse.run("erase", "raw", "--key", "id=4", "--yes").stdout
    assert f"{bucket}/landing/1.json" in erased
    lakehouse.run(*run)
    assert total(bucket) == [{"n": 3, "amount": 5}]

    lakehouse.run("backup", lakehouse.root / "backup")
    restored = bucket.admit(Lakehouse(lakehouse.root / "restored"))
    restored.run("restore", lakehouse.root / "backup")
    assert restored.rows("SELECT * FROM total") == [(3, 5)]


def test_continuous(lakehouse: Lakehouse, bucket: Bucket) -> None:
    process = lakehouse.start("run", "--continuous", "--spec", orders(lakehouse, bucket))
    ask = ["sql", "--format", "csv", "-e", "SELECT n FROM total"]
    try:
        for number in range(1, 3):
            deliver(bucket, number)
            wanted = f"n\n{2 * number}\n"
            eventually(lambda n=wanted: lakehouse.run(*ask, status=None).stdout == n, process)
    finally:
        process.send_signal(signal.SIGINT)
        said = process.communicate(timeout=60)[1]
    assert process.returncode == 0, said


def test_notebook(lakehouse: Lakehouse, bucket: Bucket) -> None:
    notebook = f"""
root, fs = "{bucket}", dbutils.fs
fs.put(root + "/in/a b.json", '{{"n": 1}}')
fs.mkdirs(root + "/in/empty")
assert [(f.path, f.size) for f in fs.ls(root + "/in")] == [
    (root + "/in/a b.json", 8), (root + "/in/empty/", 0)]
assert fs.head(root + "/in/a b.json", 4) == '{{"n"' and fs.ls(root + "/in/empty") == []
fs.cp(root + "/in", "{lakehouse.root}/copy", True)
fs.mv("{lakehouse.root}/copy", root + "/back", True)
fs.mv(root + "/back/a b.json", root + "/back/empty")
assert fs.head(root + "/back/empty/a b.json") == '{{"n": 1}}'
assert fs.rm(root + "/back", True) and not fs.rm(root + "/back")

spark.sql(f"CREATE SCHEMA far LOCATION '{{root}}/far'")
spark.sql("CREATE VOLUME far.v")
fs.put("/Volumes/main/far/v/x.txt", "x")
for refused in (lambda: open("/Volumes/main/far/v/x.txt"), lambda: fs.rm(root, True)):
    try:
        refused()
        raise AssertionError
    except OSError as error:
        assert "S3" in str(error) or "bucket" in str(error)

rows = spark.range(6).selectExpr("id", "id % 3 AS p")
rows.write.partitionBy("p").parquet(root + "/out")
rows.write.mode("ignore").parquet(root + "/out")
rows.where("id = 0").write.mode("overwrite").option("partitionOverwriteMode", "dynamic") \\
    .partitionBy("p").parquet(root + "/out")
assert sorted(r.id for r in spark.read.parquet(root + "/out").collect()) == [0, 1, 2, 4, 5]
for mode in ("error", "overwrite", "append"):
    rows.write.mode(mode).csv(root + "/csv", header=True)
assert spark.read.csv(root + "/csv", header=True).count() == 12

for n in (2, 3):
    fs.put(f"{{root}}/in/{{n}}.json", f'{{{{"n": {{n}}}}}}')
    stream = spark.readStream.format("cloudFiles").option("cloudFiles.format", "json") \\
        .option("cloudFiles.schemaLocation", root + "/schema").load(root + "/in").select("n")
    for format in ("delta", "json"):
        stream.writeStream.format(format).option("checkpointLocation", f"{{root}}/c/{{format}}") \\
            .trigger(availableNow=True).start(f"{{root}}/{{format}}").awaitTermination()
assert sorted(r.n for r in spark.read.json(root + "/json").collect()) == ["1", "2", "3"]
assert fs.ls("/Volumes/main/far/v")[0].name == "x.txt"
spark.sql("DROP VOLUME far.v")
"""
    lakehouse.run("exec", lakehouse.write("notebook.py", notebook))
    assert sorted(row["n"] for row in bucket.rows("delta")) == ["1", "2", "3"]
    written = pyarrow.dataset.dataset(f"{bucket.name}/out", filesystem=bucket.minio.files)
    assert written.count_rows() == 5
    assert not bucket.keys("far") and not bucket.keys("back")


def test_requests_that_fail_now_and_then(
    lakehouse: Lakehouse, bucket: Bucket, proxy: Proxy
) -> None:
    spec, chance = orders(lakehouse, bucket), random.Random(1)
    proxy.spoil = lambda _: chance.choice([500, 503, "drop", "mask", "cut", *[None] * 20])
    for number in range(2):
        deliver(bucket, number)
        lakehouse.run("run", "--spec", spec)
    assert total(bucket) == [{"n": 4, "amount": 6}]


@pytest.mark.parametrize("fault", ["drop", "mask"])
def test_a_commit_whose_reply_is_lost(
    fault: str, lakehouse: Lakehouse, bucket: Bucket, proxy: Proxy
) -> None:
    proxy.spoil = lambda r: fault if r.is_commit and r[:2] not in seen(proxy) else None
    table = f"delta.`{bucket}/t`"
    lakehouse.sql(f"CREATE TABLE {table} AS SELECT 1 AS n; INSERT INTO {table} VALUES (2)")
    assert bucket.table("t").version() == 1 and len(bucket.rows("t")) == 2

    # If no reply ever comes, the files that the commit names must stay.
    lakehouse.env["AWS_MAX_ATTEMPTS"] = "2"
    proxy.spoil = lambda r: fault if r.is_commit else None
    assert "may have been committed" in lakehouse.sql_error(f"INSERT INTO {table} VALUES (3)")
    assert len(bucket.rows("t")) == 3


def seen(proxy: Proxy) -> list[tuple[str, str]]:
    return [request[:2] for request in proxy.requests[:-1]]


def test_a_failed_request_never_passes_for_absence(
    lakehouse: Lakehouse, bucket: Bucket, proxy: Proxy
) -> None:
    inserts = "INSERT INTO t VALUES (1);" * 11
    lakehouse.sql(f"CREATE TABLE t (n INT) LOCATION '{bucket}/t'; {inserts}")
    lakehouse.env["AWS_MAX_ATTEMPTS"] = "1"
    for first in range(100):
        proxy.requests.clear()
        proxy.spoil = lambda _, first=first: 503 if len(proxy.requests) == first + 1 else None
        done = lakehouse.run("sql", "--format", "csv", "-e", "SELECT sum(n) s FROM t", status=None)
        assert "503" in done.stderr if done.returncode else done.stdout == "s\n11\n"
        if len(proxy.requests) <= first:
            break
    assert first > 10 and not done.returncode


def test_a_store_that_ignores_conditions(
    lakehouse: Lakehouse, bucket: Bucket, proxy: Proxy
) -> None:
    for fault in ("lenient", 501):
        proxy.spoil = lambda r, fault=fault: fault if "If-None-Match" in r.headers else None
        said = lakehouse.sql_error(f"CREATE TABLE t (n INT) LOCATION '{bucket}/t'")
        assert "S3_CONDITIONAL_PUT_UNSUPPORTED" in said and not bucket.keys()


def test_large_files(lakehouse: Lakehouse, bucket: Bucket, proxy: Proxy) -> None:
    def spoil_once(request: Request) -> str | None:
        is_first = request[:2] not in seen(proxy)
        return "mask" if is_first and "uploadId" in request.path else None

    rows = "SELECT id, xxhash64(id) a, xxhash64(id, 1) b, xxhash64(id, 2) c FROM range(900000)"
    create = f"CREATE TABLE t LOCATION '{bucket}/t' AS {rows}"
    proxy.spoil = lambda request: 403 if "partNumber=2" in request.path else None
    assert "S3_ACCESS_DENIED" in lakehouse.sql_error(create)
    assert [r for r in proxy.requests if r.method == "DELETE" and "uploadId" in r.path]
    assert not bucket.keys()
    proxy.spoil = spoil_once
    lakehouse.sql(create)
    assert bucket.table("t").to_pyarrow_dataset().count_rows() == 900_000
    proxy.spoil = lambda request: "cut" if len(proxy.requests) % 3 == 0 else None
    summary = "SELECT count(*), bit_xor(a ^ b ^ c) FROM"
    wanted = lakehouse.rows(f"{summary} ({rows})")
    assert lakehouse.rows(f"{summary} t") == wanted
    assert lakehouse.rows(f"SET lochan.s3.cache_size = 1MiB; {summary} t") == wanted


def test_competing_writers(lakehouse: Lakehouse, bucket: Bucket) -> None:
    table = f"delta.`{bucket}/t`"
    lakehouse.sql(f"CREATE TABLE {table} (writer INT, n INT)")

    def write(writer: int) -> None:
        own = bucket.admit(Lakehouse(lakehouse.root / str(writer)))
        own.sql("".join(f"INSERT INTO {table} VALUES ({writer}, {n});" for n in range(4)))

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(write, range(8)))
    assert bucket.table("t").version() == 32
    found = sorted(tuple(row.values()) for row in bucket.rows("t"))
    assert found == [(writer, n) for writer in range(8) for n in range(4)]


def test_kills(lakehouse: Lakehouse, bucket: Bucket) -> None:
    spec = orders(lakehouse, bucket, WITHOUT_RAW)
    for point in range(1, 200):
        deliver(bucket, point)
        lakehouse.env["LOCHAN_KILL_AT"] = str(point)
        status = lakehouse.run("run", "--spec", spec, status=None).returncode
        del lakehouse.env["LOCHAN_KILL_AT"]
        assert status in (0, -signal.SIGKILL)
        lakehouse.run("run", "--spec", spec)
        assert total(bucket) == [{"n": 2 * point, "amount": 3 * point}]
        if not status:
            break
    assert point > 10 and not status
    assert lakehouse.rows("SELECT count(*) FROM rejected_rows('orders')") == [(point,)]


def test_credentials_and_endpoints(lakehouse: Lakehouse, bucket: Bucket, proxy: Proxy) -> None:
    bucket.put("a.txt", "here")
    query = f"SELECT value FROM text.`{bucket}/a.txt`"
    assert "S3_BUCKET_NOT_FOUND" in lakehouse.sql_error(query.replace(bucket.name, "absent"))
    assert "PATH_NOT_FOUND" in lakehouse.sql_error(query.replace("a.txt", "b.txt"))
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_REGION"):
        del lakehouse.env[name]
    assert "S3_NO_CREDENTIALS" in lakehouse.sql_error(query)

    keys = f"SET spark.hadoop.fs.s3a.access.key = {KEY}; SET fs.s3a.secret.key = {SECRET};"
    assert lakehouse.rows(keys + query) == [("here",)]
    assert "S3_NO_CREDENTIALS" in lakehouse.sql_error(f"{keys} RESET; {query}")
    own = keys.replace("fs.s3a.", f"fs.s3a.bucket.{bucket.name}.")
    assert lakehouse.rows(keys.replace(SECRET, "wrong") + own + query) == [("here",)]
    by_host = f"""SET fs.s3a.endpoint = localhost:{proxy.server_port};
      SET fs.s3a.connection.ssl.enabled = false; SET fs.s3a.path.style.access = false;"""
    assert lakehouse.rows(keys + by_host + query) == [("here",)]
    assert proxy.requests[-1].headers["Host"].startswith(f"{bucket.name}.localhost")

    printed = {"Version": 1, "AccessKeyId": KEY, "SecretAccessKey": SECRET}
    program = f"cat {lakehouse.write('keys.json', json.dumps(printed))}"
    lakehouse.write("aws/config", f"[profile run]\ncredential_process = {program}\n")
    lakehouse.write(
        "aws/credentials", f"[default]\naws_access_key_id={KEY}\naws_secret_access_key={SECRET}\n"
    )
    assert lakehouse.rows(query) == [("here",)]
    lakehouse.env["AWS_PROFILE"] = "other"
    assert "no such profile" in lakehouse.sql_error(query)
    lakehouse.env |= {"AWS_PROFILE": "run", "AWS_ENDPOINT_URL_S3": bucket.minio.url}
    proxy.requests.clear()
    assert lakehouse.rows(query) == [("here",)] and not proxy.requests

    lakehouse.env["LOCHAN_HOME"] = f"{bucket}/home"
    assert "MANAGED LOCATION" in lakehouse.sql_error("SELECT 1")


def test_a_containers_credentials(lakehouse: Lakehouse, bucket: Bucket, proxy: Proxy) -> None:
    class Agent(BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            keys = {"AccessKeyId": KEY, "SecretAccessKey": SECRET, "Token": "from-the-agent"}
            self.send_response(200)
            body = json.dumps(keys | {"Expiration": "2099-01-01T00:00:00Z"}).encode()
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    del lakehouse.env["AWS_ACCESS_KEY_ID"], lakehouse.env["AWS_SECRET_ACCESS_KEY"]
    with HTTPServer(("127.0.0.1", 0), Agent) as agent:
        threading.Thread(target=agent.handle_request, daemon=True).start()
        address = f"http://127.0.0.1:{agent.server_port}/keys"
        lakehouse.env["AWS_CONTAINER_CREDENTIALS_FULL_URI"] = address
        lakehouse.sql_error(f"SELECT * FROM text.`{bucket}/a.txt`")  # MinIO issued no such token
    assert {r.headers["x-amz-security-token"] for r in proxy.requests} == {"from-the-agent"}


def test_tls_and_region(lakehouse: Lakehouse) -> None:
    with Minio(lakehouse.root / "minio", tls=True, region="eu-west-2") as minio:
        bucket = Bucket(minio, lakehouse)
        del lakehouse.env["AWS_REGION"]
        script = f"CREATE TABLE t LOCATION '{bucket}/t' AS SELECT 1 AS n"
        assert "AWS_CA_BUNDLE" in lakehouse.sql_error(script)
        lakehouse.env["AWS_CA_BUNDLE"] = str(minio.certificate)
        lakehouse.sql(script)
        assert lakehouse.rows("SELECT n FROM t") == [(1,)]


def test_secrets_stay_hidden(lakehouse: Lakehouse, bucket: Bucket, proxy: Proxy) -> None:
    token, said = "the-session-token", ""
    del lakehouse.env["AWS_ACCESS_KEY_ID"], lakehouse.env["AWS_SECRET_ACCESS_KEY"]
    lakehouse.env["G_MESSAGES_DEBUG"] = "all"
    spec = orders(lakehouse, bucket, f"SET fs.s3a.secret.key = {SECRET}; {ORDERS}")
    keys = ["--conf", f"fs.s3a.access.key={KEY}"]
    keys += ["--conf", f"spark.hadoop.fs.s3a.secret.key={SECRET}"]
    deliver(bucket, 0)
    for status, arguments in [
        (0, ["run", "--spec", spec]),
        (0, ["sql", "-e", f"SET fs.s3a.secret.key={SECRET}; SET; DESCRIBE HISTORY total"]),
        (1, ["sql", "-e", f"SET fs.s3a.secret.key = {SECRET}; SELEC"]),
        (1, ["sql", "-e", f"SELECT * FROM json.`s3a://{KEY}:{SECRET}@{bucket.name}/landing`"]),
        (1, ["run", "--spec", spec, "--conf", f"fs.s3a.session.token={token}"]),
    ]:
        proxy.spoil = lambda request: 403 if "x-amz-security-token" in request.headers else None
        done = lakehouse.run(*arguments, *keys, status=status)
        said += done.stdout + done.stderr
    assert "S3_ACCESS_DENIED" in said
    assert "x-amz-security-token" in proxy.requests[-1].headers["Authorization"]
    stored = [path.read_bytes() for path in local_files(lakehouse)]
    for text in [said.encode(), *stored, *map(bucket.get, bucket.keys())]:
        assert not [secret for secret in (KEY, SECRET, token) if secret.encode() in text], text


def test_other_users_get_only_what_is_granted(lakehouse: Lakehouse, bucket: Bucket) -> None:
    bucket.put("open/a.txt", "granted")
    bucket.put("closed/a.txt", "private")
    lakehouse.sql(f"""CREATE USER ann PASSWORD 'ann-password';
      CREATE EXTERNAL VOLUME v LOCATION '{bucket}/open';
      CREATE SCHEMA inner MANAGED LOCATION '{bucket}/open/tables';
      CREATE TABLE main.inner.t AS SELECT 1 AS n;
      GRANT USE CATALOG, CREATE SCHEMA ON CATALOG main TO ann;
      GRANT USE SCHEMA, CREATE TABLE, CREATE VOLUME, READ VOLUME ON SCHEMA default TO ann""")
    keys = ["--conf", f"fs.s3a.access.key={KEY}", "--conf", f"fs.s3a.secret.key={SECRET}"]
    with Server(lakehouse, *keys) as server:
        ann = server.session(f"sc://localhost:{server.port}/;token=ann-password;user_id=ann")
        volume = "/Volumes/main/default/v"
        assert ann.read.text(f"{volume}/a.txt").first().value == "granted"
        visitor = Client(server, "ann", "ann-password")
        assert visitor.upload(f"{volume}/b.csv", b"a\n1\n").status == 403
        uploads = [Client(server).upload(f"{volume}/b.csv", b"a\n1\n").status for _ in range(2)]
        assert uploads == [201, 409] and bucket.get("open/b.csv") == b"a\n1\n"
        assert visitor.post("volume/preview", path=f"{volume}/b.csv").json["rows"] == [["1"]]
        assert SECRET not in str(ann.conf.getAll) + str(ann.sql("SET").collect())
        for refused in [
            f"SELECT * FROM text.`{bucket}/closed`",
            f"SELECT * FROM text.`{volume}/../closed`",
            f"SELECT * FROM parquet.`{volume}/tables/t`",
            f"SELECT * FROM delta.`{bucket}/open/tables/t`",
            f"CREATE TABLE x (n INT) LOCATION '{bucket}/x'",
            f"CREATE EXTERNAL VOLUME x LOCATION '{bucket}/closed'",
            f"CREATE SCHEMA x MANAGED LOCATION '{bucket}/x'",
            "SET spark.hadoop.fs.s3a.endpoint = http://127.0.0.1",
        ]:
            with pytest.raises(Exception, match=r"INSUFFICIENT_PERMISSIONS|DENIED|INVALID_PATH"):
                ann.sql(refused).collect()
        ann.stop()


def test_a_backup_of_tables_in_s3_goes_on_here_or_there(
    lakehouse: Lakehouse, bucket: Bucket
) -> None:
    conf = {"landing": f"{bucket}/in"}
    spec = lakehouse.project(ORDERS, conf=conf, storage=f"{bucket}/old")
    lakehouse.sql(
        f"""CREATE SCHEMA s LOCATION '{bucket}/old/s';
        CREATE TABLE s.t AS SELECT 1 AS n; DROP TABLE s.t"""
    )
    bucket.put("in/1.json", '{"id": 1, "amount": 1}')
    lakehouse.run("run", "--spec", spec)
    lakehouse.run("backup", f"{bucket}/backup")
    bucket.put("in/2.json", '{"id": 2, "amount": 2}')
    lakehouse.run("run", "--spec", spec)
    old = bucket.keys("old")
    lakehouse.project(
        f"{ORDERS} CREATE MATERIALIZED VIEW more AS SELECT 1 AS n",
        conf=conf,
        storage=f"{bucket}/old",
    )
    for name, moves in (("here", []), ("there", ["--move", f"{bucket}/old={bucket}/new"])):
        new = bucket.admit(Lakehouse(lakehouse.root / name))
        new.run("restore", f"{bucket}/backup", *moves)
        new.run("run", "--spec", spec)
        new.sql("UNDROP TABLE s.t; CREATE TABLE s.u AS SELECT * FROM s.t")
        assert new.rows("SELECT * FROM total") == [(2, 3)] and new.rows("FROM s.u") == [(1,)]
        assert new.table_path("orders").exists() == (not moves)
        new.run("delete-pipeline", "project", "--yes")
    assert bucket.keys("old") == old and bucket.keys("new/s/u") and not bucket.keys("new/Pipelines")


def test_the_manual(lakehouse: Lakehouse, bucket: Bucket) -> None:
    """The page's own commands give the credentials and the address."""
    page = ROOT / "docs/s3.md"
    bucket.put("drop/first.json", '{"id": 1}')
    with Reader(lakehouse) as reader:
        reader.stand_ins = {
            "s3://lake/payments": f"{bucket}/lake",
            "s3://drop/payments": f"{bucket}/drop",
            "ID=...": f"ID={KEY}",
            "KEY=...": f"KEY={SECRET}",
            "http://127.0.0.1:9000": bucket.minio.url,
        }
        del reader.env["AWS_ACCESS_KEY_ID"], reader.env["AWS_SECRET_ACCESS_KEY"]
        lakehouse.write("spark-pipeline.yml", reader.with_stand_ins(blocks_of(page)[0].text))
        table = "CREATE STREAMING TABLE paid AS SELECT id FROM STREAM read_files('${landing}')"
        lakehouse.write("transformations/paid.sql", table)
        reader.follow(page)
    assert lakehouse.rows("SELECT id FROM paid") == [(1,)] and bucket.keys("lake")
