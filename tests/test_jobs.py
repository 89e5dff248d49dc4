"""`lochan job`: order, parameters, failures, retries, timeouts, history and resuming."""

import json
import os
import signal
import time
from pathlib import Path

import pytest

LOG = "CREATE TABLE log (task STRING, value STRING)"
NOTE = "INSERT INTO log VALUES (:task, :value)"
GATED = "SELECT * FROM gate"
ENDLESS = "SELECT max(hash(id)) FROM range(1000000000000)"
RUNS = "system.lakeflow.job_run_timeline"
TASKS = "system.lakeflow.job_task_run_timeline"


def eventually(condition):
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline, "it did not happen"
        time.sleep(0.2)
    return value


def task(key, *after, sql="note.sql", value="", **more):
    work = {"file": {"path": sql}, "parameters": {"task": key, "value": value}}
    kind = {} if any(name.endswith("_task") for name in more) else {"sql_task": work}
    needs = [need if isinstance(need, dict) else {"task_key": need} for need in after]
    return {"task_key": key, "depends_on": needs} | kind | more


def condition(key, *after, left="1", op="EQUAL_TO", right="1", **more):
    return task(key, *after, condition_task={"op": op, "left": left, "right": right}, **more)


def failing(key, *after, **more):
    return condition(key, *after, left="one", op="LESS_THAN", **more)


def write_job(lakehouse, *tasks, file="job.yml", **settings):
    for name, text in {"note": NOTE, "gated": GATED, "endless": ENDLESS}.items():
        lakehouse.write(f"project/{name}.sql", text)
    draft = lakehouse.write("draft", json.dumps({"name": "nightly", "tasks": tasks} | settings))
    return draft.replace(lakehouse.root / "project" / file)


def attempts(lakehouse):
    return lakehouse.rows(f"SELECT task_key, attempt, result_state FROM {TASKS} ORDER BY run_id")


def states(lakehouse):
    return {key: state for key, _, state in attempts(lakehouse)}


def runs(lakehouse, columns="result_state"):
    return lakehouse.rows(f"SELECT {columns} FROM {RUNS} ORDER BY run_id")


def test_tasks_of_each_kind_run_in_order_with_their_parameters(lakehouse):
    lakehouse.sql(LOG)
    lakehouse.project("CREATE MATERIALIZED VIEW seen AS SELECT task, :day AS day FROM log")
    lakehouse.write(
        "project/score.py",
        "import os, sys\n"
        "dbutils.jobs.taskValues.set('rows', spark.table('seen').count())\n"
        "dbutils.jobs.taskValues.set('facts', [sys.argv[1:], os.environ['REGION']])\n"
        "print('zone', spark.conf.get('spark.sql.session.timeZone'))\n",
    )
    lakehouse.write(
        "project/report.py",
        "# Databricks notebook source\n"
        "values = dbutils.jobs.taskValues\n"
        "print(values.get('score', 'facts', debugValue=0), values.get('score', 'x', default=7))\n"
        "print('day', dbutils.widgets.get('day'), 'rows', dbutils.widgets.get('rows'))\n",
    )
    cluster = {
        "node_type_id": "i3.xlarge",
        "spark_conf": {"spark.sql.session.timeZone": "Asia/Kolkata", "spark.master": "local"},
        "spark_env_vars": {"REGION": "south", "PYSPARK_PYTHON": "/databricks/python3"},
    }
    widgets = {"day": "loses", "rows": "{{tasks.score.values.rows}}"}
    job = write_job(
        lakehouse,
        task(
            "report", "score", notebook_task={"notebook_path": "report", "base_parameters": widgets}
        ),
        task(
            "score",
            "ingest",
            spark_python_task={"python_file": "score.py", "parameters": ["-n", "{{task.name}}"]},
            job_cluster_key="small",
        ),
        task("ingest", "first", pipeline_task={"pipeline_id": "project"}),
        task("first", value="{{ job.parameters.label }} {{job.trigger.type}} {{other}} ${x}"),
        parameters=[
            {"name": "day", "default": "never"},
            {"name": "label", "default": "{{job.name}}-{{job.run_id}}-{{job.parameters.day}}"},
        ],
        job_clusters=[{"job_cluster_key": "small", "new_cluster": cluster}],
    )
    day = "it's {{job.id}}"
    done = lakehouse.run("job", "run", job, "--param", f"day={day}")
    assert "score | zone Asia/Kolkata" in done.stdout
    assert "report | [['-n', 'score'], 'south'] 7" in done.stdout
    assert lakehouse.rows("SELECT * FROM log JOIN seen USING (task)") == [
        ("first", f"nightly-1-{day} one_time {{{{other}}}} ${{x}}", day)
    ]
    assert list(states(lakehouse)) == ["first", "ingest", "score", "report"]
    assert f"day {day} rows 1" in lakehouse.run("job", "output", "--task", "report").stdout
    audit = "".join(file.read_text() for file in lakehouse.home.glob("*udit/**/*.json*"))
    assert audit.count('"RUN JOB"') == 1


def test_a_failure_skips_dependents_and_the_run_resumes_there(lakehouse):
    lakehouse.sql(LOG)
    job = write_job(
        lakehouse,
        task("first"),
        task("gated", "first", sql="gated.sql", max_retries=1, min_retry_interval_millis=10),
        task("last", "gated", value="{{job.parameters.day}} {{job.repair_count}}"),
        condition("aside", "first"),
        condition("alarm", "gated", run_if="AT_LEAST_ONE_FAILED"),
        parameters=[{"name": "day", "default": "never"}],
    )
    failed = lakehouse.run("job", "run", job, "--param", "day=monday", status=1)
    assert "TABLE_OR_VIEW_NOT_FOUND" in failed.stderr and "lochan job resume" in failed.stderr
    assert sorted(attempts(lakehouse)) == [
        ("alarm", 1, "SUCCEEDED"),
        ("aside", 1, "SUCCEEDED"),
        ("first", 1, "SUCCEEDED"),
        ("gated", 1, "FAILED"),
        ("gated", 2, "FAILED"),
        ("last", 0, "SKIPPED"),
    ]
    lakehouse.sql("CREATE TABLE gate (id INT)")
    lakehouse.run("job", "resume", job)
    assert sorted(lakehouse.rows("SELECT * FROM log")) == [("first", ""), ("last", "monday 1")]
    assert runs(lakehouse, "run_id, result_state, repair_count") == [(1, "SUCCEEDED", 1)]
    assert states(lakehouse)["alarm"] == "EXCLUDED"
    assert "attempt 3" in lakehouse.run("job", "history", job).stdout
    assert "JOB_RUN_NOT_FAILED" in lakehouse.run("job", "resume", job, status=1).stderr


def test_run_if_and_conditions(lakehouse):
    ran, skipped, excluded = "SUCCEEDED", "SKIPPED", "EXCLUDED"
    inputs = [["good"], ["bad"], ["good", "bad"], ["off"], ["good", "off"], ["after_bad"]]
    rules = {
        "ALL_SUCCESS": [ran, skipped, skipped, excluded, ran, skipped],
        "NONE_FAILED": [ran, skipped, skipped, excluded, ran, skipped],
        "AT_LEAST_ONE_SUCCESS": [ran, skipped, ran, excluded, ran, skipped],
        "ALL_DONE": [ran, ran, ran, excluded, ran, ran],
        "AT_LEAST_ONE_FAILED": [excluded, ran, ran, excluded, excluded, ran],
        "ALL_FAILED": [excluded, ran, excluded, excluded, excluded, ran],
    }
    tasks = [
        condition("good", left="10", op="GREATER_THAN", right="9.5"),
        failing("bad"),
        condition("after_bad", "bad"),
        condition("on", {"task_key": "good", "outcome": "true"}),
        condition("off", "on", {"task_key": "good", "outcome": "false"}),
        condition("disabled", disabled=True),
        condition("after_disabled", "disabled", "good"),
    ]
    expected = {"good": ran, "bad": "FAILED", "after_bad": skipped, "on": ran, "off": excluded}
    expected |= {"disabled": excluded, "after_disabled": excluded}
    for rule, outcomes in rules.items():
        for at, (after, outcome) in enumerate(zip(inputs, outcomes, strict=True)):
            tasks.append(condition(f"{rule}{at}", *after, run_if=rule))
            expected[f"{rule}{at}"] = outcome
    lakehouse.run("job", "run", write_job(lakehouse, *tasks), status=1)
    assert states(lakehouse) == expected


def test_timeouts_of_a_task_and_of_the_job(lakehouse):
    job = write_job(
        lakehouse,
        task("once", sql="endless.sql", timeout_seconds=1, max_retries=3),
        failing("retried", max_retries=-1),
        condition("after", "retried", run_if="ALL_DONE"),
        timeout_seconds=2,
    )
    assert "timed out after 2 s" in lakehouse.run("job", "run", job, status=1).stderr
    assert [row for row in attempts(lakehouse) if row[0] == "once"] == [("once", 1, "TIMED_OUT")]
    assert states(lakehouse)["after"] == "SKIPPED"
    assert runs(lakehouse) == [("TIMED_OUT",)]


@pytest.mark.parametrize("ending, state", [(signal.SIGKILL, "FAILED"), (signal.SIGINT, "CANCELED")])
def test_a_kill_ends_every_process_and_runs_do_not_overlap(lakehouse, ending, state):
    lakehouse.write(
        "project/slow.py",
        "import subprocess\n"
        "subprocess.run('setsid sleep 600 & echo $! > draft; mv draft pid; wait', shell=True)\n",
    )
    job = write_job(lakehouse, task("slow", notebook_task={"notebook_path": "slow.py"}))
    with lakehouse.start("job", "run", job) as process:
        try:
            eventually((job.parent / "pid").exists)
            assert "JOB_ALREADY_RUNNING" in lakehouse.run("job", "run", job, status=1).stderr
            assert runs(lakehouse) == [("RUNNING",)]
        finally:
            os.kill(process.pid, ending)
            process.communicate()
    sleeper = Path("/proc", (job.parent / "pid").read_text().strip())
    eventually(lambda: not sleeper.exists())
    assert (runs(lakehouse), states(lakehouse)) == ([(state,)], {"slow": state})
    write_job(lakehouse, condition("slow"))
    lakehouse.run("job", "resume", job)
    assert runs(lakehouse) == [("SUCCEEDED",)]


def test_a_job_in_a_bundle(lakehouse):
    lakehouse.write("bundle/src/view.sql", "CREATE MATERIALIZED VIEW v AS SELECT '${region}' AS r")
    lakehouse.write("bundle/src/copy.sql", "CREATE TABLE t AS SELECT r, :a AS a, :b AS b FROM v")
    lakehouse.write(
        "bundle/databricks.yml",
        """
        bundle: {name: shop}
        include: [resources/*.yml]
        variables: {region: {default: north}}
        targets:
          dev: {default: true, mode: development}
          prod:
            resources:
              jobs:
                daily:
                  tasks: [{task_key: copy, sql_task: {parameters: {b: "${bundle.target}"}}}]
        """,
    )
    file = lakehouse.write(
        "bundle/resources/daily.job.yml",
        """
        resources:
          pipelines:
            etl:
              configuration: {region: "${var.region}"}
              libraries: [{file: {path: ../src/view.sql}}]
          jobs:
            daily:
              trigger: {periodic: {interval: 1, unit: DAYS}}
              tasks:
                - task_key: etl
                  pipeline_task: {pipeline_id: "${resources.pipelines.etl.id}"}
                - task_key: copy
                  depends_on: [{task_key: etl}]
                  sql_task:
                    warehouse_id: ${var.warehouse}
                    file: {path: ../src/copy.sql}
                    parameters: {a: "${var.region}", b: none}
        """,
    )
    lakehouse.run("job", "run", file, "--target", "prod", "--var", "region=west")
    assert lakehouse.rows("SELECT * FROM t") == [("west", "west", "prod")]
    assert lakehouse.run("job", "schedule", "bundle").stdout == "daily: every 1 day, paused\n"
    assert "Run 1 of daily: SUCCEEDED" in lakehouse.run("job", "history", "bundle").stdout


def test_a_wrong_job_is_refused_before_any_task_runs(lakehouse):
    def cron(text, zone="UTC"):
        return {"schedule": {"quartz_cron_expression": text, "timezone_id": zone}}

    cases = [
        ([task("a", "b"), task("b", "a")], {}, "JOB_TASK_CYCLE"),
        ([task("load"), task("b", "lode")], {}, "Try `load`"),
        ([task("a"), task("a")], {}, "two of the job's tasks"),
        ([task("a", max_retry=1)], {}, "Try `max_retries`"),
        ([task("a", timeout_seconds="soon")], {}, "whole number"),
        ([task("a", run_if="MAYBE")], {}, "ALL_SUCCESS"),
        ([task("a", spark_jar_task={})], {}, "`spark_jar_task`"),
        ([task("a", libraries=[{"maven": {}}])], {}, "`maven`"),
        ([{"task_key": "a"}], {}, "nothing to do"),
        ([task("a", sql="missing.sql")], {}, "PATH_NOT_FOUND"),
        ([task("a", pipeline_task={"pipeline_id": "1234"})], {}, "PIPELINE_NOT_FOUND"),
        ([task("a", value="{{job.parameters.day}}")], {}, "no such parameter"),
        ([task("a"), task("b", value="{{tasks.a.values.x}}")], {}, "depends on"),
        ([], {}, "no tasks"),
        ([task("a")], {"git_source": {}}, "`git_source`"),
        ([task("a")], {"trigger": {"table_update": {}}}, "`table_update`"),
        ([task("a")], cron("0 6 * * *"), "6 or 7 fields"),
        ([task("a")], cron("0 0 6 * * MON"), "must be `?`"),
        ([task("a")], cron("0 0 24 * * ?"), "hour"),
        ([task("a")], cron("0 0/0 6 * * ?"), "minute"),
        ([task("a")], cron("0 0 6 L,3 * ?"), "day of the month"),
        ([task("a")], cron("0 0 6 ? * 2#6"), "day of the week"),
        ([task("a")], cron("0 0 6 * * ?", "Mars/Olympus"), "INVALID_TIMEZONE"),
    ]
    for tasks, settings, complaint in cases:
        errors = lakehouse.run("job", "run", write_job(lakehouse, *tasks, **settings), status=1)
        assert complaint in errors.stderr and "job.yml:1:" in errors.stderr
    job = write_job(lakehouse, task("a"))
    assert "no parameter" in lakehouse.run("job", "run", job, "--param", "x=1", status=1).stderr
    assert runs(lakehouse) == []
    lakehouse.run("job", "run", status=2)
    lakehouse.run("job", "walk", job, status=2)


def test_the_summary_has_a_notebooks_error_and_not_its_place(lakehouse):
    lakehouse.write("project/wrong.py", "spark.sql('SELECT nope')")
    job = write_job(lakehouse, task("wrong", spark_python_task={"python_file": "wrong.py"}))
    done = lakehouse.run("job", "run", job, status=1)
    summary = [line for line in (done.stdout + done.stderr).splitlines() if "FAILED  " in line]
    assert "UNRESOLVED_COLUMN" in summary[-1]
