"""Webhooks and commands are told of failures, overruns, stale input and rejected rows."""

import json
import queue
import signal
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
from flows import Pipeline

SOURCE = """
CREATE STREAMING TABLE payments (CONSTRAINT positive EXPECT (amount <> '0') ON VIOLATION DROP ROW)
AS SELECT * FROM STREAM read_files('${landing}/in', format => 'json', schema => 'amount STRING');
CREATE STREAMING TABLE typed AS SELECT CAST(amount AS INT) AS amount FROM STREAM payments;
"""


@pytest.fixture
def hook(lakehouse):
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            server.events.put(body | {"authorization": self.headers["Authorization"]})
            self.send_response(server.statuses.pop(0) if server.statuses else 204)
            self.end_headers()

        def log_message(self, *args):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.events, server.statuses = queue.Queue(), []
        server.taken = lambda: [server.events.get() for _ in range(server.events.qsize())]
        lakehouse.env |= {"HOOK": f"http://127.0.0.1:{server.server_port}/s3cret", "no_proxy": "*"}
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        yield server
        server.shutdown()


def notify(lakehouse, *entries, folder="project"):
    lakehouse.write(f"{folder}/notifications.yml", json.dumps(entries))


def test_a_failure_is_told_without_its_data_unless_that_is_asked_for(lakehouse, hook):
    pipeline = Pipeline(lakehouse, SOURCE)
    notify(
        lakehouse,
        {"webhook": "${HOOK}", "headers": {"Authorization": "Bearer x"}},
        {"webhook": "${HOOK}", "include_message": True},
        {"webhook": "${HOOK}", "only": ["another"]},
        {"webhook": "${NOT_SET}"},
    )
    pipeline.land({"amount": "1"})
    assert "NOT_SET is not set" in pipeline.run()
    assert not hook.taken()
    pipeline.land({"amount": "4111-secret"})
    hook.statuses.append(503)
    pipeline.fail()
    refused, plain, whole = hook.taken()
    assert refused == plain and "4111" not in str(plain) and "4111" in whole["message"]
    assert (plain["event"], plain["table"], plain["error_class"], plain["authorization"]) == (
        "failure",
        "main.default.typed",
        "CAST_INVALID_INPUT",
        "Bearer x",
    )
    audit = lakehouse.sql("SELECT * FROM system.access.audit WHERE action_name = 'NOTIFY'")
    assert len(audit) == 2 and "s3cret" not in str(audit)

    pipeline.edit("CREATE NONSENSE")
    notify(lakehouse, {"webhook": "${HOOK}"})
    pipeline.fail()
    assert [event["error_class"] for event in hook.taken()] == ["PARSE_SYNTAX_ERROR"]


def test_rejected_rows_and_stale_input_past_their_thresholds(lakehouse, hook):
    pipeline = Pipeline(lakehouse, SOURCE)
    notify(lakehouse, {"webhook": "${HOOK}", "rejected_share": "30%", "stale_after": "1 day"})
    pipeline.land(*[{"amount": str(n)} for n in range(4)])
    pipeline.run()
    assert not hook.taken()
    pipeline.land({"amount": "0"}, {"amount": "1"})
    pipeline.run()
    assert [(e["event"], e["rejected"], e["rows"]) for e in hook.taken()] == [
        ("rejected_rows", "1", "2")
    ]
    notify(lakehouse, {"webhook": "${HOOK}", "stale_after": "1 millisecond"})
    pipeline.run()
    pipeline.run()
    assert [(e["event"], e["flow"]) for e in hook.taken()] == [("stale_input", "payments")]


def test_a_continuous_run_tells_while_it_goes_on(lakehouse, hook):
    pipeline = Pipeline(lakehouse, SOURCE)
    notify(lakehouse, {"webhook": "${HOOK}", "rejected_share": 0, "stale_after": "1 second"})
    pipeline.land({"amount": "0"})
    run = lakehouse.start("run", "--spec", pipeline.spec, "--continuous")
    try:
        events = {hook.events.get(timeout=120)["event"] for _ in range(2)}
    finally:
        run.send_signal(signal.SIGTERM)
        run.communicate()
    assert events == {"rejected_rows", "stale_input"} and run.returncode == 0


def test_a_job_tells_a_command_of_its_overrun_and_once_of_its_failure(lakehouse):
    pipeline = Pipeline(lakehouse, SOURCE)
    pipeline.land({"amount": "x"})
    task = {"task_key": "load", "pipeline_task": {"pipeline_id": "."}, "max_retries": 1}
    job = lakehouse.write("project/job.yml", json.dumps({"name": "a; $(b)", "tasks": [task]}))
    command = [
        sys.executable,
        "-c",
        "import os; print(os.getenv('LOCHAN_JSON'), file=open('o', 'a'))",
    ]
    notify(
        lakehouse,
        {"command": command},
        {
            "command": command,
            "only": ["a; $(b)"],
            "on_failure": False,
            "overrun_after": "1 millisecond",
        },
    )
    lakehouse.run("job", "run", job, status=1)
    events = map(json.loads, job.with_name("o").read_text().splitlines())
    assert sorted((event["event"], event["job"]) for event in events) == [
        ("failure", "a; $(b)"),
        ("overrun", "a; $(b)"),
    ]


def test_notify_tries_each_and_a_wrong_file_is_refused(lakehouse, hook):
    notify(lakehouse, {"webhook": "${HOOK}"}, folder="home")
    assert "Would tell" in lakehouse.run("notify", "--dry-run").stdout and not hook.taken()
    notify(lakehouse, {"command": ["false"]}, folder=".")
    hook.statuses.append(404)
    said = lakehouse.run("notify", status=1).stderr
    assert "ended with status 1" in said and "status 404" in said and "s3cret" not in said
    assert [event["event"] for event in hook.taken()] == ["test"]
    for entry, complaint in [
        ({"webhook": "file:///x"}, "must start with https://"),
        ({"stale_after": "1 hour"}, "either a `webhook` or a `command`"),
        ({"command": ["true"], "stale_after": "soon"}, "must be a time"),
        ({"command": ["true"], "rejected_share": 5}, "below 1"),
        ({"command": ["true"], "on_fail": True}, "on_fail"),
    ]:
        notify(lakehouse, entry, folder=".")
        assert complaint in lakehouse.run("notify", status=1).stderr


def test_a_bundles_file_serves_its_resources(lakehouse, hook):
    lakehouse.write("databricks.yml", "{bundle: {name: b}, include: ['*.yml', resources/*.yml]}")
    lakehouse.write("broken.sql", "CREATE NONSENSE")
    pipeline = {"name": "p", "libraries": [{"file": {"path": "../broken.sql"}}]}
    spec = lakehouse.write(
        "resources/p.yml", json.dumps({"resources": {"pipelines": {"p": pipeline}}})
    )
    notify(lakehouse, {"webhook": "${HOOK}"}, folder=".")
    lakehouse.run("run", "--spec", spec, status=1)
    assert [(e["pipeline"], e["error_class"]) for e in hook.taken()] == [
        ("p", "PARSE_SYNTAX_ERROR")
    ]
