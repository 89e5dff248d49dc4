"""Every commit says who made it, in which run, with what code and from what input."""

import hashlib
import json
import time

from flows import Pipeline

SOURCE = """
CREATE STREAMING TABLE payments TBLPROPERTIES ('delta.checkpointInterval' = '2',
    'delta.logRetentionDuration' = 'interval 1 millisecond')
AS SELECT * FROM STREAM read_files('${landing}/in', format => 'json');
CREATE STREAMING TABLE flagged AS SELECT * FROM STREAM payments WHERE amount > ${threshold};
CREATE MATERIALIZED VIEW totals AS SELECT sum(amount) AS total FROM flagged;
"""


def test_a_flows_commits_are_explained_after_the_log_is_cleaned(lakehouse):
    pipeline = Pipeline(lakehouse, SOURCE)
    for n in range(5):
        pipeline.land({"amount": 100 * n})
        pipeline.run("--conf", f"threshold={n}", "--conf", "api_token=hunter2")
        time.sleep(0.01)
    table = lakehouse.home / "Tables/main/default/payments"
    assert not (table / "_delta_log" / f"{0:020}.json").exists()

    commits = lakehouse.sql("SELECT * FROM commit_history('payments') ORDER BY version")
    assert [commit["version"] for commit in commits] == list(range(5))
    assert [commit["inputs"][0]["files"][0][-9:] for commit in commits] == [
        f"{n:04}.json" for n in range(1, 6)
    ]
    assert [commit["parameters"]["threshold"] for commit in commits] == list("01234")
    (source,) = pipeline.spec.parent.rglob("*.sql")
    assert {(each["user"], each["flow"], each["source_hash"]) for each in commits} == {
        ("owner", "payments", hashlib.sha256(source.read_bytes()).hexdigest())
    }
    updates = lakehouse.rows("SELECT DISTINCT origin.update_id FROM event_log(TABLE(payments))")
    assert {commit["run_id"] for commit in commits} == {update for (update,) in updates}
    assert not [file for file in table.rglob("*.json") if "hunter2" in file.read_text()]

    last = "SELECT i.name, i.after_version, i.version FROM commit_history(TABLE({})), "
    last += "LATERAL explode(inputs) AS e(i) ORDER BY timestamp DESC LIMIT 1"
    assert lakehouse.rows(last.format("flagged")) == [("main.default.payments", 3, 4)]
    assert lakehouse.rows(last.format("totals"))[0][::2] == ("main.default.flagged", 4)


def test_statements_record_their_user_text_and_inputs(lakehouse):
    merge = "MERGE INTO t USING s ON t.id = s.id WHEN NOT MATCHED THEN INSERT *"
    lakehouse.sql("""
        CREATE TABLE s AS SELECT 1 AS id; INSERT INTO s VALUES (2);
        CREATE TABLE t AS SELECT * FROM s VERSION AS OF 0;
        CREATE USER ana PASSWORD 'a long password';
        GRANT USE CATALOG, USE SCHEMA, SELECT, MODIFY ON CATALOG main TO ana""")
    lakehouse.run("sql", "--user", "ana", "-e", merge)
    lakehouse.sql("""DELETE FROM t WHERE id IN (SELECT id + 1 FROM s);
        ALTER TABLE t ADD COLUMN note STRING; RESTORE TABLE t VERSION AS OF 1""")
    commits = lakehouse.sql("SELECT * FROM commit_history('t') ORDER BY version")
    read = [
        {each["name"][-1]: each["version"] for each in commit["inputs"] or []} for commit in commits
    ]
    assert read == [{"s": 0}, {"s": 1, "t": 0}, {"s": 1, "t": 1}, {}, {"t": 1}]
    assert [commit["user"] for commit in commits] == ["owner", "ana", "owner", "owner", "owner"]
    assert commits[1]["source_hash"] == hashlib.sha256(merge.encode()).hexdigest()
    assert lakehouse.sql("DESCRIBE HISTORY t")[3]["userName"] == "ana"

    query = "SELECT count(user) AS users, count(inputs) AS inputs FROM commit_history('t')"
    seen = lakehouse.run("sql", "--user", "ana", "--format", "json", "-e", query).stdout
    assert json.loads(seen) == {"users": 5, "inputs": 0}


def test_a_jobs_commits_name_it_and_its_parameters(lakehouse):
    lakehouse.write("load.sql", "CREATE TABLE t AS SELECT :day AS day")
    task = {"task_key": "load", "sql_task": {"file": {"path": "load.sql"}}}
    job = {"name": "nightly", "parameters": [{"name": "day", "default": "x"}], "tasks": [task]}
    lakehouse.run("job", "run", lakehouse.write("job.yml", json.dumps(job)), "--param", "day=3")
    assert lakehouse.rows("SELECT job_name, job_run_id, parameters FROM commit_history('t')") == [
        ("nightly", "1", {"day": "3"})
    ]
