"""`lochan diff`: what an edit would change, from the input that the live tables have read."""

import json
import random
import re
import shutil
from collections import Counter
from pathlib import Path
from typing import Any

from conftest import Lakehouse
from kafka_client import Message, MockKafka
from kafka_flows import read_kafka

FILES = "read_files('${landing}', format => 'json', schema => 'who INT, at TIMESTAMP, amount INT')"
ALERTS = """
CREATE STREAMING TABLE bronze AS SELECT * FROM STREAM FILES;
CREATE STREAMING TABLE alerts AS
SELECT *, current_timestamp() AS raised FROM (
  SELECT window.start, window.end, who, count_if(amount > ${threshold}) AS large
  FROM STREAM SOURCE WATERMARK at DELAY OF INTERVAL 2 MINUTES
  GROUP BY window(at, '5 minutes', '1 minute'), who)
WHERE large > 0 AND NOT (large > 3);
CREATE SINK out USING delta OPTIONS (tableName 'sent');
CREATE FLOW send AS INSERT INTO out BY NAME SELECT * FROM STREAM alerts;
"""


def land(lakehouse: Lakehouse, name: str, *rows: dict[str, Any]) -> None:
    lakehouse.write(f"landing/{name}.json", "".join(json.dumps(row) + "\n" for row in rows))


def stored_files(lakehouse: Lakehouse) -> dict[Path, bytes]:
    files = (path for path in lakehouse.home.rglob("*") if path.is_file())
    return {path: path.read_bytes() for path in files if not re.search("shm$|/audit/", str(path))}


def signed(output: str, sign: str) -> list[dict[str, Any]]:
    return [json.loads(row) for row in re.findall(rf"^    \{sign} (\{{.*\}})", output, re.M)]


def test_a_threshold_is_backtested_over_all_history_with_its_late_rows(tmp_path: Path) -> None:
    """The oracle is a second lakehouse that has had the other threshold all along."""
    for seed, source in enumerate(["bronze", "FILES"]):
        chance = random.Random(seed)
        live, oracle = (Lakehouse(tmp_path / f"{name}{seed}") for name in ("live", "oracle"))
        sql = ALERTS.replace("SOURCE", source).replace("FILES", FILES)
        spec = live.project(sql, conf={"threshold": "80"})
        other = oracle.project(sql, conf={"threshold": "50"})
        for run in range(4):
            minutes = [max(run * 10 + chance.randrange(-12, 10), 0) for _ in range(40)]
            rows = [
                {
                    "who": chance.randrange(2),
                    "at": f"2026-01-01T10:{m:02}:00",
                    "amount": chance.randrange(100),
                }
                for m in minutes
            ]
            land(live, f"run{run}", *rows)
            if run < 3:
                land(oracle, f"run{run}", *rows)
                live.run("run", "--spec", spec)
                oracle.run("run", "--spec", other)
        live.run("run", "--spec", spec, "--refresh", "bronze")
        assert live.rows("SELECT count(*) FROM rejected_rows('alerts')") != [(0,)]
        query = "SELECT minute(start) AS m, hour(start) AS h, who, large FROM alerts"
        before, after = Counter(live.rows(query)), Counter(oracle.rows(query))
        untouched = stored_files(live)

        said = live.run("diff", "--spec", spec, "--conf", "threshold=50", "--rows", "999").stdout
        shown = {
            sign: Counter(
                (int(row["start"][14:16]), int(row["start"][11:13]), row["who"], row["large"])
                for row in signed(said, sign)
            )
            for sign in "+-"
        }
        assert shown == {"+": after - before, "-": before - after}
        assert shown["+"] and shown["-"]
        assert "key: start, end, who" in said and "other values: raised" in said
        assert "it is a sink, so it is not run" in said and "bronze:" not in said
        assert stored_files(live) == untouched
        assert "No table is affected" in live.run("diff", "--spec", spec).stdout
        assert "no row differs" in live.run("diff", "--spec", spec, "--table", "alerts").stdout


SHOP = """
CREATE STREAMING TABLE bronze AS
SELECT id, shop, amount, current_timestamp() AS loaded
FROM STREAM read_files('${landing}', format => 'json');
CREATE MATERIALIZED VIEW direct AS
SELECT sum(amount) AS total FROM read_files('${landing}', format => 'json');
CREATE PRIVATE MATERIALIZED VIEW silver AS SELECT id, shop, amount, loaded FROM bronze
QUALIFY row_number() OVER (PARTITION BY id ORDER BY amount) = 1;
CREATE MATERIALIZED VIEW gold AS
SELECT shop, sum(amount) AS total, count(*) AS n FROM silver GROUP BY shop;
CREATE VIEW large AS SELECT shop FROM gold WHERE total > 10;
CREATE STREAMING TABLE latest;
CREATE FLOW f AS AUTO CDC INTO latest FROM STREAM bronze KEYS (shop) SEQUENCE BY id;
"""


def sections(output: str) -> dict[str, str]:
    return {part.split(":")[0]: part for part in output.strip().split("\n\n")}


def test_edits_of_each_kind_of_table(lakehouse: Lakehouse) -> None:
    def diff(old: str, new: str, *args: str, status: int = 0) -> dict[str, str]:
        assert old in SHOP
        spec = lakehouse.project(SHOP.replace(old, new))
        return sections(lakehouse.run("diff", "--spec", spec, *args, status=status).stdout)

    land(lakehouse, "a", *({"id": i, "shop": i % 2, "amount": i} for i in range(1, 6)))
    assert "2 rows added, 0 removed" in diff("", "")["gold"]
    lakehouse.run("run", "--spec", lakehouse.project(SHOP))
    land(lakehouse, "later", {"id": 9, "shop": 7, "amount": 100})

    found = diff("id, shop, amount, current", "id, shop, if(id = 5, 50, amount) AS amount, current")
    assert "direct" not in found
    assert "1 row added, 1 removed (5 rows now, 5 after)" in found["bronze"]
    assert "give --key bronze=" in found["bronze"]
    for table in "silver", "gold", "latest":
        assert "0 rows added, 0 removed, 1 changed" in found[table], found[table]
    assert "total in 1 row" in found["gold"] and signed(found["large"], "+") == [{"shop": 1}]
    found = diff("shop, amount, current", "shop, -amount AS amount, current", "--key", "bronze=id")
    assert "5 changed" in found["bronze"]

    found = diff("sum(amount) AS total, count(*) AS n", "sum(amount) * 1.0 AS total, 1 AS one")
    assert "column changed: total bigint -> decimal" in found["gold"]
    assert "column added: one int" in found["gold"] and "column removed: n" in found["gold"]
    assert "no row differs" in found["gold"] and "silver" not in found

    found = diff("sum(amount) AS total FROM read", "sum(amount) + 1 AS total FROM read")
    assert signed(found["direct"], "+") == [{"total": 16}] and "1 changed" in found["direct"]

    found = diff("id, shop, amount, loaded", "id, shop, amont, loaded", status=1)
    assert "failed" in found["silver"] and "not built, as silver failed" in found["gold"]
    assert "not built" in found["large"]

    lakehouse.run("run", "--spec", lakehouse.project(SHOP))
    (lakehouse.root / "landing/a.json").unlink()
    assert "are gone" in diff("", "", "--table", "bronze", status=0).get("bronze", "")


def test_kafka_is_read_up_to_the_live_offsets(lakehouse: Lakehouse) -> None:
    kafka = MockKafka()
    try:
        kafka.create_topic("pay", 2)
        kafka.send("pay", [Message(str(n), partition=n % 2) for n in range(6)])
        source = read_kafka(kafka.servers, subscribe="pay", startingOffsets="earliest")
        sql = f"""CREATE STREAMING TABLE t AS SELECT * FROM (
            SELECT CAST(CAST(value AS STRING) AS INT) AS n
            FROM STREAM {source}) WHERE n >= ${{least}};"""
        spec = lakehouse.project(sql, conf={"least": "4"})
        lakehouse.run("run", "--spec", spec)
        kafka.send("pay", [Message("9", partition=0)])
        said = lakehouse.run("diff", "--spec", spec, "--conf", "least=2").stdout
    finally:
        kafka.close()
    assert signed(said, "+") == [{"n": 2}, {"n": 3}] and not signed(said, "-")


def test_a_copy_of_a_project_that_joins_a_changing_table(lakehouse: Lakehouse) -> None:
    sql = """CREATE STREAMING TABLE named AS
        SELECT * FROM STREAM events JOIN shops USING (shop) WHERE id > ${least};"""
    spec = lakehouse.project(sql, conf={"least": "1"})
    lakehouse.sql("""CREATE TABLE shops AS SELECT 1 AS shop, 'old' AS name;
        CREATE TABLE events AS SELECT id, 1 AS shop FROM range(1, 3)""")
    lakehouse.run("run", "--spec", spec)
    lakehouse.sql("UPDATE shops SET name = 'new'; INSERT INTO events VALUES (3, 1)")
    lakehouse.run("run", "--spec", spec)
    lakehouse.sql("UPDATE shops SET name = 'newer'; INSERT INTO events VALUES (4, 1)")
    copy = shutil.copytree(spec.parent, lakehouse.root / "copy")
    said = lakehouse.run("diff", "--spec", copy, "--conf", "least=0").stdout
    assert signed(said, "+") == [{"shop": 1, "id": 1, "name": "old"}] and not signed(said, "-")
