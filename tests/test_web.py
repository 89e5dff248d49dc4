"""The web port as a script sees it. tests/services/test_browser.py drives the pages."""

import json
import socket
import sqlite3
import ssl
import subprocess
import urllib.error
import urllib.request
from contextlib import closing

import pytest
from conftest import Lakehouse, Server

from web import ENDLESS, PAYMENTS, Client, eventually, land, serve_shop

VOLUME = "/Volumes/main/default/landing"


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    with serve_shop(Lakehouse(tmp_path_factory.mktemp("web"))) as server:
        yield server


@pytest.fixture
def owner(shop):
    return Client(shop)


@pytest.fixture
def ana(shop):
    return Client(shop, "ana", "ana-password")


def metrics(client):
    lines = client.send("GET", "/metrics").body.decode().splitlines()
    pairs = [line.rsplit(" ", 1) for line in lines if not line.startswith("#")]
    return {name: float(value) for name, value in pairs}


def test_only_the_sign_in_page_needs_no_credential(shop, owner):
    nobody = Client(shop, None)
    for path in ["/", "/app.js", "/vendor/charts.js", "/metrics", "/api/pipelines", "/nothing"]:
        assert nobody.send("GET", path).status == 401, path
    assert nobody.post("sql", sql="SELECT 1").status == 401
    assert nobody.send("GET", "/", Accept="text/html").headers["Location"] == "/sign-in"
    assert nobody.send("GET", "/metrics", Authorization="Bearer wrong").status == 401
    assert nobody.send("GET", "/metrics", Authorization=f"Bearer {shop.token}").status == 200
    page = nobody.send("GET", "/sign-in")
    assert page.status == 200 and "default-src 'none'" in page.headers["Content-Security-Policy"]
    assert owner.send("GET", "/../CMakeLists.txt").status == 404
    assert owner.send("GET", "/api/pipeline/start").status == 405
    tag = owner.send("GET", "/app.js").headers["ETag"]
    assert owner.send("GET", "/app.js", **{"If-None-Match": tag}).status == 304


def test_a_cookie_ends_with_signing_out_or_a_new_password(shop, owner):
    owner.rows("CREATE USER bo PASSWORD 'first-password'")
    nobody = Client(shop, None)

    def sign_in():
        cookie = nobody.post("sign-in", user="Bo", password="first-password").headers["Set-Cookie"]
        assert "HttpOnly" in cookie and "SameSite=Strict" in cookie
        return cookie.split(";")[0]

    first, second = sign_in(), sign_in()
    assert nobody.send("GET", "/api/user", Cookie=first).json == {"user": "bo", "is_owner": False}
    assert nobody.send("POST", "/api/sign-out", Cookie=first).status == 200
    assert nobody.send("GET", "/api/user", Cookie=first).status == 401
    assert nobody.send("GET", "/api/user", Cookie=second).status == 200
    owner.rows("ALTER USER bo PASSWORD 'second-password'")
    assert nobody.send("GET", "/api/user", Cookie=second).status == 401


def test_guessing_is_slowed_down_for_that_user_alone(shop, owner):
    owner.rows("CREATE USER cy PASSWORD 'right-password'")
    eventually(lambda: Client(shop, "cy", "wrong").get("user").status == 429)
    assert owner.get("user").status == 200
    assert eventually(lambda: Client(shop, "cy", "right-password").get("user").status == 200)


def test_other_hosts_and_origins_are_refused(shop, owner):
    for host in ["other.test", "localhost.other.test", "localhost:1@other.test", "[", ""]:
        assert owner.send("GET", "/api/user", Host=host).code == "UNKNOWN_HOST"
    for origin in ["http://other.test", "null", "http://127.0.0.1:1"]:
        assert owner.send("POST", "/api/sql", {"sql": "SELECT 1"}, Origin=origin).status == 403
    assert owner.send("GET", "/api/user", **{"Sec-Fetch-Site": "same-site"}).status == 403
    assert owner.send("GET", "/api/user", Origin=f"http://127.0.0.1:{shop.web_port}").status == 200


def test_malformed_and_oversized_requests_are_refused(owner):
    as_json = {"Content-Type": "application/json"}
    for body in [b"{", b"[]", b"[" * 5000, b'{"sql": "\xff"}', b'{"sql": "SELECT 1\\u0000x"}']:
        assert owner.send("POST", "/api/sql", body, **as_json).code == "BAD_REQUEST", body
    assert owner.send("POST", "/api/sql", b'{"sql": "SELECT 1"}').status == 415
    assert owner.post("sql", sql="SELECT 1", parameters=[1]).code == "BAD_REQUEST"
    assert owner.post("sql", sql=" " * 2_000_000).status == 413
    assert owner.send("POST", "/api/sql", iter([b" " * 700_000] * 3), **as_json).status == 413
    assert owner.send("POST", "/api/sql", **{"Content-Length": str(10**12)}).status == 413
    assert owner.send("GET", f"/api/volume?path={VOLUME}%00x").code == "BAD_REQUEST"
    assert owner.post("sql", sql="SET lochan.threads = 1").status in (400, 403)
    assert owner.rows("SELECT 1") == [["1"]]


def test_idle_connections_give_way(shop, owner):
    idle = [socket.create_connection(("127.0.0.1", shop.web_port), 60) for _ in range(300)]
    assert owner.rows("SELECT 1") == [["1"]]
    assert idle[0].recv(1) == b""
    for connection in idle:
        connection.close()


def test_values_are_exact_and_results_are_cut_short(owner):
    sql = "SELECT 9007199254740993, 12345678901234567890.123456789012345678, NULL, 'NULL', X'00ff'"
    assert owner.rows(sql) == [
        ["9007199254740993", "12345678901234567890.123456789012345678", None, "NULL", "[00 FF]"]
    ]
    many = owner.post("sql", sql="SELECT * FROM range(100000000000)").json
    assert (len(many["rows"]), many["truncated"]) == (10000, True)
    assert not owner.post("sql", sql="SELECT * FROM range(10000)").json["truncated"]
    wide = owner.post("sql", sql="SELECT repeat('x', 9000000) FROM range(5)").json
    assert (len(wide["rows"]), wide["truncated"]) == (3, True)
    assert owner.post("sql", sql="SELECT :a", parameters={"a": "'--"}).json["rows"] == [["'--"]]


def test_each_statement_of_a_script_sees_those_before(owner):
    count = "SELECT count(*) FROM tally"
    script = f"CREATE TABLE tally (n INT); {count}; INSERT INTO tally VALUES (1); {count}"
    assert owner.rows(script) == [["1"]]
    assert owner.rows(f"{count}; INSERT INTO tally SELECT * FROM tally; {count}") == [["2"]]
    owner.rows("DROP TABLE tally")


def test_a_query_is_cancelled_when_its_client_hangs_up(shop, owner):
    failed = metrics(owner)["lochan_web_failed_queries_total"]
    body = json.dumps({"sql": ENDLESS})
    with socket.create_connection(("127.0.0.1", shop.web_port)) as connection:
        connection.sendall(
            f"POST /api/sql HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {shop.token}\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
        )
        owner.rows("SELECT 1")
    assert eventually(lambda: metrics(owner)["lochan_web_failed_queries_total"] > failed)


def test_a_runaway_query_is_stopped(lakehouse):
    with Server(lakehouse, "--conf", "lochan.web.query_timeout=1") as server:
        assert Client(server).post("sql", sql=ENDLESS).code == "QUERY_TIMED_OUT"


def test_a_user_is_held_to_grants_and_masks(owner, ana):
    assert ana.rows("SELECT number FROM cards") == [["1111"]]
    assert ana.get("dashboard/panel", id="shop/takings", panel=4).json["rows"] == [["1111", "1"]]
    refused = [
        ana.post("sql", sql="SELECT * FROM hidden"),
        ana.get("pipelines"),
        ana.get("jobs"),
        ana.post("pipeline/start", id="any"),
        ana.get("volume", path=VOLUME),
        ana.upload(f"{VOLUME}/mine.csv", b"a"),
        ana.post("volume/preview", path=f"{VOLUME}/in/first.csv"),
    ]
    assert [reply.status for reply in refused] == [403] * len(refused)
    assert not [name for name in metrics(ana) if "pipeline" in name]
    assert ["SELECT"] in owner.rows(
        "SELECT action_name FROM system.access.audit "
        "WHERE user_identity.email = 'ana' AND service_name = 'web'"
    )


def test_uploads_are_whole_and_stay_in_their_volume(shop, owner):
    folder = shop.lakehouse.home / "Volumes/main/default/landing/up"
    pieces = [bytes([i]) * 700_000 for i in range(5)]
    assert owner.upload(f"{VOLUME}/up/a.bin", iter(pieces)).status == 201
    assert owner.upload(f"{VOLUME}/up/a.bin", b"other").status == 409
    assert (folder / "a.bin").read_bytes() == b"".join(pieces)
    assert owner.upload(f"{VOLUME}/up/a.bin", b"", replace="true").json == {"size": 0}
    for path in [f"{VOLUME}/../x", f"{VOLUME}/up/", VOLUME, str(folder / "x"), f"{VOLUME}/a\nb"]:
        assert owner.upload(path, b"x").code == "INVALID_VOLUME_PATH", path
    with socket.create_connection(("127.0.0.1", shop.web_port)) as connection:
        connection.sendall(
            f"PUT /api/volume?path={VOLUME}/up/half HTTP/1.1\r\nHost: localhost\r\n"
            f"Authorization: Bearer {shop.token}\r\nContent-Length: 100\r\n\r\nhalf".encode()
        )
        eventually(lambda: len(list(folder.iterdir())) == 2)
        assert [
            file["name"] for file in owner.get("volume", path=f"{VOLUME}/up").json["files"]
        ] == ["a.bin"]
    assert eventually(lambda: [file.name for file in folder.iterdir()] == ["a.bin"])


def test_a_csv_file_is_previewed_and_loaded(owner):
    path = f"{VOLUME}/it's [1] ${{x}}*.csv"
    owner.upload(path, b"code;Amount (INR)\nA7;10.50\nA8;1.25\n")
    assert owner.post("volume/preview", path=path).json["rows"] == [["A7", "10.5"], ["A8", "1.25"]]
    types = {"Amount (INR)": "decimal(18,2)"}
    assert owner.post("volume/load", path=path, table="loaded", types=types).status == 200
    assert owner.rows("SELECT * FROM loaded ORDER BY 1") == [["A7", "10.50"], ["A8", "1.25"]]
    assert owner.post("volume/load", path=path, table="loaded").status == 409
    assert owner.post("volume/load", path=path, table="a; DROP TABLE loaded").status == 400
    owner.upload(f"{VOLUME}/ragged.csv", b"a,b\n1,2\n3,4,5\n6,7\n")
    assert owner.post("volume/load", path=f"{VOLUME}/ragged.csv", table="ragged").status == 400
    assert owner.post("sql", sql="SELECT * FROM ragged").status == 404


def test_a_pipeline_is_shown_started_and_stopped(shop, owner):
    [listed] = owner.get("pipelines").json["pipelines"]

    def look():
        return owner.get("pipeline", id=listed["id"]).json

    def reach(state, updates):
        return eventually(
            lambda: (now := look())["state"] == state and len(now["updates"]) == updates and now
        )

    assert {
        each["label"]: each["inputs"] for each in eventually(lambda: reach("NEW", 0)["datasets"])
    } == {
        "raw": [],
        "clean": ["main.default.raw"],
        "totals": ["main.default.clean"],
    }
    assert owner.post("pipeline/start", id=listed["id"]).status == 200
    done = reach("COMPLETED", 1)
    assert [each["rows"] for each in done["datasets"]] == [4, 3, 2]
    counts = done["update"]["flows"]["main.default.clean"]["expectations"]
    assert counts["positive"] == {"passed": 3, "failed": 1}

    land(shop.lakehouse, "second.csv", "id,city,amount\n5,Pune,2000000\n")
    shop.lakehouse.run("run", "--spec", "shop", status=1)
    flows = reach("FAILED", 2)["update"]["flows"]
    assert "sane" in flows["main.default.clean"]["error"]
    assert flows["main.default.totals"]["status"] == "SKIPPED"
    problems = owner.get("pipeline/events", id=listed["id"], problems="true").json["events"]
    assert [event["level"] for event in problems] == ["ERROR", "WARN", "ERROR"]

    land(shop.lakehouse, "second.csv", PAYMENTS)
    owner.post("pipeline/start", id=listed["id"], full_refresh_all=True, continuous=True)
    eventually(lambda: look()["datasets"][1]["rows"] == 6)
    assert owner.post("pipeline/stop", id=listed["id"]).status == 200
    reach("CANCELED", 3)

    figures = metrics(owner)
    labels = f'pipeline="shop",id="{listed["id"]}"'
    assert figures[f'lochan_pipeline_updates_total{{{labels},state="failed"}}'] == 1
    labels += ',flow="main.default.clean",table="main.default.clean"'
    assert figures[f"lochan_flow_rows_dropped_total{{{labels}}}"] == 3

    next(shop.lakehouse.home.rglob("second.csv")).unlink()
    owner.post("pipeline/start", id=listed["id"], full_refresh_all=True)
    assert "EARLIER_INPUT_IS_GONE" in str(reach("FAILED", 4))
    owner.post("pipeline/start", id=listed["id"], full_refresh_all=True, force=True)
    assert reach("COMPLETED", 5)["datasets"][1]["rows"] == 3


def test_a_killed_run_of_another_project_shows_as_interrupted(lakehouse):
    spec = lakehouse.project("CREATE MATERIALIZED VIEW one AS SELECT 1 AS n")
    with Server(lakehouse) as server:
        run = lakehouse.start("run", "--continuous", "--spec", spec)

        def states():
            return [each["state"] for each in Client(server).get("pipelines").json["pipelines"]]

        eventually(lambda: states() == ["RUNNING"])
        run.kill()
        run.communicate()
        assert states() == ["INTERRUPTED"]


def test_the_last_success_outlasts_many_failures(lakehouse):
    lakehouse.run("run", "--spec", lakehouse.project("CREATE MATERIALIZED VIEW one AS SELECT 1"))
    with closing(sqlite3.connect(lakehouse.home / "catalog.db")) as db, db:
        columns = db.execute("SELECT * FROM events").description
        names = ", ".join(name for name, *_ in columns if name != "sequence")
        failed = names.replace("update_id", "?").replace("details", "?")
        details = json.dumps({"update_progress": {"state": "FAILED"}})
        db.executemany(
            f"INSERT INTO events ({names}) SELECT {failed} FROM events"
            " WHERE event_type = 'update_progress' LIMIT 1",
            [(f"update {n}", details) for n in range(120)],
        )
    with Server(lakehouse) as server:
        client = Client(server)
        figures = {name.split("{")[0]: value for name, value in metrics(client).items()}
        assert figures["lochan_pipeline_last_update_failed"] == 1
        assert figures["lochan_pipeline_last_success_timestamp_seconds"] > 0
        (listed,) = client.get("pipelines").json["pipelines"]
        assert len(listed["updates"]) == 20
        for update in ("update 119", "update 0"):
            events = client.get("pipeline/events", id=listed["id"], update=update).json["events"]
            assert [event["update"] for event in events] == [update]


def test_the_graph_follows_the_files_and_never_holds_up_the_server(lakehouse):
    spec = lakehouse.project("CREATE MATERIALIZED VIEW one AS SELECT 1 AS n")
    with Server(lakehouse, spec.parent) as server:
        client = Client(server)
        [listed] = client.get("pipelines").json["pipelines"]

        def look():
            return client.get("pipeline", id=listed["id"]).json

        assert [each["label"] for each in eventually(lambda: look()["datasets"])] == ["one"]
        lakehouse.project("CREATE MATERIALIZED VIEW one AS SELEC 1")
        assert "PARSE_SYNTAX_ERROR" in eventually(lambda: look()["fault"])
        lakehouse.project({"slow.py": "import time; time.sleep(1000)"})
        assert look()["is_being_read"]


def test_a_job_is_run_and_resumed(owner):
    [job] = owner.get("jobs").json["jobs"]

    def reach(state):
        return eventually(
            lambda: (
                (now := owner.get("job", id=job["id"]).json)["runs"][0]["state"] == state
                and not now["can_stop"]
                and now["runs"][0]
            )
        )

    run = owner.post("job/run", id=job["id"]).json["run"]
    first, second = reach("FAILED")["attempts"]
    assert "first task" in owner.get("job/output", run=run, attempt=first["id"]).json["output"]
    assert "not_yet" in second["message"]
    owner.rows("CREATE TABLE not_yet (n INT)")
    assert owner.post("job/resume", id=job["id"], run=run).status == 200
    assert [each["task"] for each in reach("SUCCEEDED")["attempts"]] == [
        "first",
        "second",
        "second",
    ]


def test_dashboards_are_checked_and_cannot_write(shop, owner):
    described = owner.get("dashboard", id="shop/takings").json
    assert (described["title"], described["refresh"]) == ("Takings", 1)
    assert "SELECT" not in json.dumps(described)
    assert owner.get("dashboard/panel", id="shop/takings", panel=7).status >= 400
    assert owner.get("dashboard/panel", id="shop/takings", panel=2).json["rows"] == [["1"]]
    assert owner.get("dashboard/panel", id="shop/takings", panel=8).status == 404
    assert owner.get("dashboard", id="shop/../job").status == 404
    for text, complaint in [
        ("panels: [{kind: pie, sql: x}]", "number, line"),
        ("panels: [{kind: table, sql: x, series: y}]", "series"),
        ("panels: [{kind: bar, sql: x, width: 13}]", "1 to 12"),
        ("panels: [{kind: bar}]", "sql"),
        ("{refresh: soon, panels: [{kind: bar, sql: x}]}", "30s"),
        ("panels: []", "1 to 50"),
    ]:
        shop.lakehouse.write("shop/dashboards/wrong.yml", text)
        error = owner.get("dashboard", id="shop/wrong").json["error"]
        assert complaint in error["message"] and "wrong.yml:1" in error["place"]
    listed = owner.get("dashboards").json["dashboards"]
    assert [each["has_fault"] for each in listed] == [False, True]


def test_tls(lakehouse):
    certificate, key = lakehouse.root / "certificate.pem", lakehouse.root / "key.pem"
    subprocess.run(
        ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
        + ["-nodes", "-subj", "/CN=lochan", "-keyout", key, "-out", certificate]
        + ["-addext", "subjectAltName=IP:127.0.0.1,DNS:lake.test"],
        check=True,
        capture_output=True,
    )
    trust = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=certificate))
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), trust)
    with Server(lakehouse, "--tls-cert", certificate, "--tls-key", key) as server:

        def sign_in(host):
            url = f"https://127.0.0.1:{server.web_port}/api/sign-in"
            body = json.dumps({"user": "owner", "password": server.token}).encode()
            headers = {"Host": host, "Content-Type": "application/json"}
            return opener.open(urllib.request.Request(url, body, headers))

        assert "Secure" in sign_in("lake.test").headers["Set-Cookie"]
        with pytest.raises(urllib.error.HTTPError, match="403"):
            sign_in("other.test")
