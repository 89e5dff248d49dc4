"""`lochan serve`: its ports, and the schedules and pipelines that it keeps."""

import shutil
import socket
from contextlib import ExitStack, suppress
from pathlib import Path

from conftest import Server
from test_jobs import condition, eventually, failing, runs, task, write_job

EACH_SECOND = {"quartz_cron_expression": "* * * * * ?", "timezone_id": "Asia/Kolkata"}


def runs_of(lakehouse, name):
    rows = runs(lakehouse, "job_name, result_state")
    return [state for job, state in rows if job == name and state != "RUNNING"]


def test_schedules_are_kept_and_edits_are_picked_up(lakehouse):
    def job(name, *tasks, **settings):
        return write_job(
            lakehouse, *tasks or [condition("t")], file=f"{name}.job.yml", name=name, **settings
        )

    slow = failing("t", max_retries=1, min_retry_interval_millis=600000)
    job("cron", schedule=EACH_SECOND)
    job("paused", schedule=EACH_SECOND | {"pause_status": "PAUSED"})
    job("periodic", trigger={"periodic": {"interval": 1, "unit": "SECONDS"}})
    job("slow", slow, schedule=EACH_SECOND)
    with Server(lakehouse, "project") as served, Server(lakehouse, "project") as other:
        assert "Job paused: * * * * * ? (Asia/Kolkata), paused" in served.said
        assert "another server keeps the schedule" in other.said
        eventually(lambda: len(runs_of(lakehouse, "periodic")) > 1 and runs_of(lakehouse, "slow"))
        assert runs_of(lakehouse, "paused") == []
        lakehouse.write("project/broken.job.yml", "tasks: [")
        job("paused", schedule=EACH_SECOND)
        job("cron", failing("t"), schedule=EACH_SECOND)
        job("added", schedule=EACH_SECOND)
        eventually(lambda: runs_of(lakehouse, "paused") and runs_of(lakehouse, "added"))
        eventually(lambda: "FAILED" in runs_of(lakehouse, "cron"))
    assert runs_of(lakehouse, "slow")[:2] == ["CANCELED", "SKIPPED"]
    times = [row for row in runs(lakehouse, "job_name, trigger_time") if row[0] == "cron"]
    assert len(times) == len(set(times))
    assert "broken.job.yml" in lakehouse.run("serve", "project", status=1).stderr


def test_files_start_a_run_also_if_they_came_while_no_server_ran(lakehouse):
    lakehouse.sql("CREATE VOLUME landing")
    folder = lakehouse.home / "Volumes/main/default/landing"
    lakehouse.write(folder / "old.csv", "1")
    trigger = {"file_arrival": {"url": "/Volumes/main/default/landing/"}}
    write_job(lakehouse, condition("t"), trigger=trigger)
    with Server(lakehouse, "project"):
        lakehouse.write(folder / "day=1/new.csv", "1")
        eventually(lambda: runs_of(lakehouse, "nightly"))
    lakehouse.write(folder / "later.csv", "1")
    with Server(lakehouse, "project/job.yml"):
        eventually(lambda: len(runs_of(lakehouse, "nightly")) > 1)
    assert runs(lakehouse, "trigger_type, result_state") == [("FILE_ARRIVAL", "SUCCEEDED")] * 2


def values(lakehouse):
    shown = lakehouse.run("sql", "--format", "csv", "-e", "SELECT * FROM copy", status=None)
    return sorted(shown.stdout.split()[1:])


def test_a_continuous_pipeline_is_restarted_after_a_failure_and_an_edit(lakehouse):
    query = "CREATE STREAMING TABLE copy AS SELECT id * {} AS id FROM STREAM source"
    lakehouse.project(query.format(1), continuous=True)
    with Server(lakehouse, "project") as served:
        eventually(
            lambda: any("error" in log.read_text() for log in lakehouse.home.glob("tmp/*/*.log"))
        )
        lakehouse.sql("CREATE TABLE source AS SELECT 1 AS id")
        eventually(lambda: values(lakehouse) == ["1"])
        lakehouse.write("project/transformations/pipeline.sql", query.format(10))
        eventually(
            lambda: lakehouse.sql("INSERT INTO source VALUES (2)") and "20" in values(lakehouse)
        )
    notes = served.said + served.output.result()[1]
    assert "restarts in 1 s" in notes and "was edited, so it restarts" in notes


def test_a_continuous_job_is_restarted_until_its_pipeline_runs(lakehouse):
    lakehouse.project("CREATE STREAMING TABLE copy AS SELECT id FROM STREAM source")
    write_job(lakehouse, task("t", pipeline_task={"pipeline_id": "."}), continuous={})
    with Server(lakehouse, "project"):
        eventually(lambda: runs_of(lakehouse, "nightly"))
        lakehouse.sql("CREATE TABLE source AS SELECT 1 AS id")
        eventually(lambda: values(lakehouse) == ["1"])
        lakehouse.sql("INSERT INTO source VALUES (2)")
        eventually(lambda: values(lakehouse) == ["1", "2"])
    *failures, last = runs_of(lakehouse, "nightly")
    assert (set(failures), last) == ({"FAILED"}, "CANCELED")


def test_default_ports_give_way_and_python_is_not_needed(lakehouse):
    (lakehouse.root / "alone/build").mkdir(parents=True)
    lakehouse.program = Path(shutil.copy(lakehouse.program, lakehouse.root / "alone/build"))
    with ExitStack() as stack:
        for port in (4040, 15432):
            with suppress(OSError):
                stack.enter_context(socket.create_server(("127.0.0.1", port)))
        process = stack.enter_context(lakehouse.start("serve", "--connect-port", "0"))
        stack.callback(process.terminate)
        assert any("sc://localhost" in line for line in process.stderr)
        taken = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        refused = lakehouse.run("serve", "--connect-port", str(taken), status=1)
        assert "Choose another --connect-port" in refused.stderr
    assert process.returncode == 0
